from contextlib import closing

import networkx as nx
import numpy as np
import pytest

from modstream.features.catalogue import CENTRALITIES
from modstream.features.graph import centrality, scan
from modstream.features.graph import refresh as refreshing
from modstream.features.graph.refresh import refresh
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from tests.features.graph.reference import (
    Feed,
    assert_matches_networkx,
    follow,
    key,
    post,
    social_graph,
    unfollow,
)
from tests.public_data import DATA, needs_data

GRAPHS = DATA / "graphs"
FOLLOW = [f"follow_{name}" for name in CENTRALITIES]
TRIANGLE = [follow("a", "b"), follow("b", "c"), follow("c", "a")]


def churn(feed, graph, random, count):
    """Random unfollows, random follows, and follows that close a triangle."""
    edges, nodes = list(graph.edges), list(graph)
    removed = [edges[i] for i in random.choice(len(edges), count, replace=False)]
    added = [(nodes[a], nodes[b]) for a, b in random.integers(len(nodes), size=(count, 2))]
    for a, b in (edges[i] for i in random.choice(len(edges), count)):
        added += [(a, c) for c in list(graph[b])[:1]]
    added = [(a, b) for a, b in added if a != b]
    graph.remove_edges_from(removed)
    graph.add_edges_from(added)
    feed(*(unfollow(*edge) for edge in removed), *(follow(*edge) for edge in added))


def test_the_two_graphs_match_networkx_each_by_itself(feed):
    follows, mentions = social_graph(200, 1), social_graph(150, 2)
    feed(*(follow(*edge) for edge in follows.edges), *(post(*edge) for edge in mentions.edges))
    summary = refresh(feed.store)
    assert (summary.follows, summary.mentions) == (len(follows.edges), len(mentions.edges))
    assert_matches_networkx(feed, follows)
    assert_matches_networkx(feed, mentions, "mention")
    assert np.isnan(feed.features([199], "mention_closeness")).all()


def test_refreshes_follow_random_adds_and_removes(feed):
    graph, random = social_graph(200, 3), np.random.default_rng(3)
    feed(*(follow(*edge) for edge in graph.edges))
    refresh(feed.store)
    for count in (1, 1, 3, 20, 200):
        churn(feed, graph, random, count)
        refresh(feed.store)
        assert_matches_networkx(feed, graph)


def test_sampled_closeness_ranks_as_networkx_does(feed):
    graph = social_graph(2 * centrality.PIVOTS, 4)
    feed(*(follow(*edge) for edge in graph.edges))
    refresh(feed.store)
    assert_matches_networkx(feed, graph, sampled=True)


@needs_data
@pytest.mark.parametrize(
    "file",
    [
        "congress/congress.edgelist",
        *(f"ego_twitter/{ego}.edges" for ego in (12831, 16987303, 256497288, 314316607)),
    ],
)
def test_real_graphs_match_networkx_before_and_after_changes(feed, file):
    graph = nx.read_edgelist(GRAPHS / file, create_using=nx.DiGraph, data=False)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    feed(*(follow(*edge) for edge in graph.edges))
    refresh(feed.store)
    assert_matches_networkx(feed, graph)
    churn(feed, graph, np.random.default_rng(5), 30)
    refresh(feed.store)
    assert_matches_networkx(feed, graph)


def test_a_cluster_is_refreshed_as_one_redis_is(cluster_url, name):
    with closing(Connection(cluster_url)) as connection:
        feed, graph = Feed(Store(connection, name)), social_graph(200, 6)
        feed(*(follow(*edge) for edge in graph.edges))
        refresh(feed.store)
        churn(feed, graph, np.random.default_rng(6), 10)
        refresh(feed.store)
        assert_matches_networkx(feed, graph)


def test_a_warm_start_finds_a_component_that_has_taken_the_lead(feed):
    graph = nx.gnp_random_graph(20, 0.3, seed=1, directed=True)
    rival = nx.relabel_nodes(nx.gnp_random_graph(30, 0.5, seed=2, directed=True), "r{}".format)
    graph.add_edges_from(list(rival.edges)[:2])
    for edges in (graph.edges, rival.edges):
        feed(*(follow(*edge) for edge in edges))
        refresh(feed.store)
    assert_matches_networkx(feed, nx.compose(graph, rival))


def test_an_account_with_many_edges_is_read_in_pieces(feed):
    graph = social_graph(100, 7)
    graph.add_edges_from((0, f"fan{number}") for number in range(3 * scan.FIELDS_A_CALL))
    feed(*(follow(*edge) for edge in graph.edges))
    assert max(len(page.owner) for page in scan.Scan(feed.store)) < 2 * scan.FIELDS_A_CALL
    assert refresh(feed.store).follows == len(graph.edges)


