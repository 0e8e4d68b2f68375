"""Removes what has grown old. Age is in event time, so a backlog ages as the live stream did."""

import numpy as np
from numpy.typing import NDArray

from ..store.layout import DAY, EDGE, EDGE_LIFETIME, IDLE_LIFETIME, LINK
from ..store.operations import Flag, Op, make
from ..store.store import Store
from .scan import Page
from .snapshot import Snapshot
from .writes import write


class Sweep:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.mentions = self.accounts = 0  # how many have expired
        times = store.connection.pipeline(
            [("HGET", prefix + b"marks", "time") for prefix in store.layout.prefixes]
        )
        self._now = max(float(time or 0) for time in times)

    def edges(self, page: Page) -> None:
        """Ends the page's old edges, in Redis and in the page."""
        cutoff = self._now - EDGE_LIFETIME
        self._mentions(page, cutoff - DAY)  # a mention's time is the start of its day
        follows, links = page.rows(b"f"), page.rows(b"l")
        edge, ended = page.unpack(follows, EDGE), page.unpack(links, LINK)["ended"]
        undone = (edge["state"] == 0) & (np.maximum(edge["out"], edge["in"]) < cutoff)
        old = np.concatenate([follows[undone], links[(ended > 0) & (ended < cutoff)]])
        write(self.store, "end", page.accounts[page.owner[old]], page.names[old], cutoff)

    def _mentions(self, page: Page, cutoff: float) -> None:
        # Each end is judged by itself, so one whose other end is lost goes too.
        rows = page.rows(b"m")
        edge = page.unpack(rows, EDGE)
        for op, side, bit in ((Op.OUT, "out", 1), (Op.IN, "in", 2)):
            old = rows[(edge["state"] & bit > 0) & (edge[side] <= cutoff)]
            if len(old):
                accounts, peers = page.accounts[page.owner[old]], page.names["peer"][old]
                self.store.run(make(op, accounts, peer=peers, flags=Flag.OFF.value, time=cutoff))
                page.values[old, 0] &= 3 - bit
                self.mentions += len(old) if op == Op.OUT else 0

    def idle_accounts(self, snapshot: Snapshot, linked: NDArray[np.bool_]) -> None:
        """`linked` says which accounts have an edge. Those keep it, and their counts."""
        cutoff = self._now - IDLE_LIFETIME
        idle = (snapshot.active < cutoff) & (np.isfinite(snapshot.active) | ~linked)
        self.accounts = write(self.store, "retire", snapshot.accounts[idle], cutoff=cutoff)

    def erasures(self, unfinished: set[bytes]) -> None:
        for account in unfinished:
            self.store.finish_erasure(account)
        cutoff = self._now - IDLE_LIFETIME
        for prefix in self.store.layout.prefixes:
            self.store.connection.pipeline([("ZREMRANGEBYSCORE", prefix + b"gone", "-inf", cutoff)])
