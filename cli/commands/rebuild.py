"""`modstream rebuild`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...features.errors import ModstreamError
from .. import data_options as options

app = typer.Typer()


@app.command()
def rebuild(
    out: Annotated[Path, Option("--out", help="The folder for the model.")],
    data_dir: options.DataDir = None,
    leave_out: Annotated[
        list[str] | None,
        Option(help="A set to validate on but not learn from. May be given several times."),
    ] = None,
    seed: options.Seed = 0,
) -> None:
    """Train the shipped model again from the public sets, and print its validation AUCs."""
    from importlib.util import find_spec

    from ...offline.shipped.corpus import READERS

    if unknown := sorted(set(leave_out or ()) - READERS.keys()):
        raise ModstreamError(f"--leave-out {unknown[0]!r} is not one of: {', '.join(READERS)}")
    if not find_spec("transformers"):
        raise ModstreamError("the teacher and the vectors need: pip install 'modstream[train]'")

    from ...offline.public import Files
    from ...offline.shipped.build import Recipe, build
    from ...offline.training.progress import Progress
    from ...stream.servers import cache_folder

    recipe = Recipe()
    recipe = replace(recipe, settings=replace(recipe.settings, seed=seed))
    bundle = build(Files(data_dir), cache_folder(), recipe, Progress(), leave_out or ())
    bundle.save(out, compact=True)
    for name, auc in bundle.info["validation"].items():
        typer.echo(f"{auc:.4f}  {name}")
    typer.echo(f"saved in {out}", err=True)
