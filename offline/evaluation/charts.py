"""The report's curves, as inline SVG."""

from html import escape

import numpy as np
from sklearn import metrics

from .metrics import Floats, Predictions, reliability

SIDE, LEFT, TOP = 260, 46, 10  # Pixels: the plot, and the room for its axes.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")  # Okabe and Ito's.

Lines = dict[str, tuple[Floats, Floats]]


def curves(found: Predictions) -> str:
    """ROC and precision-recall for the score and the largest classes, and the calibration."""
    against = [(f"score (not {found.classes[0]})", found.abusive, found.scores)]
    if len(found.classes) > 2:
        sizes = np.bincount(found.labels, minlength=len(found.classes))
        largest = sorted(range(1, len(sizes)), key=lambda number: -sizes[number])
        for number in largest[: len(COLOURS) - 1]:
            name = found.classes[number]
            against.append((name, found.labels == number, found.probabilities[:, number]))
    roc: Lines = {}
    precision_recall: Lines = {}
    for name, positive, scores in against:
        if positive.any() and not positive.all():
            roc[name] = metrics.roc_curve(positive, scores, sample_weight=found.weights)[:2]
            precision, recall, _ = metrics.precision_recall_curve(
                positive, scores, sample_weight=found.weights
            )
            precision_recall[name] = (recall[:-1], precision[:-1])
    calibration = {"ten bins of the score": reliability(found)[:2]}
    return (
        _chart("ROC", "False positive rate", "Recall", roc, diagonal=True)
        + _chart("Precision and recall", "Recall", "Precision", precision_recall)
        + _chart("Calibration", "Mean score", "Share not benign", calibration, True, dots=True)
    )


def _chart(
    title: str, across: str, up: str, lines: Lines, diagonal: bool = False, dots: bool = False
) -> str:
    marks = [
        f'<path class="grid" d="M{at} 0V{SIDE}M0 {at}H{SIDE}"/>'
        f'<text x="{at}" y="{SIDE + 16}">{tick:g}</text>'
        f'<text x="-18" y="{SIDE - at + 4}">{tick:g}</text>'
        for tick in (0, 0.2, 0.4, 0.6, 0.8, 1)
        for at in [round(tick * SIDE)]
    ]
    if diagonal:
        marks.append(f'<path class="diagonal" d="M0 {SIDE}L{SIDE} 0"/>')
    legend = ""
    for colour, (name, (xs, ys)) in zip(COLOURS, lines.items(), strict=False):
        # A million rows still make only as many points as the plot has pixels.
        pixels = np.rint(np.c_[xs, 1 - ys] * SIDE).astype(int)
        pixels = pixels[np.r_[True, np.diff(pixels, axis=0).any(1)]]
        points = " ".join(f"{x},{y}" for x, y in pixels)
        marks.append(f'<polyline stroke="{colour}" points="{points}"/>')
        if dots:
            marks += [f'<circle fill="{colour}" cx="{x}" cy="{y}" r="3"/>' for x, y in pixels]
        legend += f'<span><i style="background:{colour}"></i>{escape(name)}</span>'
    return (
        f'<figure><figcaption>{title}</figcaption><svg role="img" aria-label="{title}" '
        f'viewBox="{-LEFT} {-TOP} {SIDE + LEFT + 10} {SIDE + TOP + 40}">{"".join(marks)}'
        f'<text x="{SIDE // 2}" y="{SIDE + 34}">{across}</text>'
        f'<text transform="rotate(-90)" x="{-SIDE // 2}" y="-36">{up}</text></svg>'
        f'<p class="legend">{legend}</p></figure>'
    )
