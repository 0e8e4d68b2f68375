import numpy as np
import pytest

from modstream.features.errors import DataError
from modstream.model import Classifier
from modstream.model.config import ENCODERS
from modstream.offline.evaluation.results import describe, judge
from modstream.offline.training.schedule import STRATEGIES
from tests.offline.made_up import by_word, noise, sentences, table, trainer


def served(made):
    made.fit()
    return Classifier(made.bundle())


def accuracy(classifier, data):
    return describe(judge(classifier, data))["accuracy"]


def by_word_or_room(count, seed):
    """A third are bad by a word, a third by the platform's metadata, and a third normal."""
    kinds = np.arange(count) % 3
    texts = [
        s + " zork" * int(kind == 1) for s, kind in zip(sentences(count, seed), kinds, strict=True)
    ]
    rooms = {"metadata.room": np.where(kinds == 2, "arena", "lobby")}
    return table(texts, np.array(["normal", "rude", "spam"])[kinds], **rooms)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_each_strategy_learns_what_its_paths_can_see(strategy):
    classifier = served(trainer(by_word_or_room(450, 0), strategy=strategy))
    right = accuracy(classifier, by_word_or_room(150, 1))
    assert 0.55 < right < 0.8 if strategy in ("text", "metadata") else right > 0.95


@pytest.mark.parametrize("encoder", [name for name in ENCODERS if name != "gru"])
def test_each_of_discos_encoders_fuses_and_serves(encoder):
    classifier = served(trainer(by_word_or_room(450, 0), encoder=encoder, rate=2e-3))
    assert classifier.bundle.config.encoder == encoder
    assert accuracy(classifier, by_word_or_room(150, 1)) > 0.9


def test_a_table_without_text_trains_the_metadata_path():
    followers = noise(300) * 1000
    data = table([""] * 300, np.where(followers < 300, "bad", "ok"), followers=followers)
    assert accuracy(served(trainer(data, epochs=6)), data) > 0.9


def test_weights_decide_what_is_learnt_and_how_it_is_calibrated():
    bad = np.arange(400) % 2 == 0
    data = table(sentences(400), np.where(bad, "bad", "ok"), weight=np.where(bad, 1, 9))
    made = trainer(data, epochs=2, validation=0.25)
    scores = served(made).probabilities(sentences(200, seed=3))[:, 1]
    raw = made.examples.predict(made.network, made.split.held).fused.softmax(1)[:, 1]
    assert raw.mean() == pytest.approx(0.1, abs=0.06)
    assert scores.mean() == pytest.approx(0.1, abs=0.04)


def test_length_vocabulary_and_attention_follow_the_texts():
    short = trainer(
        table(
            ["red " * 20 + str(chr(97 + n % 26)) for n in range(99)] + ["once " + "red " * 500],
            ["ok", "bad"] * 50,
        )
    )
    assert (short.length, short.network.config.pooling) == (21, "max")
    assert "red" in short.vocabulary.words
    assert "once" not in short.vocabulary.words
    long = trainer(table([text * 30 for text in sentences(40)], ["ok", "bad"] * 20))
    assert long.network.config.pooling == "attention"


def test_a_glove_file_gives_the_vectors_and_their_width(tmp_path):
    (tmp_path / "glove.txt").write_text("zork 1 2 3 4\nelsewhere 0 0 0 0\n")
    made = trainer(by_word(60), vectors=str(tmp_path / "glove.txt"))
    row = made.vocabulary.words.index("zork")
    assert made.network.text.words.weight[row].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("labels", "message"), [(["ok"] * 30, "two classes"), (["ok", "bad"], "too few")]
)
def test_data_that_cannot_be_learnt_from_is_refused(labels, message):
    with pytest.raises(DataError, match=message):
        trainer(table(sentences(len(labels)), labels))
