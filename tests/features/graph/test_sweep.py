import numpy as np

from modstream.features.graph.refresh import refresh
from modstream.features.graph.writes import write
from modstream.features.store.layout import DAY, EDGE_LIFETIME, IDLE_LIFETIME, digests
from tests.features.graph.reference import bluesky_follow, follow, key, post, unfollow


def wait(feed, seconds):
    """Moves event time on, and refreshes."""
    feed.time += seconds
    feed(post("clock"))
    return refresh(feed.store)


def kinds(feed, account, platform="plain"):
    fields = feed.store.connection.client.hkeys(key(feed.store, account, platform))
    return "".join(sorted(field[:1].decode() for field in fields))


def test_a_mention_lasts_its_lifetime_from_when_it_was_last_made(feed):
    feed.time += DAY - 60
    feed(post("a", "b"), post("b", "a"), post("b", "c"), post("c", "a"))
    assert wait(feed, EDGE_LIFETIME - 60).expired_mentions == 0
    feed(post("b", "a"), post("b", "c"))
    assert feed.features(["b"], "mention_clustering") == 1

    summary = wait(feed, DAY)
    assert (summary.expired_mentions, summary.mentions) == (2, 2)
    names = ("mention_in", "mention_out", "mention_reciprocity", "mention_clustering")
    assert feed.features(["a", "b"], *names).tolist() == [[1, 0, 0, 0], [0, 2, 0, 0]]


def test_one_end_of_a_mention_expires_without_the_other(feed):
    feed(post("a", "b"))
    feed.store.connection.client.delete(key(feed.store, "a"))
    wait(feed, EDGE_LIFETIME + DAY)
    assert kinds(feed, "b") == ""


def test_follows_stay_and_old_unfollows_are_forgotten(feed):
    feed(follow("a", "b"), follow("a", "c"), unfollow("a", "c"))
    wait(feed, EDGE_LIFETIME - DAY)
    assert (kinds(feed, "a"), kinds(feed, "c")) == ("cffn", "fn")
    wait(feed, 10 * IDLE_LIFETIME)
    assert (kinds(feed, "a"), kinds(feed, "c")) == ("cfn", "")
    assert feed.features(["a", "b"], "follow_out", "follow_in").tolist() == [[1, 0], [0, 1]]


def test_only_ended_links_are_forgotten(feed):
    feed(*(bluesky_follow(*what) for what in [("k", "create"), ("e", "create"), ("e", "delete")]))
    wait(feed, EDGE_LIFETIME + DAY)
    assert kinds(feed, "did:plc:a", "bluesky") == "cfln"
    feed(bluesky_follow("k", "delete"))
    assert refresh(feed.store).follows == 0


def test_an_idle_account_keeps_only_its_follows(feed):
    profile = {"author": {"followers": 5}}
    feed(*(post(name, **profile) for name in ("follower", "loner", "active")))
    feed(follow("follower", "star"))
    assert wait(feed, IDLE_LIFETIME - DAY).expired_accounts == 0
    feed(post("active"))
    assert wait(feed, 2 * DAY).expired_accounts == 2
    assert [kinds(feed, name) for name in ("follower", "loner", "active")] == ["cfn", "", "hp"]


def test_what_was_renewed_after_the_sweep_read_it_is_not_removed(feed):
    feed(post("a"), follow("a", "b"))
    account, cutoff = digests(["plain:a"]), feed.time - DAY
    field = np.array([b"f" + digests(["plain:b"])[0]])
    assert write(feed.store, "end", account, field, feed.time + DAY) == 0
    assert write(feed.store, "retire", account, cutoff=cutoff) == 0
    assert kinds(feed, "a") == "fhn"


def test_an_erasure_is_remembered_for_the_idle_lifetime(feed):
    feed({"type": "delete_account", "author_id": "a"})
    wait(feed, IDLE_LIFETIME - DAY)
    assert np.isfinite(feed.store.erased(digests(["plain:a"]))).all()
    wait(feed, 2 * DAY)
    assert not feed.store.connection.client.keys(f"{feed.store.layout.namespace}:*:gone")


def test_an_erasure_that_a_crash_cut_short_is_finished(feed, monkeypatch):
    feed(follow("a", "b"), follow("b", "c"), follow("c", "a"))
    refresh(feed.store)
    with monkeypatch.context() as patch:
        patch.setattr(feed.store, "finish_erasure", lambda account: None)
        feed({"type": "delete_account", "author_id": "a"})
    assert feed.features(["b"], "follow_in") == 1
    refresh(feed.store)
    assert feed.features(["b"], "follow_in", "follow_clustering").tolist() == [[0, 0]]
    assert not feed.store.connection.client.keys(f"{feed.store.layout.namespace}:*:x:*")
