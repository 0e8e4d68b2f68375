"""Walks every account's hash, in calls that are short whatever the account's size."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import redis
from hiredis import pack_command
from numpy.typing import NDArray
from redis.exceptions import ResponseError

from ..store.layout import CENTRALITY, COUNTS, DIGEST, Digests
from ..store.store import Store

KEYS_A_CALL = 1_000
# Redis runs a pipeline's commands back to back, so the first call for each key asks for little.
FIELDS_AT_FIRST, FIELDS_A_CALL, LARGE_KEYS_AT_ONCE = 256, 2_000, 4
_VALUE_BYTES = max(CENTRALITY.itemsize, COUNTS.itemsize)  # no longer value is read


class Page(NamedTuple):
    """Some fields of some accounts. Redis may give a field twice."""

    accounts: Digests
    owner: NDArray[np.intp]  # [fields]: an index into `accounts`
    names: NDArray[np.void]  # [fields]: the `kind` letter, and the `peer` or link after it
    values: NDArray[np.uint8]  # [fields, bytes], padded with zeros

    def rows(self, kind: bytes) -> NDArray[np.intp]:
        return np.flatnonzero(self.names["kind"] == kind[0])

    def unpack(self, rows: NDArray[np.intp], dtype: np.dtype) -> NDArray[np.void]:
        return self.values[rows, : dtype.itemsize].view(dtype)[:, 0]


class Scan:
    """Iterates over a store's pages. What is written meanwhile may or may not be in them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.erasing: set[bytes] = set()  # accounts whose erasure was under way
        self.damaged = 0  # keys that are not hashes

    def __iter__(self) -> Iterator[Page]:
        client = self.store.connection.client
        with self.store.connection.guarded():
            if isinstance(client, redis.RedisCluster):
                nodes = [client.get_redis_connection(node) for node in client.get_primaries()]
            else:
                nodes = [client]
            for node in nodes:
                for keys in self._keys(node):
                    yield from self._pages(node, keys)

    def _keys(self, node: Any) -> Iterator[list[bytes]]:
        namespace = self.store.layout.namespace.encode()
        ours = re.compile(re.escape(namespace) + rb":\{\d+\}:[ax]:[0-9a-f]{16}").fullmatch
        cursor = None
        while cursor != 0:
            cursor, found = node.scan(cursor or 0, namespace + b":{*}:[ax]:*", KEYS_A_CALL)
            keys = list(filter(ours, found))
            self.erasing.update(key[-16:] for key in keys if key[-18] == ord("x"))
            yield [key for key in keys if key[-18] == ord("a")]

    def _pages(self, node: Any, keys: list[bytes]) -> Iterator[Page]:
        asked, count, unfinished = [(key, b"0") for key in keys], FIELDS_AT_FIRST, []
        while asked:
            replies = self._send(node, [(b"HSCAN", *at, b"COUNT", count) for at in asked])
            yield _page([key[-16:] for key, _ in asked], [fields for _, fields in replies])
            for (key, _), (cursor, _) in zip(asked, replies, strict=True):
                if cursor != b"0":
                    unfinished.append((key, cursor))
            asked, count = unfinished[:LARGE_KEYS_AT_ONCE], FIELDS_A_CALL
            del unfinished[:LARGE_KEYS_AT_ONCE]

    def _send(self, node: Any, commands: Sequence[tuple[Any, ...]]) -> list[Any]:
        """A pipeline on a bare connection: redis-py's own would make a dict of every reply."""
        connection, replies = node.connection_pool.get_connection(), []
        try:
            connection.send_packed_command([b"".join(map(pack_command, commands))])
            for _ in commands:
                try:
                    replies.append(connection.read_response())
                except ResponseError as error:
                    if "WRONGTYPE" not in str(error):
                        raise
                    self.damaged += 1
                    replies.append((b"0", []))
        except BaseException:
            connection.disconnect()  # it has unread replies
            raise
        finally:
            node.connection_pool.release(connection)
        return replies


def _page(accounts: list[bytes], replies: list[list[bytes]]) -> Page:
    flat = list(chain.from_iterable(replies))
    sizes = np.fromiter(map(len, replies), np.intp, len(replies)) // 2
    return Page(
        np.array(accounts, DIGEST),
        np.arange(len(accounts)).repeat(sizes),
        np.array(flat[::2], "S17").view([("kind", "u1"), ("peer", DIGEST)]),
        np.array(flat[1::2], f"S{_VALUE_BYTES}").view(np.uint8).reshape(-1, _VALUE_BYTES),
    )
