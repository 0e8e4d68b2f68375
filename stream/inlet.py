"""The input topic, in batches. All but `watch` is called on one thread."""

import logging
import time
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, KafkaError, KafkaException, TopicPartition

from ..features.errors import ModstreamError, Unavailable
from ..features.events import Source
from .health import Health
from .kafka import TIMEOUT_SECONDS, Cluster, Message, Offsets, positions
from .metrics import Metrics

log = logging.getLogger(__name__)

IDLE_SECONDS = 0.2


@dataclass(frozen=True)
class Batch:
    messages: list[Message]
    values: list[bytes | None]
    arrived: list[float]
    source: Source

    def halves(self) -> list["Batch"]:
        middle, source = len(self.values) // 2, self.source
        return [
            Batch(
                self.messages[half],
                self.values[half],
                self.arrived[half],
                source._replace(partitions=source.partitions[half], offsets=source.offsets[half]),
            )
            for half in (slice(middle), slice(middle, None))
        ]


def place_group(cluster: Cluster, start: str | datetime) -> bool:
    """Commits where a new group begins, so that a crash cannot move it.

    True if the group has read before.
    """
    topic = cluster.topics.input
    begins = cluster.committed(topic)
    is_new = not begins
    if is_new:
        try:
            cluster.commit(topic, cluster.offsets(topic, start))
        except Unavailable:
            # Another worker joined first, or the broker takes commits from members alone.
            if start != "earliest" and not cluster.committed(topic):
                raise
        begins = cluster.committed(topic)
    first, ends = cluster.offsets(topic, "earliest"), cluster.offsets(topic, "latest")
    backlog = sum(max(0, end - max(first[p], begins.get(p, 0))) for p, end in ends.items())
    kind = f"new group {cluster.group}, from {start}" if is_new else f"group {cluster.group}"
    log.info("%s: a backlog of %s records in %s", kind, f"{backlog:,}", topic)
    # Offsets alone do not show it: a worker that started a moment earlier may have placed them.
    return not is_new and any(offset != first.get(p) for p, offset in begins.items())


def _still_due(messages: list[Message], assigned: Container[int]) -> list[Message]:
    """What is left of a fetch during which partitions were taken away.

    One that came straight back is read again from its committed offset. A watermark only tells a
    replay from one batch to the next, so no record may stand twice in the same batch.
    """
    due: dict[tuple[int, int], Message] = {}
    for message in messages:
        if message.partition() in assigned:
            due[message.partition(), message.offset()] = message
    return [due[place] for place in sorted(due)]


