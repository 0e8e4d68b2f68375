"""`modstream graph`"""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from ...features.errors import ModstreamError
from ..options import Platform, PlatformName, RedisOptions, grouped
from ..terminal import printable

app = typer.Typer()
graph = typer.Typer(help="Load and refresh the follow and mention graphs.", no_args_is_help=True)
app.add_typer(graph, name="graph")


@graph.command()
@grouped
def refresh(redis: RedisOptions) -> None:
    """Bring the centralities up to date now, and remove what has expired."""
    import orjson

    from ...features.graph.refresh import refresh
    from ...features.graph.schedule import Schedule

    if redis.store(read_only=True).is_new:
        raise ModstreamError(f"Redis has no namespace {redis.prefix!r}: see --namespace")
    schedule = Schedule(redis.store())
    if not schedule.take_lease():
        typer.echo("waiting for another refresh to end", err=True)
        while not schedule.take_lease():
            time.sleep(0.2)
    with schedule.turn():
        summary = refresh(schedule.store)
    typer.echo(orjson.dumps(asdict(summary)))


@graph.command("import")
@grouped
def import_graph(
    file: Annotated[
        Path, Argument(help="An edge list, CSV, Parquet, GraphML, GEXF, GML, Pajek or JSON file.")
    ],
    redis: RedisOptions,
    platform: Platform = PlatformName.plain,
    edges: Annotated[
        Literal["follows", "mentions"], Option(help="What the edges are.", case_sensitive=False)
    ] = "follows",
    source_column: Annotated[
        str | None, Option(help="Who follows or mentions. Default: found by its usual names.")
    ] = None,
    target_column: Annotated[str | None, Option(help="Whom. Default: likewise.")] = None,
) -> None:
    """Add a graph that you already have. No later unfollow or erasure is undone."""
    import orjson

    from ...features.graph.importer import import_edges
    from ...offline.edge_lists import EdgeColumns
    from ...offline.graph_files import GraphFile

    given = GraphFile(file, platform.value, EdgeColumns(source_column, target_column))
    imported = import_edges(redis.store(), given, platform.value, edges.removesuffix("s"))
    where = f"imported as {edges} of {platform.value} accounts, in the namespace {redis.prefix}"
    for line in (*given.notes, *given.skipped.messages(), where):
        typer.echo(printable(line), err=True)
    typer.echo(orjson.dumps(asdict(imported) | {"skipped": len(given.skipped)}))
