"""What a worker shows, and what it must not do, while something is wrong."""

import signal
import time
from dataclasses import replace

import psutil
import pytest
import redis

from modstream.stream.servers import redis_server
from tests.faults import launcher
from tests.faults.faults import configure
from tests.features.store.contents import post_counts
from tests.servers import wait_until


def posts(count, first=0, text="hello there"):
    return [{"id": str(i), "text": text, "author_id": str(i)} for i in range(first, first + count)]


def ids(events):
    return {int(event["id"]) for event in events}


@pytest.fixture
def own_redis(pipeline):
    with redis_server() as server:
        pipeline.variables["MODSTREAM_REDIS"] = f"redis://127.0.0.1:{server.port}"
        yield server


def start_faulty(pipeline, *arguments):
    return pipeline.start(*arguments, command=launcher.command(pipeline.folder)).ready()


def test_redis_away_turns_readyz_red_and_back_empty_it_is_reported(pipeline, own_redis):
    pipeline.send(posts(10))
    worker = pipeline.start().ready()
    pipeline.drained()
    own_redis.stop()
    wait_until(lambda: worker.metric("dependency_up", name="redis") == 0)
    status, why = worker.get("/readyz")
    assert (status, why.startswith("Redis at 127.0.0.1")) == (503, True)
    assert worker.get("/healthz")[0] == 200
    assert worker.metric("state_losses_total") == 0

    pipeline.send(posts(10, first=10))
    own_redis.start()
    assert ids(pipeline.drained()) == set(range(20))
    assert worker.ready().metric("state_losses_total") == 1
    assert "Redis has lost the state" in worker.log
    assert pipeline.messages(pipeline.topics.dead_letters) == []

    # A worker that starts after the loss finds it too.
    worker.stop()
    own_redis.stop(), own_redis.start()
    assert pipeline.start().ready().metric("state_losses_total") == 1


def test_a_long_wait_takes_bounded_memory_and_ends_by_itself(pipeline, own_redis):
    """The wait outlasts max.poll.interval.ms, so the worker is put out of its group meanwhile."""
    pipeline.variables["MODSTREAM_KAFKA"] += " consumer.max.poll.interval.ms=3000"
    pipeline.send(posts(1))
    worker = pipeline.start("--graph-refresh", 0).ready()
    pipeline.drained()
    memory = psutil.Process(worker.process.pid).memory_info
    before = memory().rss
    own_redis.stop()
    for first in range(1, 40_001, 5000):  # 400 MB
        pipeline.send([post | {"padding": "x" * 10_000} for post in posts(5000, first)])
    wait_until(lambda: worker.metric("lag_records") == 40_000)
    time.sleep(3)
    assert memory().rss - before < 150e6
    own_redis.start()
    assert ids(pipeline.drained()) == set(range(40_001))


def test_a_stuck_agent_turns_healthz_red(pipeline):
    worker = start_faulty(pipeline, "--stuck-after", 1)
    (pipeline.folder / "stuck").touch()
    pipeline.send(posts(1))
    wait_until(lambda: worker.metric("lag_records") == 1 and worker.get("/healthz")[0] == 503)
    assert worker.get("/readyz")[1].startswith("stuck for")
    (pipeline.folder / "stuck").unlink()
    assert ids(pipeline.drained()) == {0}
    wait_until(lambda: worker.get("/healthz")[0] == 200)


def test_a_record_that_breaks_its_batch_is_isolated_and_can_be_replayed(pipeline):
    records = posts(300)
    records[123]["text"] = f"a private {launcher.POISON}"
    pipeline.send(records, key="k")
    worker = start_faulty(pipeline)
    events = pipeline.drained()
    assert [int(event["id"]) for event in events] == list(range(300))
    odd = [(e["id"], e["action"], e["reason"]) for e in events if e["action"] != "allow"]
    assert odd == [("123", "unscored", "processing_failed")]
    assert sum(post_counts(pipeline.redis_url, pipeline.name).values()) == 299
    assert launcher.POISON not in worker.log
    listed = pipeline.command("dead-letters").stdout
    assert listed.split()[:2] == ["1", "processing_failed"]
    assert "ValueError in launcher.py" in listed

    worker.stop()
    assert pipeline.command("dead-letters", "--replay").stdout.split() == ["1", "replayed"]
    assert "replayed before" in pipeline.command("dead-letters", "--replay").stdout
    pipeline.start()
    assert [(e["id"], e["action"]) for e in pipeline.drained()[300:]] == [("123", "allow")]


def test_a_model_that_fails_on_everything_dead_letters_nothing(pipeline):
    worker = start_faulty(pipeline)
    (pipeline.folder / "broken").touch()
    pipeline.send(posts(1))
    wait_until(lambda: "fails on every post: RuntimeError" in worker.get("/readyz")[1])
    assert pipeline.lag() == 1
    (pipeline.folder / "broken").unlink()
    assert [event["action"] for event in pipeline.drained()] == ["allow"]
    assert pipeline.messages(pipeline.topics.dead_letters) == []


def test_state_that_fails_for_everyone_dead_letters_nothing(pipeline):
    worker = pipeline.start("--graph-refresh", 0).ready()
    with redis.Redis.from_url(pipeline.redis_url) as client:
        marks = client.keys(f"{pipeline.name}:*:marks")
        client.mset(dict.fromkeys(marks, "overwritten"))
        pipeline.send(posts(50))
        wait_until(lambda: "damaged key" in worker.get("/readyz")[1])
        client.delete(*marks)
    assert ids(pipeline.drained()) == set(range(50))
    assert pipeline.messages(pipeline.topics.dead_letters) == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_a_producer_that_fails_mid_batch_loses_nothing_after_a_restart(pipeline, how):
    """The verdicts go through, and the dead letter between them is refused."""
    pipeline.create(pipeline.topics.input)
    pipeline.create(pipeline.topics.dead_letters, cleanup_policy="compact")  # It demands a key.
    pipeline.send([*posts(50), b"{bad", *posts(50, first=50)])
    worker = pipeline.start()
    wait_until(lambda: "Kafka refuses records" in worker.get("/readyz")[1], 180)
    worker.stop(how)
    assert pipeline.lag() > 50
    configure(pipeline.cluster, pipeline.topics.dead_letters, "cleanup.policy", None)
    pipeline.start()
    assert ids(pipeline.drained()) == set(range(100))
    assert {m.value() for m in pipeline.messages(pipeline.topics.dead_letters)} == {b"{bad"}
    assert sum(post_counts(pipeline.redis_url, pipeline.name).values()) == 100


def test_run_starts_with_an_empty_home_folder_and_leaves_it_empty(pipeline, tmp_path):
    (home := tmp_path / "home").mkdir()
    with replace(pipeline, model=None, workers=[]) as shipped:
        shipped.variables |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache")}
        shipped.send(posts(1, text="thanks, see you soon"))
        worker = shipped.start()
        assert [event["action"] for event in shipped.drained(180)] == ["allow"]
        # It needs no network: it talks to Kafka and Redis, which are on loopback, and nothing else.
        connections = psutil.Process(worker.process.pid).net_connections()
        assert {c.raddr.ip for c in connections if c.raddr} == {"127.0.0.1"}
    assert list(home.iterdir()) == []
