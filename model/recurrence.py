"""The GRU for training on a CPU: no padding, and a hand-written backward pass.

torch's own GRU spends most of its time between steps, and has no recurrent dropout.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..features.catalogue import Matrix
from ..features.jit import bare_kernel, inner
from .algebra import aligned, multiply, pack, round_up, sigmoid, tanh
from .linear import for_product
from .simd import LANES, PANEL, at_least, load, maximum, splat, store
from .windows import Indices

_TILE = 32  # texts that go through time together


class _Run(NamedTuple):
    """One batch, and what the forward pass keeps for the backward one."""

    words: Indices  # each token's row of the projected inputs
    order: Indices  # the texts, longest first
    starts: Indices
    lengths: Indices
    mask: Matrix  # [texts, hidden]: recurrent dropout, the same at every step
    states: Matrix  # [tokens, hidden]
    dropped: Matrix  # [tokens, hidden]: the state before, under the mask
    gates: Matrix  # [tokens, 4 * hidden]: reset, update, new, and the new gate's recurrent term


class Recurrence(torch.autograd.Function):
    """Each token's state, from inputs already multiplied by the input weights."""

    @staticmethod
    def forward(  # pyright: ignore[reportIncompatibleMethodOverride]
        ctx: Any,
        projected: Tensor,
        weight: Tensor,
        bias: Tensor,
        words: Tensor,
        lengths: Tensor,
        mask: Tensor,
    ) -> Tensor:
        hidden, sizes = weight.shape[1], lengths.numpy()
        states, dropped, gates = (torch.empty(len(words), n * hidden) for n in (1, 1, 4))
        run = _Run(
            words.numpy(),
            np.argsort(-sizes, kind="stable"),
            np.cumsum(sizes) - sizes,
            sizes,
            *(tensor.numpy() for tensor in (mask, states, dropped, gates)),
        )
        _forward(
            run,
            _array(projected),
            pack(_array(weight)),
            _array(bias).reshape(3, hidden),
            aligned(_TILE, hidden),
            aligned(_TILE, round_up(3 * hidden, PANEL)),
        )
        ctx.run, ctx.words = run, len(projected)
        ctx.save_for_backward(weight)
        return torch.from_numpy(run.states)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (weight,), run = ctx.saved_tensors, ctx.run
        hidden = weight.shape[1]
        d_projected = torch.zeros(ctx.words, 3 * hidden)
        d_gates = torch.empty(len(run.words), 3 * hidden)
        _backward(
            run,
            _array(gradients[0]),
            pack(_array(weight).T),
            d_projected.numpy(),
            d_gates.numpy(),
            aligned(_TILE, 3 * hidden),
            aligned(_TILE, hidden),
            aligned(_TILE, round_up(hidden, PANEL)),
        )
        d_weight = (for_product(d_gates).T @ for_product(torch.from_numpy(run.dropped))).float()
        return d_projected, d_weight, d_gates.sum(0), None, None, None


def _array(tensor: Tensor) -> Matrix:
    return tensor.detach().float().contiguous().numpy()


@inner
def _still_running(run: _Run, first: int, step: int) -> int:
    count = min(_TILE, len(run.order) - first)
    while count and run.lengths[run.order[first + count - 1]] <= step:
        count -= 1
    return count


@bare_kernel
def _forward(
    run: _Run, projected: Matrix, weight: Matrix, bias: Matrix, before: Matrix, sums: Matrix
) -> None:
    hidden, gates = before.shape[1], run.gates
    for first in range(0, len(run.order), _TILE):
        for slot in range(_TILE):
            for unit in range(0, hidden, LANES):
                store(before, slot, unit, splat(0))
        for step in range(run.lengths[run.order[first]]):
            count = _still_running(run, first, step)
            multiply(before, count, weight, sums)
            for slot in range(count):
                text = run.order[first + slot]
                token = run.starts[text] + step
                word = run.words[token]
                for gate in range(2):
                    for unit in range(0, hidden, LANES):
                        at = gate * hidden + unit
                        carried = load(sums, slot, at) + load(bias, gate, unit)
                        store(gates, token, at, sigmoid(load(projected, word, at) + carried, 1.0))
                for unit in range(0, hidden, LANES):
                    at = 2 * hidden + unit
                    carried = load(sums, slot, at) + load(bias, 2, unit)
                    new = tanh(load(projected, word, at) + load(gates, token, unit) * carried, 1.0)
                    old = load(run.states, token - 1, unit) if step else splat(0)
                    state = new + load(gates, token, hidden + unit) * (old - new)
                    store(gates, token, at, new)
                    store(gates, token, at + hidden, carried)
                    store(run.states, token, unit, state)
                    store(run.dropped, token, unit, load(before, slot, unit))
                    store(before, slot, unit, state * load(run.mask, text, unit))


@bare_kernel
def _backward(
    run: _Run,
    d_states: Matrix,
    weight: Matrix,
    d_projected: Matrix,
    d_gates: Matrix,
    d_sums: Matrix,
    kept: Matrix,
    through: Matrix,
) -> None:
    """A state's gradient comes from the loss, from what the next step `kept`, and `through` it."""
    hidden, gates = kept.shape[1], run.gates
    for first in range(0, len(run.order), _TILE):
        for step in range(run.lengths[run.order[first]] - 1, -1, -1):
            count = _still_running(run, first, step)
            for slot in range(count):
                text = run.order[first + slot]
                token = run.starts[text] + step
                word = run.words[token]
                for unit in range(0, hidden, LANES):
                    d_state = load(d_states, token, unit)
                    if step + 1 < run.lengths[text]:
                        later = load(through, slot, unit) * load(run.mask, text, unit)
                        d_state = d_state + later + load(kept, slot, unit)
                    reset, update = load(gates, token, unit), load(gates, token, hidden + unit)
                    new = load(gates, token, 2 * hidden + unit)
                    old = load(run.states, token - 1, unit) if step else splat(0)
                    d_new = d_state * (1 - update) * (1 - new * new)
                    d_update = d_state * (old - new) * update * (1 - update)
                    d_reset = d_new * load(gates, token, 3 * hidden + unit) * reset * (1 - reset)
                    store(kept, slot, unit, d_state * update)
                    for gate, d_input in enumerate((d_reset, d_update, d_new)):
                        at = gate * hidden + unit
                        store(d_projected, word, at, load(d_projected, word, at) + d_input)
                        d_sum = d_input * reset if gate == 2 else d_input
                        store(d_sums, slot, at, d_sum)
                        store(d_gates, token, at, d_sum)
            if step:
                multiply(d_sums, count, weight, through)


def max_pool(states: Tensor, lengths: Tensor) -> Tensor:
    """Each unit's highest state in each text, for texts that lie end to end."""
    if not len(states):
        return states.new_zeros(len(lengths), states.shape[1])
    steps = np.zeros((len(lengths), states.shape[1]), np.float32)
    _find_peaks(_array(states), lengths.numpy(), steps)
    places = torch.from_numpy(steps).long() + (lengths.cumsum(0) - lengths)[:, None]
    return states.gather(0, places.clamp_(max=len(states) - 1)) * (lengths > 0)[:, None]


@bare_kernel
def _find_peaks(states: Matrix, lengths: Indices, steps: Matrix) -> None:
    start = 0
    for text in range(len(lengths)):
        for unit in range(0, states.shape[1], LANES):
            peak, when = splat(-2), splat(0)
            for step in range(lengths[text]):
                state = load(states, start + step, unit)
                when = maximum(when, at_least(state, peak) * step)
                peak = maximum(peak, state)
            store(steps, text, unit, when)
        start += lengths[text]
