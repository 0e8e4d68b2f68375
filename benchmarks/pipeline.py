"""The whole pipeline beside its peers, on real Kafka and Redis: `make bench`."""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from benchmarks.report import hardware, row, table
from benchmarks.rig import OURS, Cost, Rig, rig
from benchmarks.workload import Workload

NAMES = {OURS: OURS, "A": "A: Quix Streams, ONNX Runtime", "B": "B: Faust `take()`, eager torch"}
PARTS = ("plain", "full", "latency", "scale")


def compare(servers: Rig, workload: Workload, contenders: list[str], runs: int) -> float:
    """Prints the medians of alternating runs, and returns our CPU µs an event."""
    topic, size = servers.load(workload)
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name in contenders:
            # B is slow enough that a part of the backlog measures it as well.
            events = workload.events // (5 if name == "B" else 1)
            costs[name].append(servers.drain(name, topic, events))
    medians = {name: Cost(*np.median(list(map(astuple, own)), 0)) for name, own in costs.items()}
    table(
        f"{workload.events:,} events of {size:,.0f} bytes by {workload.authors:,} authors, "
        f"median of {runs} runs. Times are CPU µs an event.",
        "Stack", "Worker", "Events a CPU-second", "modstream is", "Events a second", "Redis",
        "Broker", "Peak MB",
    )  # fmt: skip
    for name, cost in medians.items():
        row(
            NAMES[name], f"{cost.worker:.1f}", f"{1e6 / cost.worker:,.0f}",
            f"{cost.worker / medians[OURS].worker:.1f} ×", f"{cost.rate:,.0f}",
            f"{cost.redis:.1f}", f"{cost.broker:.1f}", f"{cost.megabytes:.0f}",
        )  # fmt: skip
    return medians[OURS].worker


def toxic_bert(workload: Workload) -> float:
    """CPU µs a post of the model alone: bf16, one thread, batches sorted by length."""
    import torch

    from modstream.offline.shipped.teacher import consult

    torch.set_num_threads(1)
    texts, seconds = list(dict.fromkeys(replace(workload, events=700).texts())), []
    # Each call loads the network, so the cost is the difference between a long and a short one.
    for count in (20, 100, len(texts)):
        with tempfile.TemporaryDirectory() as empty_cache:
            began = time.process_time()
            consult(texts[:count], Path(empty_cache))
            seconds.append(time.process_time() - began)
    return 1e6 * (seconds[2] - seconds[1]) / (len(texts) - 100)


def latency(servers: Rig) -> None:
    table(
        "From a producer's call to a consumer's receipt, in ms.",
        "Stack",
        "Events a second",
        "p50",
        "p99",
    )
    for rate, seconds in ((5000, 10), (10, 15)):
        for name in (OURS, "A"):
            median, tail = np.percentile(servers.latencies(name, rate, seconds), (50, 99))
            row(NAMES[name], f"{rate:,}", f"{median:.1f}", f"{tail:.1f}")


def scale(servers: Rig, usual: Workload) -> None:
    table(
        "modstream on other loads, one run each.",
        "Load",
        "Worker µs",
        "Redis µs",
        "Events a second",
    )
    many = replace(usual, events=usual.authors * 10, authors=usual.authors * 10)
    for title, workload, workers in (
        ("All abuse", replace(usual, abusive=1.0), 1),
        (f"{many.authors:,} authors", many, 1),
        ("Two workers", replace(usual, events=3 * usual.events), 2),
    ):
        cost = servers.drain(OURS, servers.load(workload)[0], workload.events, workers)
        row(title, f"{cost.worker:.1f}", f"{cost.redis:.1f}", f"{cost.rate:,.0f}")


def torch_megabytes() -> float:
    script = "import resource, torch; print(resource.getrusage(0).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-c", script])) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=Workload.events)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peers", nargs="*", choices="ABC", default=["A", "B", "C"])
    options = parser.parse_args()
    usual = Workload(options.events, min(Workload.authors, options.events // 2))
    streams = [OURS, *(peer for peer in options.peers if peer != "C")]

    print(f"{hardware()}. A bare `import torch` takes {torch_megabytes():.0f} MB.")
    with rig() as servers:
        if "plain" in options.parts:
            ours = compare(servers, usual, streams, options.runs)
            if "C" in options.peers:
                cost = toxic_bert(usual)
                cells = f"{cost:,.0f}", f"{1e6 / cost:,.0f}", f"{cost / ours:,.0f} ×"
                row("C: `unitary/toxic-bert` alone", *cells, *[""] * 4)
        if "full" in options.parts:
            contenders = [name for name in streams if name != "B"]
            compare(servers, replace(usual, full=True), contenders, options.runs)
        if "latency" in options.parts:
            latency(servers)
        if "scale" in options.parts:
            scale(servers, usual)


if __name__ == "__main__":
    main()
