"""Loads edges from before the stream, so that nothing the stream has said since is undone."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..store.layout import digests
from ..store.operations import Flag, edges
from ..store.store import Store
from .schedule import Schedule

EDGES_A_TRIP = 4_000  # 500 operations a bucket, about 3 ms
LONG_AGO = 1.0  # a follow's time: any unfollow or erasure that the store remembers is later


class Edge(NamedTuple):
    source: str
    target: str
    link: str = ""  # a Bluesky follow's record key, which is all that its deletion will name


@dataclass
class Imported:
    edges: int = 0  # repeats, and edges that were there or were undone, included
    loops: int = 0  # left out: an account and itself
    erased: int = 0  # left out: one end is an erased account


def import_edges(store: Store, given: Iterable[Edge], platform: str, graph: str) -> Imported:
    """Mentions count as made now, and expire from now. Importing twice changes nothing more."""
    flags, when = (Flag.FOLLOW.value, LONG_AGO) if graph == "follow" else (0, time.time())
    imported, schedule, remaining = Imported(), Schedule(store), iter(given)
    while chunk := list(islice(remaining, EDGES_A_TRIP)):
        sources = digests(f"{platform}:{edge.source}" for edge in chunk)
        targets = digests(f"{platform}:{edge.target}" for edge in chunk)
        links = np.zeros_like(sources)
        if linked := [row for row, edge in enumerate(chunk) if edge.link]:
            links[linked] = digests(chunk[row].link for row in linked)

        loops, erased = sources == targets, np.zeros(len(chunk), np.bool_)
        if store.connection.pipeline([("EXISTS", store.layout.prefixes[0] + b"gone")])[0]:
            erased = ~np.isnan(np.fmax(store.erased(sources), store.erased(targets))) & ~loops
        kept = ~(loops | erased)
        store.run(edges(sources[kept], targets[kept], link=links[kept], flags=flags, time=when))
        schedule.note_import()
        imported.edges += int(kept.sum())
        imported.loops += int(loops.sum())
        imported.erased += int(erased.sum())
    return imported
