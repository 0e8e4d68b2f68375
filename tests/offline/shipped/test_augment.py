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
