"""Records that could not be judged: how they are written, listed and replayed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ..features.errors import BadRecord
from ..features.events import Events, Reader
from ..features.store.layout import digests
from .kafka import Cluster, Message, Offsets
from .outlet import TRUNCATED, Outlet, Parcel

if TYPE_CHECKING:
    from ..features.store.store import Store

KEY_BYTES = 1024


def parcel(topic: str, message: Message, error: BadRecord) -> Parcel:
    """The original bytes, with the cause and the place that they came from in headers."""
    value, key = message.value(), message.key()
    headers = {
        "cause": error.cause,
        "detail": str(error)[:200],
        "topic": message.topic(),
        "partition": str(message.partition()),
        "offset": str(message.offset()),
        "timestamp": str(message.timestamp()[1]),
        "size": str(len(value or b"")),
    }
    return Parcel(topic, value, key and key[:KEY_BYTES], headers)


@dataclass(frozen=True)
class DeadLetter:
    message: Message
    headers: dict[str, str]

    @classmethod
    def of(cls, message: Message) -> Self:
        headers = message.headers() or ()
        return cls(
            message, {key: (value or b"").decode(errors="replace") for key, value in headers}
        )

    @property
    def cause(self) -> str:
        return self.headers.get("cause", "unknown")

    def number(self, header: str) -> int:
        text = self.headers.get(header, "")
        return int(text) if text.isdecimal() else 0


def read(cluster: Cluster, cause: str | None = None) -> Iterator[list[DeadLetter]]:
    if cluster.exists(cluster.topics.dead_letters):
        for messages in cluster.scan(cluster.topics.dead_letters):
            yield [d for d in map(DeadLetter.of, messages) if cause in (None, d.cause)]


def replay(cluster: Cluster, store: "Store", reader: Reader, cause: str | None) -> Counter[str]:
    """Sends each dead letter to the input topic, once. Returns how many met each fate."""
    topic, outlet, fates = cluster.topics.dead_letters, Outlet(cluster), Counter[str]()
    # How far replays have come is kept for each cause, as the offsets of a group without members.
    reached: dict[str, Offsets] = {}
    for letters in read(cluster, cause):
        parcels, advanced = [], set()
        for letter in letters:
            group, message = f"{cluster.group}.replayed.{letter.cause}", letter.message
            if group not in reached:
                reached[group] = cluster.committed(topic, group)
            if message.offset() < reached[group].get(message.partition(), 0):
                fates["replayed before"] += 1
                continue
            reached[group][message.partition()] = message.offset() + 1
            advanced.add(group)
            events = reader.read([message.value()], [0.0])
            # A record that was too large to copy would only come back, and part of one is no use.
            if TRUNCATED in letter.headers:
                fates["left: too large to have been copied whole"] += 1
            elif _names_the_erased(events, store):
                fates["left: the account was deleted"] += 1
            elif events.errors and not (events.posts.id or events.changes):
                # Its author is unknown and may be erased, so no worker with a mapping may see it.
                fates["put back: still unreadable (is --map that of the workers?)"] += 1
                parcels.append(Parcel(topic, message.value(), message.key(), letter.headers))
            else:
                fates["replayed"] += 1
                when = letter.number("timestamp")
                parcels.append(
                    Parcel(cluster.topics.input, message.value(), message.key(), None, when)
                )
        outlet.send(parcels)
        for group in advanced:
            cluster.commit(topic, reached[group], group)
    return fates


def _names_the_erased(events: Events, store: "Store") -> bool:
    accounts = {
        *zip(events.posts.platform, events.posts.author, strict=True),
        *((refusal.platform, refusal.author) for refusal in events.refusals),
        *((c.platform, c.account) for c in events.changes if c.kind in ("follow", "unfollow")),
    }
    names = [f"{platform}:{account}" for platform, account in accounts if account]
    return bool(names) and not np.isnan(store.erased(digests(names))).all()
