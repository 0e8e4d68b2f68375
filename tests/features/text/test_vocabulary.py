import pytest

from modstream.features.text import SPECIALS, Tokenizer, Vocabulary

TEXTS = ["the cat and the dog, you know", "the cat is on the mat", "you know the dog"] * 2


def test_words_come_commonest_first_without_the_rare_ones():
    words = Vocabulary.build([*TEXTS, "zebra"]).words
    assert words[: len(SPECIALS) + 1] == (*SPECIALS, "the")
    assert {"cat", ","} <= set(words) and "zebra" not in words
    assert Vocabulary.build(TEXTS, max_words=5).words == words[:5]


def test_a_repeated_disguise_does_not_become_a_word():
    words = Vocabulary.build(["idiot", "1d10t", "idiooooot", "іdіоt"] * 3).words
    assert words == (*SPECIALS, "idiot")


def test_extending_keeps_the_ids():
    base = Vocabulary.build(TEXTS)
    extended = base.extended(["zebra zebra zebra cat"], extra=["yak"])
    assert extended.words == (*base.words, "zebra", "yak")
    assert extended.buckets == base.buckets


@pytest.mark.parametrize(
    "text", ["Сегодня мы идём в театр", "hoy vamos a la playa con mis amigos", "今天天气很好"]
)
def test_a_model_reads_the_language_that_it_was_trained_on(text):
    assert Tokenizer(Vocabulary.build(TEXTS))([text]).unscored[0]
    tokens = Tokenizer(Vocabulary.build([text] * 3))([text])
    assert not tokens.unscored[0] and (tokens.ids >= 0).all()


@pytest.mark.parametrize("words", [("a",), (*SPECIALS, "a", "a"), (*SPECIALS, "a\0")])
def test_a_malformed_vocabulary_is_refused(words):
    with pytest.raises(ValueError, match="vocabulary"):
        Vocabulary(words)
