"""Turns a network's logits into honest probabilities, and those into two thresholds."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ...model.bundle import Calibration
from ...model.decision import Thresholds

Floats = NDArray[np.floating]

FLAG = 0.9  # A calibrated score: nine in ten of the least certain flags are right.
_PRIOR = 4.0  # Pulls toward no change, as a few rows would, so that a tiny set does no harm.


def fit_calibration(logits: Floats, targets: Floats, weights: Floats) -> Calibration:
    """The temperature and class biases that fit `targets`, [rows, classes], best."""
    logits, weights = logits.astype(np.float64), weights / weights.mean()

    def loss(x: Floats) -> tuple[float, Floats]:
        scaled = logits * np.exp(-x[0])
        logs = log_softmax(scaled + x[1:], axis=1)
        slope = (np.exp(logs) - targets) * weights[:, None]
        gradient = np.r_[-(slope * scaled).sum(), slope.sum(0)] + 2 * _PRIOR * x
        return -weights @ (targets * logs).sum(1) + _PRIOR * x @ x, gradient

    x = minimize(loss, np.zeros(1 + logits.shape[1]), jac=True, method="L-BFGS-B").x
    return Calibration(temperature=float(np.exp(x[0])), bias=tuple(x[1:].tolist()))


def choose_thresholds(scores: Floats, weights: Floats) -> Thresholds:
    """Review from the calibrated score that gives the best expected F1, and flag from `FLAG`.

    The expectation comes from the scores, not the labels: a few dozen positives are too noisy.
    """
    order = np.argsort(-scores)
    found = np.cumsum((scores * weights)[order])
    f1 = 2 * found / (np.cumsum(weights[order]) + found[-1])
    # The best threshold for F1 is half the best F1 (Lipton et al. 2014). A weak model's is below
    # its base rate, and would send everything to review.
    review = min(0.5, max(f1.max() / 2, 1.5 * np.average(scores, weights=weights), 0.05))
    return Thresholds(round(float(review), 3), FLAG)
