"""Fills in the parts of labels that the sets lack, from the teacher, and weighs each part."""

from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from .augment import IDENTITY
from .teacher import HEADS, consult

PARTS = ("abusive", "hate", "abusive_weight", "hate_weight")
LONGEST = 400  # characters. The teacher's time grows with length, and the student truncates.
PROBED = "tweeteval_offensive"


def taught(rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """Adds the teacher's `taught` (abusive) and `taught_hate`, on the rows where it adds most."""
    ask = rows.select(
        (pl.col("split") == "train")
        & (pl.col("text").str.len_chars() <= LONGEST)
        & (pl.col("abusive").is_null() | (pl.col("source") == PROBED))
    ).to_series()
    asked = rows.filter(ask)
    logits, states = consult(asked["text"].to_list(), cache)
    head = dict(zip(HEADS, logits.T, strict=True))
    # The teacher learned Wikipedia's idea of toxic. A linear probe moves it toward that of tweets.
    known, inputs = asked["abusive"].is_not_null().to_numpy(), np.hstack([logits, states])
    probe = LogisticRegression(C=0.02, max_iter=200).fit(
        inputs[known], asked["abusive"].drop_nulls()
    )
    abusive = expit(0.7 * probe.decision_function(inputs) + 0.3 * head["toxic"])
    # It takes the mere name of a group for toxic. Its narrower heads are far less given to that.
    rude = expit(1 + np.max([head["obscene"], head["insult"], head["threat"]], axis=0))
    names_group = np.array([bool(IDENTITY.search(text)) for text in asked["text"]])
    opinions = np.full((rows.height, 2), np.nan)
    opinions[ask.to_numpy(), 0] = np.where(names_group, np.minimum(abusive, rude), abusive)
    opinions[ask.to_numpy(), 1] = expit(head["identity_hate"])
    columns = pl.DataFrame(opinions, ["taught", "taught_hate"], orient="row")
    return rows.hstack(columns.fill_nan(None))


def filled(rows: pl.DataFrame) -> pl.DataFrame:
    """`abusive` and `hate` for every row, each with a weight: 0 where nobody has an opinion."""
    abusive, hate, opinion = pl.col("abusive"), pl.col("hate"), pl.col("taught")
    return rows.with_columns(
        # One label on a doubtful post is noisy, so the teacher gets a vote beside it.
        abusive=pl.coalesce(0.65 * abusive + 0.35 * opinion, abusive, opinion, 0.0),
        abusive_weight=(abusive.is_not_null() | opinion.is_not_null()).cast(pl.Float64),
        hate=pl.coalesce(hate, pl.col("taught_hate"), 0.05),
        hate_weight=pl.when(hate.is_null()).then(0.3).otherwise(1.0),
    ).with_columns(hate=pl.min_horizontal(hate, abusive))
