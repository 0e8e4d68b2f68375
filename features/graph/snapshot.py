"""Both graphs and every account's stored values, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ..store.layout import CENTRALITY, COUNTS, DIGEST, EDGE, Digests
from ..store.state import UNSEEN
from .scan import Page

Numbers = NDArray[np.uint64]  # digests in half the bytes, which also sort faster

KINDS = (b"f", b"m")  # the fields of catalogue.GRAPHS
_TIME = np.dtype([("time", "<f8")])  # how both PROFILE and HISTORY start


@dataclass(frozen=True)
class Snapshot:
    accounts: Digests  # sorted, so their order is random and the same at every refresh
    counts: NDArray[np.void]
    centrality: NDArray[np.void]
    active: NDArray[np.float64]  # the time of the latest post or profile; -inf with neither
    graphs: list[csr_array]  # bool[source, target], in the order of catalogue.GRAPHS


class Collector:
    """Keeps what a refresh needs of each page: 16 bytes an edge."""

    def __init__(self) -> None:
        nobody = np.empty(0, np.uint64)
        self._accounts = [nobody]
        self._edges = {kind: [(nobody, nobody)] for kind in KINDS}
        self._fields = {
            kind: [(nobody, np.empty(0, dtype))]
            for kind, dtype in {b"n": COUNTS, b"c": CENTRALITY, b"p": _TIME, b"h": _TIME}.items()
        }

    def add(self, page: Page) -> None:
        accounts = _numbers(page.accounts)
        self._accounts.append(accounts)
        for kind, parts in self._edges.items():
            rows = page.rows(kind)
            rows = rows[page.unpack(rows, EDGE)["state"] & 1 > 0]
            parts.append((accounts[page.owner[rows]], _numbers(page.names["peer"][rows])))
        for kind, parts in self._fields.items():
            rows = page.rows(kind)
            parts.append((accounts[page.owner[rows]], page.unpack(rows, parts[0][1].dtype)))

    def snapshot(self) -> Snapshot:
        accounts = np.unique(np.concatenate(self._accounts))
        never = np.array([-np.inf]).view(_TIME)

        def column(kind: bytes, default: NDArray[np.void]) -> NDArray[np.void]:
            owners, values = map(np.concatenate, zip(*self._fields.pop(kind), strict=True))
            filled = default.repeat(len(accounts))
            filled[_places(accounts, owners)] = values
            return filled

        return Snapshot(
            np.frombuffer(accounts.astype(">u8").tobytes().hex().encode(), DIGEST),
            column(b"n", UNSEEN["n"]),
            column(b"c", UNSEEN["c"]),
            np.maximum(column(b"p", never)["time"], column(b"h", never)["time"]),
            [self._graph(kind, accounts) for kind in KINDS],
        )

    def _graph(self, kind: bytes, accounts: Numbers) -> csr_array:
        sources, targets = map(np.concatenate, zip(*self._edges.pop(kind), strict=True))
        rows, columns = _places(accounts, sources), _places(accounts, targets)
        # A target without a key was erased, or came after the scan had passed its place.
        there = (accounts[columns] == targets) & (rows != columns)
        edges = np.ones(there.sum(), np.bool_), (rows[there], columns[there])
        return csr_array(edges, shape=(len(accounts), len(accounts)))


def _numbers(accounts: Digests) -> Numbers:
    digits = np.ascontiguousarray(accounts).view(np.uint8)
    digits = (digits & 15) + 9 * (digits >> 6)
    return (digits[::2] << 4 | digits[1::2]).view(">u8").astype(np.uint64)


def _places(accounts: Numbers, wanted: Numbers) -> NDArray[np.int32]:
    # In order, the searches stay in the cache, which more than pays for the sort.
    order, places = wanted.argsort(), np.empty(len(wanted), np.int32)
    places[order] = accounts[:-1].searchsorted(wanted[order])
    return places
