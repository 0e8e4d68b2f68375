"""How long a graph refresh takes, what it costs Redis, and how it compares with networkx.

    python -m benchmarks.graph_refresh [--authors 1000000] [--edges 10000000] [--peer-authors 10000]

The graphs are made up. Degrees have a power-law tail, one account is followed by half of all
authors, and a fifth of the edges are mentions. At full size this needs 4 GB of memory.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import closing

import networkx as nx
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order
from scipy.stats import spearmanr

from modstream.features.catalogue import CENTRALITIES
from modstream.features.graph.importer import EDGES_A_TRIP
from modstream.features.graph.refresh import refresh
from modstream.features.store.connection import Connection
from modstream.features.store.layout import CENTRALITY, PROFILE, Digests, digests
from modstream.features.store.operations import Flag, Op, edges, make
from modstream.features.store.store import Store
from modstream.stream.servers import throwaway_redis

MENTIONS = 0.2
CLOSENESS_SAMPLE = 200


def made_up(authors: int, count: int, seed: int, star: bool = False) -> np.ndarray:
    """[count, 2]: distinct edges. With `star`, half of the authors have one to account 0."""
    random = np.random.default_rng(seed)
    draws = int(count * 1.1)
    sources = random.permutation(authors)[(authors * random.random(draws) ** 1.5).astype(int)]
    targets = 1 + ((authors - 1) * random.random(draws) ** 2.5).astype(int)
    codes = np.unique((sources * authors + targets)[sources != targets])
    fans = 1 + random.permutation(authors - 1)[: authors // 2 if star else 0]
    codes = np.concatenate([fans * authors, random.permutation(codes)[: count - len(fans)]])
    return np.column_stack(np.divmod(codes, authors)).astype(np.int32)


def add_authors(store: Store, names: Digests) -> None:
    profile = np.array([(time.time(), 127, [1.0] * 7)], PROFILE)
    for start in range(0, len(names), 2 * EDGES_A_TRIP):
        some = names[start : start + 2 * EDGES_A_TRIP]
        store.run(make(Op.POST, some, time=time.time(), score=0.1, profile=profile))


def add_edges(store: Store, names: Digests, pairs: np.ndarray, follow: bool) -> None:
    for start in range(0, len(pairs), EDGES_A_TRIP):
        sources, targets = names[pairs[start : start + EDGES_A_TRIP].T]
        store.run(edges(sources, targets, flags=follow * Flag.FOLLOW.value, time=time.time()))


def stored(store: Store, names: Digests) -> dict[str, np.ndarray]:
    """The accounts' centralities in the follow graph."""
    found = store.connection.pipeline([("HGET", store.layout.key(name), "c") for name in names])
    values = np.frombuffer(b"".join(found), CENTRALITY)["values"][:, 0]
    return dict(zip(CENTRALITIES, values.T, strict=True))


