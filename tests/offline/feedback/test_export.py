import csv
import json
import random
import tracemalloc

import numpy as np
import polars as pl
import pytest

from modstream.features.catalogue import NAMES, unpack
from modstream.features.errors import DataError
from modstream.offline.feedback.decisions import Decision
from modstream.offline.feedback.export import export
from modstream.offline.feedback.history import Period
from modstream.offline.labelled import read_labelled
from modstream.offline.table_output import save
from tests.labelled_events import START, at, invoke, moderate, moderator, write_lines

JUDGE = moderator()


def post(id, text="idiot", seconds=0, event=None, **fields):
    record = {"id": id, "text": text, "author_id": f"a{id}", "created_at": at(seconds)}
    return moderate(JUDGE, [record | (event or {})], seconds, **fields)[0]


def deletion(seconds, **event):
    return moderate(JUDGE, [{"type": "delete", **event}], seconds)[0]


def decided(id, label="offensive", seconds=None, **fields):
    return Decision(id, label, time=None if seconds is None else START + seconds, **fields)


def join(events, decisions, since=-1e9, until=1e9, platform=None):
    return export(decisions, events, Period(START + since, START + until), platform)


def column(found, name):
    return dict(found.table.select("id", name).rows())


def test_only_a_decided_post_is_a_row_and_the_latest_decision_wins():
    events = [post("1"), post("2"), post("unreviewed", "hello")]
    decisions = [decided("1", "hate", 900), decided("1", "normal", 5), decided("2"), decided("3")]
    found = join(events, [*decisions, decided("2", "normal")], until=10)
    assert column(found, "label") == {"1": "hate", "2": "normal"}
    assert found.messages()[0] == "left out 1: no verdict has this id (plain:3)"


def test_consecutive_periods_share_no_row_and_lose_none_though_all_is_replayed():
    events = [post(str(n), seconds=n) for n in range(4)]
    events += [event | {"scored_at": at(9), "replayed": True} for event in events]
    decisions = [decided(str(n)) for n in range(4)]
    assert list(column(join(events, decisions, until=2), "label")) == ["0", "1"]
    assert list(column(join(events, decisions, since=2), "label")) == ["2", "3"]


def test_the_row_is_the_text_that_was_judged():
    events = [post("1", "idiot", 0), post("1", "moron", 10), post("1", "hello", 20)]
    for order in (events, events[::-1]):
        assert column(join(order, [decided("1", seconds=15)]), "text") == {"1": "moron"}
    assert "no time of decision" in join(events, [decided("1")]).messages()[0]
    assert join(events, [decided("1", seconds=15)], since=18).table.is_empty()


def test_features_are_those_of_decision_time_and_never_a_replays():
    first = post("1", event={"author": {"followers": 10}})
    later = {"event": {"author": {"followers": 99}}, "seconds": 5, "replayed": True}
    events = [first, post("1", **later), post("2", **later)]
    found = join(events, [decided("1", seconds=9), decided("2", seconds=9)])
    assert column(found, "followers") == {"1": 10, "2": None}
    expected = list(unpack(first["features"]).values())
    np.testing.assert_array_equal(found.table.select(NAMES).to_numpy()[0], expected)
    assert "1 rows have only a replayed verdict" in found.messages()[0]


def test_ids_of_different_platforms_never_meet():
    events = [post("1", "idiot"), post("1", "moron", platform="x")]
    with pytest.raises(DataError, match="--platform"):
        join(events, [decided("1")])
    assert column(join(events, [decided("1")], platform="x"), "text") == {"1": "moron"}
    assert column(join(events[1:], [decided("1")]), "platform") == {"1": "x"}
    both = [decided("1", platform=platform) for platform in ("x", "plain")]
    assert set(join(events, both).table["author_id"]) == {"x:a1", "plain:a1"}
    for gone in (deletion(5, id="1"), deletion(5, type="delete_account", author_id="a1")):
        assert column(join([*events, gone], both), "platform") == {"1": "x"}


@pytest.mark.parametrize(
    ("decisions", "stays"),
    [
        ([("hate", 900, False)], False),
        ([("hate", 900, True)], True),
        ([("hate", None, True)], True),
        ([("hate", 1002, True)], True),  # recorded just after it was carried out
        ([("hate", 5000, True)], False),  # the author was first
        ([("hate", 900, True), ("normal", 5000, False)], True),  # an appeal afterwards
        ([("hate", 10, True), ("normal", 20, False)], False),  # restored, and then deleted
    ],
)
def test_a_deleted_post_stays_only_if_a_moderator_removed_it(decisions, stays):
    made = [decided("1", label, time, removed=removed) for label, time, removed in decisions]
    found = join([deletion(1000, id="1"), post("1")], made, until=10)
    assert len(found.table) == stays


def test_a_deleted_account_loses_its_rows_whenever_they_were_scored():
    own = {"author_id": "7"}
    events = [
        deletion(500, type="delete_account", **own),
        post("removed", event=own),
        post("backlog", seconds=600, event=own | {"created_at": at(1)}),
        post("undated", seconds=600, event=own | {"created_at": None}),
        post("written since", seconds=600, event=own),
        post("7"),
    ]
    decisions = [decided(event["id"], removed=True) for event in events[1:]]
    assert set(join(events, decisions).table["id"]) == {"written since", "7"}
    assert set(join(events, decisions, until=10).table["id"]) == {"7"}


