"""Labelled rows, from a user's file or a public set, with their classes settled."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..features import catalogue
from ..features.errors import DataError
from .tables import METADATA, ROW, STORE_FEATURES, Columns, Skipped, numbers, read_table

Indices = NDArray[np.intp]

MAX_CLASSES = 100
_DOUBTFUL_NUMBER = r"^(-?\d{1,3},\d{3}|\([\d.,]+\)|[\d.,]+-)$"  # 1,234 or (2) or 2-
_BENIGN = re.compile(
    r"normal|none|neither|benign|ok|okay|clean|neutral|safe|fine|good|harmless|civil|ham|allow(ed)?"
    r"|approved?|accept(ed|able)?|keep|kept|no|false|not|(not|non|no)[ _-].+"
    r"|(not|non)(toxic|abus|hate|offens|spam|sexis|racis|misogyn|bully|sarcas|iron).*"
)


@dataclass(frozen=True)
class Labelled:
    """`rows` has `text` and `label`, and whichever other columns `read_table` names."""

    name: str
    rows: pl.DataFrame
    classes: tuple[str, ...]  # The benign class comes first.
    skipped: Skipped = field(default_factory=Skipped)
    columns: Mapping[str, str] = field(default_factory=dict)  # A file's own name for each.

    def __len__(self) -> int:
        return self.rows.height

    @property
    def benign(self) -> str:
        return self.classes[0]

    def take(self, rows: Indices) -> Self:
        return replace(self, rows=self.rows[rows])

    def texts(self) -> list[str]:
        return self.rows["text"].to_list()

    def labels(self) -> NDArray[np.int64]:
        """Each row's index in `classes`."""
        return self.rows["label"].cast(pl.Enum(self.classes)).to_physical().to_numpy().astype(int)

    def weights(self) -> NDArray[np.float32]:
        if "weight" not in self.rows.columns:
            return np.ones(len(self), np.float32)
        return self.rows["weight"].to_numpy().astype(np.float32)

    def features(self) -> catalogue.Matrix:
        """The catalogue's vector, unknown wherever the table has no value."""
        features = catalogue.unknown(len(self))
        for name in set(STORE_FEATURES).intersection(self.rows.columns):
            features[:, catalogue.COLUMN[name]] = self.rows[name].cast(pl.Float32).to_numpy()
        return features

    def metadata_columns(self) -> dict[str, pl.Series]:
        """A platform's own features by name: floats where numeric, otherwise text."""
        own = (column for column in self.rows if column.name.startswith(METADATA))
        return {column.name.removeprefix(METADATA): column for column in own}

    def metadata(self) -> list[dict[str, Any]] | None:
        """The same, a row at a time, as events carry them."""
        columns = self.metadata_columns()
        return pl.DataFrame(columns).to_dicts() if columns else None


def read_labelled(
    path: Path, columns: Columns | None = None, benign: str | None = None, hint: str | None = None
) -> Labelled:
    """A user's file. `hint` is a model's benign class, taken if the file has it."""
    skipped, found = Skipped(), {}
    chunks = read_table(path, skipped, columns, labelled=True, found=found)
    data = settle(str(path), pl.concat(chunks, how="diagonal"), skipped, benign, hint)
    return replace(data, columns=found)


def fold(label: str) -> str:
    """One spelling for labels that differ in case or spaces, or as 1 and 1.0 do."""
    words = unicodedata.normalize("NFKC", label).casefold().split()
    return re.sub(r"^(-?\d+)[.,]0+$|(?<=\w)\.$", r"\1", " ".join(words))


def settle(
    name: str, rows: pl.DataFrame, skipped: Skipped, benign: str | None, hint: str | None = None
) -> Labelled:
    """Drops and counts what cannot be learned from, folds the labels and finds the benign one."""
    unusable = {"no label": pl.col("label").is_null()}
    blank = pl.col("text").str.strip_chars() == ""
    features = any(name in STORE_FEATURES or name.startswith(METADATA) for name in rows.columns)
    if not (features and rows.select(blank.all()).item()):
        unusable["no text"] = blank
    if "weight" in rows.columns:
        rows = rows.with_columns(pl.col("weight").fill_null(1.0))
        usable = pl.col("weight").is_finite() & (pl.col("weight") > 0)
        unusable["the weight is not a positive number"] = ~usable
    # Files that were joined end to end repeat their header.
    unusable["a repeated header"] = (pl.col("text").str.to_lowercase() == "text") & (
        pl.col("label").str.to_lowercase() == "label"
    )
    for cause, bad in unusable.items():
        skipped.add(cause, rows.filter(bad)[ROW].to_list())
        rows = rows.filter(~bad)
    if rows.is_empty():
        raise DataError("; ".join([f"{name} has no usable rows", *skipped.messages()]))

    spellings = rows["label"].unique()
    if len(spellings) > 10 * MAX_CLASSES or len(set(map(fold, spellings))) > MAX_CLASSES:
        raise DataError(
            f"{name} has {len(spellings):,} different labels, and at most {MAX_CLASSES} can be "
            "classes: name the column of classes with --label-column"
        )
    folded = _without_spaces({spelling: fold(spelling) for spelling in spellings})
    rows = rows.with_columns(pl.col("label").replace_strict(folded))
    rows = rows.with_columns(
        _typed(rows, column, skipped.unit) for column in rows if column.name.startswith(METADATA)
    )
    classes = sorted(set(folded.values()))
    try:
        first = _benign_class(classes, benign, hint)
    except DataError as error:
        raise DataError("; ".join([str(error), *skipped.messages()])) from None
    return Labelled(name, rows, (first, *(c for c in classes if c != first)), skipped)


def _without_spaces(folded: dict[str, str]) -> dict[str, str]:
    """Joins "hatespeech" to "hate speech"."""
    spaced = {label.replace(" ", ""): label for label in sorted(folded.values(), reverse=True)}
    return {spelling: spaced[label.replace(" ", "")] for spelling, label in folded.items()}


def _typed(rows: pl.DataFrame, column: pl.Series, unit: str) -> pl.Series:
    """A metadata column as numbers if it holds numbers, and otherwise as categories."""
    if column.dtype != pl.String:
        return column.cast(pl.Float64)
    values = numbers(column)
    odd = column.is_not_null() & values.is_null()
    words = (odd & ~column.str.contains(_DOUBTFUL_NUMBER)).sum()
    # "yes" and "no" stay categories: that is how an event would spell them.
    if column.str.to_lowercase().is_in(["yes", "no"]).any() or words > column.count() / 10:
        return column
    if odd.any():
        raise DataError(
            f"column {column.name!r} holds numbers, but {unit} {rows[ROW].filter(odd)[0]} has "
            f"{column.filter(odd)[0][:40]!r}: write a plain number there, or leave it empty"
        )
    return values


def _benign_class(classes: Sequence[str], asked: str | None, hint: str | None) -> str:
    there = ", ".join(repr(name[:40]) for name in classes)
    if asked is not None:
        unspaced = {name.replace(" ", ""): name for name in classes}
        if (found := unspaced.get(fold(asked).replace(" ", ""))) is None:
            raise DataError(f"--benign {asked!r} is not among the labels: {there}")
        return found
    if hint in classes:
        return str(hint)
    # 0 is benign only beside 1. With more numbers it can be anything: Davidson's 0 is hate.
    usual = ["0"] if list(classes) == ["0", "1"] else list(filter(_BENIGN.fullmatch, classes))
    if len(usual) != 1:
        raise DataError(f"say which label is the benign one with --benign: {there}")
    return usual[0]
