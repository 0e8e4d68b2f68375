"""The names and packed values in Redis. `apply.lua` reads and writes the same bytes.

    NS:layout                   JSON: the version, the number of buckets and the model's classes
    NS:{tag}:marks              hash: watermarks by topic id and partition, and the newest time
    NS:{tag}:gone               sorted set: erased accounts, by the time of their erasure
    NS:{tag}:a:ACCOUNT          hash: an account's fields, below
    NS:{tag}:p:ACCOUNT          sorted set: who abused the account lately, by time
    NS:{tag}:x:ACCOUNT          an erased account's hash, until its edges' far ends are removed

An account is named by a digest, so no id that a user chose reaches a key. Its fields are `p`
(PROFILE), `h` (HISTORY), `n` (COUNTS), `c` (CENTRALITY), `fPEER` and `mPEER` (its end of a follow
or mention EDGE) and `lLINK` (LINK). Each is at most 64 bytes, so small hashes stay listpacks.
"""

from binascii import crc_hqx
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count

import numpy as np
from numpy.typing import NDArray

VERSION = 1
BUCKETS = 16
SLOTS = 16384

HOUR, DAY = 3600, 86400
RATE_HALF_LIFE = HOUR
HISTORY_HALF_LIFE = 7 * DAY
REPEAT_GAP = 7 * DAY  # abuse of one person stops counting as repeated after a pause this long
PILE_WINDOW = HOUR
EDGE_LIFETIME = 30 * DAY  # of a mention edge, and of the memory of an unfollow
IDLE_LIFETIME = 90 * DAY  # of an idle author's state, and of the memory of an erasure

Digests = NDArray[np.bytes_]
DIGEST = "S16"

# `values`: followers, following, posts, likes, lists, verified, creation in days since 1970.
# `known` has a bit for each of them that is not NaN.
PROFILE = np.dtype([("time", "<f8"), ("known", "u1"), ("values", "<f4", 7)])
# `rate`, `scores` and `weight` are decayed sums as of `time`. `last` identifies the latest post.
HISTORY = np.dtype(
    [("time", "<f8"), ("rate", "<f8"), ("scores", "<f8"), ("weight", "<f8"),
     ("posts", "<u4"), ("last", "<u4")]
)  # fmt: skip
# `seen` has a bit for each graph that has named the account. `degrees` is [graph][in, out, mutual].
# `changes` counts the edges that came or went, which tells a refresh what to compute again.
# `abused` is when it last was. `renewed` is the day on which a mention last put off expiry.
COUNTS = np.dtype(
    [("seen", "u1"), ("degrees", "<u4", (2, 3)), ("changes", "<u4"), ("abused", "<f8"),
     ("renewed", "<u2")]
)  # fmt: skip
# `values` is [graph][catalogue.CENTRALITIES]. `changes` is that of COUNTS when they were computed.
CENTRALITY = np.dtype([("values", "<f4", (2, 5)), ("changes", "<u4")])
# `state` has bit 1 for the edge out and bit 2 for the edge in, each set or cleared at its time.
# A mention's times are whole days. A follow may end with its LINK's name, and a mention with the
# count (u4) and time (f8) of the abuse along it.
EDGE = np.dtype([("state", "u1"), ("out", "<f8"), ("in", "<f8")])
# Whom a Bluesky follow record pointed to, and when it was deleted (0 while it stands).
LINK = np.dtype([("peer", DIGEST), ("ended", "<f8")])


def digests(names: Iterable[str]) -> Digests:
    """The digest of each "platform:id", as 16 hexadecimal digits."""
    raw = b"".join([blake2b(name.encode(), digest_size=8).digest() for name in names])
    return np.frombuffer(raw.hex().encode(), DIGEST)


@dataclass(frozen=True)
class Layout:
    namespace: str
    buckets: int = BUCKETS

    @cached_property
    def prefixes(self) -> list[bytes]:
        """Each bucket's key prefix. The tags' slots are spread evenly, and so are a cluster's."""
        tags: dict[int, int] = {}
        for tag in count():
            tags.setdefault(crc_hqx(b"%d" % tag, 0) % SLOTS * self.buckets // SLOTS, tag)
            if len(tags) == self.buckets:
                break
        return [f"{self.namespace}:{{{tags[b]}}}:".encode() for b in range(self.buckets)]

    def bucket(self, accounts: Digests) -> NDArray[np.uint16]:
        leading = np.frombuffer(bytes.fromhex(accounts.tobytes().decode()), ">u2")[::4]
        return leading % np.uint16(self.buckets)

    def key(self, account: bytes, kind: bytes = b"a") -> bytes:
        return b"%s%s:%s" % (self.prefixes[int(account[:4], 16) % self.buckets], kind, account)
