"""The settings that several commands share, each defined once."""

from typing import Annotated

from typer import Option

Model = Annotated[
    str | None,
    Option(
        "--model",
        help="A bundle's folder, or a registry (folder or fsspec URL). Default: the shipped model.",
    ),
]
Device = Annotated[str, Option("--device", help="Where the model runs: cpu, cuda or cuda:N.")]
