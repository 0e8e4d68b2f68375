import itertools
import math
import uuid

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.features.catalogue import NAMES
from modstream.features.errors import ModstreamError
from modstream.features.events import Reader, Source
from modstream.features.store import store as store_module
from modstream.features.store.connection import Connection, DamagedState
from modstream.features.store.layout import DAY, HOUR, digests
from modstream.features.store.store import Store
from tests.features.store.contents import contents

START, NOW = 1_700_000_000, 1_790_000_000
_ids = itertools.count()


def post(author, at=0, to=(), score=0.1, **fields):
    """The text stands in for the model: it is the post's score."""
    event = {"id": str(next(_ids)), "text": str(score), "author_id": author, "mentions": list(to)}
    return {**event, "created_at": START + at, **fields}


def change(kind, author, target=None, at=0):
    return {"type": kind, "author_id": author, "target_id": target, "created_at": START + at}


def sky(author, key, target=None, at=0):
    record = {"record": {"subject": target}} if target else {}
    operation = "create" if target else "delete"
    commit = {"operation": operation, "collection": "app.bsky.graph.follow", "rkey": key, **record}
    return {"did": author, "time_us": (START + at) * 10**6, "kind": "commit", "commit": commit}


def sky_post(author, at=0):
    record = {"text": "0.1"}
    commit = {"collection": "app.bsky.feed.post", "rkey": str(next(_ids)), "record": record}
    return {"did": author, "time_us": (START + at) * 10**6, "kind": "commit", "commit": commit}


def apply(store, records, first=None, topic="t", partition=0):
    events = Reader().read(records, [NOW] * len(records))
    assert not events.errors
    scores = np.array(events.posts.text, np.float32)
    offsets = None if first is None else range(first, first + len(records))
    source = offsets and Source(topic, [partition] * len(records), offsets)
    state = store.apply(events, scores, scores >= 0.5, source or None)
    return state.features(events.posts), state.replayed


def last(store, *records):
    return dict(zip(NAMES, apply(store, records)[0][-1].tolist(), strict=True))


def held(url, store):
    return contents(url, store.layout.namespace)


@pytest.fixture
def fresh(redis_url):
    connection = Connection(redis_url)
    yield lambda **options: Store(connection, uuid.uuid4().hex, **options)
    connection.close()


@pytest.fixture
def store(fresh):
    return fresh()


def test_a_post_sees_the_history_before_it_decayed_in_event_time(store):
    assert math.isnan(last(store, post("a", score=1.0))["history_score"])
    features = last(store, post("a", 7 * DAY, score=0.0), post("a", 7 * DAY + HOUR))
    assert features["history_score"] == pytest.approx(1 / 3)
    assert features["history_posts"] == pytest.approx(1.5, rel=0.01)
    assert features["post_rate"] == pytest.approx(math.log(2) / 2)


def test_a_repost_or_a_second_copy_is_not_held_against_the_author(store):
    rude = post("a", score=0.9, to="b")
    features = last(store, rude, rude, post("a", score=1.0, repost=True), post("a", to="b"))
    assert (features["history_posts"], features["repeat_target"]) == (1, 1)
    assert features["history_score"] == pytest.approx(0.9)


def test_a_profile_is_cached_and_an_older_or_partial_one_takes_nothing_from_it(store):
    def profiled(at, **profile):
        return {**post("a", at), "author": profile}

    full = profiled(10, followers=5, likes=2, verified=True, created_at=START - 10 * DAY)
    features = last(
        store, full, profiled(0, followers=1, lists=3), profiled(20, likes=0), post("a")
    )
    assert [features[n] for n in ("followers", "likes", "lists", "verified")] == [5, 0, 3, 1]
    assert features["account_age"] == pytest.approx(10, abs=0.01)
    assert math.isnan(features["following"])


@pytest.mark.parametrize("absurd", [-1, 1e300, "many", [1], {"a": 1}, 2**63])
def test_an_absurd_count_is_unknown_and_spoils_nothing(store, absurd):
    profiles = [{**post("a", at), "author": {"followers": n}} for at, n in ((0, 5), (1, absurd))]
    assert last(store, *profiles, post("a", 2))["followers"] == 5


def test_a_time_in_the_far_future_does_not_freeze_an_author(store):
    future = {**post("a"), "created_at": "2999-01-01T00:00:00Z", "author": {"followers": 1}}
    later = {**post("a"), "created_at": NOW + 1, "author": {"followers": 2}}
    assert last(store, future, later, post("a"))["followers"] == 2


