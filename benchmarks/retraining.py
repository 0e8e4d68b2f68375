"""Retraining from moderators' decisions, simulated with a public set's labels.

The set's training rows are the traffic. Only its flagged and audited posts get a decision, and the
test rows are never scored before the end.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import orjson
import polars as pl

from benchmarks.report import row, table
from benchmarks.workload import public_files
from modstream.model import Classifier
from modstream.offline import public, splits
from modstream.offline.evaluation.results import describe, judge
from modstream.offline.labelled import Labelled

AUDIT_RATE = 0.05
# Each set's labels that are abuse, with the shipped model's class for them. The rest are normal.
SETS = {
    "conda": {"explicit": "offensive", "implicit": "offensive"},
    "formspring": {"bullying": "offensive"},
    "founta2018": {"abusive": "offensive", "hateful": "hate"},
}


def modstream(*arguments: object) -> bytes:
    command = [sys.executable, "-m", "modstream.cli", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def traffic_and_test(name: str) -> tuple[Labelled, Labelled]:
    data = public.load_set(name, public_files())
    label = pl.col("label").replace_strict(SETS[name], default="normal")
    rows = data.rows.with_columns(label, id=pl.int_range(len(data)).cast(pl.String))
    data = Labelled(name, rows, ("normal", *sorted(set(SETS[name].values()))))
    traffic, test = public.official_split(data)
    if test is None:
        parts = splits.hold_out(data, 0.2, 0, "author")
        traffic, test = data.take(parts.kept), data.take(parts.held)
    return traffic, test


def retrain(traffic: Labelled, folder: Path) -> tuple[Classifier, int]:
    """The new model, and the number of decisions behind it."""
    posts, policy, verdicts, decisions, rows, model = (
        folder / name
        for name in ("posts.jsonl", "policy", "verdicts.jsonl", "decided.csv", "a.parquet", "model")
    )
    traffic.rows.select("id", "text").write_ndjson(posts)
    policy.write_text(f"audit_rate = {AUDIT_RATE}")
    verdicts.write_bytes(modstream("score", posts, "--policy", policy))
    events = map(orjson.loads, verdicts.read_bytes().splitlines())
    seen = [e["id"] for e in events if e["action"] in ("review", "flag") or e["audit"]]
    traffic.rows.filter(pl.col("id").is_in(seen)).select("id", "label").write_csv(decisions)
    modstream("export", "--verdicts", verdicts, "--decisions", decisions, "--out", rows)
    modstream("train", rows, "--from", "default", "--out", model)
    return Classifier.load(model), len(seen)


def main() -> None:
    table(
        f"The shipped model → the retrained one, on untouched test rows. Audit rate {AUDIT_RATE}.",
        "Set", "Posts", "Decisions", "Test rows", "AUC", "Macro-F1", "Calibration error",
    )  # fmt: skip
    for name in sys.argv[1:] or SETS:
        traffic, test = traffic_and_test(name)
        with tempfile.TemporaryDirectory() as folder:
            retrained, decisions = retrain(traffic, Path(folder))
        old, new = (describe(judge(model, test)) for model in (Classifier.load(), retrained))
        figures = ("score_auc", "macro_f1", "calibration_error")
        row(
            f"`{name}`",
            *(f"{count:,}" for count in (len(traffic), decisions, len(test))),
            *(f"{old[figure]:.3f} → {new[figure]:.3f}" for figure in figures),
        )


if __name__ == "__main__":
    main()
