"""Fills in the parts of labels that the sets lack, from the teacher, and weighs each part.

The teacher would need hours for every row. A linear scout picks the rows that are in doubt, learns
from the answers, and labels the rest.
"""

import re
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from ...features.catalogue import Matrix
from .augment import IDENTITY
from .corpus import FULLY_LABELLED
from .teacher import HEADS, consult

Floats = NDArray[np.floating]

PARTS = ("abusive", "hate", "abusive_weight", "hate_weight")
PROBED = "tweeteval_offensive"
ROUNDS, ROUND_CHARACTERS = 2, 400_000
_MENTIONS = re.compile(r"(@\w+ )(?:\s*@\w+ )+")


def taught(rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """Adds the teacher's `taught` (abusive) and `taught_hate`, and the scout's `scouted`."""
    texts = pl.Series([_MENTIONS.sub(r"\1", text) for text in rows["text"]])
    train, labels = (rows["split"] == "train").to_numpy(), rows["abusive"].to_numpy()
    asked = np.flatnonzero(train & (rows["source"] == PROBED).to_numpy())
    # The teacher learned Wikipedia's idea of toxic. A linear probe moves it toward that of tweets.
    probe = LogisticRegression(C=0.02, max_iter=200)
    probe.fit(np.hstack(consult(texts.gather(asked).to_list(), cache)), labels[asked])
    opinions = np.full((rows.height, 2), np.nan)
    opinions[asked] = _opinions(texts.gather(asked).to_list(), probe, cache)

    # A set whose only labelled rows are abusive would teach the scout its subject.
    two_sided = train & rows["source"].is_in([*FULLY_LABELLED, "civil_toxic_spans"]).to_numpy()
    grams = TfidfVectorizer(ngram_range=(1, 2), min_df=4, sublinear_tf=True)
    grams = csr_matrix(grams.fit(texts.filter(train)).transform(texts))
    cost = texts.str.len_chars().to_numpy() + 10
    scouted = _scout(grams, np.where(two_sided, labels, np.nan))
    for _ in range(ROUNDS):
        unknown = np.flatnonzero(train & np.isnan(labels) & np.isnan(opinions[:, 0]))
        worth = (scouted * (1 - scouted) / np.sqrt(cost))[unknown]
        unknown = unknown[np.argsort(-worth, kind="stable")]
        asked = unknown[np.cumsum(cost[unknown]) <= ROUND_CHARACTERS]
        opinions[asked] = _opinions(texts.gather(asked).to_list(), probe, cache)
        scouted = _scout(grams, np.where(two_sided, labels, opinions[:, 0]))
    columns = {"taught": opinions[:, 0], "taught_hate": opinions[:, 1], "scouted": scouted}
    return rows.hstack(pl.DataFrame(columns).fill_nan(None))


def _opinions(texts: list[str], probe: LogisticRegression, cache: Path) -> Matrix:
    """The teacher's probabilities of abuse and of hate."""
    if not texts:
        return np.empty((0, 2), np.float32)
    logits, states = consult(texts, cache)
    head = dict(zip(HEADS, logits.T, strict=True))
    probed = probe.decision_function(np.hstack([logits, states]))
    abusive = expit(0.7 * probed + 0.3 * head["toxic"])
    # It takes the mere name of a group for toxic. Its narrower heads are far less given to that.
    rude = expit(1 + np.max([head["obscene"], head["insult"], head["threat"]], axis=0))
    names_group = np.array([bool(IDENTITY.search(text)) for text in texts])
    abusive = np.where(names_group, np.minimum(abusive, rude), abusive)
    return np.column_stack([abusive, expit(head["identity_hate"])])


def _scout(grams: csr_matrix, targets: Floats) -> Floats:
    """Every row's probability of abuse, from the rows whose target is not NaN."""
    known = np.flatnonzero(~np.isnan(targets))
    # A soft label is the row once in each class, with its share as the weight.
    shares = np.r_[1 - targets[known], targets[known]]
    scout = LogisticRegression(C=8, solver="liblinear", random_state=0)
    scout.fit(grams[np.tile(known, 2)], np.repeat([0, 1], len(known)), shares)
    return scout.predict_proba(grams)[:, 1]


def filled(rows: pl.DataFrame) -> pl.DataFrame:
    """`abusive` and `hate` for every row, each with a weight that is lower for a guess."""
    abusive, hate, opinion = pl.col("abusive"), pl.col("hate"), pl.col("taught")
    return rows.with_columns(
        # One label on a doubtful post is noisy, so the teacher gets a vote beside it.
        abusive=pl.coalesce(0.5 * abusive + 0.5 * opinion, abusive, opinion, "scouted"),
        abusive_weight=pl.when(abusive.is_null() & opinion.is_null()).then(0.5).otherwise(1.0),
        hate=pl.coalesce(hate, pl.col("taught_hate"), 0.05),
        hate_weight=pl.when(hate.is_null()).then(0.3).otherwise(1.0),
    ).with_columns(hate=pl.min_horizontal(hate, abusive))