def test_twenty_harassers_are_a_pile_on_and_not_twenty_followers(store):
    apply(store, [post(f"h{i}", i, to="v", score=0.9) for i in range(20)])
    victim = last(store, post("v", 30))
    assert victim["mention_in"] == 20
    assert math.isnan(victim["follow_in"])
    assert last(store, post("new", 30, to="v"))["pile_on"] == 20
    assert last(store, post("h0", 30, to="v"))["pile_on"] == 19
    assert last(store, post("new", HOUR + 30, to="v"))["pile_on"] == 0


def test_repeats_are_counted_for_each_target_until_a_long_pause(store):
    apply(store, [post("a", i, to="v", score=0.9) for i in range(3)])
    assert last(store, post("a", 5, to="vw"))["repeat_target"] == 3
    assert last(store, post("a", 5, to="w"))["repeat_target"] == 0
    assert last(store, post("a", 8 * DAY, to="v"))["repeat_target"] == 0


def test_a_pardon_clears_history_and_signals_but_keeps_edges(store):
    apply(store, [post("a", i, to="v", score=0.9) for i in range(3)])
    store.pardon(digests(["plain:a"])[0])
    assert last(store, post("b", 4, to="v"))["pile_on"] == 0
    features = last(store, post("a", 4, to="v"))
    assert math.isnan(features["history_score"])
    assert (features["repeat_target"], features["mention_out"]) == (0, 1)


def test_power_difference_compares_followers_with_those_of_the_targets(store):
    big, small = ({**post(a), "author": {"followers": n}} for a, n in (("big", 999), ("small", 9)))
    features = last(store, big, small, post("small", to=["big", "stranger"]))
    assert features["power_difference"] == pytest.approx(math.log(10 / 1000))


def test_ids_of_different_platforms_never_meet(store):
    tweet = {"id_str": "1", "text": "0.1", "user": {"id_str": "7"}}
    assert math.isnan(last(store, post("7"), tweet)["history_score"])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("together", [True, False])
def test_a_delete_by_rkey_removes_the_follow_in_either_order(store, order, together):
    pair = [sky("a", "k", "b"), sky("a", "k", at=5)]
    records = [sky("c", "k", "b"), *(pair[i] for i in order)]
    for batch in [records] if together else [[record] for record in records]:
        apply(store, batch)
    assert last(store, sky_post("b"))["follow_in"] == 1
    assert last(store, sky_post("a"))["follow_out"] == 0


def test_a_deleted_account_is_erased_and_no_replay_brings_it_back(store, redis_url):
    before = [post("gone", to="b", score=0.9), post("b", to=["gone"], score=0.9)]
    before += [change("follow", "gone", "b"), change("follow", "b", "gone")]
    apply(store, [*before, change("delete_account", "gone", at=5)], first=0)
    apply(store, before, first=0)
    apply(store, before, first=0, topic="recreated")
    state = {key: value for key, value in held(redis_url, store).items() if b":gone" not in key}
    assert digests(["plain:gone"])[0].decode() not in repr(state)
    features = last(store, post("b", 6))
    assert [features[n] for n in ("follow_in", "follow_out", "mention_in", "mention_out")] == [
        0
    ] * 4
    assert last(store, post("gone", 7), post("gone", 8))["history_posts"] == pytest.approx(1, 1e-3)


def test_an_erasure_that_was_cut_short_is_finished_by_its_replay(store, monkeypatch):
    records = [change("follow", "gone", "b"), change("delete_account", "gone", at=5)]
    with monkeypatch.context() as patch:
        patch.setattr(Store, "finish_erasure", lambda *_: None)
        apply(store, records, first=0)
    assert last(store, post("b"))["follow_in"] == 1
    apply(store, records, first=0)
    assert last(store, post("b"))["follow_in"] == 0


def test_idle_accounts_expire_unless_a_follow_holds_them(store):
    apply(store, [post("a", to="b"), change("follow", "c", "d"), post("c", DAY)])
    keys = map(store.layout.key, digests(f"plain:{name}" for name in "abcd"))
    assert [store.connection.client.ttl(key) > 80 * DAY for key in keys] == [1, 1, 0, 0]


def test_a_read_only_store_writes_nothing(store, fresh, redis_url):
    apply(store, [post("a")])
    before = held(redis_url, store)
    reader = Store(store.connection, store.layout.namespace, read_only=True)
    assert last(reader, change("delete_account", "a"), post("a", to="b"))["history_posts"] == 1
    assert held(redis_url, store) == before
    unused = fresh(read_only=True)
    apply(unused, [post("a")])
    assert not store.connection.client.keys(f"{unused.layout.namespace}*")


