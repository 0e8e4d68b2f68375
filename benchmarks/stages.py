"""The moderator's CPU time by stage, without Kafka, as the chart in docs/performance.md."""

import sys
import time
from unittest import mock

import numpy as np
from matplotlib.figure import Figure

from benchmarks.workload import Workload
from modstream.features.events import Source
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.model import Classifier
from modstream.stream import moderator
from modstream.stream.policy import Policy
from modstream.stream.servers import throwaway_redis

BATCH = 2048
TITLES = (
    "Decode JSON",
    "Tokens and text path",
    "Redis client",
    "Metadata path, policy",
    "Verdicts",
)


def measure(workload: Workload) -> tuple[np.ndarray, float]:
    """CPU µs an event: of each stage, and of the Redis server."""
    values, model = [value for _, value in workload.records()], Classifier.load()
    model.score(["a plain sentence"])
    moderator.collect_rarely()
    seconds = np.zeros(len(TITLES))
    with throwaway_redis() as url, mock.patch.object(moderator, "perf_counter", time.thread_time):
        store = Store(Connection(url), "stages")
        judge = moderator.Moderator(model, Policy.load(None, model), store)
        for start in range(0, len(values), BATCH):
            batch = values[start : start + BATCH]
            source = Source("id", [0] * len(batch), range(start, start + len(batch)), "tweets")
            seconds += judge.moderate(batch, [time.time()] * len(batch), source).seconds
        used = store.connection.client.info("cpu")
    server = used["used_cpu_user"] + used["used_cpu_sys"]
    return 1e6 * seconds / len(values), 1e6 * server / len(values)


def main() -> None:
    figure = Figure(figsize=(7, 2.8), layout="constrained")
    axes, places = figure.subplots(), np.arange(len(TITLES))
    for shift, title, full in ((-0.2, "Plain events", False), (0.2, "5 KB tweets", True)):
        stages, server = measure(Workload(100_000, 50_000, full=full))
        print(
            title, dict(zip(TITLES, stages.round(1).tolist(), strict=True)), f"Redis {server:.1f}"
        )
        axes.bar_label(axes.barh(places + shift, stages, 0.4, label=title), fmt="%.1f", padding=2)
    axes.set_yticks(places, TITLES)
    axes.invert_yaxis()
    axes.set_xlabel("CPU µs an event")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    if sys.argv[1:]:
        figure.savefig(sys.argv[1], dpi=110)


if __name__ == "__main__":
    main()
