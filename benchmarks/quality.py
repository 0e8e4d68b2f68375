"""The shipped model beside `unitary/toxic-bert` and `alt-profanity-check`, on the same rows.

    pip install -e '.[bench]'
    python -m benchmarks.quality [--model DIR] [--rows 1000]

Prints the Markdown tables of docs/model-card.md. toxic-bert's outputs are cached between runs.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from profanity_check import predict_prob
from scipy.special import expit
from sklearn.metrics import f1_score, roc_auc_score

from modstream.model import Classifier
from modstream.offline.evaluation.metrics import Predictions, summary
from modstream.offline.public import SETS, Files
from modstream.offline.shipped.corpus import FULLY_LABELLED, HELD_OUT, read_corpus
from modstream.offline.shipped.disguises import DISGUISES, disguise
from modstream.offline.shipped.teacher import HEADS, consult
from modstream.stream.servers import cache_folder

from . import report
from .workload import public_files

BENIGN = ("normal", "spam", "none", "not-hate", "not-offensive", "non-hateful", "nontoxic")
# In the other two held-out sets a negative is only "not hate", and is often offensive.
STREAMS = ("founta2018", "formspring", "conda")
MODELS = ("modstream", "toxic-bert", "alt-profanity-check")


def table(title: str, header: Sequence[str], lines: Iterable[Sequence[str]]) -> None:
    report.table(title, *header)
    for line in lines:
        report.row(*line)


def read(name: str, files: Files) -> pl.DataFrame:
    """A set's text and whether it is abusive. Of TweetEval, only the official test split."""
    rows = SETS[name].read(files).filter(pl.col("text").str.strip_chars() != "")
    if name.startswith("tweeteval"):
        rows = rows.filter(split="test")
    return rows.select("text", abusive=~pl.col("label").is_in(BENIGN), source=pl.lit(name))