def timed_refresh(store: Store, url: str, title: str) -> None:
    """The command as a user runs it, with its start-up."""
    client = store.connection.client

    def redis_cpu() -> float:
        return sum(map(client.info("cpu").get, ("used_cpu_user", "used_cpu_sys")))

    client.slowlog_reset()
    command = [sys.executable, "-m", "modstream.cli", "graph", "refresh", "--redis", url]
    before, started = redis_cpu(), time.perf_counter()
    process = subprocess.Popen(
        [*command, "--namespace", store.layout.namespace],
        stdout=subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    summary = json.loads(process.stdout.read())
    usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - started
    own = usage.ru_utime + usage.ru_stime
    slowest = client.execute_command("SLOWLOG", "GET", -1)
    longest = max((entry[2] for entry in slowest), default=1000) / 1000
    print(
        f"{title}: {summary['follows'] + summary['mentions']:,} edges in {seconds:.1f} s "
        f"(CPU: {own:.1f} s, and {redis_cpu() - before:.1f} s in Redis), "
        f"peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB, longest Redis call {longest:.1f} ms",
        flush=True,
    )


def exact_closeness(graph: csr_array, node: int) -> float:
    order, parent = breadth_first_order(graph, node)
    total, climbing = 0, order[1:]
    while len(climbing):
        total += len(climbing)
        climbing = parent[climbing]
        climbing = climbing[climbing != node]
    return (len(order) - 1) ** 2 / total


def at_scale(store: Store, url: str, authors: int, count: int) -> None:
    client, names = store.connection.client, digests(f"plain:{n}" for n in range(authors))
    client.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 1_000_000)
    memory = [client.info("memory")["used_memory"]]

    def bytes_each(what: str, number: int) -> None:
        client.slowlog_reset()
        memory.append(client.info("memory")["used_memory"])
        print(f"Redis bytes {what}: {(memory[-1] - memory[-2]) / number:.0f}", flush=True)

    add_authors(store, names)
    bytes_each("per author, for profile and history", authors)
    follows = made_up(authors, round(count * (1 - MENTIONS)), 0, star=True)
    add_edges(store, names, follows, follow=True)
    add_edges(store, names, made_up(authors, count - len(follows), 1), follow=False)
    bytes_each("per edge, for both ends and the accounts' counts", count)
    timed_refresh(store, url, "First refresh")
    bytes_each("per author, for centralities", authors)
    print(f"Redis {client.info()['redis_version']} holds {memory[-1] / 1e9:.2f} GB")

    new = made_up(authors, count // 100, 2)
    add_edges(store, names, new, follow=True)
    timed_refresh(store, url, "After 1% new edges")

    pairs = np.concatenate([follows, new])
    graph = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(authors, authors))
    graph = graph + graph.T
    sample = np.random.default_rng(3).choice(np.unique(pairs), CLOSENESS_SAMPLE, replace=False)
    exact = [exact_closeness(graph, node) for node in sample]
    agreement = spearmanr(stored(store, names[sample])["closeness"], exact).statistic
    print(f"Closeness of {len(sample)} accounts against exact: rank correlation {agreement:.4f}")


def against_networkx(store: Store, authors: int) -> None:
    """Ours starts cold and includes Redis. networkx has its graph in memory already."""
    names = digests(f"plain:{n}" for n in range(authors))
    pairs = made_up(authors, 10 * authors, 4, star=True)
    add_edges(store, names, pairs, follow=True)
    ours = refresh(store).seconds

    graph = nx.DiGraph(pairs.tolist())
    started = time.process_time()
    undirected = graph.to_undirected()
    largest = undirected.subgraph(max(nx.connected_components(undirected), key=len)).copy()
    theirs = dict(zip(("hub", "authority"), nx.hits(graph), strict=True))
    theirs["eigenvector"] = nx.eigenvector_centrality_numpy(largest)
    theirs["closeness"] = nx.closeness_centrality(undirected)
    theirs["clustering"] = nx.clustering(undirected)
    seconds = time.process_time() - started
    print(
        f"{authors:,} authors, {len(pairs):,} edges: {ours:.2f} s, against {seconds:.1f} s of CPU "
        f"for networkx ({seconds / ours:.0f} times)"
    )
    for name, values in theirs.items():
        found = stored(store, names[list(values)])[name]
        # Where the value is 0, networkx gives rounding errors of either sign.
        agreement = spearmanr(found, np.round(list(values.values()), 14)).statistic
        print(f"  {name}: rank correlation {agreement:.4f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--authors", type=int, default=1_000_000)
    parser.add_argument("--edges", type=int, default=10_000_000)
    parser.add_argument("--peer-authors", type=int, default=10_000, help="0 leaves networkx out.")
    options = parser.parse_args()
    with throwaway_redis() as url, closing(Connection(url)) as connection:
        warm = Store(connection, "warm")  # numba compiles once, and keeps the result on disk
        add_edges(warm, digests("ab"), np.array([[0, 1]]), follow=True)
        refresh(warm)
        at_scale(Store(connection, "large"), url, options.authors, options.edges)
    if options.peer_authors:
        with throwaway_redis() as url, closing(Connection(url)) as connection:
            against_networkx(Store(connection, "small"), options.peer_authors)


if __name__ == "__main__":
    main()
