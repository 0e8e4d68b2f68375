"""Drives real workers, as child processes, on topics of their own."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path

from confluent_kafka.cimpl import NewTopic
from prometheus_client.parser import text_string_to_metric_families

from modstream.stream.kafka import Cluster, Topics
from modstream.stream.outlet import Outlet, Parcel
from modstream.stream.servers import free_port
from tests.servers import wait_until

MODSTREAM = [sys.executable, "-m", "modstream.cli"]
QUICK_REBALANCE = "consumer.session.timeout.ms=3000 consumer.heartbeat.interval.ms=300"


def modstream(*arguments, stdin=b"", variables=None, check=True):
    """Runs a command to its end."""
    result = subprocess.run(
        [*MODSTREAM, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **(variables or {})},
        timeout=240,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
    assert "Traceback" not in result.stderr, result.stderr
    assert not check or result.returncode == 0, result.stderr
    return result


@dataclass
class Worker:
    process: subprocess.Popen
    port: int
    log_file: Path

    @property
    def log(self):
        return self.log_file.read_text()

    def get(self, path):
        """The status and the body, or (0, "") while nothing listens."""
        assert self.process.poll() is None, self.log
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", timeout=10) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()
        except OSError:
            return 0, ""

    def metric(self, name, /, **labels):
        """The sum of the matching samples, or None if there is none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"modstream_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def ready(self):
        wait_until(lambda: self.get("/readyz")[0] == 200, 180, "/readyz")
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)


@dataclass
class Pipeline:
    """`name` is the group, the namespace and the topics' prefix."""

    brokers: str
    redis_url: str
    name: str
    folder: Path
    model: Path | None = None
    workers: list[Worker] = field(default_factory=list)

    def __post_init__(self):
        self.topics = Topics(*(f"{self.name}.{role}" for role in ("in", "out", "dlq")))
        self.cluster = Cluster(self.brokers, self.name, self.topics)
        self.variables = {
            "MODSTREAM_BROKERS": self.brokers,
            "MODSTREAM_REDIS": self.redis_url,
            "MODSTREAM_GROUP": self.name,
            "MODSTREAM_INPUT_TOPIC": self.topics.input,
            "MODSTREAM_OUTPUT_TOPIC": self.topics.output,
            "MODSTREAM_DEAD_LETTER_TOPIC": self.topics.dead_letters,
            "MODSTREAM_KAFKA": QUICK_REBALANCE,
            **({"MODSTREAM_MODEL": str(self.model)} if self.model else {}),
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.stop(signal.SIGKILL)

    def create(self, topic, partitions=1, **config):
        config = {key.replace("_", "."): str(value) for key, value in config.items()}
        self.cluster.admin.create_topics([NewTopic(topic, partitions, 1, config=config)])[
            topic
        ].result()
        wait_until(lambda: self.cluster.exists(topic), what=f"the topic {topic}")

    def start(self, *arguments, command=MODSTREAM):
        port, log = free_port(), self.folder / f"worker-{len(self.workers)}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*command, "run", "--http", f"127.0.0.1:{port}", *map(str, arguments)],
                env={**os.environ, **self.variables},
                stdout=file,
                stderr=file,
            )
        self.workers.append(Worker(process, port, log))
        return self.workers[-1]

    def command(self, *arguments, **options):
        return modstream(*arguments, variables=self.variables, **options)

    def send(self, records, key=None, topic=None):
        """Records are bytes, None or JSON values. With one `key`, they keep their order."""
        topic = topic or self.topics.input
        self.cluster.ensure(topic)
        values = [
            r if r is None or isinstance(r, bytes) else json.dumps(r).encode() for r in records
        ]
        Outlet(self.cluster).send([Parcel(topic, value, key) for value in values])

    def messages(self, topic):
        return [message for messages in self.cluster.scan(topic) for message in messages]

    def events(self):
        events = [json.loads(message.value()) for message in self.messages(self.topics.output)]
        return sorted(events, key=lambda event: event["scored_at"])

    def lag(self):
        topic = self.topics.input
        committed, first = self.cluster.committed(topic), self.cluster.offsets(topic, "earliest")
        ends = self.cluster.offsets(topic, "latest")
        return sum(end - max(first[p], committed.get(p, 0)) for p, end in ends.items())

    def drained(self, seconds=120):
        """The moderation topic, once the group has committed all of the input."""

        def caught_up():
            assert any(w.process.poll() is None for w in self.workers), self.workers[-1].log
            return self.lag() == 0

        wait_until(caught_up, seconds, "a lag of 0")
        return self.events()