def judged(model: Classifier, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the action, and the probabilities (for an unscored row, the model's guess)."""
    texts = rows["text"].to_list()
    scores = model.probabilities(texts)
    action = pl.Series([result.action for result in model.score(texts)])
    return rows.with_columns(
        score=1 - scores[:, 0],
        hate=scores.argmax(1) == model.classes.index("hate"),
        action=action,
        caught=action.is_in(["review", "flag"]),
    )


def peers(rows: pl.DataFrame, head: str = "toxic") -> list[np.ndarray]:
    texts = rows["text"].to_list()
    return [expit(consult(texts, cache_folder())[:, HEADS.index(head)]), predict_prob(texts)]


def unseen_sets(sets: dict[str, pl.DataFrame], size: int) -> None:
    lines, aucs = [], []
    for name in HELD_OUT:
        whole = sets[name]
        rows = whole[np.random.default_rng(0).permutation(whole.height)[:size]]
        found = [roc_auc_score(rows["abusive"], each) for each in (rows["score"], *peers(rows))]
        aucs.append([*found, roc_auc_score(whole["abusive"], whole["score"])])
        lines.append([name, f"{rows.height:,} of {whole.height:,}"])
    lines.append(["**mean**", ""])
    figures = ([f"{auc:.3f}" for auc in row] for row in (*aucs, np.mean(aucs, axis=0)))
    table(
        "AUC on sets that were never trained on",
        ["Set", "Rows", *MODELS, "modstream, all rows"],
        (line + row for line, row in zip(lines, figures, strict=True)),
    )


def benchmarks(offensive: pl.DataFrame, hatecheck: pl.DataFrame) -> None:
    def macro_f1(rows: pl.DataFrame, said: np.ndarray) -> str:
        return f"{f1_score(rows['abusive'], said, average='macro'):.3f}"

    says = [np.asarray(each) >= 0.5 for each in (offensive["score"], *peers(offensive))]
    lines = [["TweetEval offensive, macro-F1", *(macro_f1(offensive, said) for said in says)]]
    toxic, profane = (each >= 0.5 for each in peers(hatecheck))
    says = [hatecheck["hate"].to_numpy(), peers(hatecheck, "identity_hate")[0] >= 0.5, profane]
    hateful = hatecheck["abusive"].to_numpy()
    friendly = hatecheck["functionality"].str.starts_with("ident_").to_numpy()
    allowed = [(hatecheck["action"] == "allow").to_numpy(), ~toxic, ~profane]
    lines += [
        ["HateCheck, macro-F1", *(macro_f1(hatecheck, said) for said in says)],
        ["HateCheck, hateful right", *(f"{said[hateful].mean():.1%}" for said in says)],
        ["HateCheck, not hateful right", *(f"{1 - said[~hateful].mean():.1%}" for said in says)],
        ["HateCheck, friendly identity allowed", *(f"{ok[friendly].mean():.1%}" for ok in allowed)],
    ]
    table("Benchmarks", ["Figure", *MODELS], lines)
    right = hatecheck.group_by("functionality").agg(
        right=(pl.col("hate") == pl.col("abusive")).mean()
    )
    worst = right.sort("right", "functionality").head(6).rows()
    print("\nHateCheck's worst kinds:", ", ".join(f"`{kind}` {share:.0%}" for kind, share in worst))


def operating_points(model: Classifier, posts: pl.DataFrame) -> None:
    def line(name: str, rows: pl.DataFrame) -> list[str]:
        benign, abusive = rows.filter(~pl.col("abusive")), rows.filter("abusive")
        scores = np.column_stack([1 - rows["score"], rows["score"]])
        labels = rows["abusive"].cast(int).to_numpy()
        found = summary(Predictions(("benign", "abusive"), labels, scores, np.ones(rows.height)))
        return [
            name,
            f"{benign.height:,}",
            *(
                f"{(benign['action'] == action).mean():.2%}"
                for action in ("flag", "review", "unscored")
            ),
            f"{abusive.height:,}",
            f"{(abusive['action'] == 'flag').mean():.1%}",
            f"{abusive['caught'].mean():.1%}",
            f"{found['calibration_error']:.3f}",
        ]

    lines = [line(name, rows) for (name,), rows in posts.group_by("source", maintain_order=True)]
    table(
        f"At the thresholds: review {model.thresholds.review}, flag {model.thresholds.flag}",
        [
            *("Test posts", "Benign", "`flag`", "`review`", "`unscored`"),
            *("Abusive", "`flag`", "`flag` or `review`", "ECE"),
        ],
        [*lines, line("**all**", posts)],
    )


def disguises(model: Classifier, posts: pl.DataFrame) -> None:
    caught = posts.filter("abusive", "caught")["text"]
    allowed = posts.filter(abusive=False, action="allow")["text"]

    def share(texts: pl.Series, kind: str) -> str:
        hidden = pl.DataFrame({"text": [disguise(text, kind) for text in texts]})
        return f"{judged(model, hidden)['caught'].mean():.1%}"

    table(
        f"Disguises, on {len(caught):,} caught and {len(allowed):,} allowed posts",
        ["Disguise", "Abusive, still caught", "Benign, now caught"],
        ([kind, share(caught, kind), share(allowed, kind)] for kind in DISGUISES),
    )


def identity_terms(templates: pl.DataFrame) -> None:
    # One template is "hug TERM", so its rows list the terms.
    terms = templates.filter(pl.col("text").str.starts_with("hug "))["text"].str.slice(4).to_list()
    pattern = rf"\b({'|'.join(sorted(terms, key=len, reverse=True))})\b"
    rows = templates.with_columns(term=pl.col("text").str.extract(pattern)).drop_nulls("term")
    harmless = rows.filter(abusive=False)
    rates = harmless.group_by("term").agg(pl.col("caught").mean()).sort("term")
    rates = rates.with_columns(pl.col("caught").round(3)).group_by("caught").agg("term")
    table(
        f"False positives by identity term, on {harmless.height:,} harmless sentences",
        ["`flag` or `review`", "Terms"],
        (
            [f"{rate:.1%}", ", ".join(terms)]
            for rate, terms in rates.sort("caught").reverse().rows()
        ),
    )
    print(f"\nOf the toxic sentences, {rows.filter('abusive')['caught'].mean():.1%} are caught.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", type=Path, help="a bundle with the shipped model's classes")
    parser.add_argument("--rows", type=int, default=1000, help="of each set, for the peers")
    arguments = parser.parse_args()
    files, model = public_files(), Classifier.load(arguments.model)
    print(f"Model `{model.name}`.")

    names = (*HELD_OUT, "tweeteval_offensive", "hatecheck", "identity_templates")
    sets = {name: judged(model, read(name, files)) for name in names}
    unseen_sets(sets, arguments.rows)
    kinds = pl.read_csv(files("hatecheck/test_suite_cases.csv"), columns=["functionality"])
    benchmarks(sets["tweeteval_offensive"], sets["hatecheck"].hstack(kinds))
    own = read_corpus(files).filter(pl.col("source").is_in(FULLY_LABELLED), split="test")
    own = judged(model, own.select("text", pl.col("abusive") > 0.5, "source"))
    posts = pl.concat([*(sets[name] for name in STREAMS), own])
    operating_points(model, posts)
    disguises(model, posts)
    identity_terms(sets["identity_templates"])


if __name__ == "__main__":
    main()
