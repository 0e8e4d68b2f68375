"""Fills in the parts of labels that the sets lack, from the teacher, and weighs each part."""

import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import vstack
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from .augment import IDENTITY
from .corpus import FULLY_LABELLED
from .teacher import HEADS, consult

PARTS = ("abusive", "hate", "abusive_weight", "hate_weight")
PROBED = "tweeteval_offensive"
_TWO_SIDED = (*FULLY_LABELLED, "civil_toxic_spans")
_MENTIONS = re.compile(r"(@\w+ )(?:\s*@\w+ )+")
_LEARNT_WORDS = 56  # about as many as training keeps of a long text


def taught(rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """Adds the teacher's `taught` (abusive) and `taught_hate` where a training row needs them."""
    probed = pl.col("source") == PROBED
    wanted = (pl.col("split") == "train") & (probed | pl.col("abusive").is_null())
    rows = rows.with_row_index()
    asked = rows.filter(wanted)
    texts = [" ".join(_MENTIONS.sub(r"\1", t).split()[:_LEARNT_WORDS]) for t in asked["text"]]
    outputs = consult(texts, cache)
    # The teacher learned Wikipedia's idea of toxic. A linear probe moves it toward that of tweets.
    known = (asked["source"] == PROBED).to_numpy()
    probe = LogisticRegression(C=0.02, max_iter=200)
    probe.fit(outputs[known], asked["abusive"].filter(known))
    head = dict(zip(HEADS, outputs.T, strict=False))
    abusive = expit(0.7 * probe.decision_function(outputs) + 0.3 * head["toxic"])
    abusive = np.where(known, abusive, (abusive + _by_words(rows, texts)) / 2)
    # Both take the mere name of a group for abuse. The teacher's narrower heads seldom do.
    rude = expit(1 + np.max([head["obscene"], head["insult"], head["threat"]], axis=0))
    names_group = np.array([bool(IDENTITY.search(text)) for text in texts])
    opinions = asked.select(
        "index",
        taught=np.where(names_group, np.minimum(abusive, rude), abusive),
        taught_hate=expit(head["identity_hate"]).astype(float),
    )
    return rows.join(opinions, "index", "left", maintain_order="left").drop("index")


def _by_words(rows: pl.DataFrame, texts: list[str]) -> NDArray[np.float64]:
    """A second opinion, from a linear model of the sets' own labels. It knows newer slang."""
    # A set whose only labelled rows are abusive would teach it that set's subject.
    rows = rows.filter(pl.col("source").is_in(_TWO_SIDED), split="train").drop_nulls("abusive")
    grams = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    seen, shares = grams.fit_transform(rows["text"]), rows["abusive"].to_numpy()
    # A soft label is the row once in each class, with its share as the weight.
    model = LogisticRegression(C=8, solver="liblinear", random_state=0)
    model.fit(vstack([seen, seen]), np.repeat([0, 1], rows.height), np.r_[1 - shares, shares])
    return model.predict_proba(grams.transform(texts))[:, 1]


def filled(rows: pl.DataFrame) -> pl.DataFrame:
    """`abusive` and `hate` for every row, each with a weight that is lower for a guess."""
    abusive, hate, opinion = pl.col("abusive"), pl.col("hate"), pl.col("taught")
    return rows.with_columns(
        # One label on a doubtful post is noisy, so the teacher gets a vote beside it.
        abusive=pl.coalesce(0.5 * abusive + 0.5 * opinion, abusive, opinion, 0.0),
        abusive_weight=pl.coalesce(abusive, opinion).is_not_null().cast(float),
        hate=pl.coalesce(hate, pl.col("taught_hate"), 0.05),
        hate_weight=pl.when(hate.is_null()).then(0.3).otherwise(1.0),
    ).with_columns(hate=pl.min_horizontal(hate, abusive))
