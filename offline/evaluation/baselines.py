"""The papers' conventional models, and the one to beat on small data, from scikit-learn."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from ..labelled import Labelled
from .metrics import Floats, Predictions

WORDS = 10_000  # Both papers keep this many.


def words() -> Any:
    return TfidfVectorizer(max_features=WORDS, token_pattern=r"[#@]?\w+")


def counts() -> Any:
    return CountVectorizer(max_features=WORDS, token_pattern=r"[#@]?\w+")


def characters() -> Any:
    return TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2)


def logistic_regression() -> Any:
    return LogisticRegression(C=10, max_iter=1000)  # DISCo's best C.


def mlp() -> Any:
    # scikit-learn's early stopping goes by accuracy, and keeps a model that never says "abuse".
    return MLPClassifier(
        (200, 200, 50), learning_rate_init=0.01, tol=0.02, n_iter_no_change=1, random_state=0
    )


# Each baseline's features and model.
BASELINES: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
    "naive-bayes": (words, MultinomialNB),
    "logistic-regression": (words, logistic_regression),
    "svm": (words, lambda: LinearSVC(random_state=0)),
    "tfidf-mlp": (words, mlp),
    "char-logistic-regression": (characters, logistic_regression),
}


def run_baseline(name: str, train: Labelled, test: Labelled) -> Predictions:
    make_features, make_model = BASELINES[name]
    features = make_features()
    known = features.fit_transform(train.texts()).astype(np.float32)
    unseen = features.transform(test.texts()).astype(np.float32)
    return fit_and_predict(make_model(), train, known, test, unseen)


def fit_and_predict(
    model: Any, train: Labelled, known: Any, test: Labelled, unseen: Any
) -> Predictions:
    """`known` and `unseen` are the features of `train` and `test`."""
    weights = train.weights()
    weighted = {"sample_weight": weights / weights.mean()} if np.ptp(weights) else {}
    model.fit(known, train.labels(), **weighted)
    probabilities = np.zeros((len(test), len(test.classes)))
    probabilities[:, model.classes_] = _probabilities(model, unseen)
    return Predictions(test.classes, test.labels(), probabilities, test.weights())


def _probabilities(model: Any, features: Any) -> Floats:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(features)
    # An SVM has only margins. They rank the rows, which is all that AUC and F1 need.
    margins = model.decision_function(features)
    return softmax(np.c_[-margins, margins] if margins.ndim == 1 else margins, axis=1)
