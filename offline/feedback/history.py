"""One pass over the labelled events, which keeps only what concerns the decided posts."""

import math
import tempfile
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

from ...features.errors import DataError
from ...features.events.reader import Record
from ...features.events.values import moment
from ...stream.verdicts import SCHEMA
from .weights import Stratum, stratum

Key = tuple[str, str]  # a platform, and an id of that platform


class Period(NamedTuple):
    """Unix seconds, from `since` to before `until`."""

    since: float = -math.inf
    until: float = math.inf

    def holds(self, time: float) -> bool:
        return self.since <= time < self.until


class Verdict(NamedTuple):
    time: float  # when it was scored
    stratum: Stratum
    text: str | None
    author: str | None
    created: float | None
    replayed: bool
    truncated: bool
    features: str
    metadata: dict[str, Any]


@dataclass
class History:
    verdicts: defaultdict[Key, list[Verdict]] = field(default_factory=lambda: defaultdict(list))
    deleted: dict[Key, float] = field(default_factory=dict)  # when each post was last deleted
    erased: dict[Key, float] = field(default_factory=dict)  # and each of their authors' accounts
    seen: Counter[Stratum] = field(default_factory=Counter)  # all verdicts of the period
    platforms: set[str] = field(default_factory=set)
    classes: set[str] = field(default_factory=set)
    unreadable: int = 0


def read_history(records: Iterable[Record], ids: Container[str], period: Period) -> History:
    """`records` are all that there are: an edit or a deletion may lie outside the period."""
    history = History()
    # An account's deletion may be read before its posts, so they all wait on disk until the end.
    with tempfile.TemporaryFile() as erasures:
        for record in records:
            try:
                event: Any = record if isinstance(record, dict) else orjson.loads(record or b"")
                if event["schema"] != SCHEMA:
                    raise DataError("a labelled event was written by a newer modstream")
                key = str(event["platform"]), str(event["id"])
                if event["type"] == "verdict":
                    _note_verdict(history, key, event, ids, period)
                elif event["type"] == "account_deleted":
                    time = max(_seconds(event["created_at"]), _seconds(event["scored_at"]))
                    erasures.write(orjson.dumps([key, time], option=orjson.OPT_APPEND_NEWLINE))
                elif event["type"] == "deleted" and key[1] in ids:
                    time = _seconds(event["created_at"])
                    history.deleted[key] = max(time, history.deleted.get(key, time))
            except (LookupError, TypeError, ValueError):
                history.unreadable += 1

        authors = {(key[0], v.author) for key, own in history.verdicts.items() for v in own}
        erasures.seek(0)
        for (platform, account), time in map(orjson.loads, erasures):
            if (key := (platform, account)) in authors:
                history.erased[key] = max(time, history.erased.get(key, time))
    return history


def _note_verdict(
    history: History, key: Key, event: dict[str, Any], ids: Container[str], period: Period
) -> None:
    time, own = _seconds(event["scored_at"]), stratum(event)
    if key[1] in ids:
        text, author, created = event["text"], event["author_id"], moment(event["created_at"])
        verdict = Verdict(
            time,
            own,
            None if text is None else str(text),
            None if author is None else str(author),
            created and created.timestamp(),
            bool(event.get("replayed")),
            bool(event.get("truncated")),
            str(event["features"]),
            dict(event.get("metadata") or {}),
        )
        history.verdicts[key].append(verdict)
        history.classes.update(event["scores"] or ())
    history.platforms.add(key[0])
    if period.holds(time):
        history.seen[own] += 1


def _seconds(value: Any) -> float:
    if (time := moment(value)) is None:
        raise ValueError("not a time")
    return time.timestamp()
