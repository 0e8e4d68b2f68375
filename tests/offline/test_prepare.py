from contextlib import closing
from dataclasses import replace

import numpy as np
import orjson
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from modstream.cli.commands.prepare import app
from modstream.features.errors import DataError
from modstream.features.events import Source
from modstream.features.graph.refresh import refresh
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.model import Classifier
from modstream.offline.labelled import read_labelled
from modstream.offline.training.settings import Settings
from modstream.offline.training.trainer import Recipe, Trainer
from modstream.stream.moderator import Moderator
from modstream.stream.policy import Policy
from tests.features.graph.reference import START, follow, post
from tests.tiny import tiny_bundle

WORDS = "the weather is nice today and we went to see a game with some good friends".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model") / "tiny"
    tiny_bundle().save(folder)
    return folder


@pytest.fixture
def prepared(tmp_path):
    """Runs the command on some events, or on a file's text."""

    def run(content, *options, name="events.jsonl", out="table.parquet"):
        if not isinstance(content, str):
            content = "\n".join(orjson.dumps(event).decode() for event in content)
        (tmp_path / name).write_text(content)
        arguments = [tmp_path / name, "--out", tmp_path / out, *options]
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        run.said = result.stderr
        return read_labelled(tmp_path / out)

    return run


def two_kinds_of_account(prefix, groups, seed):
    """Follows and then posts. Texts, degrees and activity are alike, but spammers form triangles.

    A group is twelve accounts, each following two: the next and the second after, or the fifth.
    """
    random = np.random.default_rng(seed)
    follows, posts = [], []
    for group in range(groups):
        label, steps = [("normal", (1, 5)), ("spam", (1, 2))][group % 2]
        names = [f"{prefix}{group}.{n}" for n in range(12)]
        follows += [follow(names[n], names[(n + step) % 12]) for n in range(12) for step in steps]
        posts += [post(n, text=" ".join(random.choice(WORDS, 8)), label=label) for n in names]
    random.shuffle(posts)
    timed = [event | {"created_at": START + n} for n, event in enumerate(follows + posts)]
    return timed[: len(follows)], timed[len(follows) :]


def test_what_only_the_network_tells_apart_is_learned_and_shows_in_the_stream(
    prepared, redis_url, name
):
    follows, posts = two_kinds_of_account("past", 80, 0)
    data = prepared(follows + posts)
    trainer = Trainer(data, Recipe(Settings(epochs=12, batch=32, device="cpu"), hidden=0.1))
    trainer.fit()
    model = Classifier(trainer.bundle())

    follows, posts = two_kinds_of_account("new", 20, 1)
    spam = [event["label"] == "spam" for event in posts]

    def verdicts(store):
        outcome = Moderator(model, Policy.load(None, model), store).moderate(posts, [2e9] * 240)
        return [orjson.loads(value) for value in outcome.output.values]

    with closing(Connection(redis_url)) as connection:
        store = Store(connection, name, model.classes)
        source = Source("t", [0] * len(follows), range(len(follows)))
        Moderator(model, Policy.load(None, model), store).moderate(follows, [2e9] * 480, source)
        refresh(store)
        live = verdicts(store)
    assert roc_auc_score(spam, [verdict["score"] for verdict in live]) > 0.99
    assert np.mean([verdict["label"] == "spam" for verdict in live] == np.array(spam)) > 0.95
    assert roc_auc_score(spam, [verdict["score"] for verdict in verdicts(None)]) < 0.65


def test_history_never_gives_an_authors_labels_away(prepared):
    """Each author has one label and a word of their own, which a model could learn."""
    events = [
        post(f"a{n % 100}", text=f"word{n % 100} post{n}", label=["ok", "bad"][n % 2])
        for n in range(800)
    ]
    rows = prepared(events).rows.drop_nulls("history_score")
    assert rows.height == 700
    assert roc_auc_score(rows["label"] == "bad", rows["history_score"]) < 0.65


def test_history_follows_what_texts_say(prepared):
    events = [
        post(f"a{n % 40}", text=f"you {['star', 'idiot'][n % 2]} {n}", label=["ok", "bad"][n % 2])
        for n in range(200)
    ]
    rows = prepared(events).rows.drop_nulls("history_score")
    assert roc_auc_score(rows["label"] == "bad", rows["history_score"]) == 1


