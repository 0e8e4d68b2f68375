import numpy as np
import polars as pl
import pytest
import torch

from modstream.offline.shipped import labels, teacher
from modstream.offline.shipped.build import partial_loss


@pytest.fixture
def asked(monkeypatch):
    """Stands in a teacher for which "fool" is toxic, and lists the texts that reach it."""
    asked = []

    def run(texts):
        asked.extend(texts)
        rude = np.array([4.0 if "fool" in text else -4.0 for text in texts])
        yield texts, np.repeat(rude[:, None], teacher.WIDTH, axis=1)

    monkeypatch.setattr(teacher, "_run", run)
    return asked


def test_the_teacher_reads_a_text_once(asked, tmp_path):
    teacher.consult(["a  fool", "rain"], tmp_path)
    logits = teacher.consult(["rain", "sun", "a fool"], tmp_path)
    assert sorted(asked) == ["a fool", "rain", "sun"]
    assert logits[:, 0].tolist() == [-4, -4, 4]


def test_the_teacher_labels_the_training_rows_that_have_no_label(asked, tmp_path):
    rows = pl.DataFrame(
        {
            "text": f"{'fool' if number % 2 else 'rain'} {number}",
            "abusive": float(number % 2) if number < 40 else None,
            "source": labels.PROBED if number < 40 else "goemotions",
            "split": "train" if number < 180 else "validation",
        }
        for number in range(200)
    )
    found = labels.filled(labels.taught(rows.with_columns(hate=pl.lit(None, float)), tmp_path))
    assert (found["abusive"][:180] > 0.5).to_list() == [False, True] * 90
    assert set(asked).isdisjoint(rows.filter(split="validation")["text"])
    assert found["abusive_weight"].to_list() == [1] * 180 + [0] * 20
    assert (found["hate"] <= found["abusive"]).all()


@pytest.mark.parametrize(
    ("target", "alike"),
    [([0.0, 0.0, 0.0, 1.0], [1, 0, 2]), ([1.0, 0.0, 1.0, 0.0], [0, 2, 1])],
    ids=["not hate", "toxic"],
)
def test_part_of_a_label_says_nothing_of_the_rest(target, alike):
    logits = torch.randn(50, 3, generator=torch.Generator().manual_seed(0))
    targets = torch.tensor([target] * 50)
    loss = partial_loss(logits, targets)
    assert torch.allclose(loss, partial_loss(logits[:, alike], targets), atol=1e-5)
    assert not torch.allclose(loss, partial_loss(logits.flip(1), targets), atol=1e-2)
