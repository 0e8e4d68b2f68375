import time

import networkx as nx
import numpy as np
import orjson
import pytest
from typer.testing import CliRunner

from modstream.cli.commands.graph import app
from modstream.features.errors import ModstreamError
from modstream.features.graph.importer import Edge, Imported, import_edges
from modstream.features.graph.refresh import refresh
from modstream.features.graph.schedule import Schedule
from modstream.features.store.layout import DAY, EDGE_LIFETIME
from tests.features.graph.reference import (
    assert_matches_networkx,
    bluesky_follow,
    follow,
    post,
    social_graph,
    unfollow,
)


@pytest.fixture
def graph_command(redis_url, name):
    def run(*arguments):
        arguments = ["graph", *map(str, arguments), "--redis", redis_url, "--namespace", name]
        return orjson.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)

    return run


@pytest.mark.parametrize("kind", ["follow", "mention"])
def test_a_file_imported_twice_and_refreshed_matches_networkx(feed, graph_command, tmp_path, kind):
    graph = social_graph(100, 0)
    nx.write_edgelist(graph, tmp_path / "g.txt")
    for _ in range(2):
        imported = graph_command("import", tmp_path / "g.txt", "--edges", f"{kind}s")
    assert imported["edges"] == graph_command("refresh")[f"{kind}s"] == len(graph.edges)
    assert_matches_networkx(feed, graph, kind)
    assert Schedule(feed.store).current() is not None


def test_refreshing_a_namespace_that_is_not_there_says_so(graph_command):
    with pytest.raises(ModstreamError, match="no namespace"):
        graph_command("refresh")


def test_an_unfollow_stands_whether_it_comes_before_the_import_or_after(feed):
    feed(follow("a", "b"), unfollow("a", "b"))
    import_edges(feed.store, [Edge("a", "b"), Edge("b", "a"), Edge("a", "c")], "plain", "follow")
    feed(unfollow("a", "c"))
    assert feed.features(["a"], "follow_out", "follow_in").tolist() == [[0, 1]]


@pytest.mark.parametrize("kind", ["follow", "mention"])
def test_an_import_does_not_bring_an_erased_account_back(feed, kind):
    feed({"type": "delete_account", "author_id": "gone"})
    edges = [Edge("gone", "a"), Edge("a", "gone"), Edge("a", "b"), Edge("b", "b")]
    assert import_edges(feed.store, edges, "plain", kind) == Imported(edges=1, loops=1, erased=2)
    found = feed.features(["a", "gone"], f"{kind}_out", f"{kind}_in")
    np.testing.assert_array_equal(found, [[1, 0], [np.nan, np.nan]])


def test_imported_mentions_expire_and_follows_do_not(feed):
    for kind in ("follow", "mention"):
        import_edges(feed.store, [Edge("a", "b")], "plain", kind)
    for later, mentions in ((EDGE_LIFETIME - DAY, 1), (EDGE_LIFETIME + 2 * DAY, 0)):
        feed.time = time.time() + later
        feed(post("clock"))
        summary = refresh(feed.store)
        assert (summary.follows, summary.mentions) == (1, mentions)


def test_a_bluesky_follow_imported_with_its_record_key_can_be_deleted(
    feed, graph_command, tmp_path
):
    rows = [f"did:plc:a,did:plc:{key},{key}\n" for key in ("early", "late", "kept")]
    (tmp_path / "g.csv").write_text("".join(["did,subject,rkey\n", *rows]))
    feed(bluesky_follow("early", "delete"))
    graph_command("import", tmp_path / "g.csv", "--platform", "bluesky")
    assert refresh(feed.store).follows == 2
    feed(bluesky_follow("late", "delete"))
    assert refresh(feed.store).follows == 1
