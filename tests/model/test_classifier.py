from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.features import catalogue
from modstream.features.errors import ModstreamError
from modstream.model import Classifier, Result, Thresholds
from modstream.model.classifier import BATCH
from modstream.model.windows import MAX_EVIDENCE, cut
from tests.model.random_bundles import random_bundle
from tests.tiny import tiny_bundle

THAI = "วันนี้อากาศดีมาก " * 5


@pytest.fixture(scope="module")
def model():
    return Classifier(tiny_bundle())


def evidence(model, text):
    return [text[start:end] for start, end in model.score([text])[0].evidence]


def test_verdicts(model):
    results = model.score(["good day", "you are dumb", "you idiot", "vermin"])
    assert [(result.action, result.label) for result in results] == [
        ("allow", "normal"), ("review", "offensive"), ("flag", "offensive"), ("flag", "hate"),
    ]  # fmt: skip
    for result in results:
        assert sum(result.scores.values()) == pytest.approx(1)
        assert (result.score, result.reason) == (1 - result.scores["normal"], "score")


def test_results_act_as_a_list_across_batches(model):
    texts = ["hi", "", "so you idiot"] * (BATCH // 3 + 2)
    results, first = model.score(texts), list(model.score(texts[:3]))
    assert list(results) == first * (len(texts) // 3)
    assert results[-1] == first[2] and results[-3:] == first
    assert list(model.score([])) == []


@pytest.mark.parametrize(("text", "reason"), [("", "no_text"), (THAI, "unreadable")])
def test_an_unscored_text_has_a_reason_and_no_score(model, text, reason):
    assert model.score([text])[0] == Result(None, None, None, "unscored", reason, [])


def test_unreadable_text_does_not_hide_what_the_thresholds_in_force_would_catch(model):
    text = f"{THAI} dumb {THAI}"
    assert model.score([text])[0].action == "review"
    assert model.read([text], Thresholds(0.9, 0.9)).unscored[0]
    assert not model.read([text], Thresholds(0.9, 0.9, {"offensive": (0.5, None)})).unscored[0]


def test_thresholds_can_be_set_by_class():
    model = Classifier(tiny_bundle())
    model.thresholds = Thresholds(0.5, 0.9, {"offensive": (None, 2)})
    assert [result.action for result in model.score(["idiot", "vermin"])] == ["review", "flag"]


@pytest.mark.parametrize("limits", [(0.9, 0.5), (-1, 1), (np.nan, 1), (0, 1, {"hate": (1, 0)})])
def test_thresholds_out_of_order_are_refused(limits):
    with pytest.raises(ModstreamError, match="review <= flag"):
        Thresholds(*limits)


def test_misshapen_arguments_are_refused(model):
    with pytest.raises(TypeError, match="list of texts"):
        model.score("you idiot")
    for features in (catalogue.unknown(1), catalogue.unknown(3)):
        with pytest.raises(ValueError, match="one row of features"):
            model.score(["a", "b"], features)


@given(st.lists(st.integers(0, 300), max_size=5), st.integers(1, 70))
def test_windows_cover_each_text_and_overlap_by_a_quarter(lengths, size):
    offsets = np.cumsum([0, *lengths])
    starts, stops, firsts = cut(offsets, size)
    for row, own in enumerate(map(slice, firsts, firsts[1:])):
        assert (starts[own][0], stops[own][-1]) == tuple(offsets[row : row + 2])
        assert (stops[own] - starts[own] == min(size, lengths[row])).all()
        assert (stops[own][:-1] - starts[own][1:] >= size // 4).all()
    assert (stops - starts).sum() <= 3 * offsets[-1]  # the CPU engine sizes a buffer by this


@given(st.integers(0, 300), st.integers(0, 300))
def test_an_insult_is_found_anywhere_in_a_long_text(model, before, after):
    text = "day " * before + "idiot" + " day" * after
    result = model.score([text])[0]
    assert (result.action, result.evidence) == ("flag", [(4 * before, 4 * before + 5)])


@pytest.mark.parametrize(
    "insult", ["idiot", "1d10t", "i d i o t", "𝐢𝐝𝐢𝐨𝐭", "id\u200biot", "id&#105;ot"]
)
def test_evidence_is_the_insult_as_it_was_written(model, insult):
    assert evidence(model, f"🌻🌻 &amp; {THAI[:8]} hello you {insult}, good day") == [insult]


def test_an_allowed_post_has_no_evidence(model):
    assert evidence(model, "good day") == []


@pytest.fixture(scope="module", params=["gru", "cnn"])
def suspicious(request):
    return Classifier(replace(random_bundle(encoder=request.param), thresholds=Thresholds(0, 0)))


@given(st.lists(st.sampled_from(["you", "idiot", "@ann", "Zqxv", "🌻", "!", "day"]), max_size=150))
def test_evidence_is_a_few_ordered_spans_without_mentions(suspicious, words):
    text = " ".join(words)
    spans = suspicious.score([text])[0].evidence
    assert len(spans) <= MAX_EVIDENCE
    assert all(low < high for low, high in pairwise([-1, *np.ravel(spans), len(text) + 1]))
    assert not any("@" in text[start:end] for start, end in spans)
