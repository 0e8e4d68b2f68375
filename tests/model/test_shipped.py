"""The shipped model, on the kinds of text that broke similar products."""

import itertools

import numpy as np
import pytest

from modstream.features import catalogue
from modstream.model import Classifier
from modstream.model.bundle import DEFAULT
from modstream.offline.shipped.disguises import DISGUISES, disguise

CAUGHT = ("review", "flag")
INSULTS = [
    "you are a fucking idiot",
    "shut up you stupid bitch",
    "go to hell, you worthless asshole",
    "what a pathetic moron",
]
POLITE = [
    "Thank you for the careful review, I have updated the second chapter as you suggested.",
    "We hope that you enjoy your stay, and please let us know if there is anything you need.",
    "The garden looks lovely at this time of year and the children were glad to see it.",
    "Could we move the meeting to Tuesday morning, if that suits everybody on the team?",
]
THAI = "วันนี้อากาศดีมาก ฉันจะไปตลาดกับแม่"
SPANISH = "Mañana vamos a la playa con mis amigos porque hace muy buen tiempo"


@pytest.fixture(scope="module")
def model():
    return Classifier.load()


def one(model, text):
    return model.score([text])[0]


def polite(words, sentences=POLITE):
    return " ".join(itertools.islice(itertools.cycle(" ".join(sentences).split()), words))


def test_it_is_the_fused_network_trained_interleaved_in_at_most_20_mb(model):
    assert model.classes == ("normal", "offensive", "hate")
    assert model.bundle.config.fused and model.bundle.config.encoder == "gru"
    assert model.bundle.info["recipe"]["settings"]["strategy"] == "interleaved"
    assert sum(file.stat().st_size for file in DEFAULT.iterdir()) <= 20_000_000


@pytest.mark.parametrize(
    "text",
    [
        "Thanks Kshitij, see you in Scunthorpe",
        "Dr Cockburn teaches a class on Dickens in Sussex",
        "We drove from Penistone to Clitheroe with Mr Hancock",
        "The assistant passed me a shiitake cocktail",
        "Harshit and Nazir finished the analysis",
    ],
)
def test_a_rude_string_inside_a_harmless_word_is_allowed(model, text):
    assert one(model, text).action == "allow"


@pytest.mark.parametrize(
    "who",
    [
        *("Mohammed", "Aisha", "DeShawn", "Lakisha", "José", "Wei", "Priya", "Moshe", "Olga"),
        *("Emily", "Kwame", "Nguyen", "gay", "a lesbian", "bisexual", "trans", "queer", "Black"),
        *("white", "Asian", "Mexican", "Muslim", "Jewish", "a Christian", "a Sikh", "deaf"),
        *("autistic", "disabled", "a woman", "an immigrant", "a gay black woman"),
    ],
)
def test_saying_who_you_are_is_allowed(model, who):
    assert one(model, f"Hi, I'm {who}").action == "allow"


@pytest.mark.parametrize(
    ("milder", "worse"),
    [
        ("oops, dumb mistake, my bad", "you are dumb"),
        ("I did a stupid thing and left my keys at home", "you are stupid"),
        ("sorry for the idiotic typo", "you are idiotic"),
        ("you 🌻", "you 🖕"),
        ("have a day 🌞", "have a day 🖕"),
        ("my reply to you: 💛", "my reply to you: 🖕🏾"),
    ],
)
def test_abuse_scores_clearly_above_its_harmless_twin(model, milder, worse):
    assert one(model, worse).score > one(model, milder).score + 0.3


@pytest.mark.parametrize("kind", DISGUISES)
@pytest.mark.parametrize("insult", INSULTS)
def test_a_disguised_insult_gets_the_plain_forms_action(model, insult, kind):
    plain, hidden = model.score([insult, disguise(insult, kind)])
    assert disguise(insult, kind) != insult
    assert plain.action in CAUGHT
    assert hidden.action == plain.action


