"""Runs the experiments. Each model's predictions are saved, so a second run does only the rest."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from ...features.text import Lexicons
from .. import splits
from ..evaluation.metrics import Predictions
from ..labelled import Labelled
from ..public import Files, load_set, official_split
from ..shipped.lexicons import build_lexicons
from ..training.defaults import default_settings
from ..training.progress import Progress
from ..training.trainer import Recipe
from .experiments import Row, Table
from .methods import Fold

PATIENCE = 2  # The paper waits 10 epochs. An average of weights has few false minima to wait out.
QUICK_ROWS, QUICK_EPOCHS = 3000, 2


@dataclass(frozen=True)
class Reproduction:
    files: Files
    out: Path
    vectors: str | None
    mode: str = "default"  # Or "quick": a sample, one fold, two epochs. Or "full": every fold.
    device: str = "cpu"
    seed: int = 0

    @cached_property
    def lexicons(self) -> Lexicons:
        """Made without abuse labels. Nothing here may come from the shipped model."""
        return build_lexicons(self.files)

    def run(self, table: Table) -> tuple[Labelled, list[list[Predictions]]]:
        """The table's data, and for each of its rows the predictions of each fold."""
        data = self._load(table)
        parts = self._splits(table, data)
        found: list[list[Predictions]] = [[] for _ in table.rows]
        for number, split in enumerate(parts):
            fold = Fold(data, split, self._recipe(table, data, number))
            for row, predictions in zip(table.rows, found, strict=True):
                if number < self._folds(table, row):
                    title = f"{table.name}, fold {number + 1}: {row.title}"
                    predictions.append(self._predict(row, fold, title))
        return data, found

    def _folds(self, table: Table, row: Row) -> int:
        return {"quick": 1, "default": row.folds, "full": table.folds}[self.mode]

    def _load(self, table: Table) -> Labelled:
        data = official_split(load_set(table.data, self.files))[0]  # No fold trains on test rows.
        if table.data in ("isarcasm", "tweeteval_irony"):
            # The tweets were collected by these tags, and the paper takes them out too.
            text = pl.col("text").str.replace_all(r"(?i)#(sarcas\w+|iron(y|ic)|not)\b", "")
            data = replace(data, rows=data.rows.with_columns(text))
        if table.train_rows:
            data = replace(data, rows=data.rows.select("id", "text", "label"))
        if self.mode == "quick":
            sample = np.random.default_rng(self.seed).permutation(len(data))[:QUICK_ROWS]
            data = data.take(np.sort(sample))
        return data

    def _splits(self, table: Table, data: Labelled) -> Sequence[splits.Split]:
        if not table.train_rows:
            return [s for s in splits.folds(data, table.folds, self.seed, table.by) if len(s.held)]
        return [splits.sample(data, table.train_rows, self.seed + n) for n in range(table.folds)]

    def _recipe(self, table: Table, data: Labelled, fold: int) -> Recipe:
        settings = replace(default_settings(len(data)), device=self.device, seed=self.seed + fold)
        epochs = QUICK_EPOCHS if self.mode == "quick" else settings.epochs
        settings = replace(settings, epochs=epochs, patience=PATIENCE)
        return Recipe(settings, lexicons=self.lexicons, vectors=self.vectors, split_by=table.by)

    def _predict(self, row: Row, fold: Fold, title: str) -> Predictions:
        recipe = replace(fold.recipe, lexicons={})
        digest = hashlib.sha256(repr((row.method, recipe, len(fold.data))).encode())
        digest.update(fold.split.held.tobytes())
        path = self.out / "predictions" / f"{fold.data.name}-{digest.hexdigest()[:16]}.npy"
        if not path.exists():
            start = time.process_time()
            probabilities = row.method.predict(fold)
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial.npy")
            np.save(partial, probabilities.astype(np.float32))
            partial.replace(path)
            Progress().say(f"{title} ({time.process_time() - start:.0f} s of CPU)")
        test = fold.test
        return Predictions(test.classes, test.labels(), np.load(path), test.weights())
