"""A throwaway broker and Redis, with a real worker on them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer

from ...features.errors import ModstreamError
from ...stream.kafka import Cluster, Topics, positions
from ...stream.servers import throwaway_redis

TOPICS = Topics()


@dataclass(frozen=True)
class Stack:
    producer: Producer
    consumer: Consumer  # of the moderation topic
    worker: subprocess.Popen[bytes]
    log: IO[bytes]

    def check(self) -> None:
        if self.worker.poll() is not None:
            last = self.said().strip().rpartition("\n")[2].removeprefix("modstream: ")
            raise ModstreamError(f"the worker stopped: {last}")

    def said(self) -> str:
        return os.pread(self.log.fileno(), 1 << 20, 0).decode(errors="replace")


@contextmanager
def running(model: str | None) -> Generator[Stack]:
    """The broker is librdkafka's built-in one, which needs no Java. It is fit for nothing more."""
    with ExitStack() as exits:
        redis = exits.enter_context(throwaway_redis())
        producer = Producer({"test.mock.num.brokers": 1, "log_level": 3, "linger.ms": 0})
        # It creates a topic when asked about it.
        metadata = {topic: producer.list_topics(topic, 10) for topic in TOPICS}[TOPICS.output]
        (broker,) = metadata.brokers.values()
        cluster = Cluster(f"{broker.host}:{broker.port}", "viewer")
        consumer = cluster.consumer(**{"enable.auto.commit": False, "fetch.wait.max.ms": 2})
        exits.callback(consumer.close)
        partitions = metadata.topics[TOPICS.output].partitions
        consumer.assign(positions(TOPICS.output, dict.fromkeys(partitions, OFFSET_BEGINNING)))

        command = [sys.executable, "-P", "-m", "modstream.cli", "run", "--http", "off"]
        command += ["--brokers", cluster.brokers, "--redis", redis]
        # This broker answers a fetch only once its whole wait is over.
        command += [
            "--kafka",
            "consumer.fetch.wait.max.ms=2",
            *(("--model", model) if model else ()),
        ]
        # The user's settings are for their own cluster.
        variables = {k: v for k, v in os.environ.items() if not k.startswith("MODSTREAM_")}
        log = exits.enter_context(tempfile.TemporaryFile())
        worker = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
        exits.callback(worker.wait)
        exits.callback(worker.terminate)
        stack = Stack(producer, consumer, worker, log)
        while "reading partitions" not in stack.said():
            stack.check()
            time.sleep(0.05)
        yield stack
