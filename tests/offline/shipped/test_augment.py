import random

import polars as pl
import pytest

from modstream.offline.shipped import augment
from modstream.offline.shipped.corpus import fingerprint


@pytest.fixture(scope="module")
def written():
    return augment.written(0, set())


def test_every_slot_is_filled_and_hate_is_always_abusive(written):
    assert not written["text"].str.contains(r"[{}]").any()
    assert (written["hate"] <= written["abusive"]).all()
    assert written["hate"].sum() > 0


def test_a_written_text_that_is_evaluated_on_is_dropped(written):
    evaluated = {fingerprint(text) for text in written["text"][::7]}
    kept = augment.written(0, evaluated)["text"]
    assert len(kept) > written.height / 2
    assert evaluated.isdisjoint(map(fingerprint, kept))


@pytest.mark.parametrize("seed", range(20))
def test_a_typo_keeps_the_first_letter_and_nearly_the_length(seed):
    found = augment.typo(random.Random(seed), "planet")
    assert found != "planet" and found[0] == "p" and abs(len(found) - 6) <= 1


def test_a_swap_changes_only_the_group():
    rows = pl.DataFrame({"text": ["I met some Sikhs today", "no group here"], "abusive": [0.2, 0]})
    (row,) = augment.swapped(random.Random(1), rows)
    assert row["text"].removeprefix("I met some ").removesuffix(" today") in augment.FORMS["plural"]
    assert row["abusive"] == 0.2


def test_nothing_is_made_from_a_validation_row(written):
    held = written[:200].with_columns(text=pl.lit("qxq muslims"), split=pl.lit("validation"))
    rows = pl.concat([written[::40], held]).with_columns(source=pl.lit("some set"))
    made = augment.augmented(rows, seed=0)
    assert set(made["source"]) == {"swapped", "joined", "misspelt"}
    assert not made["text"].str.contains("qxq").any()


def test_a_fragment_is_of_a_training_row_and_is_neither_evaluated_on_nor_about_a_group():
    texts = ["one two three four five six muslims", "held out from all training"]
    rows = pl.DataFrame({"text": texts, "split": ["train", "validation"], "abusive": [None, 1.0]})
    found = augment.fragments(rows, 500, 0, {fingerprint("one two")})["text"].to_list()
    assert "two three" in found and "one two" not in found
    assert all(text in texts[0] and "muslims" not in text for text in found)
