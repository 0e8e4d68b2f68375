"""Peer A: Quix Streams, micro-batched through a sink, with ONNX Runtime."""

from typing import Any

from confluent_kafka import Producer
from quixstreams import Application
from quixstreams.sinks import BaseSink

from benchmarks.onnx_peer import OnnxEngine
from benchmarks.peers import setup
from modstream.features.events import Source


class Moderation(BaseSink):
    """One batch a checkpoint, across partitions. A `BatchingSink` would cut it by partition."""

    def __init__(self) -> None:
        super().__init__()
        self.moderator, self.rows = setup.moderator(OnnxEngine), []
        self.producer = Producer(
            {
                "bootstrap.servers": setup.BROKERS,
                "enable.idempotence": True,
                "linger.ms": 100,
                "socket.nagle.disable": True,
            }
        )

    def add(
        self,
        value: Any,
        key: Any,
        timestamp: int,
        headers: Any,
        topic: str,
        partition: int,
        offset: int,
    ) -> None:
        self.rows.append((value, timestamp / 1000, partition, offset))

    def flush(self) -> None:
        if self.rows:
            values, arrived, partitions, offsets = zip(*self.rows, strict=True)
            source = Source(setup.INPUT, partitions, offsets, setup.INPUT)
            for key, value in zip(
                *self.moderator.moderate(values, arrived, source).output, strict=True
            ):
                self.producer.produce(setup.OUTPUT, value, key)
            self.producer.flush()
            self.rows = []


if __name__ == "__main__":
    app = Application(
        broker_address=setup.BROKERS,
        consumer_group=setup.GROUP,
        auto_offset_reset="earliest",
        auto_create_topics=False,
        commit_every=2048,
        commit_interval=0.02,  # long enough to fill a batch from a backlog
        consumer_poll_timeout=0.005,
        consumer_extra_config={"fetch.queue.backoff.ms": 10, "socket.nagle.disable": True},
        loglevel="WARNING",
    )
    app.dataframe(app.topic(setup.INPUT, value_deserializer="bytes")).sink(Moderation())
    app.run()
