"""The settings of the commands that read labelled data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

from .terminal import printable

if TYPE_CHECKING:
    from ..offline.labelled import Labelled

Data = Annotated[
    str, Argument(help="A CSV, TSV, JSON Lines or Parquet file, or a public set's name.")
]
LabelColumn = Annotated[
    str | None, Option("--label-column", help="Default: found by its usual names.")
]
AuthorColumn = Annotated[
    str | None, Option("--author-column", help="Default: found by its usual names, if any.")
]
Metadata = Annotated[
    list[str] | None,
    Option("--metadata", help="A column of your own to learn from, as well as any metadata.NAME."),
]
Benign = Annotated[
    str | None, Option("--benign", help="The benign label. Default: found by its usual names.")
]
DataDir = Annotated[
    Path | None, Option("--data-dir", help="A folder of public sets, in place of downloading.")
]
SplitBy = Annotated[
    Literal["author", "random"],
    Option("--split", help="Whether an author stays on one side. Copies of a text always do."),
]
Seed = Annotated[int, Option("--seed", min=0, help="The same seed gives the same model.")]
TrainingDevice = Annotated[
    str, Option("--device", help="cpu, cuda or cuda:N. auto is CUDA when there is one.")
]


def announce(data: "Labelled") -> None:
    """Says what was read and what was not, on standard error."""
    counts = dict(data.rows["label"].value_counts().rows())
    classes = ", ".join(f"{counts.get(name, 0):,} {name!r}" for name in data.classes)
    lines = [f"{data.name}: {classes} (benign: {data.benign!r})"]
    if data.columns:
        found = (
            role if role == name else f"{role} = {name}" for role, name in data.columns.items()
        )
        lines.append(f"columns: {', '.join(found)}")
    for line in (*lines, *data.skipped.messages()):
        echo(printable(line), err=True)
