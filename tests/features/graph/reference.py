"""What networkx says of a graph, and what a store says of the same accounts."""

import itertools

import networkx as nx
import numpy as np
from scipy.stats import spearmanr

from modstream.features.catalogue import CENTRALITIES, COLUMN
from modstream.features.events import Reader, Source
from modstream.features.store.layout import digests
from modstream.features.store.store import Store

START = 1_700_006_400.0  # a midnight
_IDS = itertools.count()


class Feed:
    """Plain events into a store, as the stream would apply them."""

    def __init__(self, store):
        self.store, self.offset, self.time = store, 0, START

    def __call__(self, *events):
        count = len(events)
        read = Reader().read(events, self.time + np.arange(1, count + 1) / 1000)
        scores = np.zeros(len(read.posts.id), np.float32)
        source = Source("topic", [0] * count, range(self.offset, self.offset + count))
        self.store.apply(read, scores, scores > 0, source)
        self.offset, self.time = self.offset + count, self.time + count / 1000

    def features(self, accounts, *names):
        """[account, name], as the accounts' next posts would get them."""
        read = Reader().read([post(account) for account in accounts], [self.time] * len(accounts))
        scores = np.zeros(len(accounts), np.float32)
        reader = Store(self.store.connection, self.store.layout.namespace, read_only=True)
        features = reader.apply(read, scores, scores > 0).features(read.posts)
        return features[:, [COLUMN[name] for name in names]]


def key(store, account, platform="plain"):
    return store.layout.key(digests([f"{platform}:{account}"])[0])


def post(account, *mentions, **fields):
    id = str(next(_IDS))
    return {"id": id, "text": "hi", "author_id": account, "mentions": list(mentions), **fields}


def follow(source, target, kind="follow"):
    return {"type": kind, "author_id": source, "target_id": target}


def unfollow(source, target):
    return follow(source, target, "unfollow")


def bluesky_follow(rkey, operation):
    record = {"subject": f"did:plc:{rkey}"}
    commit = {"operation": operation, "collection": "app.bsky.graph.follow", "rkey": rkey}
    return {"did": "did:plc:a", "kind": "commit", "commit": commit | {"record": record}}


def social_graph(nodes, seed):
    """Heavy-tailed and clustered, partly mutual, with small components beside the large one."""
    random = np.random.default_rng(seed)
    graph = nx.DiGraph()
    for a, b in nx.powerlaw_cluster_graph(nodes, 3, 0.4, seed=seed).edges:
        graph.add_edges_from([[(a, b)], [(b, a)], [(a, b), (b, a)]][random.integers(3)])
    nx.add_path(graph, range(nodes, nodes + 5))
    nx.add_cycle(graph, range(nodes + 5, nodes + 8))
    return graph


def networkx_centralities(graph):
    """Each centrality by node, scaled as the catalogue says."""
    undirected = graph.to_undirected()
    largest = undirected.subgraph(max(nx.connected_components(undirected), key=len)).copy()
    hub, authority = nx.hits(graph, max_iter=1000, tol=1e-12)
    relative = {
        "hub": hub,
        "authority": authority,
        "eigenvector": nx.eigenvector_centrality_numpy(largest),
        "closeness": nx.closeness_centrality(undirected),
    }
    means = {name: np.mean(list(values.values())) for name, values in relative.items()}
    scaled = {
        name: {node: value / means[name] for node, value in values.items()}
        for name, values in relative.items()
    }
    return scaled | {"clustering": nx.clustering(undirected)}


def assert_matches_networkx(feed, graph, kind="follow", sampled=False):
    """`sampled`: a component is too large for closeness to be exact."""
    graph = graph.edge_subgraph(graph.edges).copy()
    nodes = list(graph)
    exact = feed.features(nodes, f"{kind}_in", f"{kind}_out", f"{kind}_reciprocity")
    reciprocity = nx.reciprocity(graph, nodes)
    wanted = [(graph.in_degree(n), graph.out_degree(n), reciprocity[n]) for n in nodes]
    np.testing.assert_allclose(exact, wanted, rtol=1e-6)

    expected = networkx_centralities(graph)
    found = feed.features(nodes, *(f"{kind}_{name}" for name in CENTRALITIES))
    for name, ours in zip(CENTRALITIES, found.T, strict=True):
        theirs = np.array([expected[name].get(node, np.nan) for node in nodes])
        if sampled and name == "closeness":
            assert spearmanr(ours, theirs).statistic >= 0.98
            np.testing.assert_allclose(ours, theirs, rtol=0.03)
        else:
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, err_msg=name)
            # networkx gives rounding errors of either sign where the value is 0.
            ranked = spearmanr(ours.round(5), theirs.round(5), nan_policy="omit").statistic
            assert ranked >= 0.98, name
