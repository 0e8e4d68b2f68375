"""Serves the GRU and the metadata path on a CPU, without torch."""

import threading

import numpy as np

from ..features.catalogue import Matrix
from ..features.text import Tokens
from .algebra import aligned, pack_int16, padded, round_up
from .bundle import EMBEDDINGS, Bundle
from .config import INPUT_LIMIT, NORM_EPSILON, POOLINGS
from .cpu_kernels import TABLE_ONE, TILE, Gru, Perceptron, Shorts, Slots, run_gru, run_perceptron
from .heads import Heads
from .simd import PANEL
from .windows import Indices, TextPass


class CpuEngine:
    def __init__(self, bundle: Bundle, heads: Heads) -> None:
        self._gru = _fold_gru(bundle, heads) if bundle.config.encoder else None
        self._perceptron = _fold_perceptron(bundle, heads) if bundle.config.metadata else None
        config = bundle.config
        self._scratch = _Scratch(config.hidden, max(config.metadata, *config.metadata_layers))

    def text(self, tokens: Tokens, starts: Indices, stops: Indices) -> TextPass:
        assert self._gru is not None
        logits = np.empty((len(starts), len(self._gru.heads)), np.float32)
        # No token is in more than three windows.
        margins, firsts = np.empty(3 * len(tokens.ids), np.float32), np.empty_like(starts)
        slots = self._scratch.slots
        run_gru(self._gru, slots, tokens.ids, tokens.grams, starts, stops, logits, margins, firsts)
        return TextPass(logits, lambda windows: (margins, firsts[windows]))

    def metadata(self, inputs: Matrix) -> Matrix:
        assert self._perceptron is not None
        shifts = np.empty((len(inputs), len(self._perceptron.head)), np.float32)
        scratch = self._scratch
        run_perceptron(self._perceptron, scratch.activations, scratch.sums, inputs, shifts)
        return shifts


class _Scratch(threading.local):
    """The kernels' working memory. They run without the GIL, so each thread has its own."""

    def __init__(self, hidden: int, widest: int) -> None:
        hidden, widest = round_up(hidden), round_up(widest, PANEL)
        self.slots = Slots(
            places=np.zeros((TILE, 4), np.int64),
            state=aligned(TILE, hidden),
            whole_state=aligned(TILE, hidden, np.int16),
            pooled=aligned(TILE, hidden),
            attended=np.zeros(TILE, np.float32),
            gates=aligned(TILE, round_up(3 * hidden, PANEL)),
            unknown=aligned(1, 3 * hidden, np.int16),
        )
        # Rows a power of two apart would compete for the same few cache sets.
        self.activations = aligned(TILE, widest + 32, np.int16)
        self.sums = aligned(TILE, widest + 16)


def _fold_gru(bundle: Bundle, heads: Heads) -> Gru:
    config, hidden = bundle.config, round_up(bundle.config.hidden)

    def gates(name: str, columns: int) -> Matrix:
        """A parameter with each of its three gates padded to whole vectors."""
        parts = bundle.weights[f"text.encoder.rnn.{name}_l0"].reshape(3, config.hidden, -1)
        return np.vstack([padded(part, hidden, columns) for part in parts])

    bias, recurrent_bias = gates("bias_ih", 1)[:, 0], gates("bias_hh", 1)[:, 0]
    bias[: 2 * hidden] += recurrent_bias[: 2 * hidden]
    recurrent, scales = pack_int16(gates("weight_hh", hidden))
    attention = bundle.weights.get("text.encoder.pool.attention", np.zeros(1, np.float32))
    return Gru(
        table=_fold_embeddings(bundle, gates("weight_ih", config.embedding), bias),
        words=config.words,
        recurrent=recurrent,
        scales=padded(scales[None] * TABLE_ONE, 1, 3 * hidden),
        new_bias=padded(recurrent_bias[None, 2 * hidden :] * TABLE_ONE, 1, hidden),
        pooling=POOLINGS.index(config.pooling),
        attention=padded(attention[None], 1, hidden),
        heads=padded(heads.text, len(heads.text), hidden),
        head_bias=heads.text_bias,
    )


def _fold_embeddings(bundle: Bundle, weight: Matrix, bias: Matrix) -> Shorts:
    """Multiplies every embedding by the input weights once, so that serving only looks it up."""
    table = aligned(bundle.config.words + bundle.config.buckets, len(weight), np.int16)
    weight, bias, row = weight.T * TABLE_ONE, bias * TABLE_ONE, 0
    for name in EMBEDDINGS:
        for start in range(0, len(bundle.weights[name]), 512):
            folded = bundle.weights[name][start : start + 512] @ weight
            folded += bias
            np.clip(np.rint(folded, out=folded), -32_767, 32_767, out=folded)
            table[row : row + len(folded)] = folded
            row += len(folded)
    return table


def _fold_perceptron(bundle: Bundle, heads: Heads) -> Perceptron:
    weights, widths = bundle.weights, bundle.config.metadata_layers
    mean, variance, gain, shift = (
        weights[f"metadata.norm.{part}"]
        for part in ("running_mean", "running_var", "weight", "bias")
    )
    scale = gain / np.sqrt(variance + NORM_EPSILON)
    packed = []
    scales, biases = (aligned(len(widths), round_up(max(widths))) for _ in range(2))
    for layer, width in enumerate(widths):
        panels, factors = pack_int16(weights[f"metadata.layers.{layer}.weight"])
        scales[layer, :width] = factors * (1 if layer else INPUT_LIMIT)
        biases[layer, :width] = weights[f"metadata.layers.{layer}.bias"]
        packed.append(panels)
    return Perceptron(
        norm=np.array([scale, shift - mean * scale], np.float32),
        weights=tuple(packed),
        outputs=np.array(widths, np.int64),
        scales=scales,
        biases=biases,
        head=padded(heads.metadata, len(heads.metadata), round_up(widths[-1])),
    )
