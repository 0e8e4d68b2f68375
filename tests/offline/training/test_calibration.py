import numpy as np
import pytest
from scipy.special import softmax

from modstream.offline.training.calibration import choose_thresholds, fit_calibration


def test_calibration_undoes_overconfidence_and_a_wrong_base_rate():
    random = np.random.default_rng(0)
    true = random.normal(0, 2, (20_000, 3))
    targets = random.multinomial(1, softmax(true, axis=1))
    fitted = fit_calibration((true + np.array([0, 1, 0])) * 3, targets, np.ones(len(true)))
    assert fitted.temperature == pytest.approx(3, rel=0.05)
    assert fitted.bias[1] - fitted.bias[0] == pytest.approx(-1, abs=0.1)


def test_a_few_rows_that_are_all_right_do_not_make_a_model_certain():
    fitted = fit_calibration(np.array([[1.0, 0], [0, 1.0]] * 3), np.eye(2)[[0, 1] * 3], np.ones(6))
    assert 0.7 < fitted.temperature < 1


def test_the_review_threshold_is_close_to_the_best_for_f1():
    random = np.random.default_rng(0)
    scores = random.beta(0.2, 1.5, 50_000)
    abusive = random.random(len(scores)) < scores

    def f1(threshold):
        return (
            2
            * (abusive & (scores >= threshold)).sum()
            / (abusive.sum() + (scores >= threshold).sum())
        )

    review = choose_thresholds(scores, np.ones(len(scores))).review
    assert f1(review) > max(map(f1, np.linspace(0.05, 0.95, 19))) - 0.005


def test_a_model_that_knows_nothing_sends_nothing_to_review():
    assert choose_thresholds(np.full(100, 0.2), np.ones(100)).review > 0.2