def test_verdicts_without_text_and_damaged_records_are_counted_and_named():
    events = [post("1") | {"text": None}, post("2") | {"text": None, "truncated": True}]
    events += [b"{", b"[]", None, {"id": "3"}, post("3") | {"score": "high"}, post("4")]
    first, second, third, fourth = join(events, list(map(decided, "1234"))).messages()
    assert first == "left out 1: the verdict has no text, as with --omit-text (plain:1)"
    assert "too large" in second
    assert "plain:3" in third
    assert "passed over 5 records" in fourth
    with pytest.raises(DataError, match="newer modstream"):
        join([post("1", schema=2)], [decided("1")])


def test_an_audited_post_weighs_the_inverse_of_its_probability_in_spite_of_duplicates():
    events = [post("1"), post("1"), post("2", "hi", audit=0.01), post("2", "hi", audit=0.01)]
    events += [post("3", "hi", audit=0.5, policy="other"), post("4", "hi")]
    found = join(events, [decided("1"), decided("2", "normal"), decided("3", "normal")])
    assert column(found, "weight") == {"1": 1, "2": 100, "3": 2}
    assert not found.messages()


def test_the_lack_of_an_audit_and_labels_that_are_no_classes_are_warned_of():
    found = join([post("1"), post("2", "hi"), post("3", "dumb")], [decided("1", "spam")])
    labels, audit, review = found.messages()
    assert "no class 'spam'" in labels
    assert "set audit_rate" in audit
    assert "none of the 1 posts marked review" in review


def test_weights_give_the_traffics_own_counts_from_a_partly_worked_queue_and_reports():
    chance, blank, events, decisions, abusive = random.Random(0), post("0"), [], [], 0
    for n in range(60_000):
        score = chance.random() ** 3
        action = "flag" if score > 0.9 else "review" if score > 0.5 else "allow"
        rate = 0 if n < 10_000 else 0.3 if n < 30_000 else 0.1  # the audit began late, and changed
        audit = rate if action == "allow" and chance.random() < rate else None
        own = {"id": str(n), "score": score, "action": action, "audit": audit, "policy": str(rate)}
        events.append(blank | own)
        abusive += (bad := chance.random() < score)
        # The highest scores are worked first, half of the audit is, and users report much abuse.
        seen = score**4 if action != "allow" else 0.5 if audit else 0.6 * bad
        if chance.random() < seen:
            decisions.append(decided(str(n), "hate" if bad else "normal"))
    table = join(events, decisions).table
    assert (table["label"] == "hate").mean() > 2 * abusive / len(events)
    assert table["weight"].sum() == pytest.approx(len(events), rel=0.03)
    assert table.filter(label="hate")["weight"].sum() == pytest.approx(abusive, rel=0.04)
    assert set(table.filter(sample="allow")["weight"]) == {1}


def test_memory_does_not_grow_with_the_topic():
    kinds = [post("0"), deletion(1, id="0"), deletion(1, type="delete_account", author_id="0")]

    def peak(count):
        events = (json.dumps(kinds[n % 3] | {"id": str(n)}).encode() for n in range(count))
        tracemalloc.start()
        assert len(join(events, [decided("0")]).table) == 1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(300) + 50_000 > peak(15_000)


@pytest.mark.parametrize("suffix", [".parquet", ".csv", ".jsonl"])
def test_training_reads_back_what_was_exported(tmp_path, suffix):
    event = {"author": {"followers": 1234}, "metadata": {"karma": -2, "room": "a", "tags": []}}
    events = [post("1", 'a "b",\nc', event=event), post("2", "hi", audit=0.25)]
    save(join(events, [decided("1"), decided("2", "normal")]).table, tmp_path / f"t{suffix}")
    data = read_labelled(tmp_path / f"t{suffix}")
    assert (data.texts(), data.weights().tolist()) == (['a "b",\nc', "hi"], [1, 4])
    assert data.features()[0, NAMES.index("followers")] == 1234
    assert np.isnan(data.features()[1, NAMES.index("followers")])
    assert data.metadata()[0].items() >= {"karma": -2, "room": "a"}.items()


def test_no_cell_of_a_csv_is_a_formula(tmp_path):
    texts = ["=1+1", "+1 idiot", "-2+3", "@SUM(1)", "\t=1"]
    events = [post(text, text, event={"metadata": {"=a": text}}) for text in texts]
    save(join(events, [decided(text) for text in texts]).table, tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    for name in ("id", "text", "metadata.=a"):
        assert [row[name] for row in rows] == [f"'{text}" for text in texts]


def test_the_command_holds_out_whole_authors_and_needs_no_server(tmp_path):
    events = [post(str(n), f"idiot {n}", event={"author_id": n // 4}) for n in range(200)]
    decisions = [{"id": n, "label": ("ok", "hate")[n % 2]} for n in range(200)]
    train, test = tmp_path / "train.parquet", tmp_path / "test.parquet"
    files = ["--verdicts", write_lines(tmp_path / "verdicts.jsonl", events)]
    files += ["--decisions", write_lines(tmp_path / "decisions.jsonl", decisions)]
    invoke("export", *files, "--out", train, "--test-out", test, "--rename", "ok=normal")
    kept, held = pl.read_parquet(train), pl.read_parquet(test)
    assert (len(kept), len(held), set(held["label"])) == (160, 40, {"normal", "hate"})
    assert set(kept["author_id"]).isdisjoint(held["author_id"])
    with pytest.raises(DataError, match="overwrite"):
        invoke("export", *files, "--out", files[1])
    with pytest.raises(DataError, match="nothing is written"):
        invoke("export", *files, "--out", train, "--since", "1h")
    assert pl.read_parquet(train).equals(kept)
