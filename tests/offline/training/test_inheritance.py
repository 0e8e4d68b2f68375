import numpy as np
import pytest

from modstream.model import Classifier
from modstream.offline.evaluation.results import judge
from modstream.offline.training.defaults import in_classes_of
from tests.offline.made_up import by_word, noise, sentences, table, trainer


@pytest.fixture(scope="module")
def base():
    made = trainer(by_word(400, followers=noise(400) * 100))
    made.fit()
    return made.bundle()


def first_scores(made, data):
    logits = made.examples.predict(made.network, np.arange(len(data))).fused
    return logits.softmax(1).numpy()


def test_new_words_and_new_features_change_no_score_before_training(base):
    new = {"posts": noise(90, 2), "metadata.room": ["a", "b", "c"] * 30}
    data = by_word(90, 1, "zork glarp", followers=noise(90) * 300, **new)
    made = trainer(data, base)
    assert made.vocabulary.words == (*base.vocabulary.words, "glarp")
    before = judge(Classifier(base), data).predictions.probabilities
    np.testing.assert_allclose(np.log(first_scores(made, data)), np.log(before), atol=0.05)


def test_other_classes_start_from_what_the_base_knew_of_abuse(base):
    labels = ["rude", "fine", "fine", "vile", "fine", "fine"] * 15
    data = table(by_word(90, 1).texts(), labels)
    benign = first_scores(trainer(data, base), data)[:, 0]
    assert ((benign > 0.5) == (data.labels() == 0)).all()


def test_fine_tuning_learns_a_new_word_and_a_feature_that_the_base_never_used(base):
    def rows(count, seed):
        kinds = np.arange(count) % 4
        texts = [
            s + " glarp" * int(k == 1) for s, k in zip(sentences(count, seed), kinds, strict=True)
        ]
        return table(texts, np.where(kinds % 2, "bad", "normal"), pile_on=(kinds == 3) * 9)

    made, test = trainer(rows(400, 1), base, epochs=6), rows(100, 2)
    made.fit()
    assert not judge(Classifier(base), test).caught.any()
    assert (judge(Classifier(made.bundle()), test).caught == test.labels()).mean() > 0.95


def test_data_with_only_some_of_a_models_classes_keeps_them_all():
    three = trainer(table(sentences(60), ["normal", "hate", "offensive"] * 20)).bundle()
    assert in_classes_of(three, by_word(30, other="offensive")).classes == three.classes
    assert in_classes_of(three, by_word(30, other="spam")).classes == ("normal", "spam")
