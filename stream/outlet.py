"""Writes to Kafka, and returns only once the brokers have confirmed every record."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException

from ..features.errors import Unavailable
from . import verdicts
from .health import Health, Stopped
from .kafka import TIMEOUT_SECONDS, Cluster, Message
from .verdicts import Output

TRUNCATED = "truncated"  # the header of a dead letter that holds only the start of its record

_TOO_LARGE = (KafkaError.MSG_SIZE_TOO_LARGE, KafkaError.RECORD_LIST_TOO_LARGE)


class Parcel(NamedTuple):
    topic: str
    value: bytes | None
    key: str | bytes | None
    headers: dict[str, Any] | None = None
    timestamp: int = 0  # in ms; 0 is now


class Outlet:
    """With a `health`, it waits out any failure. Without, it raises Unavailable."""

    def __init__(self, cluster: Cluster, health: Health | None = None) -> None:
        self._cluster, self._health = cluster, health
        self._failures: dict[tuple[str, bytes | None], KafkaError] = {}
        self._unsent: list[Parcel] = []
        # The largest value that the client takes, with room for the record's own fields.
        self.largest = int(cluster.settings.get("message.max.bytes", 1_000_000)) - 100
        self._open()

    def _open(self) -> None:
        self._producer = self._cluster.producer(on_delivery=self._failed)
        self._broken = False

    def _failed(self, error: KafkaError, message: Message) -> None:
        self._failures[message.topic(), message.value()] = error

    def send(self, parcels: Sequence[Parcel], output: Output | None = None) -> None:
        """`output` goes to the moderation topic: it is most of what is sent, so it is columns."""
        topic, (keys, values) = self._cluster.topics.output, output or ((), ())
        produce, taken = self._producer.produce, 0
        try:
            for key, value in zip(keys, values, strict=True):
                produce(topic, value, key)
                taken += 1
        except (BufferError, KafkaException):
            pass  # The rest go the careful way.
        rest = [*map(Parcel, [topic] * len(keys), values[taken:], keys[taken:]), *parcels]
        self._transmit(rest)
        if self._failures or self._broken:
            self._unsent = [*map(Parcel, [topic] * taken, values, keys), *rest]
            if self._health:
                self._health.persist("producing", self._resend)
            else:
                self._resend()
            self._unsent = []

    def _resend(self) -> None:
        """Sends again what was refused, and nothing else, lest an outage multiply the rest."""
        refused, self._failures = self._failures, {}
        if self._broken:  # It may never report on some of the records that it held.
            refused = {(p.topic, p.value): KafkaError(KafkaError._FATAL) for p in self._unsent}
            self._open()
        pending = [p for p in self._unsent if (p.topic, p.value) in refused]
        self._unsent = [p for p in pending if refused[p.topic, p.value].code() not in _TOO_LARGE]
        self._transmit(self._unsent)
        # A broker refuses a whole request for its size, so each of these is tried alone.
        for parcel in (p for p in pending if refused[p.topic, p.value].code() in _TOO_LARGE):
            self._unsent.append(self._transmit_alone(parcel))
        for (topic, _), error in self._failures.items():
            raise Unavailable(f"Kafka refuses records for {topic!r}: {error.str()}")
        if self._broken:
            raise Unavailable("Kafka refuses records from this client, for the reason in the log")

    def _transmit_alone(self, parcel: Parcel) -> Parcel:
        while True:
            self._transmit([parcel])
            error = self._failures.get((parcel.topic, parcel.value))
            if not (error and error.code() in _TOO_LARGE and (smaller := self._smaller(parcel))):
                return parcel
            del self._failures[parcel.topic, parcel.value]
            parcel = smaller

    def _smaller(self, parcel: Parcel) -> Parcel | None:
        topics, value = self._cluster.topics, parcel.value
        if value and parcel.topic == topics.dead_letters:
            headers = {**(parcel.headers or {}), TRUNCATED: "true"}
            return parcel._replace(value=value[: min(len(value) // 2, 1 << 19)], headers=headers)
        if value and parcel.topic == topics.output and (short := verdicts.shortened(value)):
            return parcel._replace(value=short)
        return None

    def _transmit(self, parcels: Sequence[Parcel]) -> None:
        for topic, value, key, headers, timestamp in parcels:
            while True:
                try:
                    self._producer.produce(topic, value, key, headers=headers, timestamp=timestamp)
                except BufferError:
                    self._flush()
                    continue
                except KafkaException as error:
                    self._failures[topic, value] = error.args[0]
                    self._broken |= error.args[0].code() == KafkaError._FATAL
                break
        self._flush()

    def _unconfirmed(self) -> int:
        try:
            return self._producer.flush(1)
        except (KafkaException, SystemError):
            # A producer that broke for good raises once: a SystemError if it logs at that moment.
            self._broken = True
            return 0

    def _flush(self) -> None:
        health, began = self._health, time.monotonic()
        while self._unconfirmed() and not self._broken:
            waited = time.monotonic() - began
            late = Unavailable(f"Kafka at {self._cluster.brokers} does not confirm records")
            if health is None:
                if waited > 6 * TIMEOUT_SECONDS:
                    raise late
                continue
            health.beat()
            if waited > TIMEOUT_SECONDS:
                health.report("confirming", late)
                if health.stopping.is_set():
                    raise Stopped
        if health:
            health.report("confirming", None)
