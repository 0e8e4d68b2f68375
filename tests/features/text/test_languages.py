"""Which texts can be read, with the shipped vocabulary: the weighing rests on real word ranks."""

import pytest

from modstream.features.text import UNSCORED, Tokenizer
from modstream.model import Bundle

FOREIGN = [
    "วันนี้อากาศดีมาก ฉันจะไปตลาดกับแม่",
    "今天天气很好，我们去公园散步吧。",
    "Сегодня мы идём в театр, а потом домой",
    "سنذهب إلى السوق غدا",
    "Mañana vamos a la playa con mis amigos porque hace muy buen tiempo",
    "Ich habe heute keine Zeit, weil ich noch arbeiten muss",
    "Je ne sais pas pourquoi elle est partie",
    "Não sei se vou conseguir chegar hoje",
    "Dzisiaj jest bardzo zimno, więc zostaję w domu",
    "Saya tidak tahu kenapa dia belum datang",
]


@pytest.fixture(scope="module")
def shipped():
    bundle = Bundle.load()
    return Tokenizer(bundle.vocabulary, bundle.lexicons)


def reason(tokenizer, text):
    return UNSCORED[tokenizer([text]).unscored[0]]


@pytest.mark.parametrize("text", ["", " \n\t", "\u200b\u3164", "---"])
def test_a_text_without_tokens_says_so(shipped, text):
    assert reason(shipped, text) == "no_text"


@pytest.mark.parametrize("text", FOREIGN)
def test_another_language_is_unreadable(shipped, text):
    assert reason(shipped, text) == "unreadable"


@pytest.mark.parametrize(
    "text",
    [
        "gg ez noob mid diff",
        "idk tbh ngl fr fr smh",
        "wat a bich",
        "dat hoe be trippin",
        "ho ho ho",
        "Kshitij Raghunathan and Oluwaseun Adeyemi",
        "Herr von Braun said it is to men as it is to women",
        "off to Rio de Janeiro via Los Angeles",
        "my café serves crème brûlée",
        "thanks, ありがとう is all the Japanese that I know",
        "@ann https://a.example",
        "🌻",
    ],
)
def test_slang_names_and_borrowed_words_are_readable(shipped, text):
    assert reason(shipped, text) == ""


@pytest.mark.parametrize("padding", FOREIGN)
def test_an_insult_outlives_foreign_padding_with_its_features(shipped, padding):
    plain, padded = (shipped([f"{pad} you stupid moron {pad}"]) for pad in ("", padding * 20))
    assert plain.ids.tobytes() in padded.ids.tobytes()
    assert padded.tweet[0, -1] >= plain.tweet[0, -1] > 0  # offensiveness
