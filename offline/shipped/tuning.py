"""What the validation rows decide: the calibration, the thresholds and the choice of recipe."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from ...features.catalogue import Matrix
from ...model import Classifier
from ...model.bundle import Bundle, Calibration
from ...model.decision import Thresholds
from ..training.calibration import fit_calibration
from .corpus import FULLY_LABELLED

# Shares of benign validation posts at or above each threshold. They leave room under the 0.5%
# and 3% that are promised for other people's posts.
FLAGGED, REVIEWED = 0.003, 0.025


def calibrated(bundle: Bundle, validation: pl.DataFrame) -> Bundle:
    """Fits both heads' calibration, then puts the thresholds where few benign posts reach them."""
    rows = validation.filter(pl.col("source").is_in(FULLY_LABELLED))
    texts, abusive = rows["text"].to_list(), rows["abusive"].to_numpy() > 0.5
    raw = Classifier(bundle)
    fused = raw.probabilities(texts)
    alone = np.nan_to_num(raw.read(texts).text_score, nan=0.5)
    alone = np.column_stack([1 - alone, alone[:, None] * _kinds(fused)])
    bundle = replace(
        bundle, calibration=_fit(fused, abusive), text_calibration=_fit(alone, abusive)
    )
    benign = 1 - Classifier(bundle).probabilities(texts)[~abusive, 0]
    review, flag = np.quantile(benign, [1 - REVIEWED, 1 - FLAGGED]).round(3).tolist()
    return replace(bundle, thresholds=Thresholds(review, flag))


def _kinds(probabilities: Matrix) -> Matrix:
    """Offensive and hate, given that a post is one of them."""
    return probabilities[:, 1:] / probabilities[:, 1:].sum(1, keepdims=True)


def _fit(probabilities: Matrix, abusive: NDArray[np.bool_]) -> Calibration:
    # These sets do not say which kind an abusive post is, so the model's own division stands.
    targets = np.column_stack([1.0 - abusive, abusive[:, None] * _kinds(probabilities)])
    return fit_calibration(np.log(probabilities + 1e-12), targets, np.ones(len(abusive)))


def validation_figures(bundle: Bundle, validation: pl.DataFrame) -> dict[str, float]:
    """Each set's AUC: of the score, and of P(hate) where the set is labelled for that."""
    scores = Classifier(bundle).probabilities(validation["text"].to_list())
    rows = validation.with_columns(score=1 - scores[:, 0], hateful=scores[:, 2])
    figures = {}
    for (source,), part in rows.group_by("source", maintain_order=True):
        for name, label, score in (
            (source, "abusive", "score"),
            (f"{source} hate", "hate", "hateful"),
        ):
            positive = part[label].fill_null(0) > 0.5
            if positive.n_unique() == 2:
                figures[name] = round(float(roc_auc_score(positive, part[score])), 4)
    return figures
