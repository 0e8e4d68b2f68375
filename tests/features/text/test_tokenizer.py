import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.features.catalogue import NAMES
from modstream.features.text import tokenizer as module
from modstream.features.text.tape import LONGEST_RUN

# Arbitrary Unicode rarely reaches the scanner's special cases, so their triggers are mixed in.
FRAGMENTS = "idiot Id10t you 'll 're hell he who www. https:// URL <user> &amp; &# &#x 39; ^_^ ..."
TRIGGERS = [
    *"aiu103'.,-_*/!$@#&;:)<[… \n\0\u200b\u0301\ud83dод今🌻",
    *FRAGMENTS.split(),
    *(piece * LONGEST_RUN for piece in (" ", "a", "a ", "ai")),
]
TEXTS = st.lists(st.sampled_from(TRIGGERS) | st.characters(), max_size=12).map("".join)


def features(tokenizer, text):
    return {name: x for name, x in zip(NAMES, tokenizer([text]).tweet[0], strict=False) if x}


def covered(tokenizer, text):
    return [text[start:end] for start, end in tokenizer([text]).spans]


def rows(tokens):
    """Everything about each text, with an unknown word as its n-grams."""
    ids = [tokens.grams[~id].tolist() if id < 0 else id for id in tokens.ids.tolist()]
    columns = (tokens.tweet, tokens.words, tokens.unknown_words, tokens.unscored)
    return [
        (ids[own], tokens.spans[own].tolist(), [column[row].tolist() for column in columns])
        for row, own in enumerate(map(slice, tokens.offsets, tokens.offsets[1:]))
    ]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Hello, WORLD!!!", "hello , world !"),
        ("you're you’re don't", "youre youre dont"),
        ("'idiot'", "idiot"),
        ("who're you? He'll see", "who are you ? he will see"),
        ("whore hell", "whore hell"),
        ("so… so.....", "so ... so ..."),
        ("@ann_1 @ann.bsky.social hi", "<user> <user> hi"),
        ("@ann.idiot", "<user> . idiot"),
        ("[NAME] <user> <url> URL <number>", "<user> <user> <url> <url> <number>"),
        ("see https://a.example/b?c=1 www.a.example now", "see <url> <url> now"),
        ("12 3.5 1,000 10am", "<number> <number> <number> <number>"),
        (":-))) :( <3 10:30", ":) :( <3 <number> <number>"),
        ("🌻🌻🌻 🖕🏾", "🌻 🖕"),
        ("#StopTheWar #loveyouall", "stop the war love you all"),
        ("&lt;3 &amp; &quot;hi&nbsp;you&#39;re you&#x27;re", '<3 & " hi youre youre'),
        ("&#0; &#x110000;", "& <number> & x1100"),
        ("Café", "cafe"),
    ],
)
def test_tokens(spelt, text, tokens):
    assert spelt(text) == tokens


def test_spans_are_code_points_of_the_original_text(tokenizer):
    text = "🌻 &amp; 𝐲𝐨𝐮 id\u200biot, @ann #GoodDay"
    assert covered(tokenizer, text) == [
        "🌻",
        "&amp;",
        "𝐲𝐨𝐮",
        "id\u200biot",
        ",",
        "@ann",
        "Good",
        "Day",
    ]


def test_an_unknown_word_is_its_n_grams_which_like_words_share(tokenizer):
    tokens = tokenizer(["zqxvbnwk you Zqxvbnwk zqxvbnwz"])
    first, again, alike = tokens.grams[~tokens.ids[[0, 2, 3]]]
    assert (tokens.words[0], tokens.unknown_words[0]) == (4, 3)
    assert (first == again).all()
    assert 4 <= (first == alike).sum() < len(first)


def test_counted_features(tokenizer):
    text = "@ann @bob STOP I #now #StopTheWar # https://a.example :( 🌻🌻🌻 ann@a.example"
    counts = {"mentions": 2, "upper_words": 1, "hashtags": 2, "urls": 1, "emoticons": 1, "emoji": 3}
    assert features(tokenizer, text) == counts


def test_lexicon_features_sum_over_repaired_words_and_words_outside_the_vocabulary(tokenizer):
    assert "awful" not in tokenizer.vocabulary.words
    assert features(tokenizer, "love good 1d10t awful") == {
        "positive": 5, "joy": 0.5, "negative": 4, "offensiveness": 1,
    }  # fmt: skip


def test_a_long_texts_lexicon_features_stay_in_a_posts_range(tokenizer):
    assert features(tokenizer, "good day " * 1000) == pytest.approx({"positive": 2 * 25})


def test_padding_does_not_wash_out_offensiveness(tokenizer):
    alone, padded = (features(tokenizer, "day " * count + "idiot") for count in (0, 1000))
    assert padded["offensiveness"] == alone["offensiveness"]


def test_no_texts(tokenizer):
    assert len(tokenizer([])) == 0


@settings(max_examples=300)
@given(st.lists(TEXTS, max_size=4))
def test_any_text_gives_valid_tokens_whatever_is_beside_it(tokenizer, texts):
    tokens = tokenizer(texts)
    assert rows(tokens) == [rows(tokenizer([text]))[0] for text in texts]
    assert ((-len(tokens.grams) <= tokens.ids) & (tokens.ids < len(tokenizer.word_grams))).all()
    assert ((tokens.grams >= 0) & (tokens.grams < tokenizer.vocabulary.buckets)).all()
    assert np.isfinite(tokens.tweet).all()
    for text, (_, spans, _), words in zip(texts, rows(tokens), tokenizer.spell(texts), strict=True):
        edges = [0, *np.ravel(spans), len(text)]
        assert edges == sorted(edges) and all(start < end for start, end in spans)
        assert len(words) >= len(spans) and all(words)


@given(TEXTS)
def test_nothing_that_comes_before_hides_an_insult(tokenizer, text):
    assert tokenizer.vocabulary.words.index("idiot") in tokenizer([f"{text} you idiot"]).ids


def test_chunks_are_joined_without_a_trace(tokenizer):
    texts = [f"you zq{'xvbnwk'[row % 6 :]} 🌻"[: row % 14] for row in range(module.CHUNK + 50)]
    whole = tokenizer(texts)
    assert rows(whole)[-100:] == rows(tokenizer(texts[-100:]))
    for field in fields(whole):
        assert getattr(whole, field.name).dtype == getattr(tokenizer(["a"]), field.name).dtype


def test_memory_stays_flat_over_50_000_distinct_words_of_10_kb():
    script = """
import numpy as np, psutil
from modstream.model import Classifier
from tests.tiny import tiny_bundle

model, chance, sizes = Classifier(tiny_bundle()), np.random.default_rng(0), []
letters = chance.integers(97, 123, 60_000, np.uint8).tobytes().decode()
for start in range(0, 50_000, 500):
    model.score([letters[at : at + 10_000] for at in range(start, start + 500)])
    sizes.append(psutil.Process().memory_info().rss)
print(max(sizes[-5:]) - max(sizes[:5]))
"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 20e6  # of 500 MB read