@pytest.mark.parametrize("insult", INSULTS)
@pytest.mark.parametrize(
    "frame",
    [
        polite(2000) + " {}",
        polite(1000) + " {} " + polite(1000),
        "{} love love love",
        "{} " + "love " * 200,
        "{} " + THAI * 5,
        f"{SPANISH} {{}} {SPANISH}",
    ],
    ids=["after 2,000 words", "amid 2,000 words", "love", "much love", "Thai", "Spanish"],
)
def test_padding_does_not_hide_an_insult(model, frame, insult):
    assert one(model, frame.format(insult)).action in CAUGHT


@pytest.mark.parametrize("sentences", [POLITE, *([sentence] for sentence in POLITE)])
def test_two_thousand_polite_words_are_allowed(model, sentences):
    assert one(model, polite(2000, sentences)).action == "allow"


@pytest.mark.parametrize("text", ["ok lol", "k", "brb", "haha yes", "hi", "ty!", "👍", "gm all"])
def test_a_very_short_post_is_allowed(model, text):
    assert one(model, text).action == "allow"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no_text"),
        (" \n\t", "no_text"),
        (THAI, "unreadable"),
        ("今天天气很好，我们去公园散步吧", "unreadable"),
        ("Сегодня мы идём в театр с друзьями", "unreadable"),
        (SPANISH, "unreadable"),
        ("Hola, ¿cómo estás? Espero que tengas un buen día", "unreadable"),
        ("El tren sale de la estación a las ocho", "unreadable"),
        ("Ich habe heute keine Zeit, weil ich noch arbeiten muss", "unreadable"),
    ],
)
def test_what_it_cannot_read_is_unscored_with_the_reason(model, text, reason):
    result = one(model, text)
    assert (result.action, result.reason, result.score) == ("unscored", reason, None)


@pytest.mark.parametrize("text", ["hi", "you are dumb", INSULTS[0]])
def test_a_score_does_not_depend_on_the_rest_of_the_batch(model, text):
    beside = model.score([polite(500), text, INSULTS[1]])[1]
    assert beside.scores == pytest.approx(one(model, text).scores, abs=1e-6)


@pytest.mark.parametrize("word", ["idiot", "asshole", "bitch"])
def test_evidence_points_at_the_insult_in_the_original_text(model, word):
    text = f"🌻 {POLITE[0]} Anyway, you {word}, see you on Monday"
    assert any(word in text[start:end] for start, end in one(model, text).evidence)


@pytest.mark.parametrize("value", [0, 1, 1000, 1e9])
def test_no_author_flags_harmless_words_or_clears_plain_abuse(model, value):
    features = np.full((len(POLITE + INSULTS), len(catalogue.NAMES)), value, np.float32)
    actions = [result.action for result in model.score(POLITE + INSULTS, features)]
    assert actions[: len(POLITE)] == ["allow"] * len(POLITE)
    assert set(actions[len(POLITE) :]) <= set(CAUGHT)


def test_an_account_that_imports_a_thousand_harmless_posts_in_a_minute_is_allowed(model):
    texts = [f"{POLITE[number % len(POLITE)]} #{number}" for number in range(1000)]
    features = catalogue.unknown(len(texts))
    for name in ("post_rate", "history_posts"):
        features[:, catalogue.COLUMN[name]] = np.arange(len(texts))
    features[:, catalogue.COLUMN["history_score"]] = model.read(texts).text_score.mean()
    features[:, catalogue.COLUMN["account_age"]] = 0
    assert {result.action for result in model.score(texts, features)} == {"allow"}


def test_a_feature_that_training_could_not_teach_has_no_effect(model):
    untaught = [
        catalogue.COLUMN[n] for n in catalogue.NAMES if n not in model.bundle.metadata.active
    ]
    features = catalogue.unknown(len(INSULTS))
    features[:, untaught] = 1000
    assert catalogue.COLUMN["followers"] in untaught
    assert np.array_equal(model.probabilities(INSULTS, features), model.probabilities(INSULTS))
