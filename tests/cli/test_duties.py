"""`check`, `calibrate`, `forget`, `reset-history` and `dead-letters`, on real servers."""

import json
import time

import pytest
import redis

from modstream.features.catalogue import unpack
from modstream.features.errors import ModstreamError
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.stream.outlet import Outlet, Parcel
from tests.labelled_events import invoke, moderator

THEIRS = [{"payload": {"n": n, "body": "hello" if n else "idiot"}} for n in range(10)]
MAP = ["--map", "id=payload.n", "--map", "text=payload.body"]


@pytest.fixture
def command(pipeline, monkeypatch, capsys):
    for variable, value in pipeline.variables.items():
        monkeypatch.setenv(variable, value)

    def command(*arguments):
        invoke(*arguments)
        return " ".join(capsys.readouterr().out.split())

    return command


@pytest.fixture
def features(redis_url, name):
    """Applies an author's insult of the account 9, and returns what was known before it."""
    judge = moderator(store=Store(Connection(redis_url), name))

    def features(author, /, **fields):
        post = {"id": time.time_ns(), "text": "idiot", "author_id": author, "mentions": ["9"]}
        (value,) = judge.moderate([post | fields], [time.time()]).output.values
        return unpack(json.loads(value)["features"])

    return features


def test_check_names_the_fields_to_map_and_writes_nothing(pipeline, command, capsys):
    pipeline.send([record | {"author_id": "7"} for record in THEIRS])
    admin = pipeline.cluster.admin
    with redis.Redis.from_url(pipeline.redis_url) as client:
        changes = client.info("persistence")["rdb_changes_since_last_save"]
        with pytest.raises(ModstreamError, match="--map"):
            command("check")
        assert "10 100% payload.body" in " ".join(capsys.readouterr().out.split())
        report = command("check", *MAP)
        assert client.info("persistence")["rdb_changes_since_last_save"] == changes
    assert all(line in report for line in ("10 100% author_id", "9 90% allow", "1 10% flag"))
    assert [t for t in admin.list_topics().topics if pipeline.name in t] == [pipeline.topics.input]
    assert len(pipeline.messages(pipeline.topics.input)) == len(THEIRS)
    assert pipeline.name not in [g.group_id for g in admin.list_consumer_groups().result().valid]


def test_calibrate_samples_each_partition_by_its_traffic(pipeline, command):
    topic = pipeline.topics.input
    pipeline.create(topic, 2)
    producer = pipeline.cluster.producer()
    for n in range(1000):
        record = {"payload": {"n": n, "body": "hello" if n % 10 else "idiot"}}
        producer.produce(topic, json.dumps(record), partition=int(n % 10 == 0))
    assert producer.flush(60) == 0
    assert "# 10.00% of 100 posts" in command("calibrate", *MAP, "--budget=20%", "--sample=100")


def test_forget_erases_one_author_and_tells_consumers(pipeline, command, features):
    for author in ("7", "8"):
        features(author)
    assert "had no state" in command("forget", "7", "--platform", "x")
    report = command("forget", "7")
    assert "erased plain:7" in report
    assert "tables exported before now" in report
    notices = [(e["type"], e["platform"], e["id"]) for e in pipeline.events()]
    assert notices == [("account_deleted", "x", "7"), ("account_deleted", "plain", "7")]
    assert features("9", mentions=[])["mention_in"] == 1
    assert not features("7")["history_score"] > 0
    assert features("8")["history_score"] > 0.9


def test_reset_history_clears_the_record_and_keeps_the_profile(command, features):
    features("7", author={"followers": 10})
    assert features("7")["repeat_target"] == 1
    command("reset-history", "7")
    after = features("7")
    assert (after["repeat_target"], after["followers"], after["mention_out"]) == (0, 10, 1)
    assert not after["history_score"] > 0
    with pytest.raises(ModstreamError, match="has no state"):
        command("reset-history", "nobody")


def test_dead_letters_are_listed_and_replayed_once_but_not_a_deleted_accounts(pipeline, command):
    def record(author, **fields):
        return {"payload": {"n": author, "body": "hello"}, "author_id": author} | fields

    records = [record("7"), record("8"), record("9"), b"\x1b[2J"]
    pipeline.send([*records, {"type": "delete_account", "author_id": "9"}])
    worker = pipeline.start()
    pipeline.drained()
    worker.stop()
    listing = command("dead-letters")
    assert "3 unknown_form" in listing
    assert "1 invalid_json" in listing
    assert "\x1b" not in listing

    command("forget", "8")
    replay = ["dead-letters", "--replay", "--cause", "unknown_form"]
    assert command(*replay, *MAP) == "2 left: the account was deleted 1 replayed"
    assert command(*replay, *MAP) == "3 replayed before"
    values = [message.value() for message in pipeline.messages(pipeline.topics.input)]
    assert len(values) == len(records) + 2
    assert values.count(json.dumps(records[0]).encode()) == 2


def test_a_replay_without_the_workers_mapping_still_honours_a_deleted_account(pipeline, command):
    records = [{"post": {"body": "hello", "by": {"id": author}}} for author in (7, 8)]
    headers, topic = {"cause": "unknown_form"}, pipeline.topics.dead_letters
    pipeline.cluster.ensure(*pipeline.topics)
    Outlet(pipeline.cluster).send([Parcel(topic, json.dumps(r), None, headers) for r in records])
    command("forget", "8")
    assert "2 put back: still unreadable" in command("dead-letters", "--replay")
    assert pipeline.messages(pipeline.topics.input) == []
    mapping = ["--map=id=post.by.id", "--map=text=post.body", "--map=author_id=post.by.id"]
    command("dead-letters", "--replay", *mapping)
    assert [json.loads(m.value()) for m in pipeline.messages(pipeline.topics.input)] == records[:1]
