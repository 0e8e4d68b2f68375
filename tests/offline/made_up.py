"""Small labelled tables whose rule is known."""

import numpy as np
import polars as pl

from modstream.offline.labelled import settle
from modstream.offline.tables import ROW, Skipped
from modstream.offline.training.progress import Progress
from modstream.offline.training.settings import Settings
from modstream.offline.training.trainer import Recipe, Trainer

WORDS = "the a we you they game play team map round walk look red blue tree house day night".split()  # noqa: SIM905


def sentences(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS, random.integers(4, 9))) for _ in range(count)]


def table(texts, labels, **columns):
    rows = pl.DataFrame({"text": texts, "label": labels, **columns}).with_row_index(ROW, 1)
    return settle("made up", rows.with_columns(id=pl.col(ROW).cast(str)), Skipped(), None)


def by_word(count=400, seed=0, word="zork", other="bad", **columns):
    """Every third post holds `word`, and only those are not normal."""
    texts = [f"{s} {word}" if n % 3 == 0 else s for n, s in enumerate(sentences(count, seed))]
    return table(texts, [other if n % 3 == 0 else "normal" for n in range(count)], **columns)


def trainer(data, base=None, **options):
    """A quiet, quick trainer. Options are a recipe's or its settings'."""
    own = {name: options.pop(name) for name in list(options) if hasattr(Settings, name)}
    settings = Settings(**{"epochs": 4, "batch": 32, "rate": 5e-3, "embedding_rate": 2e-2} | own)
    recipe = Recipe(settings, base, **{"dropout": 0.1, "respell": 0.02} | options)
    return Trainer(data, recipe, Progress(quiet=True))


def noise(count, seed=1):
    return np.random.default_rng(seed).random(count)
