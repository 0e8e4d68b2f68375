"""catalogue.CENTRALITIES of one graph, as networkx defines them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..catalogue import CENTRALITIES
from .traversals import SOURCES, beyond_hubs, largest_neighbours, steps_past_three, triangles

Vector = NDArray[np.float64]

PIVOTS = 2 * SOURCES  # sampled in each component. Closeness is exact in one no larger than this.
WALKS = 128  # of two steps, sampled from each node
KRYLOV_SIZE, RESTARTS, TOLERANCE = 20, 30, 1e-11
NOISE = 1e-9  # in an eigenvector of length 1. Anything smaller is taken for 0.


def centralities(
    graph: csr_array, previous: NDArray[np.float32], changed: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """[node, CENTRALITIES], unknown for a node without edges.

    `previous` is the last result, and `changed` marks the nodes whose edges are not as they were
    then. Nodes must come in random order, since the first ones are closeness's sample.
    """
    values = np.full(previous.shape, np.nan, np.float32)
    nodes = np.flatnonzero(degrees(graph).sum(0))
    if not len(nodes):
        return values
    before = dict(zip(CENTRALITIES, previous[nodes].T, strict=True))
    directed = _among(graph, nodes).astype(np.float64)
    undirected: Any = directed + directed.T
    undirected.data[:] = 1
    undirected.sort_indices()
    # In a symmetric matrix the strong components are the components, and need no transpose.
    _, component = connected_components(undirected, connection="strong")

    hub, authority = _hits(directed, before["authority"])
    after = {
        "hub": hub,
        "authority": authority,
        "eigenvector": _eigenvector(undirected, component, before["eigenvector"]),
        "closeness": _closeness(undirected, component),
        "clustering": _clustering(undirected, before["clustering"], changed[nodes]),
    }
    values[nodes] = np.column_stack([after[name] for name in CENTRALITIES])
    return values


def degrees(graph: Any) -> NDArray[np.intp]:
    """[(in, out), node]."""
    return np.stack([np.bincount(graph.indices, minlength=graph.shape[0]), np.diff(graph.indptr)])


def _among(graph: Any, nodes: NDArray[np.intp]) -> Any:
    return graph if len(nodes) == graph.shape[0] else graph[nodes][:, nodes]


def _hits(graph: Any, previous: NDArray[np.float32]) -> tuple[Vector, Vector]:
    backward = graph.T
    authority = _leading_eigenvector(lambda vector: backward @ (graph @ vector), previous)
    hub = graph @ authority
    return hub / hub.mean(), authority / authority.mean()


def _eigenvector(graph: Any, component: NDArray[np.int32], previous: NDArray[np.float32]) -> Vector:
    largest = np.flatnonzero(component == np.bincount(component).argmax())
    vector = _leading_eigenvector(_among(graph, largest).dot, previous[largest])
    values = np.full(len(component), np.nan)
    values[largest] = vector / vector.mean()
    return values


def _leading_eigenvector(
    times: Callable[[Vector], Vector], previous: NDArray[np.float32]
) -> Vector:
    """Restarted Lanczos. ARPACK would break a tie between equal components at random."""
    # No node starts at 0: its part of the graph may have overtaken the one that led.
    vector = np.nan_to_num(previous, nan=1, posinf=1).astype(np.float64).clip(1e-3)
    basis = np.empty((KRYLOV_SIZE, len(vector)))
    for _ in range(RESTARTS):
        projected, converged = np.zeros((KRYLOV_SIZE, KRYLOV_SIZE)), False
        size, weights, length = 0, np.ones(1), np.linalg.norm(vector)
        while size < KRYLOV_SIZE and not converged:
            basis[size] = vector / length
            vector = times(basis[size])
            size += 1
            for _ in range(2):  # once leaves rounding errors, which grow
                overlap = basis[:size] @ vector
                vector -= overlap @ basis[:size]
                projected[size - 1, :size] += overlap
            roots, vectors = np.linalg.eigh(projected[:size, :size])
            weights, length = vectors[:, -1], np.linalg.norm(vector)
            converged = length * abs(weights[-1]) <= TOLERANCE * roots[-1]
        vector = weights @ basis[:size]
        if converged:
            break
    vector = np.abs(vector)
    return np.where(vector < NOISE, 0, vector)


def _closeness(graph: Any, component: NDArray[np.int32]) -> Vector:
    """A node's distances sum to the nodes over 0 steps away, plus those over 1, and so on.

    The first two terms are exact. Those from 3 on come from one sample of the component. The term
    for 2 needs a sample for each node: a star's followers differ only in a few hundred accounts
    two steps away, which a common sample would miss.
    """
    starts, peers, degree = graph.indptr, graph.indices, np.diff(graph.indptr)
    sizes, order = np.bincount(component), component.argsort(kind="stable")
    size, first = sizes[component], (sizes.cumsum() - sizes)[component]
    place = order.argsort() - first  # each node's, within its component

    hubs = largest_neighbours(starts, peers)
    walks = graph @ degree - degree[hubs] + 1
    sample = np.minimum(size, np.maximum(size * WALKS // walks, PIVOTS)).astype(np.intp)
    beyond = beyond_hubs(starts, peers, hubs, hubs.argsort(), order[first + sample - 1])
    within_two = np.minimum(1 + degree[hubs] + beyond * size / sample, size)

    far = np.zeros(len(order))
    for start in range(0, min(PIVOTS, sizes.max()), SOURCES):
        sources = np.flatnonzero((place >= start) & (place < start + SOURCES))
        far += steps_past_three(starts, peers, sources, place[sources] - start)
    far *= (size - 1) / (np.minimum(size, PIVOTS) - (place < PIVOTS))

    distances = (size - 1) + (size - 1 - degree) + (size - within_two) + far
    closeness = (size - 1.0) ** 2 / distances  # Wasserman and Faust's, but for a constant factor
    return closeness / closeness.mean()


def _clustering(graph: Any, previous: NDArray[np.float32], changed: NDArray[np.bool_]) -> Vector:
    stale = np.flatnonzero(changed | (graph @ changed > 0) | np.isnan(previous))
    degree = np.diff(graph.indptr)[stale].astype(np.float64)
    values = previous.astype(np.float64)
    pairs = np.maximum(degree * (degree - 1) / 2, 1)
    values[stale] = triangles(graph.indptr, graph.indices, stale) / pairs
    return values
