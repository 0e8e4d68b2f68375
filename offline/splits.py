"""Splits that keep an author on one side, and never let a text appear on both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from ..features.errors import DataError
from .labelled import Indices, Labelled

By = Literal["author", "text", "row"]

SPARED_FROM = 3  # A class with fewer authors or texts has none to spare.


@dataclass(frozen=True)
class Split:
    kept: Indices
    held: Indices
    by: By
    copies: int  # Held-out authors' rows that are on neither side, because the text is in `kept`.

    def checked(self, name: str) -> "Split":
        if not len(self.held) or not len(self.kept):
            raise DataError(
                f"{name} has too few different authors or texts to hold some out: "
                "try a larger share, or --split random"
            )
        return self

    def describe(self) -> str:
        how = {"author": "by author", "text": "at random, copies together", "row": "at random"}
        left = f"; {self.copies:,} more left out as copies of training texts" if self.copies else ""
        return f"{len(self.held):,} row{'s' * (len(self.held) != 1)}, split {how[self.by]}{left}"


def hold_out(data: Labelled, share: float, seed: int, by: By = "author") -> Split:
    """About `share` of each class, and one of a rare class. Without authors, splits by text."""
    keys = _Keys(data, by)
    # An author who would fill half of the held-out part alone would be all that it measures.
    small = keys.sizes <= max(1, share * len(data) / 2)
    positions = keys.positions(seed, small)
    held = positions < share
    for stratum in np.unique(keys.strata):
        members = np.flatnonzero((keys.strata == stratum) & small)
        if len(members) >= SPARED_FROM:
            held[members[positions[members].argmin()]] = True
    return keys.split(held[keys.groups])


def folds(data: Labelled, count: int, seed: int, by: By = "author") -> Iterator[Split]:
    """Stratified cross-validation. A fold that a large author crowds out is left out."""
    keys = _Keys(data, by)
    fold = (keys.positions(seed, keys.sizes > 0)[keys.groups] * count).astype(int)
    return (keys.split(fold == number) for number in np.unique(fold))


def sample(data: Labelled, rows: int, seed: int) -> Split:
    """Keeps this many rows, drawn at random, and holds out all the others."""
    return _Keys(data, "text").split(np.random.default_rng(seed).permutation(len(data)) >= rows)


def together(parts: Sequence[Split]) -> Split:
    """All that some folds hold out, to describe as one."""
    held = np.concatenate([part.held for part in parts])
    return Split(held[:0], held, parts[0].by, sum(part.copies for part in parts))


def validation(data: Labelled, share: float, seed: int, by: By = "author") -> Split:
    """The strictest split that leaves a fair part of each class on both sides.

    Early stopping and calibration need every class, and one author may have written all of one.
    """
    labels = data.labels()
    totals = np.bincount(labels)
    order: tuple[By, ...] = ("author", "text", "row")
    for way in order[order.index(by) :]:
        split = hold_out(data, share, seed, way)
        held = np.bincount(labels[split.held], minlength=len(totals))
        kept = np.bincount(labels[split.kept], minlength=len(totals))
        fair = (held >= np.floor(share * totals / 3)) & (kept >= totals / 2)
        if len(split.held) and fair.all():
            return split
    raise DataError(f"{data.name} has {len(data)} usable rows: too few to train and validate on")


def text_keys(data: Labelled) -> pl.Series:
    """Texts as they count for being copies: case, spacing, links and @names aside."""
    text = data.rows["text"].str.to_lowercase()
    text = text.str.replace_all(r"^rt @\w+:?|@\w+|https?://\S+|[\s[:punct:]]+", "")
    return text.hash().set(text == "", None)


def _codes(keys: pl.Series) -> Indices:
    """Equal keys get equal numbers, in order of appearance, and each null a number of its own."""
    row = pl.int_range(pl.len())
    frame = keys.to_frame("key").with_columns(row=row)
    first = pl.when(pl.col("key").is_null()).then("row").otherwise(pl.col("row").min().over("key"))
    return frame.select(first).to_series().to_numpy().astype(np.intp)


class _Keys:
    def __init__(self, data: Labelled, by: By) -> None:
        if by == "author" and not data.rows.get_column("author_id", default=pl.Series()).count():
            by = "text"
        self.by: By = by
        self.texts = np.arange(len(data)) if by == "row" else _codes(text_keys(data))
        groups = self.texts
        if by == "author":
            # Copies do not join authors into one group: "gg" alone would join every player.
            authors = data.rows["author_id"]
            groups = np.where(authors.is_null().to_numpy(), groups, len(data) + _codes(authors))
        _, self.groups, self.sizes = np.unique(groups, return_inverse=True, return_counts=True)
        # A group's stratum is the class of its rarest row.
        labels = data.labels()
        rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
        self.strata = np.full(len(self.sizes), len(rarity))
        np.minimum.at(self.strata, self.groups, rarity[labels])

    def positions(self, seed: int, eligible: np.ndarray) -> np.ndarray:
        """Each group's place, 0 to 1, among its stratum's shuffled rows; 1 if not eligible."""
        shuffled = np.random.default_rng(seed).permutation(len(self.sizes))
        positions = np.ones(len(self.sizes))
        for stratum in np.unique(self.strata):
            members = shuffled[(self.strata == stratum)[shuffled] & eligible[shuffled]]
            sizes = self.sizes[members]
            positions[members] = (sizes.cumsum() - sizes / 2) / max(1, sizes.sum())
        return positions

    def split(self, held: np.ndarray) -> Split:
        copies = held & np.isin(self.texts, self.texts[~held])
        return Split(
            np.flatnonzero(~held), np.flatnonzero(held & ~copies), self.by, int(copies.sum())
        )
