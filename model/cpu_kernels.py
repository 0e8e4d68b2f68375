"""The GRU and the metadata path for serving: int16 products, with all else in float32."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import Matrix
from ..features.jit import bare_kernel, inline
from .algebra import ONE, multiply, sigmoid, tanh
from .config import INPUT_LIMIT, POOLINGS
from .simd import LANES, load, maximum, prefetch, splat, store, total
from .windows import Indices

Shorts = NDArray[np.int16]

TILE = 16  # rows in flight: few enough that their gates stay in the L1 cache
TABLE_ONE = 1024.0  # 1.0 in the folded table, which so reaches +-32
_MAX, _LAST = POOLINGS.index("max"), POOLINGS.index("last")
_WINDOW, _TOKEN, _STOP, _MARGIN = range(4)
_CACHE_LINE = 32  # int16s


class Gru(NamedTuple):
    table: Shorts  # [words + buckets, 3 * hidden]: embedding @ input weights + biases
    words: int
    recurrent: NDArray[np.int32]  # packed
    scales: Matrix  # [1, 3 * hidden]: from the reset, update and new sums to the table's units
    new_bias: Matrix  # [1, hidden]; the other recurrent biases are in the table
    pooling: int
    attention: Matrix  # [1, hidden]
    heads: Matrix  # [outputs, hidden]; the last row gives the margin
    head_bias: NDArray[np.float32]


class Slots(NamedTuple):
    """The windows in flight. A finished one hands its slot on, so no step is spent on padding."""

    places: Indices  # [TILE, 4]: the window, its next token and end, and that token's margin
    state: Matrix
    whole_state: Shorts
    pooled: Matrix
    attended: NDArray[np.float32]  # the log of the attention weights' sum so far
    gates: Matrix
    unknown: Shorts  # [1, 3 * hidden]: the table row of the unknown word in hand


@bare_kernel
def run_gru(
    gru: Gru,
    slots: Slots,
    ids: NDArray[np.int32],
    grams: NDArray[np.int32],
    starts: Indices,
    stops: Indices,
    logits: Matrix,
    margins: NDArray[np.float32],
    margin_starts: Indices,
) -> None:
    places = slots.places
    active, waiting, written = min(TILE, len(starts)), 0, 0
    for slot in range(active):
        places[slot, _TOKEN] = places[slot, _STOP] = 0
    while active:
        for slot in range(active - 1, -1, -1):
            # A window's first step needs no product, so it follows the last one's at once.
            while True:
                first = places[slot, _TOKEN] == places[slot, _STOP]
                if first and waiting == len(starts):
                    active -= 1
                    _move(slots, active, slot)
                    break
                if first:
                    _begin(slots, slot, waiting, starts[waiting], stops[waiting], written)
                    margin_starts[waiting] = written
                    written += stops[waiting] - starts[waiting]
                    waiting += 1
                    if waiting < len(starts) and starts[waiting] < stops[waiting]:
                        _fetch(gru, ids[int(starts[waiting])], grams)
                token, stop = int(places[slot, _TOKEN]), places[slot, _STOP]
                if token + 1 < stop:
                    _fetch(gru, ids[token + 1], grams)
                if token < stop:
                    _step(gru, slots, slot, ids[token], grams)
                    margins[places[slot, _MARGIN]] = _pool(gru, slots, slot, first)
                    places[slot, _TOKEN] += 1
                    places[slot, _MARGIN] += 1
                if token + 1 < stop:
                    break
                _apply_heads(gru, slots.pooled, slot, logits[places[slot, _WINDOW]])
        multiply(slots.whole_state, active, gru.recurrent, slots.gates)


@inline
def _begin(slots: Slots, slot: int, window: int, start: int, stop: int, margin: int) -> None:
    places = slots.places
    places[slot, _WINDOW], places[slot, _MARGIN] = window, margin
    places[slot, _TOKEN], places[slot, _STOP] = start, stop
    for unit in range(0, slots.state.shape[1], LANES):
        store(slots.state, slot, unit, splat(0))
        store(slots.pooled, slot, unit, splat(0))
    for column in range(0, slots.gates.shape[1], LANES):
        store(slots.gates, slot, column, splat(0))


@inline
def _fetch(gru: Gru, word: int, grams: NDArray[np.int32]) -> None:
    """Starts a token's rows on their way from memory, a step before they are needed."""
    for gram in range(1 if word >= 0 else grams.shape[1]):
        row = word if word >= 0 else gru.words + grams[~word, gram]
        for column in range(0, gru.table.shape[1], _CACHE_LINE):
            prefetch(gru.table, row, column)