def test_a_model_of_another_task_may_not_write_into_the_history(fresh):
    store = fresh(classes=["normal", "hate"])
    with pytest.raises(ModstreamError, match="its own --namespace"):
        Store(store.connection, store.layout.namespace, ["plain", "sarcastic"])


def test_lost_data_is_reported_once(store):
    losses, client = [], store.connection.client
    store.on_loss = lambda: losses.append(1)
    apply(store, [post("a")])
    client.delete(*client.keys(f"{store.layout.namespace}:*"))
    client.script_flush()
    apply(store, [post("a")])
    apply(store, [post("b")])
    assert losses == [1]


def test_a_damaged_key_is_no_outage_and_what_came_before_counts_once(store):
    names = [str(i) for i in range(100)]
    buckets = store.layout.bucket(digests(f"plain:{name}" for name in names))
    good, bad = (names[i] for i in np.flatnonzero(buckets == buckets[0])[:2])
    store.connection.client.set(store.layout.key(digests([f"plain:{bad}"])[0]), "junk")
    records = [post(good), post(good), post(bad)]
    for _ in range(2):
        with pytest.raises(DamagedState):
            apply(store, records, first=0)
    assert last(store, post(good))["history_posts"] == 2


accounts, times = st.sampled_from("abcde"), st.integers(0, 3 * HOUR)
follows = st.builds(change, st.sampled_from(["follow", "unfollow"]), accounts, accounts, times)
chatter = st.builds(
    post, accounts, times, st.lists(accounts, max_size=3), st.sampled_from([0.1, 0.9])
)
anything = st.one_of(
    chatter,
    follows,
    st.builds(lambda p, n: {**p, "author": {"followers": n}}, chatter, st.integers(0, 99)),
    st.builds(change, st.just("delete_account"), accounts, st.none(), times),
    st.builds(
        lambda a, b, on, t: sky(a, b, b if on else None, t),
        accounts,
        accounts,
        st.booleans(),
        times,
    ),
    st.builds(sky_post, accounts, times),
)


@settings(max_examples=120)
@given(st.lists(anything, min_size=1, max_size=40), st.sets(st.integers(1, 39)), st.integers(0, 39))
def test_batch_cuts_change_nothing_and_nor_does_a_replay(fresh, redis_url, records, cuts, back):
    whole, pieces = fresh(), fresh()
    expected, _ = apply(whole, records, first=0)
    edges = [0, *sorted(cut for cut in cuts if cut < len(records)), len(records)]
    parts = [apply(pieces, records[a:b], first=a)[0] for a, b in itertools.pairwise(edges)]
    np.testing.assert_array_equal(np.concatenate(parts), expected)
    state = held(redis_url, whole)
    assert held(redis_url, pieces) == state

    back %= len(records)
    _, replayed = apply(whole, records[back:], first=back)
    assert replayed.all()
    assert held(redis_url, whole) == state
    whole.connection.client.delete(*whole.connection.client.keys(f"{whole.layout.namespace}:*"))
    whole.connection.client.delete(*whole.connection.client.keys(f"{pieces.layout.namespace}:*"))


def test_a_busy_account_is_applied_in_several_calls_with_the_same_result(fresh, monkeypatch):
    records = [post("a", i, to="bc", score=0.9) for i in range(50)]
    expected, _ = apply(fresh(), records, first=0)
    monkeypatch.setattr(store_module, "OPERATIONS_A_CALL", 4)
    np.testing.assert_array_equal(apply(fresh(), records, first=0)[0], expected)


@settings(max_examples=40)
@given(st.lists(chatter | follows, max_size=40), st.randoms(use_true_random=False))
def test_degrees_equal_those_of_networkx_in_any_order_of_arrival(fresh, drawn, random):
    records = [{**record, "created_at": START + at} for at, record in enumerate(drawn)]
    graphs = {"follow": nx.DiGraph(), "mention": nx.DiGraph()}
    for record in records:
        author, target = record["author_id"], record.get("target_id")
        graphs["mention"].add_edges_from(
            (author, t) for t in record.get("mentions", ()) if t != author
        )
        if target not in (None, author):
            graphs["follow"].add_edge(author, target)
            if record["type"] == "unfollow":
                graphs["follow"].remove_edge(author, target)
    store = fresh()
    random.shuffle(records)
    apply(store, records)
    for name, graph in graphs.items():
        for node in graph:
            features = last(store, post(node))
            assert features[f"{name}_in"] == graph.in_degree(node)
            assert features[f"{name}_out"] == graph.out_degree(node)
            if graph.degree(node):
                assert features[f"{name}_reciprocity"] == pytest.approx(nx.reciprocity(graph, node))
