"""Labelled events to a table of features, which training reads without Redis."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..features import catalogue
from ..features.errors import DataError
from ..model import Classifier
from . import splits
from .evaluation.baselines import logistic_regression, words
from .labelled_events import POST, LabelledEvents
from .public import official_split
from .replay import replay_posts
from .tables import METADATA, STORE_FEATURES
from .training.calibration import choose_thresholds

FOLDS = 5
_TEXTS_AT_ONCE = 4096
_COLUMNS = ("id", "created_at", "author_id", "text", "label", "weight", "split")

Scores = NDArray[np.float32]


def prepare(given: LabelledEvents, model: Classifier | None = None) -> pl.DataFrame:
    """The labelled rows, with the user and network features that the stream would have had."""
    scores, abusive = _model_scores(given, model) if model else _out_of_fold_scores(given)
    rows = given.data.rows
    features = replay_posts(given.events, scores, abusive)[rows[POST].to_numpy()]

    def feature(name: str) -> pl.Series:
        replayed = pl.Series(name, features[:, catalogue.COLUMN[name]], nan_to_null=True)
        # What the table says itself stands.
        return rows[name].cast(pl.Float32).fill_null(replayed) if name in rows else replayed

    return pl.DataFrame(
        [
            *(rows[name] for name in _COLUMNS if name in rows),
            *map(feature, STORE_FEATURES),
            *(column for column in rows if column.name.startswith(METADATA)),
        ]
    )


def _model_scores(given: LabelledEvents, model: Classifier) -> tuple[Scores, float]:
    """Each post's score, and the score from which the stream takes a post for abuse."""
    name, texts = Path(given.data.name).name, given.events.posts.text
    if name in model.bundle.info.get("trained_on", ()):
        raise DataError(
            f"{model.name} was trained on {name}, so its scores would give the labels away: "
            "leave out --model"
        )
    starts = range(0, len(texts), _TEXTS_AT_ONCE)
    scores = [model.read(texts[start : start + _TEXTS_AT_ONCE]).text_score for start in starts]
    return np.concatenate(scores), model.thresholds.review


def _out_of_fold_scores(given: LabelledEvents) -> tuple[Scores, float]:
    """Scores from linear models. A post's has seen no label of its author, and no test row."""
    posts, (data, _) = given.events.posts, official_split(given.data)
    scores = np.full(len(posts.id), np.nan, np.float32)
    try:
        texts = words().fit_transform(posts.text)
    except ValueError:  # No post has a word.
        return scores, 0.5
    rows, abusive = data.rows[POST].to_numpy(), data.labels() > 0
    for by in ("author", "text"):  # One author may have written all of a class.
        folds = list(splits.folds(data, FOLDS, 0, by))
        if all(len(set(abusive[fold.kept])) == 2 for fold in folds):
            break
    else:
        raise DataError(
            f"{data.name} has too few different texts of each class to score them by each other: "
            "give a --model that has not seen them"
        )

    # A post without a label to learn from goes with its author's labelled ones.
    fold_of = np.zeros(len(scores), np.intp)
    for number, fold in enumerate(folds):
        fold_of[np.setdiff1d(rows, rows[fold.kept])] = number
    by_author = {posts.author[row]: fold_of[row] for row in rows}
    others = np.setdiff1d(np.arange(len(scores)), rows)
    fold_of[others] = [by_author.get(posts.author[row], 0) for row in others]
    for number, fold in enumerate(folds):
        model = logistic_regression().fit(texts[rows[fold.kept]], abusive[fold.kept])
        scores[fold_of == number] = model.predict_proba(texts[fold_of == number])[:, 1]
    threshold = choose_thresholds(scores, np.ones_like(scores)).review
    scores[[not text.strip() for text in posts.text]] = np.nan
    return scores, threshold