@inline
def _step(gru: Gru, slots: Slots, slot: int, word: int, grams: NDArray[np.int32]) -> None:
    table, gates, hidden, row = gru.table, slots.gates, slots.state.shape[1], np.int64(word)
    if word < 0:
        for column in range(0, 3 * hidden, LANES):
            mean = splat(0)
            for gram in range(grams.shape[1]):
                mean = mean + load(table, gru.words + grams[~word, gram], column)
            store(slots.unknown, 0, column, mean * (1 / grams.shape[1]))
        table, row = slots.unknown, np.int64(0)
    # Several loops, since one is a chain of dependent steps too long for the CPU to overlap.
    for unit in range(0, hidden, LANES):
        for gate in range(2):
            column = gate * hidden + unit
            carried = load(gates, slot, column) * load(gru.scales, 0, column)
            store(gates, slot, column, sigmoid(load(table, row, column) + carried, TABLE_ONE))
    for unit in range(0, hidden, LANES):
        column = 2 * hidden + unit
        carried = load(gates, slot, column) * load(gru.scales, 0, column)
        carried = load(gates, slot, unit) * (carried + load(gru.new_bias, 0, unit))
        store(gates, slot, unit, tanh(load(table, row, column) + carried, TABLE_ONE))
    for unit in range(0, hidden, LANES):
        new = load(gates, slot, unit)
        state = new + load(gates, slot, hidden + unit) * (load(slots.state, slot, unit) - new)
        store(slots.state, slot, unit, state)
        store(slots.whole_state, slot, unit, state * ONE)


@inline
def _pool(gru: Gru, slots: Slots, slot: int, first: bool) -> float:
    """Takes the new state into the pooled vector, and returns the margin so far."""
    share = 1.0
    if gru.pooling != _MAX and gru.pooling != _LAST:
        weight = _dot(slots.state, slot, gru.attention, 0)
        if not first:
            before = slots.attended[slot]
            both = max(before, weight) + math.log1p(math.exp(-abs(before - weight)))
            share, weight = math.exp(weight - both), both
        slots.attended[slot] = weight
    margin = splat(0)
    for unit in range(0, slots.state.shape[1], LANES):
        state, pooled = load(slots.state, slot, unit), load(slots.pooled, slot, unit)
        if gru.pooling == _MAX and not first:
            pooled = maximum(pooled, state)
        else:
            pooled = pooled + (state - pooled) * share
        store(slots.pooled, slot, unit, pooled)
        margin = margin + pooled * load(gru.heads, len(gru.heads) - 1, unit)
    return total(margin) + gru.head_bias[len(gru.heads) - 1]


@inline
def _dot(left: Matrix | Shorts, left_row: int, right: Matrix, right_row: int) -> float:
    products = splat(0)
    for unit in range(0, right.shape[1], LANES):
        products = products + load(left, left_row, unit) * load(right, right_row, unit)
    return total(products)


@inline
def _apply_heads(gru: Gru, pooled: Matrix, slot: int, logits: NDArray[np.float32]) -> None:
    for output in range(len(logits)):
        logits[output] = _dot(pooled, slot, gru.heads, output) + gru.head_bias[output]


@inline
def _move(slots: Slots, source: int, target: int) -> None:
    for field in range(slots.places.shape[1]):
        slots.places[target, field] = slots.places[source, field]
    slots.attended[target] = slots.attended[source]
    for unit in range(0, slots.state.shape[1], LANES):
        store(slots.state, target, unit, load(slots.state, source, unit))
        store(slots.whole_state, target, unit, load(slots.whole_state, source, unit))
        store(slots.pooled, target, unit, load(slots.pooled, source, unit))


class Perceptron(NamedTuple):
    norm: Matrix  # [2, inputs]: batch norm's scale and shift
    weights: tuple[NDArray[np.int32], ...]  # each layer's, packed
    outputs: Indices
    scales: Matrix  # [layers, widest]
    biases: Matrix
    head: Matrix  # [classes, last layer's outputs]


@bare_kernel
def run_perceptron(
    net: Perceptron, activations: Shorts, sums: Matrix, inputs: Matrix, shifts: Matrix
) -> None:
    for first in range(0, len(inputs), TILE):
        rows = min(TILE, len(inputs) - first)
        for row in range(rows):
            for column in range(inputs.shape[1]):
                value = inputs[first + row, column] * net.norm[0, column] + net.norm[1, column]
                value = min(max(value, -INPUT_LIMIT), INPUT_LIMIT) * (ONE / INPUT_LIMIT)
                activations[row, column] = np.rint(value)
        for layer in range(len(net.weights)):
            multiply(activations, rows, net.weights[layer], sums)
            for row in range(rows):
                for unit in range(0, net.outputs[layer], LANES):
                    scaled = load(sums, row, unit) * load(net.scales, layer, unit)
                    value = tanh(scaled + load(net.biases, layer, unit), 1.0)
                    store(activations, row, unit, value * ONE)
        for row in range(rows):
            for each in range(shifts.shape[1]):
                shifts[first + row, each] = _dot(activations, row, net.head, each) / ONE
