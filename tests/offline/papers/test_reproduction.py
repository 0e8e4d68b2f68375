from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from modstream.offline.papers import authors, reproduction
from modstream.offline.papers.experiments import TABLES, Row, Table
from modstream.offline.papers.methods import Baseline, Neural, Representation
from modstream.offline.papers.reproduction import Reproduction
from modstream.offline.papers.tables import markdown, tabulate
from modstream.offline.public import SETS, Files
from modstream.offline.training.trainer import Trainer
from tests.offline.made_up import by_word, sentences, table

START = datetime(2020, 1, 1, tzinfo=UTC)


def with_authors(count=300):
    return by_word(
        count,
        author_id=[str(row % 30) for row in range(count)],
        created_at=[START + timedelta(minutes=row) for row in range(count)],
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduction, "build_lexicons", lambda files: {})

    def run(data, rows, mode="quick"):
        monkeypatch.setattr(reproduction, "load_set", lambda name, files: data)
        wanted = Table("t", "A table", "made up", rows, ("auc", "*/recall"), folds=3)
        return tabulate(wanted, *Reproduction(Files(), tmp_path, None, mode).run(wanted))

    return run


def test_every_table_names_a_public_set_and_folds_that_it_has():
    assert len({table.name for table in TABLES}) == len(TABLES)
    assert all(t.data in SETS and all(0 < r.folds <= t.folds for r in t.rows) for t in TABLES)


def test_a_table_gives_our_mean_and_deviation_beside_the_papers_figure(run):
    rows = [Row("Words", Representation("counts"), 2, {"auc": 0.92})]
    default, full = (markdown(run(by_word(), rows, mode)) for mode in ("default", "full"))
    assert "| Words | 2 | 1.000 ± 0.000 (0.92) | 1.000 ± 0.000 |" in default
    assert "| Words | 3 |" in full


def test_paths_are_pretrained_once_and_a_second_run_trains_nothing(run, monkeypatch):
    phases, fit = [], Trainer.fit
    monkeypatch.setattr(Trainer, "fit", lambda self, p: phases.append(p[0].name) or fit(self, p))
    rows = [Row("Text", Neural("text"), 1)]
    rows += [Row(name, Neural(name, ("user",)), 1) for name in ("transfer", "transfer-ft")]
    first = run(with_authors(), rows)
    assert phases == ["text", "metadata", "head", "both paths"]
    assert run(with_authors(), rows) == first
    assert len(phases) == 4


def test_anonymity_and_user_ids_reach_the_baselines(run):
    bad = np.arange(300) % 3 == 0
    ids = [None if row % 3 == 0 else str(row % 7) for row in range(300)]
    data = table(sentences(300), np.where(bad, "bad", "ok"), anonymous=bad, author_id=ids)
    extras = ({}, {"anonymous": 1}, {"user_id": 1})
    rows = run(data, [Row("", Baseline("logistic-regression", **extra), 1) for extra in extras])
    plain, anonymous, user_id = (row["ours"]["auc"][0] for row in rows["rows"])
    assert plain < 0.7
    assert anonymous == user_id == 1


def test_author_features_do_not_depend_on_the_test_rows_labels():
    data, train = with_authors(), np.arange(0, 300, 2)
    flipped = pl.when(pl.int_range(300) % 2 == 1).then(pl.lit("bad")).otherwise("label")
    other = type(data)(data.name, data.rows.with_columns(label=flipped), data.classes)
    features = authors.with_author_features(data, train)
    assert features.rows["history_score"].fill_nan(None).std() > 0.1
    np.testing.assert_equal(
        features.features(), authors.with_author_features(other, train).features()
    )
