"""What a new model does better and worse than an old one, on the same rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .results import Judged, as_binary, describe

NOISE = 0.002  # A smaller change is not called worse.


@dataclass(frozen=True)
class Change:
    name: str
    before: float
    after: float
    worse: bool


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    mended: int  # Rows whose action was wrong and is now right.
    broken: list[dict[str, Any]]  # Rows whose action was right and is now wrong, worst first.


def compare(before: Judged, after: Judged) -> Comparison:
    if tuple(before.predictions.classes) != tuple(after.predictions.classes):
        before, after = _binary(before), _binary(after)
    old, new = _figures(before), _figures(after)
    changes = [
        Change(name, old[name][0], value, sign * (value - old[name][0]) < -NOISE)
        for name, (value, sign) in new.items()
        if name in old
    ]
    abusive = after.predictions.abusive
    was_right, is_right = before.caught == abusive, after.caught == abusive
    rows = np.flatnonzero(was_right & ~is_right)
    moved = np.abs(after.predictions.scores - before.predictions.scores)[rows]
    broken = after.data.rows.select("id", "text", "label")[rows[np.argsort(-moved)]]
    return Comparison(changes, int((is_right & ~was_right).sum()), broken.to_dicts())


def _binary(judged: Judged) -> Judged:
    return replace(judged, predictions=as_binary(judged.data, 1 - judged.predictions.scores))


def _figures(judged: Judged) -> dict[str, tuple[float, int]]:
    """Each figure that these rows can give, with 1 if more is better and -1 if less is."""
    results = describe(judged)
    figures = {
        "AUC of the score": (results["score_auc"], 1),
        "macro-F1": (results["macro_f1"], 1),
        "calibration error": (results["calibration_error"], -1),
    }
    for name, own in results["classes"].items():
        figures[f"recall of {name}"] = (own["recall"], 1)
    for action, point in results["actions"].items():
        figures[f"recall at {action}"] = (point["recall"], 1)
        figures[f"false positives at {action}"] = (point["false_positive_rate"], -1)
    return {name: figure for name, figure in figures.items() if figure[0] is not None}
