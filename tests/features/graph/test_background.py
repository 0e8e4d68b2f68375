import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from modstream.features.graph import background, schedule
from modstream.features.graph.background import Refresher
from modstream.features.graph.importer import Edge, import_edges
from modstream.features.graph.schedule import Schedule
from modstream.features.store.connection import Connection
from modstream.features.store.layout import digests
from modstream.features.store.store import Store
from modstream.stream.servers import redis_server
from tests.features.graph.reference import Feed, follow
from tests.servers import wait_until

SLEEPER = (sys.executable, "-c", "import sys; sys.stdin.read()")
# The real child, with a refresh that never ends.
ENDLESS = """
import sys, time, types
module = sys.modules["modstream.features.graph.refresh"] = types.ModuleType("refresh")
module.refresh = lambda store: store.connection.client.set(sys.argv[1], 1) and time.sleep(600)
from modstream.features.graph.child import main
main()
"""


@pytest.fixture
def refresher(redis_url, name):
    made = []
    yield lambda: made.append(Refresher(redis_url, None, name, 0)) or made[-1]
    for each in made:
        each.stop()


def children():
    return [child for child in psutil.Process().children() if child.name().startswith("python")]


def tick_until(refresher, condition):
    return wait_until(lambda: refresher.tick() or condition())


def take_turn(store):
    turns = Schedule(store)
    assert turns.take_lease()
    with turns.turn():
        pass
    return turns


def test_a_worker_refreshes_in_a_child_and_keeps_its_password_secret(name, caplog):
    caplog.set_level("DEBUG")
    with redis_server("--requirepass", "hunter2") as server:
        url = f"redis://127.0.0.1:{server.port}"
        with closing(Connection(url, "hunter2")) as connection:
            feed = Feed(Store(connection, name))
            feed(follow("a", "b"), follow("b", "c"), follow("c", "a"))
            refresher = Refresher(url, "hunter2", name, 60)
            assert refresher.age is None
            (child,) = tick_until(refresher, children)
            wait_until(lambda: child.nice() == 19)
            assert "hunter2" not in str([child.cmdline(), child.environ()])
            tick_until(refresher, lambda: refresher.age is not None)
            refresher.stop()
            assert feed.features(["a"], "follow_clustering") == 1
    assert "follows=3" in caplog.text
    assert "hunter2" not in caplog.text


def test_one_worker_refreshes_at_a_time_and_a_stopped_one_hands_over(store, refresher, monkeypatch):
    monkeypatch.setattr(background, "CHILD", SLEEPER)
    monkeypatch.setattr(schedule, "LEASE_SECONDS", 1.0)
    monkeypatch.setattr(schedule, "REST", 0)
    first, second = refresher(), refresher()
    (child,) = tick_until(first, children)
    for _ in range(30):  # longer than a lease that is not renewed
        second.tick()
        time.sleep(0.05)
        assert children() == [child]
    first.stop()
    assert not child.is_running()
    tick_until(second, children)


def test_a_refresh_whose_lease_was_taken_over_is_ended(store, refresher, monkeypatch, name):
    monkeypatch.setattr(background, "CHILD", SLEEPER)
    monkeypatch.setattr(schedule, "LEASE_SECONDS", 1.0)
    (child,) = tick_until(refresher(), children)
    store.connection.client.set(f"{name}:refresh:lease", "another worker")
    wait_until(lambda: not child.is_running())
    assert store.connection.client.get(f"{name}:refresh:lease") == b"another worker"


def test_a_killed_worker_leaves_no_child_and_no_lease(store, redis_url, name):
    program = f"""
import sys, time
from modstream.features.graph import background, schedule
assert not {{"scipy", "networkx", "numba"}} & sys.modules.keys()
schedule.LEASE_SECONDS = 1.0
background.CHILD = (sys.executable, "-c", {ENDLESS!r}, "{name}:started")
background.Refresher({redis_url!r}, None, {name!r}, 0).tick()
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", program]) as worker:
        try:
            wait_until(lambda: store.connection.client.get(f"{name}:started") or worker.poll())
            (child,) = psutil.Process(worker.pid).children()
        finally:
            worker.kill()

    def ended():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(ended)
    wait_until(Schedule(store).take_lease)


def test_a_failure_is_logged_once_and_never_raised(store, refresher, monkeypatch, caplog):
    monkeypatch.setattr(background, "CHILD", (sys.executable, "-c", "input(); exit('no memory')"))
    monkeypatch.setattr(schedule, "REST", 0)
    failing, client, tries = refresher(), store.connection.client, set()
    key = f"{store.layout.namespace}:refresh"
    tick_until(failing, lambda: tries.add(client.hget(key, "ended")) or len(tries) > 3)
    assert caplog.messages == ["the graph was not refreshed: no memory"]
    assert failing.age is None


def test_a_redis_that_is_down_is_waited_for(name, monkeypatch, caplog):
    monkeypatch.setattr(background, "CHILD", (sys.executable, "-c", "input()"))
    with redis_server() as server:
        server.stop()
        refresher = Refresher(f"redis://127.0.0.1:{server.port}", None, name, 60)
        tick_until(refresher, lambda: "not refreshed" in caplog.text)
        server.start()
        tick_until(refresher, lambda: refresher.age is not None)
        refresher.stop()


def test_every_worker_knows_the_age_of_anyones_refresh(store, refresher):
    take_turn(store)
    other = refresher()
    tick_until(other, lambda: other.age is not None)
    assert not children()


@pytest.mark.parametrize("change", ["event", "erasure", "import"])
@pytest.mark.parametrize("server", ["redis_url", "cluster_url"])
def test_a_refresh_is_due_only_after_a_change(request, server, name, monkeypatch, change):
    monkeypatch.setattr(schedule, "REST", 0)
    with closing(Connection(request.getfixturevalue(server))) as connection:
        store = Store(connection, name)
        turns = take_turn(store)
        finished = turns.current()
        assert not turns.is_due(0)
        assert turns.current() > finished
        if change == "event":
            Feed(store)(follow("a", "b"))
        elif change == "erasure":
            store.erase(digests(["plain:a"])[0], time.time())
        else:
            import_edges(store, [Edge("a", "b")], "plain", "follow")
        assert turns.is_due(0)
        assert not turns.is_due(3600)


def test_a_long_refresh_is_followed_by_a_long_rest(feed, name):
    turns = take_turn(feed.store)
    feed(follow("a", "b"))
    for ago, due in ((800, False), (1000, True)):
        record = {"seconds": 100, "ended": time.time() - ago}
        feed.store.connection.client.hset(f"{name}:refresh", mapping=record)
        assert turns.is_due(60) == due
