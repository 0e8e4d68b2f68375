"""What `Classifier.score` returns: a list of verdicts, kept as columns of a few bytes each."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import overload

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import Matrix
from ..features.text import UNSCORED
from .decision import ACTIONS


@dataclass(frozen=True, slots=True)
class Result:
    """`label`, `score` and `scores` are None when the action is `unscored`."""

    label: str | None
    score: float | None
    scores: dict[str, float] | None
    action: str
    reason: str
    evidence: list[tuple[int, int]]


class Results(Sequence[Result]):
    def __init__(self, classes: Sequence[str], benign: str, size: int) -> None:
        self._classes, self._benign = classes, benign
        self._scores = np.empty((size, len(classes)), np.float32)
        self._verdicts = np.empty((3, size), np.int16)  # action, label, why unscored
        self._evidence = np.zeros((2, size), np.int32)  # a range of `_spans`
        self._spans = array("i")

    def write(
        self,
        rows: slice,
        scores: Matrix,
        actions: NDArray[np.int8],
        labels: NDArray[np.int64],
        unscored: NDArray[np.int8],
    ) -> None:
        self._scores[rows], self._verdicts[:, rows] = scores, (actions, labels, unscored)

    def add_evidence(self, rows: NDArray[np.intp], spans: list[list[tuple[int, int]]]) -> None:
        ends = np.cumsum([len(self._spans), *(2 * len(each) for each in spans)])
        self._evidence[:, rows] = ends[:-1], ends[1:]
        self._spans.extend(chain.from_iterable(chain.from_iterable(spans)))

    def __len__(self) -> int:
        return len(self._scores)

    @overload
    def __getitem__(self, index: int) -> Result: ...

    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...

    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        action, label, unscored = map(int, self._verdicts[:, index].tolist())
        if unscored:
            return Result(None, None, None, ACTIONS[action], UNSCORED[unscored], [])
        scores = dict(zip(self._classes, self._scores[index].tolist(), strict=True))
        start, end = self._evidence[:, index].tolist()
        spans = list(zip(self._spans[start:end:2], self._spans[start + 1 : end : 2], strict=True))
        score = 1 - scores[self._benign]
        return Result(self._classes[label], score, scores, ACTIONS[action], "score", spans)

    def __repr__(self) -> str:
        return f"[{', '.join(map(repr, self[:10]))}{', ...' if len(self) > 10 else ''}]"
