"""A model's verdicts on labelled rows, and everything that is reported about them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...features import catalogue
from ...model import Classifier
from ...model.decision import ACTIONS, Thresholds, decide
from ..labelled import Labelled, fold
from .metrics import Predictions, confusion, operating_point, summary

CHUNK = 8192
MISTAKES = 20  # Of each kind.
THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
REVIEW, FLAG, UNSCORED = (ACTIONS.index(action) for action in ("review", "flag", "unscored"))


@dataclass(frozen=True)
class Judged:
    model: str
    data: Labelled
    predictions: Predictions
    actions: NDArray[np.integer]  # Indices of `ACTIONS`.
    thresholds: Thresholds | None  # None where the rows were judged by several models.

    @property
    def caught(self) -> NDArray[np.bool_]:
        return np.isin(self.actions, (REVIEW, FLAG))


def judge(classifier: Classifier, data: Labelled) -> Judged:
    """Scores the rows as the stream would, with the features that the table has."""
    scores, unscored = [], []
    for start in range(0, len(data), CHUNK):
        chunk = data.take(np.arange(start, min(start + CHUNK, len(data))))
        reading, features = classifier.read(chunk.texts()), chunk.features()
        features[:, catalogue.TWEET] = reading.tweet
        scores.append(classifier.fuse(reading, features, chunk.metadata()))
        unscored.append(reading.unscored != 0)
    probabilities, thresholds = np.concatenate(scores), classifier.thresholds
    actions = decide(probabilities, classifier.classes, classifier.benign, thresholds)[1]
    actions[np.concatenate(unscored)] = UNSCORED
    return Judged(
        classifier.name, data, _aligned(classifier, data, probabilities), actions, thresholds
    )


def _aligned(
    classifier: Classifier, data: Labelled, probabilities: catalogue.Matrix
) -> Predictions:
    """In the model's classes if it knows all of the data's, and otherwise as benign or not."""
    own = [fold(name) for name in classifier.classes]
    benign = classifier.classes.index(classifier.benign)
    others = [name for number, name in enumerate(own) if number != benign]
    if not set(data.classes[1:]) <= set(others):
        return as_binary(data, probabilities[:, benign])
    classes = (data.benign, *others)
    labels = np.array([classes.index(name) for name in data.classes])[data.labels()]
    columns = [benign, *map(own.index, others)]
    return Predictions(classes, labels, probabilities[:, columns], data.weights())


def as_binary(data: Labelled, benign: NDArray[np.floating]) -> Predictions:
    other = data.classes[1] if len(data.classes) == 2 else f"not {data.benign}"
    labels = (data.labels() != 0).astype(int)
    return Predictions((data.benign, other), labels, np.c_[benign, 1 - benign], data.weights())


def describe(judged: Judged) -> dict[str, Any]:
    """The results as JSON. The table and the report show the same values."""
    found, thresholds = judged.predictions, judged.thresholds
    scored = judged.actions != UNSCORED
    return {
        "model": judged.model,
        "data": judged.data.name,
        "rows": len(judged.data),
        "skipped": dict(judged.data.skipped.counts),
        "unscored": int((~scored).sum()),
        "weighted": bool(np.ptp(found.weights)),
        **summary(found),
        "confusion": confusion(found).tolist(),
        "actions": {
            "review": {"threshold": thresholds and thresholds.review}
            | operating_point(found, judged.caught),
            "flag": {"threshold": thresholds and thresholds.flag}
            | operating_point(found, judged.actions == FLAG),
        },
        "thresholds": [
            {"threshold": threshold} | operating_point(found, scored & (found.scores >= threshold))
            for threshold in THRESHOLDS
        ],
        "mistakes": {
            "false_alarms": _worst(judged, judged.caught & ~found.abusive),
            "misses": _worst(judged, ~judged.caught & found.abusive),
        },
    }


def _worst(judged: Judged, wrong: NDArray[np.bool_]) -> list[dict[str, Any]]:
    found, rows = judged.predictions, np.flatnonzero(wrong)
    error = np.abs(found.scores[rows] - found.abusive[rows])
    return [
        {name: judged.data.rows[name][row] for name in ("id", "text", "label")}
        | {"score": float(found.scores[row]), "action": ACTIONS[judged.actions[row]]}
        for row in rows[np.argsort(-error, kind="stable")[:MISTAKES]].tolist()
    ]
