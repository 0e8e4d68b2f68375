"""The loops that scipy lacks. Each takes an undirected graph as sorted CSR `starts` and `peers`."""

import numpy as np
from numpy.typing import NDArray

from ..jit import kernel

WORDS = 8  # a node's sources fill one cache line
SOURCES = 64 * WORDS


@kernel
def triangles(
    starts: NDArray[np.integer], peers: NDArray[np.integer], nodes: NDArray[np.intp]
) -> NDArray[np.int64]:
    """How many edges join the neighbours of each of `nodes`."""
    # Each edge is listed at its end of lower degree, so a hub's list is short.
    size = len(starts) - 1
    degree = starts[1:] - starts[:-1]
    up_starts, up, total = np.zeros(size + 1, np.int64), np.empty(len(peers) // 2, np.int32), 0
    for node in range(size):
        for at in range(starts[node], starts[node + 1]):
            peer = peers[at]
            if degree[peer] > degree[node] or (degree[peer] == degree[node] and peer > node):
                up[total] = peer
                total += 1
        up_starts[node + 1] = total

    counts, is_neighbour = np.zeros(len(nodes), np.int64), np.zeros(size, np.uint8)
    for row in range(len(nodes)):
        first, last, count = starts[nodes[row]], starts[nodes[row] + 1], 0
        for at in range(first, last):
            is_neighbour[peers[at]] = 1
        for at in range(first, last):
            for far in range(up_starts[peers[at]], up_starts[peers[at] + 1]):
                count += is_neighbour[up[far]]
        for at in range(first, last):
            is_neighbour[peers[at]] = 0
        counts[row] = count
    return counts


@kernel
def largest_neighbours(
    starts: NDArray[np.integer], peers: NDArray[np.integer]
) -> NDArray[np.int32]:
    """Each node's neighbour of the highest degree."""
    degree, largest = starts[1:] - starts[:-1], np.empty(len(starts) - 1, np.int32)
    for node in range(len(largest)):
        best = peers[starts[node]]
        for at in range(starts[node], starts[node + 1]):
            if degree[peers[at]] > degree[best]:
                best = peers[at]
        largest[node] = best
    return largest


@kernel
def beyond_hubs(
    starts: NDArray[np.integer],
    peers: NDArray[np.integer],
    hubs: NDArray[np.int32],
    by_hub: NDArray[np.intp],
    last: NDArray[np.intp],
) -> NDArray[np.int64]:
    """How many nodes up to `last` are within two steps of each, and not within one of its hub.

    A node's hub is one of its neighbours, and `by_hub` lists the nodes in the order of theirs.
    """
    counts, hub = np.zeros(len(hubs), np.int64), -1
    near_hub, met_by = np.full(len(hubs), -1, np.int32), np.full(len(hubs), -1, np.int32)
    for node in by_hub:
        if hubs[node] != hub:
            hub = near_hub[hubs[node]] = hubs[node]
            for at in range(starts[hub], starts[hub + 1]):
                near_hub[peers[at]] = hub
        limit, count = last[node], 0
        for peer in peers[starts[node] : starts[node + 1]]:
            if peer == hub:
                continue
            if peer <= limit:
                count += (near_hub[peer] != hub) & (met_by[peer] != node)
                met_by[peer] = node
            for at in range(starts[peer], starts[peer + 1]):
                far = peers[at]
                if far > limit:
                    break
                count += (near_hub[far] != hub) & (met_by[far] != node)
                met_by[far] = node
        counts[node] = count
    return counts


@kernel
def steps_past_three(
    starts: NDArray[np.integer],
    peers: NDArray[np.integer],
    sources: NDArray[np.intp],
    bits: NDArray[np.intp],
) -> NDArray[np.int64]:
    """Each node's sum of max(distance - 3, 0) from the sources, by one breadth-first search.

    A source has one of `SOURCES` bits. Sources in different components may have the same one.
    """
    size = len(starts) - 1
    seen = np.zeros((size, WORDS), np.uint64)
    arriving = np.zeros((size, WORDS), np.uint64)
    frontier, reached = np.empty(size, np.int32), np.empty(size, np.int32)
    is_reached, sums = np.zeros(size, np.bool_), np.zeros(size, np.int64)
    for row in range(len(sources)):
        seen[sources[row], bits[row] // 64] = np.uint64(1) << np.uint64(bits[row] % 64)
        frontier[row] = sources[row]

    width, distance = len(sources), 0
    while width:
        distance, count = distance + 1, 0
        # A node passes on all that it has seen: what is not news has reached its peers already.
        for node in frontier[:width]:
            for at in range(starts[node], starts[node + 1]):
                peer = peers[at]
                for word in range(WORDS):
                    arriving[peer, word] |= seen[node, word]
                if not is_reached[peer]:
                    is_reached[peer], reached[count] = True, peer
                    count += 1
        width = 0
        for node in reached[:count]:
            is_reached[node], news = False, 0
            for word in range(WORDS):
                news += _ones(arriving[node, word] & ~seen[node, word])
                seen[node, word] |= arriving[node, word]
            if news:
                sums[node] += news * max(distance - 3, 0)
                frontier[width] = node
                width += 1
    return sums


@kernel
def _ones(word: np.uint64) -> int:
    """LLVM knows this loop, and makes it one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count
