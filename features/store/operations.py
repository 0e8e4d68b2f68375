"""Splits events into operations that each touch one account, as `apply.lua` takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from itertools import chain
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..events import Change, Events, Posts, limits
from ..events.batch import Profile
from ..events.values import moment
from .layout import DAY, DIGEST, PROFILE, Digests, digests

Operations = NDArray[np.void]


class Op(IntEnum):
    POST = 1  # replies with the author's state; the OUT of each of its `edges` comes next
    OUT = 2  # the end of an edge at its source
    IN = 3  # the end of an edge at its target
    PROFILE = 4
    ERASE = 5  # `account` picks the bucket, and `peer` is who is erased
    DROP = 6  # forgets all that the account holds about `peer`
    PARDON = 7  # forgets the abuse between the account and `peer`; with no peer, its history


class Flag(IntFlag):
    FOLLOW = 1  # the edge is in the follow graph, not the mention graph
    OFF = 2  # the edge ends, unless it was renewed after the operation's time
    ABUSIVE = 4
    REPLY = 8  # the edge belongs to a post, which wants its counts
    READ = 16  # change nothing; apply.lua counts on its being the highest


# An edge's `peer` and `link` share their bytes with a post's `score`, `post` and `profile`.
_FIELDS = {
    "op": ("u1", 0), "flags": ("u1", 1), "partition": ("<i4", 2), "offset": ("<f8", 6),
    "time": ("<f8", 14), "account": (DIGEST, 22),
    "peer": (DIGEST, 38), "link": (DIGEST, 54),
    "score": ("<f4", 38), "post": ("<u4", 42), "profile": (PROFILE, 46), "edges": ("u1", 83),
}  # fmt: skip
OPERATION = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": [format for format, _ in _FIELDS.values()],
        "offsets": [offset for _, offset in _FIELDS.values()],
    }
)
_BYTES = np.dtype((np.void, OPERATION.itemsize))
_NO_PROFILE = (None,) * 7
_BITS = 1 << np.arange(7)


def make(op: Op, account: Digests, **fields: ArrayLike) -> Operations:
    """One operation an account. It is outside every watermark until it is given a partition."""
    operations = np.zeros(len(account), OPERATION)
    operations["op"], operations["account"], operations["partition"] = op, account, -1
    for name, values in fields.items():
        operations[name] = values
    return operations


def edges(sources: Digests, targets: Digests, **fields: ArrayLike) -> Operations:
    """Both ends of each edge."""
    return join([make(Op.OUT, sources, peer=targets, **fields),
                 make(Op.IN, targets, peer=sources, **fields)])  # fmt: skip


def join(parts: Sequence[Operations]) -> Operations:
    # Whole rows are copied as bytes: numpy would copy field by field, several times slower.
    return np.concatenate([part.view(_BYTES) for part in parts]).view(OPERATION)


def take(operations: Operations, rows: NDArray[Any]) -> Operations:
    return operations.view(_BYTES)[rows].view(OPERATION)


@dataclass(frozen=True)
class Addressed:
    """Who a batch's posts are by and to, as arrays."""

    time: NDArray[np.float64]
    known: NDArray[np.bool_]  # whether the author is
    profile: NDArray[np.float32]  # [posts, 7], from the event itself
    owner: NDArray[np.intp]  # [targets]: the post that names each

    @staticmethod
    def of(posts: Posts) -> "Addressed":
        counts = np.fromiter(map(len, posts.targets), np.intp, len(posts.id))
        return Addressed(
            np.array(posts.time, np.float64),
            np.array([author is not None for author in posts.author], np.bool_),
            profile_values(posts.profile),
            np.arange(len(counts)).repeat(counts),
        )


