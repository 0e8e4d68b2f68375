"""Runs a contender on real Kafka and Redis, and measures it from outside."""

import gc
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import redis

from benchmarks.workload import Workload
from modstream.stream.kafka import Cluster, Topics, positions
from modstream.stream.outlet import Outlet, Parcel
from modstream.stream.servers import Server, redis_server
from tests.servers import kafka_server

OURS = "modstream"
COMMANDS = {
    OURS: ["modstream.cli", "run", "--http", "off"],
    "A": ["benchmarks.peers.quix"],
    "B": ["benchmarks.peers.stock_faust"],
}
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Cost:
    """CPU microseconds an event, and what else a run showed."""

    worker: float
    redis: float
    broker: float
    rate: float  # events a second, by the clock
    megabytes: float  # the worker's peak


class Rig:
    def __init__(self, kafka: Server, store: Server) -> None:
        self._brokers, self._redis = f"127.0.0.1:{kafka.port}", f"redis://127.0.0.1:{store.port}"
        self._servers = [store.process, kafka.process]
        self._cluster = Cluster(self._brokers)

    def topic(self) -> str:
        self._cluster.ensure(name := uuid.uuid4().hex)
        return name

    def load(self, workload: Workload) -> tuple[str, float]:
        """A topic that holds the workload, and its records' mean size."""
        topic, records, size = self.topic(), workload.records(), 0
        outlet = Outlet(self._cluster)
        while part := list(islice(records, 5000)):
            outlet.send([Parcel(topic, value, key) for key, value in part])
            size += sum(len(value) for _, value in part)
        return topic, size / workload.events

    @contextmanager
    def running(
        self, contender: str, input: str, workers: int = 1
    ) -> Generator[tuple[Topics, list[subprocess.Popen]]]:
        topics = Topics(input, self.topic(), "dead-letters")
        with redis.Redis.from_url(self._redis) as client:
            client.flushall()
        names = ("BROKERS", "REDIS", "GROUP", "INPUT_TOPIC", "OUTPUT_TOPIC", "DEAD_LETTER_TOPIC")
        values = (self._brokers, self._redis, topics.output, *topics)
        variables = {f"MODSTREAM_{name}": value for name, value in zip(names, values, strict=True)}
        with tempfile.TemporaryFile() as log, ExitStack() as exits:
            processes = []
            for _ in range(workers):
                command = [sys.executable, "-m", *COMMANDS[contender]]
                process = subprocess.Popen(
                    command, env=os.environ | variables, stdout=log, stderr=subprocess.STDOUT
                )
                exits.callback(process.wait)
                exits.callback(process.kill)
                processes.append(process)
            try:
                yield topics, processes
            except Exception:
                print(os.pread(log.fileno(), 8000, 0).decode(errors="replace"), file=sys.stderr)
                raise
        self._cluster.admin.delete_topics([topics.output])[topics.output].result()

    def _written(self, topic: str) -> int:
        return sum(self._cluster.offsets(topic, "latest").values())

    def drain(self, contender: str, input: str, events: int, workers: int = 1) -> Cost:
        """The cost of working off a backlog, from its first tenth on, so without the start."""
        with self.running(contender, input, workers) as (topics, processes):
            deadline, marks = time.monotonic() + PATIENCE_SECONDS, []
            for goal in (events // 10, events):
                while (written := self._written(topics.output)) < goal:
                    if time.monotonic() > deadline or any(p.poll() is not None for p in processes):
                        raise RuntimeError(
                            f"{contender} stopped at {written:,} of {events:,} events"
                        )
                    time.sleep(0.05)
                spent = [sum(map(_cpu_seconds, processes)), *map(_cpu_seconds, self._servers)]
                marks.append(np.array([written, time.monotonic(), *spent]))
            peak = max(map(peak_megabytes, processes))
        count, seconds, *cpu = (marks[1] - marks[0]).tolist()
        worker, store, broker = (1e6 * spent / count for spent in cpu)
        return Cost(worker, store, broker, count / seconds, peak)

    def latencies(self, contender: str, rate: int, seconds: float) -> np.ndarray:
        """Milliseconds from a producer's call to a consumer's receipt of the verdict."""
        warm_up, count = max(1, rate), int(rate * seconds)
        records = list(Workload(1 + warm_up + count, seed=1).records())
        sent, taken = np.zeros(len(records)), np.zeros(len(records))
        gc.freeze()  # or this process's own pauses would count as the contender's
        with self.running(contender, self.topic()) as (topics, _):
            producer = self._cluster.producer(**{"linger.ms": 1})
            consumer = self._cluster.consumer(**{"enable.auto.commit": False})
            ends = dict.fromkeys(self._cluster.offsets(topics.output, "latest"), 0)
            consumer.assign(positions(topics.output, ends))
            began, produced, deadline = None, 0, time.monotonic() + PATIENCE_SECONDS
            while not taken.all():
                now = time.monotonic()
                if now > deadline:
                    raise RuntimeError(f"{contender} did not answer every post")
                # The first post alone, until the contender is up.
                due = 1 if began is None else min(len(records), 2 + int((now - began) * rate))
                for key, value in records[produced:due]:
                    producer.produce(topics.input, value, key)
                sent[produced:due], produced = now, due
                for message in consumer.consume(4096, 0.001):
                    taken[int(message.key().partition(b":")[2]) - 10**18] = time.monotonic()
                    began = began or time.monotonic()
            consumer.close()
        return 1000 * (taken - sent)[-count:]


def _cpu_seconds(process: subprocess.Popen) -> float:
    """Of all its threads, and none of its children."""
    times = psutil.Process(process.pid).cpu_times()
    return times.user + times.system


def peak_megabytes(process: subprocess.Popen) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@contextmanager
def rig() -> Generator[Rig]:
    with kafka_server() as kafka, redis_server() as store:
        yield Rig(kafka, store)
