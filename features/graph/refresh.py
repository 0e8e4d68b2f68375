"""One pass over a store: sweeps what is old, and brings the centralities up to date."""

import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..catalogue import GRAPHS
from ..store.layout import CENTRALITY
from ..store.store import Store
from .centrality import centralities, degrees
from .scan import Scan
from .snapshot import Collector, Snapshot
from .sweep import Sweep
from .writes import write


@dataclass(frozen=True)
class Summary:
    accounts: int
    follows: int
    mentions: int
    updated: int  # accounts whose centralities changed
    expired_mentions: int
    expired_accounts: int
    damaged_keys: int
    seconds: float


def refresh(store: Store) -> Summary:
    """Safe beside the stream, and if killed. Two at once are kept apart by `Schedule.turn`."""
    started = time.monotonic()
    scan, sweep, collector = Scan(store), Sweep(store), Collector()
    for page in scan:
        sweep.edges(page)
        collector.add(page)
    snapshot = collector.snapshot()
    sweep.erasures(scan.erasing)

    found = np.stack([degrees(graph).T for graph in snapshot.graphs], 1)  # [account, graph, side]
    linked = found.sum((1, 2)) > 0
    # The scan takes time, and may see one end of an edge before a change and the other after it.
    torn = (found != snapshot.counts["degrees"][:, :, :2]).any((1, 2))
    changed = torn | (snapshot.counts["changes"] != snapshot.centrality["changes"])
    fresh = np.empty(len(snapshot.accounts), CENTRALITY)
    fresh["changes"] = snapshot.counts["changes"] - torn  # so that it counts as changed next time
    for index, graph in enumerate(snapshot.graphs):
        previous = snapshot.centrality["values"][:, index]
        fresh["values"][:, index] = centralities(graph, previous, changed)

    updated = _write_back(store, snapshot, fresh, linked, changed)
    sweep.idle_accounts(snapshot, linked)
    edges = dict(zip(GRAPHS, (graph.nnz for graph in snapshot.graphs), strict=True))
    return Summary(
        accounts=len(snapshot.accounts),
        follows=edges["follow"],
        mentions=edges["mention"],
        updated=updated,
        expired_mentions=sweep.mentions,
        expired_accounts=sweep.accounts,
        damaged_keys=scan.damaged,
        seconds=round(time.monotonic() - started, 3),
    )


def _write_back(
    store: Store,
    snapshot: Snapshot,
    fresh: NDArray[np.void],
    linked: NDArray[np.bool_],
    changed: NDArray[np.bool_],
) -> int:
    accounts, stored = snapshot.accounts, snapshot.centrality["values"]
    moved = ~np.isclose(fresh["values"], stored, rtol=1e-6, atol=0, equal_nan=True).all((1, 2))
    # Changed accounts go last. Until they are written, a refresh that follows a kill still knows
    # whose neighbours to compute again.
    rounds = (linked & moved & ~changed, linked & changed)
    updated = sum(write(store, "set", accounts[rows], fresh[rows]) for rows in rounds)
    return updated + write(store, "clear", accounts[~linked & moved])
