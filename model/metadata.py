"""From the feature vector and a platform's own metadata to the metadata path's inputs.

Only what varied in the training data becomes an input. Anything else has no weights at all, so it
cannot act through untrained ones.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import COLUMN, NAMES, Matrix
from ..features.jit import bare_kernel

Metadata = Sequence[Mapping[str, Any] | None]

MAX_CATEGORIES = 64  # of one key: the commonest
_MIN_ROWS = 2  # for a category to be learnt
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Number:
    """A numeric input: its signed logarithm, less the training mean. Unknown gives 0."""

    name: str
    centre: float
    may_be_missing: bool  # seen in training both with and without, so a second input says which


@dataclass(frozen=True)
class MetadataEncoder:
    features: tuple[Number, ...] = ()  # of the catalogue
    numbers: tuple[Number, ...] = ()  # of the platform
    categories: tuple[tuple[str, str], ...] = ()  # the platform's (key, value) pairs, one-hot

    @classmethod
    def fit(
        cls, features: Matrix, metadata: Metadata | None = None, names: Iterable[str] | None = None
    ) -> "MetadataEncoder":
        """Chooses the inputs. `names` limits those of the catalogue."""
        wanted = set(NAMES if names is None else names)
        own = [_fit(name, features[:, COLUMN[name]]) for name in NAMES if name in wanted]
        values = defaultdict[str, list[Any]](list)
        for row in metadata or ():
            for key, value in (row or {}).items():
                if value is not None and value == value and value != "":
                    values[key].append(value)
        numbers, categories = [], []
        for key, seen in sorted(values.items()):
            column = np.full(len(features), np.nan, np.float32)
            column[: len(seen)] = [_number(value) for value in seen]
            # A stray "n/a" does not turn a column of numbers into categories.
            if np.isfinite(column).sum() >= 0.9 * len(seen):
                numbers.append(_fit(key, column))
                continue
            common = Counter(map(_category, seen)).most_common(MAX_CATEGORIES)
            categories += [(key, name) for name, rows in common if _MIN_ROWS <= rows < len(column)]
        return cls(tuple(filter(None, own)), tuple(filter(None, numbers)), tuple(categories))

    @property
    def active(self) -> tuple[str, ...]:
        """The features that can affect a score. A platform's are named `metadata.KEY`."""
        keys = (*(number.name for number in self.numbers), *self._category_keys)
        return (*(number.name for number in self.features), *(f"metadata.{key}" for key in keys))

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """A name for each column that `encode` returns."""
        names = [
            f"{prefix}{number.name}{suffix}"
            for prefix, numbers in (("", self.features), ("metadata.", self.numbers))
            for number in numbers
            for suffix in ("", " is missing")[: 1 + number.may_be_missing]
        ]
        return (*names, *(f"metadata.{key}={value}" for key, value in self.categories))

    @property
    def width(self) -> int:
        return len(self.inputs)

    def encode(self, features: Matrix, metadata: Metadata | None = None) -> Matrix:
        if features.shape[1:] != (len(NAMES),) or len(metadata or features) != len(features):
            raise ValueError(f"each row needs {len(NAMES)} features, and one entry of metadata")
        inputs = np.zeros((len(features), self.width), np.float32)
        start = _write(np.ascontiguousarray(features, np.float32), *self._own_plan, inputs, 0)
        if not (self.numbers or self.categories):
            return inputs
        numbers = np.full((len(features), len(self.numbers)), np.nan, np.float32)
        for row, given in enumerate(metadata or ()):
            if not given:
                continue
            numbers[row] = [_number(given.get(number.name)) for number in self.numbers]
            for key in self._category_keys:
                value = given.get(key)
                if value is not None and (column := self._columns.get((key, _category(value)))):
                    inputs[row, column] = 1
        _write(numbers, *self._platform_plan, inputs, start)
        return inputs

    @cached_property
    def _own_plan(self) -> "_Plan":
        return _plan(self.features, [COLUMN[number.name] for number in self.features])

    @cached_property
    def _platform_plan(self) -> "_Plan":
        return _plan(self.numbers, range(len(self.numbers)))

    @cached_property
    def _category_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(key for key, _ in self.categories))

    @cached_property
    def _columns(self) -> dict[tuple[str, str], int]:
        """Each category's column, counted from the end."""
        return {pair: column for column, pair in enumerate(self.categories, -len(self.categories))}


_Plan = tuple[NDArray[np.int64], NDArray[np.float32], NDArray[np.bool_]]


def _plan(numbers: Sequence[Number], columns: Iterable[int]) -> _Plan:
    return (
        np.fromiter(columns, np.int64),
        np.array([number.centre for number in numbers], np.float32),
        np.array([number.may_be_missing for number in numbers], np.bool_),
    )


def _fit(name: str, column: NDArray[np.float32]) -> Number | None:
    known = np.ascontiguousarray(column[np.isfinite(column), None], np.float32)
    if not len(known) or known.min() == known.max():
        return None
    logs = np.zeros_like(known)
    _write(known, *_plan([Number(name, 0, False)], [0]), logs, 0)
    return Number(name, float(logs.mean(dtype=np.float64)), len(known) < len(column))


def _number(value: Any) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) <= _LARGEST else math.nan


def _category(value: Any) -> str:
    whole = isinstance(value, float) and value.is_integer()
    return str(int(value) if whole else value).strip().casefold()


@bare_kernel
def _write(
    values: Matrix,
    columns: NDArray[np.int64],
    centres: NDArray[np.float32],
    may_be_missing: NDArray[np.bool_],
    inputs: Matrix,
    start: int,
) -> int:
    """Writes the chosen columns into zeroed `inputs` from `start` on, and returns the end."""
    at = start
    for row in range(len(values)):
        at = start
        for number in range(len(columns)):
            value = values[row, columns[number]]
            if value == 0:
                inputs[row, at] = -centres[number]
            elif math.isfinite(value):
                logarithm = math.copysign(math.log(np.float32(1) + abs(value)), value)
                inputs[row, at] = logarithm - centres[number]
            elif may_be_missing[number]:
                inputs[row, at + 1] = 1
            at += 1 + may_be_missing[number]
    return at
