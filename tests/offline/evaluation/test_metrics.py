import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from modstream.offline.evaluation.metrics import Predictions, operating_point, summary

CLASSES = ("ok", "rude", "vile")


def guesses(seed, rows=40):
    random = np.random.default_rng(seed)
    return np.arange(rows) % 4 % 3, random.dirichlet([1, 1, 1], rows), random.integers(1, 5, rows)


def test_the_figures_are_scikit_learns():
    labels, probabilities, _ = guesses(0)
    ours, chosen = (
        summary(Predictions(CLASSES, labels, probabilities, np.ones(40))),
        probabilities.argmax(1),
    )
    theirs = {
        "auc": metrics.roc_auc_score(labels, probabilities, multi_class="ovr", average="weighted"),
        "precision": metrics.precision_score(labels, chosen, average="weighted"),
        "f1": metrics.f1_score(labels, chosen, average="weighted"),
        "macro_f1": metrics.f1_score(labels, chosen, average="macro"),
        "accuracy": metrics.accuracy_score(labels, chosen),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_a_weight_counts_as_that_many_copies(seed):
    def figures(found):
        plain = {name: value for name, value in summary(found).items() if name != "classes"}
        return plain | {f"at {k}": v for k, v in operating_point(found, found.scores > 0.5).items()}

    labels, probabilities, weights = guesses(seed)
    rows = np.repeat(np.arange(40), weights)
    copied = Predictions(CLASSES, labels[rows], probabilities[rows], np.ones(len(rows)))
    weighted = Predictions(CLASSES, labels, probabilities, weights)
    assert figures(weighted) == pytest.approx(figures(copied))


def test_a_figure_that_the_rows_cannot_give_is_absent_not_zero():
    found = summary(Predictions(CLASSES, np.zeros(40, int), guesses(0)[1], np.ones(40)))
    assert found["auc"] is found["score_auc"] is found["classes"]["vile"]["recall"] is None
