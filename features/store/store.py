"""Applies a batch to Redis in event order, in one round trip."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from ..errors import ModstreamError
from ..events import Events, Source
from . import layout
from .connection import Connection
from .layout import DIGEST, LINK, Digests, Layout
from .operations import OPERATION, Addressed, Flag, Op, Operations, make, split, take
from .state import AUTHOR, REPEAT, TARGET, UNSEEN, State

OPERATIONS_A_CALL = 2_000  # about 10 ms, during which Redis serves nobody else

Replies = tuple[NDArray[np.void], NDArray[np.uint32], NDArray[np.void]]


def _script() -> str:
    numbers = {name: value for name, value in vars(layout).items() if type(value) is int}
    numbers |= {member.name: member.value for member in (*Op, *Flag)}
    numbers["OPERATION_SIZE"] = OPERATION.itemsize
    lines = [f"local {name} = {value}" for name, value in numbers.items()]
    for name, field in {"PROFILE": "p", "HISTORY": "h", "COUNTS": "n", "CENTRALITY": "c"}.items():
        escaped = "".join(f"\\{byte}" for byte in UNSEEN[field].tobytes())
        lines.append(f"local NO_{name} = '{escaped}'")
    return " ".join(lines) + " " + Path(__file__).with_name("apply.lua").read_text("utf-8")


SCRIPT = _script()


class Store:
    """A namespace of one Redis or cluster.

    `classes` are those of the model whose scores feed history. The first model's are recorded, and
    another task's model is refused. A read-only store writes nothing at all.
    """

    def __init__(
        self,
        connection: Connection,
        namespace: str,
        classes: Sequence[str] | None = None,
        *,
        read_only: bool = False,
    ) -> None:
        if not re.fullmatch(r"[^\s{}*?\[\]\\]+", namespace):
            raise ModstreamError(
                f"the namespace {namespace!r} is empty or has a space or one of {{}}*?[]\\"
            )
        self.connection, self.read_only = connection, read_only
        self.on_loss: Callable[[], None] = lambda: None  # Redis was found without its data
        self._key = f"{namespace}:layout"
        (stored,) = connection.pipeline([("GET", self._key)])
        self.is_new = stored is None
        self._settings: dict[str, Any] = (
            orjson.loads(stored)
            if stored
            else {"version": layout.VERSION, "buckets": layout.BUCKETS}
        )
        if self._settings["version"] != layout.VERSION:
            raise ModstreamError(f"the state in {namespace!r} was written by a newer modstream")
        self.layout = Layout(namespace, self._settings["buckets"])
        if classes:
            recorded = self._settings.setdefault("classes", sorted(classes))
            if recorded != sorted(classes):
                raise ModstreamError(
                    f"the history in {namespace!r} is of a model with the classes "
                    f"{', '.join(recorded)}: give this model its own --namespace"
                )
        if not read_only and orjson.dumps(self._settings) != stored:
            self._create()

    def _create(self) -> None:
        marks = [
            ("HSET", p + b"marks", "buckets", self.layout.buckets) for p in self.layout.prefixes
        ]
        self.connection.pipeline(marks)
        self.connection.pipeline([("SET", self._key, orjson.dumps(self._settings))])

    def apply(
        self,
        events: Events,
        scores: NDArray[np.float32],
        abusive: NDArray[np.bool_],
        source: Source | None = None,
    ) -> State:
        """Each post's state as it stood just before the post. `scores` are the text-only ones."""
        who = Addressed.of(events.posts)
        operations, records = split(events, who, scores, abusive)
        if source:
            operations["partition"] = np.array(source.partitions, np.int32)[records]
            operations["offset"] = np.array(source.offsets, np.int64)[records]
        topic, parts, start = source.topic_id if source else "", [], 0
        # An erasure reaches into other accounts, so all before it is applied first.
        for row in np.flatnonzero(operations["op"] == Op.ERASE.value).tolist():
            parts.append(self.run(operations[start:row], topic))
            if not self.read_only:
                self._erase(operations[row : row + 1], topic)
            start = row + 1
        parts.append(self.run(operations[start:], topic))
        return State(*_joined(parts), who)

    def run(self, operations: Operations, topic_id: str = "") -> Replies:
        """Applies the operations, in order for each account, and returns their replies in order."""
        operations = self._follow_links(operations)
        return self._run(operations, self.layout.bucket(operations["account"]), topic_id)

    def _run(self, operations: Operations, buckets: NDArray[np.uint16], topic_id: str) -> Replies:
        sizes = np.bincount(buckets, minlength=1)
        if sizes.max() > OPERATIONS_A_CALL and (cut := _middle(operations)):
            # Two round trips, not two calls in one: if the first call failed and the second ran,
            # the watermark would pass over records that were never applied.
            halves = (slice(cut), slice(cut, None))
            return _joined([self._run(operations[h], buckets[h], topic_id) for h in halves])
        order = buckets.argsort(kind="stable")
        sent = take(operations, order)
        packed, start, calls = sent.tobytes(), 0, []
        for prefix, size in zip(self.layout.prefixes, sizes.tolist(), strict=False):
            if size:
                end = start + size * OPERATION.itemsize
                calls.append((prefix + b"marks", topic_id, packed[start:end], int(self.read_only)))
                start = end
        replies = self.connection.evaluate(SCRIPT, calls)
        if not self.read_only and any(reply[3] for reply in replies):
            self.on_loss()
            self._create()

        op, wanted = sent["op"], sent["flags"] & Flag.REPLY.value > 0

        def in_order(part: int, dtype: np.dtype, asked: NDArray[np.bool_]) -> NDArray:
            rows = np.frombuffer(b"".join([reply[part] for reply in replies]), f"V{dtype.itemsize}")
            return rows[order[asked].argsort()].view(dtype)

        return (
            in_order(0, AUTHOR, op == Op.POST.value),
            in_order(1, REPEAT, wanted & (op == Op.OUT.value)),
            in_order(2, TARGET, wanted & (op == Op.IN.value)),
        )

    def _follow_links(self, operations: Operations) -> Operations:
        """Finds whom each unfollow that names only its follow record is of, in a round trip."""
        follows = operations["flags"] & Flag.FOLLOW.value > 0
        if not follows.any() or not (linked := follows & (operations["link"] != b"")).any():
            return operations
        outs = np.flatnonzero(linked & (operations["op"] == Op.OUT.value))
        ins = np.flatnonzero(linked & (operations["op"] == Op.IN.value))
        account, peer, flags, time = (operations[f] for f in ("account", "peer", "flags", "time"))
        names = [(self.layout.key(account[i]), b"l" + operations["link"][i]) for i in outs]
        stored = self.connection.pipeline([("HGET", *name) for name in names])
        links = {
            name: np.frombuffer(value, LINK)[0].item() if value else (b"", 0.0)
            for name, value in zip(names, stored, strict=True)
        }
        for name, out, into in zip(names, outs, ins, strict=True):
            followed, ended = links[name]
            if flags[out] & Flag.OFF.value:
                peer[out] = account[into] = followed
                ended = time[out]
            elif ended:  # its unfollow came first, on another partition
                flags[[out, into]] |= Flag.OFF.value
                time[[out, into]] = ended
            links[name] = peer[out], ended
        return take(operations, account != b"")

    def erase(self, account: bytes, time: float) -> None:
        """Erases the account and its edges. Its events up to `time` will change nothing."""
        one = np.array([account], DIGEST)
        self._erase(make(Op.ERASE, one, peer=one, time=time), "")

    def _erase(self, operation: Operations, topic_id: str) -> None:
        account = operation["peer"][0]
        self.finish_erasure(account)
        everywhere = take(operation, np.zeros(self.layout.buckets, np.intp))
        elsewhere = np.arange(self.layout.buckets) != self.layout.bucket(operation["peer"])[0]
        everywhere["account"][elsewhere] = [
            b"%04x%012x" % (b, 0) for b in np.flatnonzero(elsewhere)
        ]
        self.run(everywhere, topic_id)
        self.finish_erasure(account)

    def finish_erasure(self, account: bytes) -> None:
        """Removes the far ends of an erased account's edges. After a crash, it can run again."""
        key = self.layout.key(account, b"x")
        for peers in self._peers(key, b"[fm]?*"):
            self.run(make(Op.DROP, peers, peer=account))
        self.connection.pipeline([("UNLINK", key)])

    def pardon(self, account: bytes) -> None:
        """Forgets the account's history and whom it abused. Its profile and edges stay."""
        for peers in self._peers(self.layout.key(account), b"m?*"):
            own = np.full(len(peers), account, DIGEST)
            self.run(make(Op.PARDON, own, peer=peers, flags=Flag.ABUSIVE.value))
            self.run(make(Op.PARDON, peers, peer=own))
        self.run(make(Op.PARDON, np.array([account], DIGEST)))

    def knows(self, account: bytes) -> bool:
        return bool(self.connection.pipeline([("EXISTS", self.layout.key(account))])[0])

    def erased(self, accounts: Digests) -> NDArray[np.float64]:
        """When each account was last erased, or NaN."""
        keys = [self.layout.prefixes[b] + b"gone" for b in self.layout.bucket(accounts)]
        asked = [("ZSCORE", key, name) for key, name in zip(keys, accounts.tolist(), strict=True)]
        return np.array(self.connection.pipeline(asked), np.float64)

    def _peers(self, key: bytes, pattern: bytes) -> Iterator[Digests]:
        cursor = 0
        while True:
            with self.connection.guarded():
                cursor, fields = self.connection.client.hscan(key, cursor, pattern, 2_000)
            if fields:
                yield np.array([field[1:] for field in fields], DIGEST)
            if not cursor:
                return


def _middle(operations: Operations) -> int:
    """The row nearest the middle at which a record starts, or 0 if they are all one record's."""
    offset, partition = operations["offset"], operations["partition"]
    same = (offset[1:] == offset[:-1]) & (partition[1:] == partition[:-1]) & (partition[1:] >= 0)
    # Outside a watermark, only a post and its edges must stay together.
    starts = np.flatnonzero(~same & (operations["flags"][1:] & Flag.REPLY.value == 0)) + 1
    return int(starts[np.abs(starts - len(operations) // 2).argmin()]) if len(starts) else 0


def _joined(parts: list[Replies]) -> Replies:
    if len(parts) == 1:
        return parts[0]
    authors, repeats, targets = map(np.concatenate, zip(*parts, strict=True))
    return authors, repeats, targets
