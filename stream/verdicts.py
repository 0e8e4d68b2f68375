"""Labelled events, as JSON."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import orjson
from msgspec import Struct, json
from numpy.typing import NDArray

from ..features.catalogue import Matrix, pack, unknown
from ..features.events import Events, Source
from ..features.events.values import Document
from ..model.decision import ACTIONS
from .rulings import NOT_SCORED, REASONS, Rulings

SCHEMA = 1

Spans = Sequence[tuple[int, int]]
encode = json.Encoder().encode


class Place(Struct, gc=False):
    topic: str
    partition: int
    offset: int


class Event(Struct, gc=False):
    """By itself, a deletion. Events hold no cycles, so the collector need not track them."""

    schema: int
    type: str
    platform: str
    id: str
    author_id: str | None
    created_at: datetime | None
    scored_at: datetime | str | None
    source: Place | None = None
    kept: Document | None = None


class Verdict(Event, gc=False):
    text: str | None = None
    label: str | None = None
    score: float | None = None
    scores: dict[str, float] | None = None
    action: str = "unscored"
    reason: str = ""
    model: str = ""
    policy: str = ""
    features: str = ""
    metadata: Document | None = None
    evidence: Spans = ()
    signals: Sequence[Document] = ()
    repost: bool = False
    replayed: bool = False
    audit: float | None = None


class Output(NamedTuple):
    """What goes to the moderation topic, in event order."""

    keys: list[str]
    values: list[bytes]


@dataclass(frozen=True)
class Judged:
    """All that is known of a batch's posts."""

    rulings: Rulings
    evidence: Mapping[int, Spans]  # by row
    features: Matrix
    replayed: NDArray[np.bool_]
    emitted: NDArray[np.bool_]


@dataclass(frozen=True)
class Writer:
    model: str
    classes: tuple[str, ...]
    policy: str
    audit_rate: float
    omit_text: bool

    def write(self, events: Events, judged: Judged, source: Source | None) -> Output:
        posts, others = events.posts, self._others(events, source)
        keys = list(map(":".join, zip(posts.platform, posts.id, strict=True)))
        written: Sequence[Event] = self._verdicts(events, judged, source)
        if others or not judged.emitted.all():
            emitted = judged.emitted.tolist()
            items = list(zip(posts.record, keys, written, strict=True))
            items = [item for item, wanted in zip(items, emitted, strict=True) if wanted] + others
            items.sort(key=lambda item: item[0])
            keys, written = [item[1] for item in items], [item[2] for item in items]

        # A microsecond apart, so that of a post and its edit in one batch the later one wins.
        now = np.datetime64(datetime.now(UTC).replace(tzinfo=None), "us")
        stamps = np.datetime_as_string(now + np.arange(len(written)), timezone="UTC")
        for event, stamp in zip(written, stamps.tolist(), strict=True):
            event.scored_at = stamp
        return Output(keys, list(map(encode, written)))

    def _verdicts(self, events: Events, judged: Judged, source: Source | None) -> list[Verdict]:
        posts, rulings, nothing = events.posts, judged.rulings, repeat(None)
        columns: list[Iterable[Any]] = [  # in the order of Verdict's fields
            repeat(SCHEMA), repeat("verdict"), posts.platform, posts.id, posts.author,
            posts.created_at, nothing, _places(source, posts.record),
            map(events.kept.get, posts.record),
            nothing if self.omit_text else posts.text,
            _named(self.classes, rulings.label), _rounded(rulings.score),
            map(dict, map(zip, repeat(self.classes), _rounded(rulings.scores))),
            _named(ACTIONS, rulings.action), _named(REASONS, rulings.reason),
            repeat(self.model), repeat(self.policy), pack(judged.features), posts.metadata,
        ]  # fmt: skip
        verdicts = list(map(Verdict, *columns))

        # What few posts have is filled in afterwards.
        for name, values in (("evidence", judged.evidence), ("signals", rulings.signals)):
            for row, value in values.items():
                setattr(verdicts[row], name, value)
        for name, rows, value in (
            *((name, rulings.action == NOT_SCORED, None) for name in ("label", "score", "scores")),
            ("replayed", judged.replayed, True),
            ("repost", posts.repost, True),
            ("audit", rulings.audited, self.audit_rate),
        ):
            for row in np.flatnonzero(rows).tolist():
                setattr(verdicts[row], name, value)
        return verdicts

    def _others(self, events: Events, source: Source | None) -> list[tuple[int, str, Event]]:
        """Deletions, and the verdicts of posts that were refused, with their records and keys."""
        others: list[tuple[int, str, Event]] = []
        for record, platform, id, author, cause in events.refusals:
            verdict = Verdict(SCHEMA, "verdict", platform, id, author, None, None, reason=cause)
            verdict.model, verdict.policy = self.model, self.policy
            (verdict.features,) = pack(unknown(1))
            others.append((record, f"{platform}:{id}", verdict))
        for change in events.changes:
            if change.kind in ("delete", "delete_account"):
                time = datetime.fromtimestamp(change.time, UTC)
                notice = deletion(change.platform, change.account, change.subject, time)
                others.append((change.record, *notice))
        places = _places(source, [record for record, _, _ in others])
        for (record, _, event), place in zip(others, places, strict=False):
            event.kept, event.source = events.kept.get(record), place
        return others


def deletion(
    platform: str, author: str | None, post: str | None, time: datetime
) -> tuple[str, Event]:
    """The key and the event that pass on the deletion of a post or, without one, of an account."""
    if post:
        return f"{platform}:{post}", Event(SCHEMA, "deleted", platform, post, author, time, time)
    # An account may have the id of a post, and must not take its place in a compacted topic.
    event = Event(SCHEMA, "account_deleted", platform, str(author), author, time, time)
    return f"account:{platform}:{author}", event


def shortened(value: bytes) -> bytes | None:
    """The event without what the producer wrote, for a topic that will not take it whole."""
    event = orjson.loads(value)
    if event.get("truncated"):
        return None
    bulky = {"text": None, "metadata": None, "kept": None, "evidence": [], "signals": []}
    return encode(event | {k: v for k, v in bulky.items() if k in event} | {"truncated": True})


def _places(source: Source | None, records: Sequence[int]) -> Iterable[Place | None]:
    if not source:
        return repeat(None)
    partitions, offsets = (map(c.__getitem__, records) for c in (source.partitions, source.offsets))
    return map(Place, repeat(source.topic), partitions, offsets)


def _named(names: Sequence[str], codes: NDArray[np.integer]) -> list[str]:
    return np.array(names, object)[codes].tolist()


def _rounded(values: NDArray[np.floating]) -> list[Any]:
    return values.astype(np.float64).round(6).tolist()
