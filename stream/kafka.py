"""The user's Kafka cluster: its clients, and what is asked of it outside the batch's way."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # pyright: ignore[reportPrivateImportUsage]
from confluent_kafka.cimpl import NewTopic

from ..features.errors import ModstreamError, Unavailable

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
RETENTION_MS = 7 * 86400 * 1000
PARTITIONS = 8  # of a topic that modstream creates: the most workers that can share it

Message = Any  # confluent-kafka types every accessor as optional, though a fetched one has them all
Offsets = dict[int, int]  # by partition

_DEFAULTS: dict[str, dict[str, Any]] = {
    "admin": {"log_level": 0},
    "consumer": {
        "partition.assignment.strategy": "cooperative-sticky",
        "session.timeout.ms": 10_000,
        "auto.commit.interval.ms": 1_000,
        # These bound the memory of a worker that waits, and refill the queue before it is empty.
        "queued.max.messages.kbytes": 32_768,
        "queued.min.messages": 20_000,
        "fetch.queue.backoff.ms": 10,
    },
    "producer": {
        "partitioner": "murmur2_random",  # as Java clients do
        "linger.ms": 100,  # a flush, at the end of each batch, does not wait for it
        "message.timeout.ms": 0,
    },
}
# Delivery rests on these, so they are not the user's to change.
_FIXED: dict[str, dict[str, Any]] = {
    "admin": {},
    "consumer": {
        "enable.auto.commit": True,  # of stored offsets, and only confirmed ones are stored
        "enable.auto.offset.store": False,
        "auto.offset.reset": "earliest",
        "enable.partition.eof": False,
    },
    "producer": {"acks": "all", "enable.idempotence": True, "delivery.report.only.error": True},
}

_NO_COORDINATOR = (
    KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
    KafkaError.COORDINATOR_NOT_AVAILABLE,
    KafkaError.NOT_COORDINATOR,
    KafkaError._WAIT_COORD,
)


class Topics(NamedTuple):
    input: str = "tweets"
    output: str = "moderation"
    dead_letters: str = "moderation.dlq"


def parse_settings(lines: Iterable[str]) -> dict[str, str]:
    """librdkafka's `key=value` lines. `consumer.` or `producer.` before a key narrows it."""
    settings = {}
    for line in lines:
        if (line := line.strip()) and not line.startswith("#"):
            key, equals, value = (part.strip() for part in line.partition("="))
            if not equals:  # The line may be a secret, so it is not quoted.
                raise ModstreamError("a Kafka setting is not of the form key=value")
            name = key.removeprefix("consumer.").removeprefix("producer.")
            for fixed in _FIXED.values():
                if name in fixed and value.lower() != str(fixed[name]).lower():
                    raise ModstreamError(f"{name} must stay {str(fixed[name]).lower()}")
            settings[key] = value
    return settings


