"""The real worker, on real Kafka and Redis."""

import json
import signal
import time
from collections import Counter

import pytest
import redis
from confluent_kafka import Producer, TopicPartition

from modstream.model import Classifier
from modstream.stream.outlet import Outlet, Parcel
from modstream.stream.servers import free_port
from tests.features.store.contents import post_counts
from tests.pipeline import Pipeline
from tests.servers import wait_until


def post(id, text="hello there", **fields):
    return {"id": str(id), "text": text, **fields}


def posts(count, first=0):
    return [
        post(i, author_id=str(i % 997), mentions=[str(i % 101)])
        for i in range(first, first + count)
    ]


def ids(events):
    return [event["id"] for event in events]


def test_a_bad_record_is_a_dead_letter_and_its_neighbours_get_verdicts(pipeline):
    pipeline.send([post(1, "you idiot", author_id="7"), b"{bad", post(2)], key="k")
    worker = pipeline.start().ready()
    first, second = pipeline.drained()

    assert (first["id"], first["action"], second["id"], second["action"]) == (
        "1",
        "flag",
        "2",
        "allow",
    )
    assert [first["source"]["offset"], second["source"]["offset"]] == [0, 2]
    assert {m.key() for m in pipeline.messages(pipeline.topics.output)} == {b"plain:1", b"plain:2"}
    (letter,) = pipeline.messages(pipeline.topics.dead_letters)
    assert (letter.value(), letter.key()) == (b"{bad", b"k")
    assert dict(letter.headers())["cause"] == b"invalid_json"
    assert worker.metric("events_total", outcome="verdict") == 2
    assert worker.metric("verdicts_total", action="flag") == 1
    assert worker.metric("dead_letters_total", cause="invalid_json") == 1
    assert worker.get("/healthz") == (200, "ok\n")
    assert "a backlog of 3 records" in worker.log
    assert "idiot" not in worker.log

    # The stream is idle now: a lone post is not held back, and the lag returns to 0.
    pipeline.send([post(3)], key="k")
    assert ids(pipeline.drained()) == ["1", "2", "3"]
    wait_until(lambda: worker.metric("lag_records") == 0 == worker.metric("lag_seconds"))
    assert worker.stop() == 0


def test_100_000_events_give_exactly_100_000_verdicts(pipeline):
    pipeline.send(posts(100_000))
    pipeline.start()
    assert Counter(ids(pipeline.drained())) == Counter(map(str, range(100_000)))


def test_a_sigkill_midway_loses_nothing_and_counts_nothing_twice(pipeline):
    pipeline.send(posts(60_000))
    worker = pipeline.start("--batch-size", 100)
    wait_until(lambda: (worker.metric("records_total") or 0) > 3000)
    worker.stop(signal.SIGKILL)
    assert pipeline.lag() > 0
    pipeline.start()
    assert set(ids(pipeline.drained())) == set(map(str, range(60_000)))
    assert sum(post_counts(pipeline.redis_url, pipeline.name).values()) == 60_000


def test_the_stream_runs_on_a_redis_cluster(brokers, cluster_url, name, tmp_path, tiny_model):
    with Pipeline(brokers, cluster_url, name, tmp_path, tiny_model) as pipeline:
        pile = [post(f"p{i}", "idiot", author_id=f"a{i}", mentions=["v"]) for i in range(6)]
        gone = {"type": "delete_account", "author_id": "a0"}
        last = post("last", author_id="z", mentions=["v"])
        pipeline.send([*posts(3000), *pile, gone, last], key="k")
        pipeline.start()
        events = pipeline.drained()
    assert len(events) == 3008
    assert events[-1]["signals"] == [{"name": "pile_on", "count": 5, "target": "v"}]
    with redis.RedisCluster.from_url(cluster_url) as client:
        sizes = [len(client.keys(f"{name}:*", target_nodes=n)) for n in client.get_primaries()]
    assert len(sizes) == 3
    assert min(sizes) > 200


def test_python_the_command_line_and_the_stream_give_the_same_scores(pipeline):
    del pipeline.variables["MODSTREAM_MODEL"]
    text = "what a stupid thing to say"
    pipeline.send([post(1, text)])
    pipeline.start()
    (streamed,) = pipeline.drained()
    printed = json.loads(pipeline.command("score", "--text", text).stdout)
    assert printed["scores"] == streamed["scores"]
    assert Classifier.load().score([text])[0].scores == pytest.approx(streamed["scores"], abs=1e-5)


def test_lag_reaches_zero_past_null_values_and_a_transactions_markers(pipeline):
    pipeline.create(pipeline.topics.input)
    pipeline.send([post(1), None])
    producer = Producer({"bootstrap.servers": pipeline.brokers, "transactional.id": pipeline.name})
    producer.init_transactions(60)
    for id, end in ((2, producer.commit_transaction), (3, producer.abort_transaction)):
        producer.begin_transaction()
        producer.produce(pipeline.topics.input, json.dumps(post(id)))
        producer.flush()
        end()
    worker = pipeline.start()
    assert ids(pipeline.drained()) in (["1", "2"], ["2", "1"])
    wait_until(lambda: worker.metric("lag_records") == 0)
    assert worker.metric("skipped_records_total") == 0


