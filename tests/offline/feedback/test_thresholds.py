import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from modstream.features.errors import DataError, ModstreamError
from modstream.offline.feedback.thresholds import Budget, Scores
from tests.labelled_events import at, invoke, moderate, moderator, write_lines

TEXTS = ["idiot"] * 5 + ["dumb"] * 10 + ["hello"] * 85


@pytest.fixture
def calibrate(tiny_model, tmp_path, capsys):
    def calibrate(rows, *options):
        """What the proposed policy does with the rows, and the policy."""
        path = write_lines(tmp_path / "rows.jsonl", rows)
        invoke("calibrate", path, "--model", tiny_model, *options)
        policy = capsys.readouterr().out
        records = [{"id": "1", "text": row["text"]} for row in rows]
        verdicts = moderate(moderator(tmp_path, policy), records)
        return {verdict["text"]: verdict["action"] for verdict in verdicts}, policy

    return calibrate


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=50), st.floats(0.01, 0.99))
def test_a_threshold_keeps_the_budget_and_no_lower_one_would(values, share):
    scores, found = np.array(values, np.float32), Scores()
    found.add(scores, np.ones(len(scores)), False)
    try:
        threshold = np.float32(f"{found.for_budget(Budget(share)).threshold:g}")
    except DataError:
        threshold = np.float32(2)
    assert (scores >= threshold).mean() <= share + 1e-9
    if len(below := scores[(scores < threshold) & (scores > 2e-5)]):
        assert (scores >= below.max() - 2e-5).mean() > share


@pytest.mark.parametrize(
    ("budget", "dumb"),
    [("10%", "allow"), ("0.2", "review"), ("10/day", "allow"), ("1/hour", "review")],
)
def test_the_proposed_policy_keeps_a_budget_on_unlabelled_posts(calibrate, budget, dumb):
    rows = [{"text": text, "created_at": at(n * 864)} for n, text in enumerate(TEXTS)]
    actions, _ = calibrate(rows, "--budget", budget)
    assert actions == {"idiot": "flag", "dumb": dumb, "hello": "allow"}


def test_exempt_authors_spend_none_of_the_budget(calibrate, tmp_path):
    (tmp_path / "own.toml").write_text('[exempt]\nauthors = ["idiot"]')
    rows = [{"text": text, "author_id": text} for text in TEXTS]
    actions, _ = calibrate(rows, "--budget", "10%", "--policy", tmp_path / "own.toml")
    assert actions["dumb"] == "review"


@pytest.mark.parametrize(("weight", "dumb"), [(1, "flag"), (5, "review")])
def test_a_precision_goes_by_the_rows_weights(calibrate, weight, dumb):
    rows = [{"text": text, "label": "offensive", "weight": 1} for text in ("idiot", "dumb") * 40]
    rows += [{"text": text, "label": "normal", "weight": weight} for text in ["dumb"] * 5]
    rows += [{"text": "hello", "label": "normal", "weight": 50}] * 10
    actions, policy = calibrate(rows, "--precision", "90%")
    assert actions == {"idiot": "flag", "dumb": dumb, "hello": "allow"}
    assert "95% interval" in policy
    assert calibrate(rows, "--budget", "20%")[0]["dumb"] == "review"
    assert calibrate(rows, "--budget", "10%", "--precision", "90%")[0]["dumb"] == "allow"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "5"], "not a share"),
        (["--budget", "1%"], "no threshold picks so few"),
        (["--budget", "5/day"], "span under a minute"),
        (["--precision", "0.9"], "the best is 5.0%"),
        ([], "give --budget"),
    ],
)
def test_what_cannot_be_had_is_said(calibrate, options, message):
    rows = [{"text": text, "label": "hate" if text == "idiot" else "normal"} for text in TEXTS]
    with pytest.raises(ModstreamError, match=message):
        calibrate(rows, *options)