def split(
    events: Events, who: Addressed, scores: NDArray[np.float32], abusive: NDArray[np.bool_]
) -> tuple[Operations, NDArray[np.intp]]:
    """The batch's operations in event order, and the record that each comes from."""
    posts, owner = events.posts, who.owner
    # A post without an author still visits a bucket, to learn whether it is a replay.
    authors = digests(
        [
            f"{platform}:{author or id}"
            for platform, author, id in zip(posts.platform, posts.author, posts.id, strict=True)
        ]
    )
    targets = digests(
        [
            f"{platform}:{target}"
            for platform, named in zip(posts.platform, posts.targets, strict=True)
            for target in named
        ]
    )
    flags = np.where(who.known, 0, Flag.READ.value)
    parts = [
        make(
            Op.POST,
            authors,
            flags=flags,
            time=who.time,
            score=np.where(np.array(posts.repost, np.bool_), np.nan, scores),
            edges=np.bincount(owner, minlength=len(authors)),
            post=[crc32(id.encode()) for id in posts.original],
            profile=_profiles(who.profile, who.time),
        ),
        edges(
            authors[owner],
            targets,
            flags=(flags + Flag.REPLY.value + abusive * Flag.ABUSIVE.value)[owner],
            time=who.time[owner],
        ),
    ]
    rows = np.concatenate([np.arange(len(authors)), owner, owner])
    order, records = 2 * rows + 1, np.array(posts.record, np.intp)[rows]
    if events.changes:
        changed, which = _changes(events.changes)
        parts.append(changed)
        position, record = np.array([(c.position, c.record) for c in events.changes]).T
        # Changes between the same two posts keep their own order.
        order = np.concatenate([order, 2 * position[which] + which / len(position)])
        records = np.concatenate([records, record[which]])
    by_event = order.argsort(kind="stable")
    return take(join(parts), by_event), records[by_event]


def _changes(changes: Sequence[Change]) -> tuple[Operations, NDArray[np.intp]]:
    """The changes' operations, and the change that each comes from."""
    kind = np.array([change.kind for change in changes])
    time = np.array([change.time for change in changes])
    account = digests(f"{c.platform}:{c.account}" for c in changes)
    subject = digests(f"{c.platform}:{c.subject}" for c in changes).copy()
    subject[[change.subject is None for change in changes]] = b""
    link = digests(change.link or "" for change in changes).copy()
    link[[change.link is None for change in changes]] = b""

    follow = np.flatnonzero(((kind == "follow") | (kind == "unfollow")) & (account != subject))
    erase, seen = np.flatnonzero(kind == "delete_account"), np.flatnonzero(kind == "profile")
    flags = Flag.FOLLOW.value + (kind[follow] == "unfollow") * Flag.OFF.value
    values = profile_values([changes[row].profile for row in seen.tolist()])
    parts = [
        edges(account[follow], subject[follow], flags=flags, time=time[follow], link=link[follow]),
        make(Op.ERASE, account[erase], peer=account[erase], time=time[erase]),
        make(Op.PROFILE, account[seen], time=time[seen], profile=_profiles(values, time[seen])),
    ]
    return join(parts), np.concatenate([follow, follow, erase, seen])


def profile_values(profiles: Sequence[Profile | None]) -> NDArray[np.float32]:
    """PROFILE's values. Whatever cannot be right is unknown."""
    cells: list[Any] = list(chain.from_iterable([profile or _NO_PROFILE for profile in profiles]))
    cells[6::7] = [time and time.timestamp() / DAY for time in map(moment, cells[6::7])]
    try:
        values = np.fromiter(cells, np.float64, len(cells))
    except (TypeError, ValueError):
        values = np.array([_number(cell) for cell in cells], np.float64)
    values = values.reshape(-1, 7)
    values[~((values >= 0) & (values <= limits.COUNT))] = np.nan
    values[values[:, 5] > 1, 5] = np.nan
    return values.astype(np.float32)


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan


def _profiles(values: NDArray[np.float32], time: NDArray[np.float64]) -> NDArray[np.void]:
    profiles = np.empty(len(values), PROFILE)
    profiles["time"], profiles["values"] = time, values
    profiles["known"] = ~np.isnan(values) @ _BITS
    return profiles