@pytest.mark.parametrize("out", ["table.parquet", "table.csv", "table.jsonl"])
def test_events_of_any_form_and_unlabelled_ones_shape_the_table(prepared, model, out):
    user = {"id_str": "7", "screen_name": "a", "followers_count": 12}
    page = [{"id": str(n), "text": "hi", "author_id": "7", "label": "ok"} for n in (3, 4)]
    events = [
        {"id_str": "1", "text": "you idiot", "user": user, "in_reply_to_user_id_str": "8"},
        {"event": "follow", "source": {"id_str": "9"}, "target": {"id_str": "7"}},
        {"id_str": "2", "text": "hi", "user": user, "in_reply_to_user_id_str": "8", "label": "Bad"},
        {"data": page},
        {"id": "5", "text": 5, "label": "ok"},
        post("7", label="OK", metadata={"reports": 2}),
    ]
    rows = prepared(events, "--model", model, out=out).rows
    assert rows["label"].to_list() == ["bad", "ok", "ok", "ok"]
    assert rows["author_id"].to_list() == ["x:7", "x:7", "x:7", "plain:7"]
    assert rows["followers"].to_list() == [12, 12, 12, None]
    assert rows.select("follow_in", "repeat_target").row(0) == (1, 1)
    assert rows["history_score"][0] > 0.9
    assert rows["metadata.reports"].to_list() == [None, None, None, 2]
    assert "text must be a string (line 5)" in prepared.said
    assert "no label (line 1)" in prepared.said


def test_a_producers_own_fields_are_mapped(prepared, model):
    events = [{"body": "hi", "by": {"id": 7}, "mod": {"said": said}} for said in ("ok", "bad")]
    options = ["--map", "text=body", "--author-column", "by.id", "--label-column", "mod.said"]
    rows = prepared(events, "--model", model, *options).rows
    assert rows["history_posts"].round().to_list() == [None, 1]


TABLE = """Exported posts
Type;User;Target ID;Comment;Class;Date;Mentions;Followers
follow;b;a;;;2024-01-01 09:00:00;;
;a;;hello;ok;2024-01-01 12:00:00;b, c;
;a;;you idiot;bad;2024-01-01 11:00:00;['c'];99
;c;;hi;ok;2024-01-01 13:00:00;a;0
"""


def test_a_table_brings_its_follows_mentions_and_profiles(prepared, model):
    rows = prepared(TABLE, "--model", model, name="posts.csv").rows
    names = ("follow_in", "targets", "repeat_target", "followers", "mention_in")
    assert rows.select(names).rows() == [(1, 2, 1, 99, 0), (1, 1, 0, 99, None), (None, 1, 0, 0, 1)]
    assert rows["power_difference"][2] == pytest.approx(-np.log(100))


def test_parquet_keeps_lists_and_profiles(prepared, model, tmp_path):
    events = [post("a", "b", "c", label=label, author={"followers": 3}) for label in ("ok", "bad")]
    pl.DataFrame(events).write_parquet(tmp_path / "in.parquet")
    arguments = [tmp_path / "in.parquet", "--out", tmp_path / "out.parquet", "--model", model]
    CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    rows = pl.read_parquet(tmp_path / "out.parquet")
    assert rows.select("followers", "mention_out").rows() == [(3, None), (3, 2)]


@pytest.mark.parametrize(
    ("content", "settings", "cause"),
    [
        (TABLE.replace("2024-01-01 12", "01/02/2024 12"), {"name": "a.csv"}, "line 4: .* two ways"),
        ("text,label\nhi,ok\n", {"name": "a.csv"}, "no posts with authors"),
        ([post("a")], {}, "see --label-column"),
        ([post("a", label="ok"), post("b", label="bad")], {}, "give a --model"),
        ([post("a", label="ok")], {"out": "events.jsonl"}, "would overwrite"),
        ([post("a", label="ok")], {"out": "table.xlsx"}, "ends in .parquet"),
    ],
)
def test_what_cannot_be_prepared_is_refused_with_its_cause(prepared, content, settings, cause):
    with pytest.raises(DataError, match=cause):
        prepared(content, **settings)


def test_a_model_that_was_trained_on_the_data_is_refused(prepared, tmp_path):
    replace(tiny_bundle(), info={"trained_on": ["events.jsonl"]}).save(tmp_path / "seen")
    with pytest.raises(DataError, match="give the labels away"):
        prepared([post("a", label="ok")], "--model", tmp_path / "seen")
