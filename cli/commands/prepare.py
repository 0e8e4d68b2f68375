"""`modstream prepare`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .. import data_options as options
from ..options import Device, EventOptions, TextColumn, grouped
from ..terminal import printable

app = typer.Typer()


@app.command()
@grouped
def prepare(
    data: Annotated[
        str, Argument(help="Labelled events in any form, a table, or a public set with authors.")
    ],
    out: Annotated[Path, Option("--out", help="The table: .parquet, .csv or .jsonl.")],
    events: EventOptions,
    model: Annotated[
        str | None,
        Option(
            help="A model that has not seen these posts, to score them for history: a folder, a "
            "registry or 'default'. Without one, the scores are out of fold."
        ),
    ] = None,
    text_column: TextColumn = None,
    label_column: options.LabelColumn = None,
    author_column: options.AuthorColumn = None,
    metadata: options.Metadata = None,
    benign: options.Benign = None,
    data_dir: options.DataDir = None,
    device: Device = "cpu",
) -> None:
    """Replay labelled events in time order, and save each post's features for `train`."""
    from ...model.registry import load_model
    from ...offline.labelled_events import load_events
    from ...offline.prepare import prepare
    from ...offline.public import Files
    from ...offline.table_output import check_destination, save
    from ...offline.tables import STORE_FEATURES, Columns

    check_destination(out, data)
    scorer = load_model(None if model == "default" else model, device) if model else None
    columns = Columns(text_column, label_column, author_column, metadata or ())
    given = load_events(data, Files(data_dir), columns, events.reader().mapping, benign)
    options.announce(given.data)
    posts = given.events.posts
    lines = [f"replayed {len(posts.id):,} posts and {len(given.events.changes):,} other events"]
    if untimed := posts.created_at.count(None):
        lines.append(f"{untimed:,} posts have no readable time, and keep their place in the file")

    table = prepare(given, scorer)
    save(table, out)
    known = sum(table[name].count() > 0 for name in STORE_FEATURES)
    lines.append(f"history is from {scorer.name if scorer else 'out-of-fold scores'}")
    lines.append(f"saved {table.height:,} rows with {known} user and network features in {out}")
    for line in lines:
        typer.echo(printable(line), err=True)