def test_clustering_is_counted_again_only_around_a_change(feed, monkeypatch):
    feed(*(follow(*edge) for edge in nx.cycle_graph(50).edges))
    refresh(feed.store)
    counted, triangles = [], centrality.triangles
    monkeypatch.setattr(
        centrality, "triangles", lambda *args: counted.append(len(args[2])) or triangles(*args)
    )
    feed(follow(10, 12))
    refresh(feed.store)
    assert counted == [5]
    assert feed.features([11], "follow_clustering") == 1


def test_a_refresh_after_no_change_writes_nothing(feed):
    feed(*(follow(*edge) for edge in social_graph(100, 8).edges))
    assert refresh(feed.store).updated == 108
    assert refresh(feed.store).updated == 0


def test_an_empty_store_and_one_without_edges_can_be_refreshed(feed):
    assert refresh(feed.store).accounts == 0
    feed(post("a"))
    assert (refresh(feed.store).accounts, refresh(feed.store).updated) == (1, 0)


def test_an_account_that_lost_its_edges_has_no_centrality(feed):
    feed(*TRIANGLE)
    refresh(feed.store)
    feed(unfollow("a", "b"), unfollow("c", "a"))
    refresh(feed.store)
    assert np.isnan(feed.features(["a"], *FOLLOW)).all()
    assert feed.features(["b"], "follow_clustering") == 0


def test_a_refresh_keeps_an_accounts_expiry(feed):
    client, author = feed.store.connection.client, key(feed.store, "a")
    feed(post("a", "b"))
    client.expire(author, 1000)
    refresh(feed.store)
    assert client.hexists(author, "c")
    assert 0 < client.ttl(author) <= 1000


def meanwhile(monkeypatch, action):
    """Runs `action` once, after the next refresh has read and before it writes."""
    write = refreshing.write

    def late(*args):
        monkeypatch.setattr(refreshing, "write", write)
        action()
        return write(*args)

    monkeypatch.setattr(refreshing, "write", late)


def test_an_account_erased_during_a_refresh_is_not_brought_back(feed, monkeypatch):
    feed(*TRIANGLE)
    erase = [{"type": "delete_account", "author_id": account} for account in "ab"]
    meanwhile(monkeypatch, lambda: feed(*erase, follow("b", "d")))
    refresh(feed.store)
    assert not feed.store.connection.client.exists(key(feed.store, "a"))
    assert np.isnan(feed.features(["b"], *FOLLOW)).all()


def test_a_change_during_a_refresh_is_taken_up_by_the_next(feed, monkeypatch):
    feed(*TRIANGLE)
    meanwhile(monkeypatch, lambda: feed(unfollow("a", "b")))
    refresh(feed.store)
    assert feed.features(["c"], "follow_clustering") == 1
    refresh(feed.store)
    assert feed.features(["c"], "follow_clustering") == 0


def test_an_edge_whose_ends_are_read_before_and_after_its_removal_leaves_no_trace(feed):
    client, source = feed.store.connection.client, key(feed.store, "a")
    feed(*TRIANGLE)
    refresh(feed.store)
    before = client.hgetall(source)
    feed(unfollow("a", "b"))
    after = client.hgetall(source)
    for state in (before, after):
        client.hset(source, mapping={k: v for k, v in state.items() if k != b"c"})
        refresh(feed.store)
    assert feed.features(list("abc"), "follow_clustering").tolist() == [[0], [0], [0]]


@pytest.mark.parametrize("writes", [1, 2])
def test_a_refresh_that_is_killed_while_it_writes_is_made_good(feed, monkeypatch, writes):
    feed(follow("a", "b"), follow("b", "c"))
    refresh(feed.store)
    feed(follow("c", "a"))
    write, allowed = refreshing.write, iter(range(writes - 1, -1, -1))

    def killed(*args):
        done = write(*args)
        if not next(allowed):
            raise KeyboardInterrupt
        return done

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(refreshing, "write", killed)
        refresh(feed.store)
    refresh(feed.store)
    assert (feed.features(list("abc"), "follow_clustering") == 1).all()


def test_damaged_keys_and_other_namespaces_are_passed_over(feed):
    store, client = feed.store, feed.store.connection.client
    Feed(Store(store.connection, store.layout.namespace + ":trial"))(follow("x", "y"))
    feed(*TRIANGLE, follow("d", "e"))
    client.set(key(store, "z"), "not a hash")
    client.hset(key(store, "d"), mapping={"n": "?", "fnot hex": "\1", "h": ""})
    summary = refresh(store)
    assert (summary.follows, summary.damaged_keys) == (4, 1)
    assert (feed.features(list("abc"), "follow_clustering") == 1).all()