@dataclass
class Cluster:
    brokers: str
    group: str = "modstream"
    topics: Topics = field(default_factory=Topics)
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    _complaint: KafkaError | None = field(default=None, init=False)

    def consumer(self, **settings: Any) -> Consumer:
        return self._client(Consumer, "consumer", {"group.id": self.group, **settings})

    def producer(self, **settings: Any) -> Producer:
        return self._client(Producer, "producer", settings)

    @cached_property
    def admin(self) -> AdminClient:
        return self._client(AdminClient, "admin", {"error_cb": self._note})

    def _client(self, kind: Any, role: str, own: Mapping[str, Any]) -> Any:
        settings = {
            "bootstrap.servers": self.brokers,
            "client.id": "modstream",
            "socket.nagle.disable": True,
            "reconnect.backoff.max.ms": 2_000,
            "allow.auto.create.topics": False,
            **_DEFAULTS[role],
        }
        for key, value in self.settings.items():
            if key.startswith(f"{role}.") or not key.startswith(("consumer.", "producer.")):
                settings[key.removeprefix(f"{role}.")] = value
        if role != "admin":
            settings["logger"] = logging.getLogger("librdkafka")
        try:
            return kind({**settings, **_FIXED[role], **own})
        except KafkaException as error:
            raise ModstreamError(f"Kafka settings: {error.args[0].str()}") from None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._complaint = error

    def connect(self) -> None:
        """Raises within seconds, with the cause, if the address or the credentials are wrong."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            with suppress(KafkaException):
                self.admin.list_topics(timeout=1)
                return
            self.admin.poll(0)
            refused = self._complaint and self._complaint.code() == KafkaError._AUTHENTICATION
            if refused or time.monotonic() > deadline:
                cause = self._complaint.str() if self._complaint else "no answer"
                raise Unavailable(f"Kafka at {self.brokers}: {cause}")

    def _answer(self, wait: Callable[[], Any], question: str) -> Any:
        try:
            return wait()
        except KafkaException as error:
            cause = error.args[0].str()
            raise Unavailable(f"Kafka at {self.brokers}: {question}: {cause}") from error
        finally:
            self.admin.poll(0)  # or its errors would queue up

    def _metadata(self, topic: str) -> Any:
        return self._answer(
            partial(self.admin.list_topics, topic, TIMEOUT_SECONDS), f"topic {topic!r}"
        )

    def partitions(self, topic: str) -> list[int]:
        found = self._metadata(topic).topics[topic]
        if found.error:
            cause = f"Kafka at {self.brokers}: topic {topic!r}: {found.error.str()}"
            raise Unavailable(cause) from KafkaException(found.error)
        return sorted(found.partitions)

    def exists(self, topic: str) -> bool:
        try:
            return bool(self.partitions(topic))
        except Unavailable as error:
            if _code(error) == KafkaError.UNKNOWN_TOPIC_OR_PART:
                return False
            raise

    def topic_id(self, topic: str) -> str:
        """Unlike the name, it changes when a topic is recreated. Kafka before 2.8 has none."""
        if str(self._metadata(topic).cluster_id).startswith("mockCluster"):
            return topic  # The demo's broker has no controller to ask.
        asked = self.admin.describe_topics(
            TopicCollection([topic]), request_timeout=TIMEOUT_SECONDS
        )
        id = self._answer(asked[topic].result, f"topic {topic!r}").topic_id
        return str(id) if id.get_least_significant_bits() else topic

    def ensure(self, *topics: str) -> None:
        for topic in (topic for topic in topics if not self.exists(topic)):
            new = NewTopic(topic, PARTITIONS, -1, config={"retention.ms": str(RETENTION_MS)})
            asked = self.admin.create_topics([new], request_timeout=2 * TIMEOUT_SECONDS)
            try:
                self._answer(
                    asked[topic].result, f"topic {topic!r} is missing and cannot be created"
                )
                log.info("created the topic %s, with seven days' retention", topic)
            except Unavailable as error:
                if _code(error) != KafkaError.TOPIC_ALREADY_EXISTS:
                    raise
            for _ in range(50):  # The brokers learn of it a moment after the controller.
                with suppress(Unavailable):
                    self.offsets(topic, "latest")
                    break
                time.sleep(0.1)

    def offsets(self, topic: str, at: str | datetime) -> Offsets:
        """Each partition's offset at "earliest", "latest" or a time."""
        spec: Any
        if isinstance(at, datetime):
            spec = OffsetSpec.for_timestamp(max(0, int(at.timestamp() * 1000)))
        else:
            spec = OffsetSpec.earliest() if at == "earliest" else OffsetSpec.latest()
        ends = self.offsets(topic, "latest") if isinstance(at, datetime) else {}
        asked = self.admin.list_offsets(
            {TopicPartition(topic, p): spec for p in self.partitions(topic)},
            isolation_level=IsolationLevel.READ_COMMITTED,
            request_timeout=TIMEOUT_SECONDS,
        )
        found = {
            p.partition: self._answer(f.result, f"topic {topic!r}").offset for p, f in asked.items()
        }
        return {p: offset if offset >= 0 else ends.get(p, 0) for p, offset in found.items()}

    def committed(self, topic: str, group: str | None = None) -> Offsets:
        """The partitions for which the group has an offset."""
        wanted = [TopicPartition(topic, p) for p in self.partitions(topic)]
        found = self._ask_group(group, lambda asker: asker.committed(wanted, 6 * TIMEOUT_SECONDS))
        return {p.partition: p.offset for p in found if p.offset >= 0}

    def commit(self, topic: str, offsets: Offsets, group: str | None = None) -> None:
        """Sets the offsets of a group that has no members."""
        wanted = positions(topic, offsets)
        self._ask_group(group, lambda asker: asker.commit(offsets=wanted, asynchronous=False))

    def _ask_group(self, group: str | None, ask: Callable[[Consumer], Any]) -> list[Any]:
        """Waits for the group's coordinator, which a broker that just started is yet to load.

        A consumer asks, without joining. The admin client can hang or crash in that wait.
        """
        group, deadline = group or self.group, time.monotonic() + 6 * TIMEOUT_SECONDS
        settings = {"group.id": group, "enable.auto.commit": False, "log_level": 0}
        while True:
            try:
                with closing(self.consumer(**settings)) as asker:
                    found = self._answer(partial(ask, asker), f"group {group!r}")
                for error in (p.error for p in found if p.error):
                    cause = f"Kafka at {self.brokers}: group {group!r}: {error.str()}"
                    raise Unavailable(cause) from KafkaException(error)
                return found
            except Unavailable as error:
                if _code(error) not in _NO_COORDINATOR or time.monotonic() > deadline:
                    raise
            time.sleep(0.2)

    def scan(
        self, topic: str, start: Offsets | None = None, end: Offsets | None = None
    ) -> Iterator[Sequence[Message]]:
        """A topic's records in lists, from `start` to before `end`. It joins and commits nothing.

        By default they are all that the topic holds now.
        """
        first = self.offsets(topic, "earliest")
        end = self.offsets(topic, "latest") if end is None else end
        start = {p: max(first[p], (start or {}).get(p, 0)) for p in end}
        left = {p for p in end if start[p] < end[p]}
        passive = {"enable.auto.commit": False, "enable.partition.eof": True}
        with closing(self.consumer(**passive)) as consumer:
            consumer.assign(positions(topic, {p: start[p] for p in left}))
            heard = time.monotonic()
            while left:
                fetched: list[Message] = consumer.consume(4096, 0.05)
                if fetched:
                    heard = time.monotonic()
                elif time.monotonic() - heard > 6 * TIMEOUT_SECONDS:
                    raise Unavailable(f"Kafka at {self.brokers} stopped sending {topic!r}")
                records = []
                for message in fetched:
                    error, partition = message.error(), message.partition()
                    if error and error.code() != KafkaError._PARTITION_EOF:
                        raise Unavailable(f"Kafka: topic {topic!r}: {error.str()}")
                    if not error and message.offset() < end[partition]:
                        records.append(message)
                    if partition in left and message.offset() + (not error) >= end[partition]:
                        left.remove(partition)
                        consumer.pause([TopicPartition(topic, partition)])
                if records:
                    yield records


def positions(topic: str, offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(topic, partition, offset) for partition, offset in offsets.items()]


def _code(error: Unavailable) -> int | None:
    return error.__cause__.args[0].code() if error.__cause__ else None
