import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.offline import splits
from tests.offline.made_up import by_word, sentences, table

POSTS = st.tuples(st.integers(0, 12), st.none() | st.integers(0, 6), st.booleans())


@settings(max_examples=40)
@given(st.lists(POSTS, min_size=3, max_size=40), st.integers(0, 9))
def test_neither_an_author_nor_a_text_is_ever_on_both_sides(posts, seed):
    posts = [(0, 0, False), *posts]
    data = table(
        [f"post {text}" for text, _, _ in posts],
        ["bad" if bad else "ok" for _, _, bad in posts],
        author_id=[None if author is None else str(author) for _, author, _ in posts],
    )
    for split in (splits.hold_out(data, 0.3, seed), *splits.folds(data, 3, seed)):
        kept, held = data.rows[split.kept], data.rows[split.held]
        assert not set(kept["text"]) & set(held["text"])
        assert not set(kept["author_id"]) & set(held["author_id"]) - {None}
        assert len(kept) + len(held) + split.copies == len(data)


def test_a_repost_counts_as_a_copy():
    copies = ["You are wrong!", "RT @ann: you are  WRONG http://t.co/x"]
    data = table(copies + sentences(20), ["ok", "bad"] * 11)
    for split in splits.folds(data, 11, 0):
        assert (0 in split.held) == (1 in split.held)


def test_folds_hold_each_row_once_and_each_class_evenly():
    data = by_word(600)
    folds = list(splits.folds(data, 10, 0))
    assert sorted(np.concatenate([fold.held for fold in folds])) == list(range(600))
    assert all(18 <= data.labels()[fold.held].sum() <= 22 for fold in folds)


def test_rows_without_text_are_not_copies_of_each_other():
    data = table([""] * 50, ["ok", "bad"] * 25, followers=range(50))
    assert len(splits.hold_out(data, 0.2, 0).held) == 10


def test_validation_gives_up_on_authors_when_one_wrote_a_whole_class():
    spread = by_word(300, author_id=[str(n % 100) for n in range(300)])
    assert splits.validation(spread, 0.1, 0).by == "author"
    lone = by_word(300, author_id=[str(n) if n % 3 else "troll" for n in range(300)])
    split = splits.validation(lone, 0.1, 0)
    assert split.by == "text"
    assert set(lone.labels()[split.held]) == {0, 1}


def test_validation_holds_a_row_of_a_rare_class():
    data = table(sentences(203), ["ok"] * 200 + ["bad"] * 3)
    for seed in range(5):
        assert data.labels()[splits.validation(data, 0.1, seed).held].sum() == 1