def test_a_replay_is_marked_but_a_recreated_topic_is_no_replay(pipeline):
    topic = pipeline.topics.input
    pipeline.create(topic)
    pipeline.send(posts(5))
    worker = pipeline.start()
    assert not any(event["replayed"] for event in pipeline.drained())
    worker.stop()
    pipeline.cluster.commit(topic, {0: 0})
    pipeline.start()
    assert Counter(event["replayed"] for event in pipeline.drained()) == {False: 5, True: 5}

    pipeline.cluster.admin.delete_topics([topic])[topic].result()
    wait_until(lambda: not pipeline.cluster.exists(topic))
    pipeline.create(topic)
    pipeline.send(posts(8, first=100))
    wait_until(lambda: len({e["id"] for e in pipeline.events() if not e["replayed"]}) == 13)


def test_a_new_group_starts_where_it_is_told(pipeline):
    pipeline.create(pipeline.topics.input)
    now = int(time.time() * 1000)
    aged = [(post("old"), now - 3 * 86_400_000), (post("recent"), now - 3_600_000)]
    parcels = [
        Parcel(pipeline.topics.input, json.dumps(p).encode(), None, None, t) for p, t in aged
    ]
    Outlet(pipeline.cluster).send(parcels)
    pipeline.start("--start", "1d").ready()
    assert ids(pipeline.drained()) == ["recent"]
    pipeline.workers[0].stop()

    # The place is committed at once: a crash before the first record must not move it.
    pipeline.start("--start", "latest", "--group", f"{pipeline.name}b").ready().stop(signal.SIGKILL)
    pipeline.send([post("new")])
    pipeline.start("--start", "latest", "--group", f"{pipeline.name}b")
    wait_until(lambda: sorted(ids(pipeline.events())) == ["new", "recent"])


def test_the_brake_reaches_a_running_worker_and_a_broken_policy_is_refused(pipeline, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("brake = false\n")
    worker = pipeline.start("--policy", policy).ready()
    pipeline.send([post(1, "idiot")], key="k")
    (before,) = pipeline.drained()
    policy.write_text("brake = true\n")
    wait_until(lambda: not worker.metric("policy_info", policy=before["policy"]))
    policy.write_text("brake = flase\n")
    wait_until(lambda: worker.metric("reload_failures_total", what="policy") == 1)
    pipeline.send([post(2, "idiot")], key="k")
    after = next(event for event in pipeline.drained() if event["id"] == "2")
    assert (before["action"], after["action"], after["reason"]) == ("flag", "review", "brake")
    assert after["policy"] != before["policy"]


def test_records_that_retention_removed_are_reported(pipeline):
    topic = pipeline.topics.input
    pipeline.create(topic)
    pipeline.send(posts(10))
    pipeline.cluster.commit(topic, {0: 2})
    for done in pipeline.cluster.admin.delete_records([TopicPartition(topic, 0, 7)]).values():
        done.result()
    worker = pipeline.start("--log-format", "json")
    assert sorted(ids(pipeline.drained())) == ["7", "8", "9"]
    assert worker.metric("skipped_records_total") == 5
    messages = [json.loads(line)["message"] for line in worker.log.splitlines()]
    assert "retention removed 5 unread records of partition 0" in messages


def test_what_a_topic_will_not_take_whole_is_shortened(pipeline):
    pipeline.create(pipeline.topics.output, max_message_bytes=20_000)
    pipeline.create(pipeline.topics.dead_letters, max_message_bytes=20_000)
    long, too_long = post("long", "idiot " * 10_000), post("huge", "word " * 30_000)
    pipeline.send([*posts(100), long, too_long], key="k")
    pipeline.start()
    events = {event["id"]: event for event in pipeline.drained()}
    assert len(events) == 102
    assert [events["long"][key] for key in ("action", "text", "truncated")] == ["flag", None, True]
    assert (events["huge"]["action"], events["huge"]["reason"]) == ("unscored", "text_too_long")
    (letter,) = pipeline.messages(pipeline.topics.dead_letters)
    assert json.dumps(too_long).encode().startswith(letter.value())
    assert dict(letter.headers())["truncated"] == b"true"


@pytest.mark.parametrize(("flag", "named"), [("--brokers", "Kafka at"), ("--redis", "Redis at")])
def test_a_wrong_address_is_one_line_without_the_password(pipeline, flag, named):
    address = f"127.0.0.1:{free_port()}"
    value = address if flag == "--brokers" else f"redis://:hunter2@{address}"
    result = pipeline.command("run", flag, value, "--kafka-password", "hunter2", check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"modstream: {named} {address}")
    assert result.stderr.count("\n") == 1
    assert "hunter2" not in result.stderr
