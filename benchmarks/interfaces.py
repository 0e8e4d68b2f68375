"""The command line and Python beside the stream: rate, memory and the time to start."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.report import hardware, row, table
from benchmarks.workload import Workload
from modstream.model import Classifier

MODSTREAM = str(Path(sys.executable).with_name("modstream"))
# Run by a small process of its own, since a child's peak memory starts at its parent's.
METER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True); "
    "u = resource.getrusage(-1); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024)"
)


def run(*command: object, variables: dict[str, str] | None = None) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes."""
    began = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-S", "-c", METER, *map(str, command)], env=os.environ | (variables or {})
    )
    cpu, megabytes = map(float, printed.split())
    return time.perf_counter() - began, cpu, megabytes


def starts() -> None:
    table("Seconds from start to end, median of 5.", "Command", "Seconds")
    score = (MODSTREAM, "score", "--text", "hello")
    for title, command in (
        ("`modstream --help`", (MODSTREAM, "--help")),
        ("`modstream score --text`", score),
        ("`import torch`, for comparison", (sys.executable, "-c", "import torch")),
    ):
        row(title, f"{median(run(*command)[0] for _ in range(5)):.2f}")
    with tempfile.TemporaryDirectory() as empty:
        first = run(*score, variables={"NUMBA_CACHE_DIR": empty})[0]
    row("`modstream score --text`, the first time on a machine", f"{first:.2f}")


def files(folder: Path) -> None:
    table("`modstream score FILE`, with its start.", "File", "Rows", "CPU µs a row", "Peak MB")
    for count in (100_000, 1_000_000):
        workload = Workload(count)
        (folder / "a.jsonl").write_bytes(b"\n".join(value for _, value in workload.records()))
        pl.DataFrame({"text": workload.texts()}).write_csv(folder / "a.csv")
        for title, name in (("Plain events", "a.jsonl"), ("CSV of texts", "a.csv")):
            _, cpu, megabytes = run(MODSTREAM, "score", folder / name)
            row(title, f"{count:,}", f"{1e6 * cpu / count:.1f}", f"{megabytes:.0f}")


def python() -> None:
    table("`Classifier.score`.", "Texts", "CPU µs a text", "CPU ns a word")
    model, texts = Classifier.load(), Workload(1_000_000).texts()
    model.score(texts[:10])
    words = " ".join(texts[:100_000]).split()
    cases = {"1,000,000 tweets": texts}
    for length in (1000, 10_000):
        starts = range(0, 1_000_000, length)
        cases[f"Texts of {length:,} words"] = [" ".join(words[i : i + length]) for i in starts]
    for title, batch in cases.items():
        began = time.process_time()
        model.score(batch)
        spent, total = time.process_time() - began, sum(len(text.split()) for text in batch)
        row(title, f"{1e6 * spent / len(batch):,.1f}", f"{1e9 * spent / total:.0f}")


if __name__ == "__main__":
    print(hardware())
    starts()
    with tempfile.TemporaryDirectory() as name:
        files(Path(name))
    python()
