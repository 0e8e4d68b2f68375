"""From class probabilities to an action."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import Matrix
from ..features.errors import ModstreamError
from ..features.jit import bare_kernel

ACTIONS = ("allow", "review", "flag", "unscored")
ALLOW, REVIEW, FLAG, NOT_SCORED = range(len(ACTIONS))


@dataclass(frozen=True)
class Thresholds:
    """The scores at which a post gets `review` and `flag`. One above 1 is never reached.

    `by_class` replaces them for posts whose likeliest abusive class is the one named.
    """

    review: float = 0.5
    flag: float = 0.9
    by_class: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.review <= self.flag:
            raise ModstreamError(
                f"thresholds need 0 <= review <= flag, and these are {self.review} and {self.flag}"
            )
        for name, pair in self.by_class.items():
            given = [0, *(value for value in pair if value is not None)]
            if not all(low <= high for low, high in pairwise(given)):
                raise ModstreamError(f"the thresholds of {name!r} need 0 <= review <= flag")

    def of(self, name: str) -> tuple[float, float]:
        review, flag = self.by_class.get(name, (None, None))
        return self.review if review is None else review, self.flag if flag is None else flag


def decide(
    scores: Matrix, classes: Sequence[str], benign: str, thresholds: Thresholds
) -> tuple[NDArray[np.float32], NDArray[np.int8], NDArray[np.int64]]:
    """Each row's score, its index into ACTIONS, and its label's index into `classes`.

    A row of NaN is `unscored`.
    """
    score = np.empty(len(scores), np.float32)
    action, label = np.empty(len(scores), np.int8), np.empty(len(scores), np.int64)
    limits = np.array([thresholds.of(name) for name in classes], np.float32)
    _decide(
        np.ascontiguousarray(scores, np.float32),
        classes.index(benign),
        limits,
        score,
        action,
        label,
    )
    return score, action, label


@bare_kernel
def _decide(
    scores: Matrix,
    benign: int,
    limits: Matrix,
    score: NDArray[np.float32],
    action: NDArray[np.int8],
    label: NDArray[np.int64],
) -> None:
    for row in range(len(scores)):
        likeliest = 1 if benign == 0 else 0
        for other in range(scores.shape[1]):
            if other != benign and scores[row, other] > scores[row, likeliest]:
                likeliest = other
        score[row] = 1 - scores[row, benign]
        if score[row] >= limits[likeliest, 1]:
            action[row], label[row] = FLAG, likeliest
        elif score[row] >= limits[likeliest, 0]:
            action[row], label[row] = REVIEW, likeliest
        else:
            action[row], label[row] = ALLOW if score[row] == score[row] else NOT_SCORED, benign
