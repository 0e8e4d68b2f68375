"""User and network features for a set with authors, with nothing from the test rows' labels."""

from dataclasses import replace

import numpy as np
import polars as pl

from ...features import catalogue
from .. import splits
from ..evaluation.baselines import run_baseline
from ..labelled import Indices, Labelled
from ..tables import STORE_FEATURES

INNER_FOLDS = 3


def with_author_features(data: Labelled, train: Indices) -> Labelled:
    """Replays every row in time order through the stream's own store."""
    from ..replay import plain_events, replay  # Only these experiments need Redis.

    features = replay(plain_events(data.rows), text_scores(data, train))
    columns = (pl.Series(name, features[:, catalogue.COLUMN[name]]) for name in STORE_FEATURES)
    return replace(data, rows=data.rows.with_columns(columns))


def text_scores(data: Labelled, train: Indices) -> catalogue.Matrix:
    """Each row's score from a linear model that saw neither that row nor any outside `train`."""
    others = np.setdiff1d(np.arange(len(data)), train)
    inner = splits.folds(data.take(train), INNER_FOLDS, 0, "text")
    scores = np.empty(len(data), np.float32)
    for seen, unseen in [(train, others), *((train[s.kept], train[s.held]) for s in inner)]:
        found = run_baseline("logistic-regression", data.take(seen), data.take(unseen))
        scores[unseen] = found.scores
    return scores
