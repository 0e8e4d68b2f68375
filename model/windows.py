"""A text of any length is judged in overlapping windows, and the worst one speaks for it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import Matrix
from ..features.jit import bare_kernel, kernel
from ..features.text import SPECIALS

Indices = NDArray[np.int64]

MAX_EVIDENCE = 5  # tokens of one post
_EVIDENCE_SHARE = 0.3  # of the largest rise
_FIRST_WORD = len(SPECIALS)


class TextPass(NamedTuple):
    """What an engine makes of a batch of windows."""

    # [windows, 2 * classes + 1]: the text-only head, the text's part of the fused head, and the
    # margin, which is the abusive classes' mean logit less the benign one's.
    logits: Matrix
    # For some windows, the margin after each token: one array, and where each window starts in it.
    margins: Callable[[Indices], tuple[NDArray[np.float32], Indices]]


@kernel
def cut(offsets: Indices, size: int) -> tuple[Indices, Indices, Indices]:
    """Each window's first token and end, and each text's first window. A quarter overlaps."""
    stride = size - size // 4
    firsts = np.empty(len(offsets), np.int64)
    firsts[0] = 0
    for row in range(len(offsets) - 1):
        beyond = max(offsets[row + 1] - offsets[row] - size, 0)
        firsts[row + 1] = firsts[row] + 1 + (beyond + stride - 1) // stride
    starts, stops = np.empty(firsts[-1], np.int64), np.empty(firsts[-1], np.int64)
    for row in range(len(offsets) - 1):
        for window in range(firsts[row], firsts[row + 1]):
            stops[window] = min(
                offsets[row] + (window - firsts[row]) * stride + size, offsets[row + 1]
            )
            starts[window] = max(stops[window] - size, offsets[row])
    return starts, stops, firsts


@bare_kernel
def choose_worst(
    logits: Matrix,
    firsts: Indices,
    benign: int,
    worst: Indices,
    text_score: NDArray[np.float32],
    text_logits: Matrix,
) -> None:
    """Gives each text its worst window, that window's score, and its part of the fused logits."""
    classes = text_logits.shape[1]
    for row in range(len(worst)):
        highest, worst[row] = -1.0, firsts[row]
        for window in range(firsts[row], firsts[row + 1]):
            odds = 0.0
            for other in range(classes):
                if other != benign:
                    odds += math.exp(min(logits[window, other] - logits[window, benign], 60.0))
            if odds > highest:
                highest, worst[row] = odds, window
        text_score[row] = highest / (1 + highest)
        for each in range(classes):
            text_logits[row, each] = logits[worst[row], classes + each]


@bare_kernel
def find_evidence(
    margins: NDArray[np.float32],
    margin_starts: Indices,
    starts: Indices,
    stops: Indices,
    ids: NDArray[np.int32],
    spans: NDArray[np.int32],
    rises: NDArray[np.float32],
    found: NDArray[np.int32],
    counts: Indices,
) -> None:
    """Finds the tokens that lifted each window's margin most above its earlier peak.

    Writes their spans to `found` in text order, with neighbours joined.
    """
    for row in range(len(starts)):
        size, margin = stops[row] - starts[row], margins[margin_starts[row] :]
        top = -np.inf
        for step in range(size):
            top = max(top, margin[step])
        # Movement among plainly harmless scores is no evidence.
        peak, largest = min(-1.5, top - 1.0), 0.0
        for step in range(size):
            masked = 0 <= ids[starts[row] + step] < _FIRST_WORD
            rises[step] = 0 if masked else max(margin[step] - peak, 0)
            peak, largest = max(peak, margin[step]), max(largest, rises[step])
        for _ in range(min(size, MAX_EVIDENCE)):
            best = 0
            for step in range(size):
                if rises[step] > rises[best]:
                    best = step
            if rises[best] > 0 and rises[best] >= _EVIDENCE_SHARE * largest:
                rises[best] = -1  # chosen
        count = 0
        for step in range(size):
            if rises[step] < 0:
                start, stop = spans[starts[row] + step, 0], spans[starts[row] + step, 1]
                if not (count and rises[step - 1] < 0 and start - found[row, count - 1, 1] <= 3):
                    found[row, count, 0] = start
                    count += 1
                found[row, count - 1, 1] = stop
        counts[row] = count
