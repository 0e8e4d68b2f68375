"""What a sample of the input topic holds, and what a worker would make of it."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from ..model.decision import ACTIONS
from .kafka import Cluster, Message
from .moderator import Moderator
from .rulings import REASONS

_DEPTH = 4


@dataclass
class Survey:
    records: int = 0
    posts: int = 0
    platforms: Counter[str] = field(default_factory=Counter)
    fields: Counter[str] = field(default_factory=Counter)  # of the plain form, by posts with it
    paths: Counter[str] = field(default_factory=Counter)  # of the producer's own JSON
    actions: Counter[str] = field(default_factory=Counter)
    others: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)


def newest(cluster: Cluster, size: int) -> Iterator[Sequence[Message]]:
    """About `size` of the newest records. Each partition gives by its share of the traffic."""
    topic = cluster.topics.input
    first, ends = cluster.offsets(topic, "earliest"), cluster.offsets(topic, "latest")
    total = max(1, sum(ends.values()) - sum(first.values()))
    starts = {p: end - math.ceil((end - first[p]) * size / total) for p, end in ends.items()}
    return cluster.scan(topic, starts, ends)


def sample(cluster: Cluster, size: int) -> list[Message]:
    return [message for messages in newest(cluster, size) for message in messages][:size]


def survey(moderator: Moderator, messages: list[Message]) -> Survey:
    values = [message.value() for message in messages]
    outcome = moderator.moderate(values, [m.timestamp()[1] / 1000 for m in messages])
    events, posts, rulings = outcome.events, outcome.events.posts, outcome.judged.rulings
    found = Survey(len(values), len(posts.id), Counter(posts.platform))
    columns = {
        "id": posts.id, "text": posts.text, "created_at": posts.created_at,
        "author_id": posts.author, "author": (~np.isnan(outcome.state.who.profile)).any(1),
        "mentions, reply_to_author": posts.targets, "metadata": posts.metadata,
    }  # fmt: skip
    found.fields.update({name: sum(map(bool, column)) for name, column in columns.items()})
    for path in moderator.reader.mapping.kept:
        found.fields[f"kept: {path}"] = sum(events.kept[r][path] is not None for r in posts.record)
    for action, reason in zip(rulings.action.tolist(), rulings.reason.tolist(), strict=True):
        found.actions[ACTIONS[action] + (f" ({REASONS[reason]})" if reason else "")] += 1
    found.others = Counter(change.kind for change in events.changes) + events.notices
    found.errors = Counter(f"{error.cause}: {error}" for error in events.errors.values())
    for record in events.errors:
        try:
            found.paths.update(_paths(orjson.loads(values[record])))
        except orjson.JSONDecodeError:
            continue
    return found


def _paths(value: Any, prefix: str = "", depth: int = _DEPTH) -> set[str]:
    if type(value) is list and value and depth:
        return _paths(value[0], prefix, depth - 1)
    if type(value) is not dict or not depth:
        return {prefix[1:]} if prefix else set()
    return {p for key, inner in value.items() for p in _paths(inner, f"{prefix}.{key}", depth - 1)}