class Inlet:
    def __init__(
        self, cluster: Cluster, size: int, wait_seconds: float, health: Health, metrics: Metrics
    ) -> None:
        self.size = size
        self._cluster, self._topic, self._wait = cluster, cluster.topics.input, wait_seconds
        self._health, self._metrics = health, metrics
        self._topic_id = self._latest_id = cluster.topic_id(self._topic)
        self._consumer = cluster.consumer()
        # By assigned partition: the offset to fetch, the one to commit, and the time reached.
        self._expected: Offsets = {}
        self._confirmed: Offsets = {}
        self._reached: dict[int, float] = {}
        self._revoked = False  # during the present fetch
        self._closed = 0.0  # when the last fetch ended

    def open(self, drain: Callable[[], None]) -> None:
        """`drain` confirms what is in flight, before partitions go to another worker."""

        def revoked(_: object, partitions: list[TopicPartition]) -> None:
            drain()
            self._revoked = True
            for partition in partitions:
                for table in (self._expected, self._confirmed, self._reached):
                    table.pop(partition.partition, None)

        self._consumer.subscribe(
            [self._topic], on_assign=self._assigned, on_revoke=revoked, on_lost=revoked
        )

    def _assigned(self, _: object, partitions: list[TopicPartition]) -> None:
        committed: Offsets = {}
        with suppress(KafkaException):  # It only serves the lag and the report of a gap.
            found = self._consumer.committed(partitions, TIMEOUT_SECONDS) if partitions else []
            committed = {p.partition: p.offset for p in found if p.offset >= 0}
        for partition in (p.partition for p in partitions):
            self._expected[partition] = self._confirmed[partition] = committed.get(partition, -1)
            self._reached[partition] = time.time()
        log.info("reading partitions %s of %s", sorted(self._expected), self._topic)
        self._health.started = True

    def fetch(self, busy: bool) -> Batch | None:
        """A batch closes when it is full, or a short while after its first record."""
        if self._latest_id != self._topic_id:
            self._start_over(self._latest_id)
        fetched = self._gather(busy)
        self._closed = time.monotonic()
        messages = [message for message in fetched if message.error() is None]
        if len(messages) < len(fetched):
            self._heed([message.error() for message in fetched if message.error()])
        if self._revoked:
            messages, self._revoked = _still_due(messages, self._expected), False
        if not messages:
            return None

        partitions, offsets = [m.partition() for m in messages], [m.offset() for m in messages]
        if not self._continues(partitions, offsets):
            return None
        now, stamps = time.time(), np.array([m.timestamp()[1] for m in messages]) / 1000
        arrived = np.where((stamps > 0) & (stamps < now), stamps, now).tolist()
        source = Source(self._topic_id, partitions, offsets, self._topic)
        return Batch(messages, [m.value() for m in messages], arrived, source)

    def _gather(self, busy: bool) -> list[Message]:
        consume = self._consumer.consume
        if busy:
            return consume(self.size, self._wait)
        if fetched := consume(1, 0):  # It came while the last batch was out, and has had its wait.
            wait = max(0.0, self._closed + self._wait - time.monotonic())
        else:
            fetched, wait = consume(1, IDLE_SECONDS), self._wait
        return fetched and fetched + consume(self.size - 1, wait)

    def _heed(self, errors: list[KafkaError]) -> None:
        for error in errors:
            if error.fatal() or "AUTHORIZATION" in error.name():
                raise ModstreamError(f"Kafka: topic {self._topic!r}: {error.str()}")
            log.warning("Kafka: %s", error.str())

    def _continues(self, partitions: list[int], offsets: list[int]) -> bool:
        """Looks into any jump in the offsets. False if the topic is not the one that it was."""
        firsts = dict(zip(reversed(partitions), reversed(offsets), strict=True))
        expected = {p: self._expected.get(p, -1) for p in firsts}
        if any(first < expected[p] for p, first in firsts.items()):
            # Were it a new topic, the old one's watermarks would pass its records off as replays.
            topic_id = self._health.persist("kafka", lambda: self._cluster.topic_id(self._topic))
            if topic_id != self._topic_id:
                self._start_over(topic_id)
                return False
        if jumped := [p for p, first in firsts.items() if 0 <= expected[p] < first]:
            # A transaction's markers and compaction leave gaps too, but not below the log's start.
            with suppress(Unavailable):
                starts = self._cluster.offsets(self._topic, "earliest")
                for p in jumped:
                    if (missed := min(starts.get(p, 0), firsts[p]) - expected[p]) > 0:
                        log.error("retention removed %d unread records of partition %d", missed, p)
                        self._metrics.skipped.inc(missed)
        for partition, last in dict(zip(partitions, offsets, strict=True)).items():
            if partition in self._expected:
                self._expected[partition] = last + 1
        return True

    def _start_over(self, topic_id: str) -> None:
        log.warning("the topic %s was recreated: reading it from its start", self._topic)
        self._topic_id = self._latest_id = topic_id
        for partition in list(self._expected):
            self._expected[partition] = self._confirmed[partition] = -1
            with suppress(KafkaException):  # The new topic may have fewer partitions.
                self._consumer.seek(TopicPartition(self._topic, partition, OFFSET_BEGINNING))

    def confirm(self, batch: Batch) -> None:
        """Lets the batch's offsets be committed. Every output of it must be in Kafka."""
        source = batch.source
        if source.topic_id == self._topic_id:
            lasts = dict(zip(source.partitions, range(len(batch.values)), strict=True))
            self._store({p: source.offsets[row] + 1 for p, row in lasts.items()})
            self._reached |= {p: batch.arrived[r] for p, r in lasts.items() if p in self._reached}

    def pass_markers(self) -> None:
        """With nothing in flight, moves past transactions' markers, which no batch holds."""
        found = self._consumer.position([TopicPartition(self._topic, p) for p in self._expected])
        ahead = {
            p.partition: p.offset for p in found if 0 <= self._confirmed[p.partition] < p.offset
        }
        self._expected |= ahead
        self._store(ahead)

    def _store(self, offsets: Offsets) -> None:
        if offsets := {p: offset for p, offset in offsets.items() if p in self._confirmed}:
            with suppress(KafkaException):  # The partition has moved, and its new owner replays.
                self._consumer.store_offsets(offsets=positions(self._topic, offsets))
            self._confirmed |= offsets

    def watch(self) -> None:
        """Measures the lag, also while no batch moves, and notices a recreated topic."""
        self._latest_id = self._cluster.topic_id(self._topic)
        now, ends = time.time(), self._cluster.offsets(self._topic, "latest")
        starts = self._cluster.offsets(self._topic, "earliest")
        lag = {}
        for partition, confirmed in self._confirmed.copy().items():
            behind = max(0, ends.get(partition, 0) - max(confirmed, starts.get(partition, 0)))
            if not behind:
                self._reached[partition] = now
            lag[partition] = behind, max(0.0, now - self._reached.get(partition, now))
        self._metrics.lag = lag

    def close(self) -> None:
        """Commits what is confirmed, and leaves the group."""
        self._consumer.close()
