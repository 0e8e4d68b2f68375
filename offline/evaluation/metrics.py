"""Figures of merit from class probabilities. Every one honours the rows' weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

Floats = NDArray[np.floating]

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Predictions:
    classes: Sequence[str]  # The benign class comes first.
    labels: NDArray[np.integer]
    probabilities: Floats  # [rows, classes]
    weights: Floats

    @property
    def abusive(self) -> NDArray[np.bool_]:
        return self.labels != 0

    @property
    def scores(self) -> Floats:
        return 1 - self.probabilities[:, 0]


def confusion(found: Predictions) -> Floats:
    """[true class, likeliest class]"""
    counts = np.zeros((len(found.classes),) * 2)
    np.add.at(counts, (found.labels, found.probabilities.argmax(1)), found.weights)
    return counts


def _ratio(top: Any, bottom: Any) -> Any:
    return top / np.where(bottom > 0, bottom, 1)


def _auc(positive: NDArray[np.bool_], scores: Floats, weights: Floats) -> float | None:
    if positive.all() or not positive.any():
        return None
    return float(metrics.roc_auc_score(positive, scores, sample_weight=weights))


def summary(found: Predictions) -> dict[str, Any]:
    """`auc`, `precision`, `recall` and `f1` are means over classes by support, as in the paper."""
    counts = confusion(found)
    support, right = counts.sum(1), counts.diagonal()
    precision, recall = _ratio(right, counts.sum(0)), _ratio(right, support)
    f1 = _ratio(2 * precision * recall, precision + recall)
    aucs = [
        _auc(found.labels == number, column, found.weights)
        for number, column in enumerate(found.probabilities.T)
    ]
    share = support / support.sum()
    known = [auc * part for auc, part in zip(aucs, share, strict=True) if auc is not None]
    mean_score, rate, mass = reliability(found)
    return {
        "auc": float(sum(known)) if known else None,
        "accuracy": float(right.sum() / support.sum()),
        "precision": float(precision @ share),
        "recall": float(recall @ share),
        "f1": float(f1 @ share),
        "macro_f1": float(f1[support > 0].mean()),
        "score_auc": _auc(found.abusive, found.scores, found.weights),
        "calibration_error": float(np.abs(mean_score - rate) @ mass),
        "classes": {
            name: {
                "rows": int((found.labels == number).sum()),
                "precision": float(precision[number]),
                "recall": float(recall[number]) if support[number] else None,
                "f1": float(f1[number]),
                "auc": aucs[number],
            }
            for number, name in enumerate(found.classes)
        },
    }


def reliability(found: Predictions) -> tuple[Floats, Floats, Floats]:
    """For each occupied bin of the score: its mean, the share not benign, and the bin's mass."""
    bins = np.clip((found.scores * CALIBRATION_BINS).astype(int), 0, CALIBRATION_BINS - 1)
    mass, scores, abusive = (
        np.bincount(bins, found.weights * values) for values in (1, found.scores, found.abusive)
    )
    used = mass > 0
    return scores[used] / mass[used], abusive[used] / mass[used], mass[used] / mass.sum()


def operating_point(found: Predictions, chosen: NDArray[np.bool_]) -> dict[str, float | None]:
    """What acting on the `chosen` rows would do."""

    def share(rows: NDArray[np.bool_], among: NDArray[np.bool_]) -> float | None:
        total = found.weights[among].sum()
        return float(found.weights[rows & among].sum() / total) if total else None

    return {
        "share": share(chosen, np.ones_like(chosen)),
        "precision": share(found.abusive, chosen),
        "recall": share(chosen, found.abusive),
        "false_positive_rate": share(chosen, ~found.abusive),
    }
