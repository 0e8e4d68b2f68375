import gzip
import json
import tracemalloc

import networkx as nx
import polars as pl
import pytest

from modstream.features.errors import DataError
from modstream.offline.edge_lists import EdgeColumns
from modstream.offline.graph_files import GraphFile

EDGES = [("1", "2"), ("2", "1"), ("2", "1234567890123456789")]


def as_json(convert):
    return lambda graph, path: path.write_text(json.dumps(convert(graph)))


def as_table(write):
    return lambda graph, path: write(
        pl.DataFrame(list(graph.edges), ["src", "dst"], orient="row"), path
    )


def pairs(file):
    return sorted(edge[:2] for edge in file)


@pytest.fixture
def saved(tmp_path):
    def save(text, name="edges.csv", **settings):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return GraphFile(tmp_path / name, **settings)

    return save


WRITERS = {
    "g.edgelist": nx.write_edgelist,
    "g.txt.gz": nx.write_edgelist,
    "g.edges.bz2": nx.write_weighted_edgelist,
    "g.adjlist": nx.write_adjlist,
    "g.multiline_adjlist": nx.write_multiline_adjlist,
    "g.GraphML": nx.write_graphml,
    "g.graphml.gz": nx.write_graphml,
    "g.gexf": nx.write_gexf,
    "g.gml": nx.write_gml,
    "g.net": nx.write_pajek,
    "edges.json": as_json(lambda graph: nx.node_link_data(graph, edges="edges")),
    "links.json": as_json(lambda graph: nx.node_link_data(graph, edges="links")),
    "adjacency.json": as_json(nx.adjacency_data),
    "g.cyjs": as_json(nx.cytoscape_data),
    "g.parquet": as_table(pl.DataFrame.write_parquet),
    "g.jsonl": as_table(pl.DataFrame.write_ndjson),
}


@pytest.mark.filterwarnings("ignore:Edge attribute")
@pytest.mark.parametrize("name", WRITERS)
def test_what_networkx_writes_is_read_back(tmp_path, name):
    graph = nx.DiGraph()
    graph.add_edges_from(EDGES, weight=0.5, since=2020)
    WRITERS[name](graph, tmp_path / name)
    assert pairs(GraphFile(tmp_path / name)) == sorted(EDGES)


def test_an_undirected_edge_goes_both_ways(tmp_path, saved):
    nx.write_graphml(nx.Graph([("a", "b")]), tmp_path / "g.graphml")
    assert pairs(GraphFile(tmp_path / "g.graphml")) == [("a", "b"), ("b", "a")]
    assert pairs(saved("Source,Target,Type\na,b,Undirected\n")) == [("a", "b"), ("b", "a")]


@pytest.mark.parametrize(
    "text",
    [
        "1,2\n3,4\n",
        "# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n3\t4",
        "source target\n1 2\n3  4\n",
        '\ufeff"Source";"Target"\r\n"1";"2"\r\n;\r\n"3";"4"\r\n',
        "Follows from May to June\n\nfollowee_id, follower_id\n2, 1\n4, 3\n",
        ",user_id,follower_id\n0,2.0,1.0\n1,4.0,3.0\n",
        'author_id|bio|target_id\n1|"two\nlines | and ""more"""|2\n3|5" tall|4\n',
    ],
)
def test_an_edge_list_is_read_however_it_was_saved(saved, text):
    file = saved(text)
    assert pairs(file) == [("1", "2"), ("3", "4")]
    assert not file.skipped


def test_unusual_columns_are_asked_for_and_not_guessed(saved):
    text = "idol,fan\n1,2\n3,4\n"
    with pytest.raises(DataError, match=r"--source-column.*'idol', 'fan'"):
        list(saved(text))
    assert pairs(saved(text, columns=EdgeColumns("Fan", "idol"))) == [("2", "1"), ("4", "3")]


def test_rows_that_cannot_be_used_are_counted_and_named(saved):
    file = saved("from,to\n1,2\n3,\n1.23457E+18,4\n@jack,5\nfrom,to\n6,7,8\n", platform="x")
    assert pairs(file) == [("1", "2")]
    assert dict(file.skipped.places) == {
        "an account is missing": [3],
        "an id was formatted as a number: save ids as text": [4],
        "an id is not an X account's number": [5],
        "a repeated header": [6],
        "more cells than the header has": [7],
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.csv", "", "no edges"),
        ("g.csv", "source,target\n", "no edges"),
        ("g.csv", 'source,target\n"1,2\n3,4\n', "line 2 opens a quote"),
        ("g.csv", "1,2\n".encode("utf-16"), "UTF-8"),
        ("g.txt", "1 2 " * 50_000, "not a list of edges"),
        ("g.txt.gz", gzip.compress(b"1 2\n" * 999, mtime=0)[:-9], "damaged archive"),
        ("g.graphml", "<graphml><gra", "cannot be read as .graphml"),
        ("g.json", "[1, 2]", "not node-link"),
        ("g.gpickle", "anything", "not read"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(saved, name, content, cause):
    with pytest.raises(DataError, match=cause):
        list(saved(content, name))


def test_a_long_edge_list_is_read_in_flat_memory(saved):
    file = saved("".join(f"{n} {n + 1}\n" for n in range(10**9, 10**9 + 30_000)), "g.txt")
    tracemalloc.start()
    count = sum(1 for _ in file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 30_000
    assert peak < file.path.stat().st_size / 3
