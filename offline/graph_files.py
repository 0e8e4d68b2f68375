"""The edges of a graph's file. Edge lists are streamed, and networkx reads the rest whole."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import networkx as nx
import orjson

from ..features.errors import DataError
from ..features.events import limits
from ..features.graph.importer import Edge
from .edge_lists import OPENERS, EdgeColumns, Row, read_edge_list, read_edge_table
from .table_files import Skipped

# How each platform's events spell an account. An edge between other names would never be used.
_IDS = {"x": (r"\d+", "an X account's number"), "bluesky": (r"did:\S+", "a DID")}
_MISSING = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "-"))
_AS_NUMBER = re.compile(
    r"\d[.,]?\d*e\+\d+|\d{16,}[.,]0+|\d{1,3}([, \xa0\u202f'’]\d{3})+([.,]0+)?", re.I
)
_WHOLE = re.compile(r"(\d+)[.,]0+")
_UNREAD = (".pickle", ".gpickle", ".pkl", ".dot", ".gv", ".mtx", ".xlsx", ".xls", ".zip", ".xz")


def _gml(path: Path) -> Any:
    graph = nx.read_gml(path, label=None)  # pyright: ignore[reportArgumentType]
    labels = nx.get_node_attributes(graph, "label")  # where networkx writes a node's name
    return nx.relabel_nodes(graph, labels) if len(labels) == len(graph) else graph


def _json(path: Path) -> Any:
    with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
        data = orjson.loads(file.read())
    if type(data) is not dict or not {"nodes", "elements"} & data.keys():
        raise ValueError("it is not node-link, adjacency or Cytoscape JSON")
    if "elements" in data:
        return nx.cytoscape_graph({"data": {}, "directed": True, "multigraph": True} | data)
    if "adjacency" in data:
        return nx.adjacency_graph(data, directed=True)
    return nx.node_link_graph(data, directed=True, edges="links" if "links" in data else "edges")


READERS: dict[str, Callable[[Path], Any]] = {
    ".graphml": nx.read_graphml,
    ".xml": nx.read_graphml,
    ".gexf": nx.read_gexf,
    ".gml": _gml,
    ".net": nx.read_pajek,
    ".pajek": nx.read_pajek,
    ".adjlist": lambda path: nx.read_adjlist(path, create_using=nx.DiGraph, encoding="utf-8-sig"),
    ".multiline_adjlist": lambda path: nx.read_multiline_adjlist(path, create_using=nx.DiGraph),
    ".json": _json,
    ".cyjs": _json,
    ".g6": nx.read_graph6,
    ".s6": nx.read_sparse6,
    ".leda": nx.read_leda,
    ".gw": nx.read_leda,
}


@dataclass
class GraphFile:
    """Iterates over the edges. Afterwards `notes` and `skipped` say how the file was read."""

    path: Path
    platform: str = "plain"
    columns: EdgeColumns = field(default_factory=EdgeColumns)
    skipped: Skipped = field(default_factory=Skipped)
    notes: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[Edge]:
        pattern, expected = _IDS.get(self.platform, (r"(?s).+", ""))
        is_id, found = re.compile(pattern).fullmatch, False
        for place, *cells, link, mutual in self._rows():
            source, target = map(_spelled, cells)
            if source.lower() in _MISSING or target.lower() in _MISSING:
                self.skipped.add("an account is missing", [place])
            elif _AS_NUMBER.fullmatch(source) or _AS_NUMBER.fullmatch(target):
                self.skipped.add("an id was formatted as a number: save ids as text", [place])
            elif max(len(source), len(target)) > limits.ID_CHARACTERS:
                self.skipped.add(f"an id is over {limits.ID_CHARACTERS} characters", [place])
            elif not (is_id(source) and is_id(target)):
                self.skipped.add(f"an id is not {expected}", [place])
            else:
                found = True
                yield Edge(source, target, link.strip().rpartition("/")[2])
                if mutual:
                    yield Edge(target, source)
        if not found:
            raise DataError("; ".join([f"{self.path} has no edges", *self.skipped.messages()]))

    def _rows(self) -> Iterator[Row]:
        path = self.path
        if not path.is_file():
            raise DataError(f"{path} is a folder" if path.is_dir() else f"{path}: no such file")
        kind = (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()
        if kind in _UNREAD:
            raise DataError(f"{kind} files are not read: save the graph as CSV or GraphML")
        if kind in READERS:
            return self._whole(READERS[kind], kind)
        read = read_edge_table if kind in (".parquet", ".jsonl", ".ndjson") else read_edge_list
        return read(path, self.columns, self.skipped, self.notes)

    def _whole(self, read: Callable[[Path], Any], kind: str) -> Iterator[Row]:
        try:
            graph = read(self.path)
            mutual = not graph.is_directed()
        except Exception as error:  # networkx's parsers fail in many ways, with no common class
            cause = f"{type(error).__name__} {error}" if isinstance(error, KeyError) else error
            raise DataError(f"{self.path} cannot be read as {kind}: {str(cause)[:200]}") from error
        self.skipped.unit = "edge"
        if mutual:
            self.notes.append("the graph is undirected, so each edge goes both ways")
        for place, (source, target) in enumerate(graph.edges(), 1):
            yield place, str(source), str(target), "", mutual


def _spelled(cell: str) -> str:
    """An id as an event spells it. A column with gaps turns 7 into 7.0."""
    cell = cell.strip()
    whole = _WHOLE.fullmatch(cell)
    # 7,000 and 7.000 may be seven thousand, and past 15 digits a float has lost some.
    return whole[1] if whole and len(whole[1]) <= 15 and len(cell) - len(whole[1]) != 4 else cell
