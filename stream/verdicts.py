"""Labelled events, as JSON."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from ..features.catalogue import Matrix, pack, unknown
from ..features.events import Events, Source
from ..model.decision import ACTIONS
from .rulings import NOT_SCORED, REASONS, Rulings

SCHEMA = 1

Spans = list[tuple[int, int]]


class Output(NamedTuple):
    """What goes to the moderation topic, in event order."""

    keys: list[str]
    values: list[bytes]


@dataclass(frozen=True)
class Judged:
    """All that is known of a batch's posts."""

    rulings: Rulings
    evidence: dict[int, Spans]  # by row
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
        posts = events.posts
        others = self._others(events, source)
        # A microsecond apart, so that of a post and its edit in one batch the later one wins.
        now = np.datetime64(datetime.now(UTC).replace(tzinfo=None), "us")
        stamps = np.datetime_as_string(now + np.arange(len(posts.id) + len(others)), timezone="UTC")
        keys = [f"{platform}:{id}" for platform, id in zip(posts.platform, posts.id, strict=True)]
        verdicts = self._verdicts(events, judged, source)

        if others or not judged.emitted.all():
            emitted = judged.emitted.tolist()
            items = list(zip(posts.record, keys, verdicts, strict=True))
            items = [item for item, wanted in zip(items, emitted, strict=True) if wanted] + others
            items.sort(key=lambda item: item[0])
            keys, verdicts = [item[1] for item in items], [item[2] for item in items]
        for verdict, stamp in zip(verdicts, stamps.tolist(), strict=False):
            verdict["scored_at"] = stamp
        return Output(
            keys, list(map(orjson.dumps, verdicts, repeat(None), repeat(orjson.OPT_UTC_Z)))
        )

    def _verdicts(self, events: Events, judged: Judged, source: Source | None) -> list[Any]:
        posts, rulings, classes = events.posts, judged.rulings, self.classes
        blank = self._blank()
        verdicts = []
        for (
            record, platform, id, author, created_at, text, label, score, scores, action, reason,
            features,
        ) in zip(
            posts.record, posts.platform, posts.id, posts.author, posts.created_at,
            repeat(None) if self.omit_text else posts.text,
            rulings.label.tolist(), _rounded(rulings.score), _rounded(rulings.scores),
            rulings.action.tolist(), rulings.reason.tolist(), pack(judged.features),
            strict=False,
        ):  # fmt: skip
            verdict = blank.copy()
            verdict["platform"], verdict["id"], verdict["author_id"] = platform, id, author
            verdict["created_at"], verdict["text"], verdict["features"] = created_at, text, features
            verdict["action"], verdict["reason"] = ACTIONS[action], REASONS[reason]
            if action != NOT_SCORED:
                verdict["label"], verdict["score"] = classes[label], score
                verdict["scores"] = dict(zip(classes, scores))  # noqa: B905  `strict` costs time
            if source:
                verdict["source"] = source.place(record)
            verdicts.append(verdict)

        # What few posts have is filled in afterwards.
        for name, values in (("evidence", judged.evidence), ("signals", rulings.signals)):
            for row, value in values.items():
                verdicts[row][name] = value
        for name, rows, value in (
            ("replayed", judged.replayed, True),
            ("repost", posts.repost, True),
            ("audit", rulings.audited, self.audit_rate),
        ):
            for row in np.flatnonzero(rows).tolist():
                verdicts[row][name] = value
        if events.kept or any(posts.metadata):
            for verdict, record, metadata in zip(
                verdicts, posts.record, posts.metadata, strict=True
            ):
                verdict["kept"], verdict["metadata"] = events.kept.get(record), metadata
        return verdicts

    def _blank(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA, "type": "verdict", "platform": None, "id": None, "author_id": None,
            "created_at": None, "scored_at": None, "text": None,
            "label": None, "score": None, "scores": None, "action": "unscored", "reason": None,
            "evidence": (), "signals": (), "repost": False, "replayed": False, "audit": None,
            "features": None, "metadata": None, "kept": None,
            "model": self.model, "policy": self.policy, "source": None,
        }  # fmt: skip

    def _others(self, events: Events, source: Source | None) -> list[tuple[int, str, Any]]:
        """Deletions, and the verdicts of posts that were refused, with their records and keys."""
        others: list[tuple[int, str, Any]] = []
        for record, platform, id, author, cause in events.refusals:
            verdict = self._blank() | {"platform": platform, "id": id, "author_id": author}
            verdict |= {"reason": cause, "features": pack(unknown(1))[0]}
            others.append((record, f"{platform}:{id}", verdict))
        for change in events.changes:
            if change.kind in ("delete", "delete_account"):
                time = datetime.fromtimestamp(change.time, UTC)
                notice = deletion(change.platform, change.account, change.subject, time)
                others.append((change.record, *notice))
        for record, _, event in others:
            event["kept"], event["source"] = (
                events.kept.get(record),
                source and source.place(record),
            )
        return others


def deletion(
    platform: str, author: str | None, post: str | None, time: datetime
) -> tuple[str, dict[str, Any]]:
    """The key and the event that pass on the deletion of a post or, without one, of an account."""
    event = {
        "schema": SCHEMA, "type": "deleted" if post else "account_deleted", "platform": platform,
        "id": post or author, "author_id": author, "created_at": time, "scored_at": time,
        "kept": None, "source": None,
    }  # fmt: skip
    # An account may have the id of a post, and must not take its place in a compacted topic.
    return f"{platform}:{post}" if post else f"account:{platform}:{author}", event


def shortened(value: bytes) -> bytes | None:
    """The event without what the producer wrote, for a topic that will not take it whole."""
    event = orjson.loads(value)
    if event.get("truncated"):
        return None
    bulky = {"text": None, "metadata": None, "kept": None, "evidence": [], "signals": []}
    return orjson.dumps(
        event | {k: v for k, v in bulky.items() if k in event} | {"truncated": True}
    )


def _rounded(values: NDArray[np.floating]) -> list[Any]:
    return values.astype(np.float64).round(6).tolist()
