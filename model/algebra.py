"""The matrix product and the activations that the CPU kernels share."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..features.catalogue import Matrix
from ..features.jit import inline, inner
from .simd import BLOCK, LANES, PANEL, Vector, block_product, maximum, minimum, row_product

ONE = 4096  # an activation of 1.0 in int16


def round_up(size: int, multiple: int = LANES) -> int:
    return -(-size // multiple) * multiple


def aligned(rows: int, columns: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two costs two loads."""
    size = rows * columns * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(rows, columns)


def padded(matrix: NDArray[Any], rows: int, columns: int) -> NDArray[Any]:
    out = aligned(rows, columns, matrix.dtype)
    out[: len(matrix), : matrix.shape[1]] = matrix
    return out


def pack(weights: NDArray[Any]) -> NDArray[Any]:
    """Lays [outputs, inputs] of 32-bit values out for `multiply`, one panel of outputs a row."""
    outputs, inputs = round_up(len(weights), PANEL), weights.shape[1]
    panels = padded(weights, outputs, inputs).reshape(-1, PANEL, inputs).transpose(0, 2, 1)
    out = aligned(len(panels), inputs * PANEL, weights.dtype)
    out.reshape(panels.shape)[:] = panels
    return out


def pack_int16(weights: Matrix) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """Packs weights for inputs in [-ONE, ONE], with the factor that makes each output a float.

    Each output's weights are scaled as far as int16 allows and its int32 sum cannot overflow.
    """
    sizes = np.abs(weights).astype(np.float64)
    step = np.maximum(sizes.max(axis=1) / 32_000, sizes.sum(axis=1) * ONE / 2**30) + 1e-30
    whole = np.rint(weights / step[:, None]).astype(np.int16)
    pairs = padded(whole, len(whole), round_up(whole.shape[1], 2)).view(np.int32)
    return pack(pairs), (step / ONE).astype(np.float32)


@inner
def multiply(x: NDArray[Any], rows: int, weights: NDArray[Any], out: Matrix) -> None:
    """out[:rows] = x[:rows] @ weights.T. A row's result does not depend on the other rows."""
    blocks = rows - rows % BLOCK
    for panel in range(len(weights)):
        for row in range(0, blocks, BLOCK):
            block_product(x, row, weights, panel, out)
        for row in range(blocks, rows):
            row_product(x, row, weights, panel, out)


@inline
def tanh(x: Vector, one: float) -> Vector:
    """tanh(x / one), to within 5e-5. A constant `one` costs nothing."""
    return _scaled_tanh(x, one, 1.0)


@inline
def sigmoid(x: Vector, one: float) -> Vector:
    return _scaled_tanh(x, 2 * one, 0.5) + 0.5


@inline
def _scaled_tanh(x: Vector, one: float, height: float) -> Vector:
    """The rational function of degrees 5 and 4 with the least greatest error on [-5, 5]."""
    x = minimum(maximum(x, -5 * one), 5 * one)
    square, second, fourth, last = x * x, one**2, one**4, one / height
    above = (square + 155.31849 * second) * square + 1526.5921 * fourth
    below = (square * (19.298315 * last) + 663.4356 * second * last) * square
    return x * above / (below + 1526.8821 * fourth * last)
