import polars as pl
import pytest

from modstream.offline.shipped import corpus


@pytest.mark.parametrize(
    "copy",
    [
        "RT @ann: Rain &amp; wind, again! http://t.co/x",
        "<user> rain wind again",
        "RAIN & WIND AGAIN",
    ],
)
def test_a_retweeted_or_anonymised_text_keeps_its_fingerprint(copy):
    assert corpus.fingerprint(copy) == corpus.fingerprint("Rain & wind, again")
    assert corpus.fingerprint(copy) != corpus.fingerprint("Rain & snow, again")


def test_no_text_that_is_judged_by_is_learned_from():
    rows = pl.DataFrame(
        [
            *((key, "train") for key in ("kept", "kept", "tested", "validated", "held out")),
            *((key, "validation") for key in ("validated", "tested", "held out")),
            ("tested", "test"),
        ],
        ["key", "split"],
        orient="row",
    )
    kept = corpus.without_leaks(rows, {"held out"})
    assert kept.rows() == [("validated", "validation"), ("kept", "train")]


def test_no_held_out_set_is_a_source():
    assert corpus.READERS.keys().isdisjoint(corpus.HELD_OUT + corpus.FUNCTIONAL)


def test_only_the_sentence_with_the_toxic_span_is_abusive():
    text = "The budget was passed on Monday. Whoever wrote it is a fool!\nSee page 3"
    found = corpus.by_sentence(text, range(text.index("fool"), text.index("!")))
    assert [(sentence, share > 0.5) for sentence, share in found] == [
        ("The budget was passed on Monday.", False),
        ("Whoever wrote it is a fool!", True),
        ("See page 3", False),
    ]
    assert [sentence for sentence, _ in corpus.by_sentence(text, ())] == [text]
