"""`modstream train`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from ...features.errors import ModstreamError
from .. import data_options as options
from ..options import TextColumn
from ..results import print_comparison, print_results

app = typer.Typer()

Strategy = Literal["interleaved", "naive", "transfer", "transfer-ft", "text", "metadata"]
Encoder = Literal["gru", "mlp", "cnn", "lstm", "convlstm"]
Pooling = Literal["max", "last", "attention"]


@app.command()
def train(
    data: options.Data,
    out: Annotated[Path, Option("--out", help="The folder for the model.")],
    text_column: TextColumn = None,
    label_column: options.LabelColumn = None,
    author_column: options.AuthorColumn = None,
    metadata: options.Metadata = None,
    benign: options.Benign = None,
    data_dir: options.DataDir = None,
    start: Annotated[
        str | None,
        Option(
            "--from",
            help="A model to go on from and compare with: a folder, a registry or 'default'.",
        ),
    ] = None,
    from_scratch: Annotated[
        bool, Option("--from-scratch", help="Take no words or weights from the shipped model.")
    ] = False,
    vectors: Annotated[
        str | None,
        Option(help="A GloVe text file or a Hugging Face encoder. Implies --from-scratch."),
    ] = None,
    strategy: Annotated[Strategy, Option(help="How the two paths are trained.")] = "interleaved",
    encoder: Annotated[Encoder | None, Option(help="The text path. Default: gru.")] = None,
    pooling: Annotated[
        Pooling | None, Option(help="Default: max; from scratch, attention for long texts.")
    ] = None,
    holdout: Annotated[
        float, Option(min=0, max=0.9, help="A share of the rows to keep aside and report on.")
    ] = 0,
    split: options.SplitBy = "author",
    epochs: Annotated[int | None, Option(min=1, help="At most. Default: 100.")] = None,
    patience: Annotated[
        int | None, Option(min=1, help="Epochs without gain before stopping.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(min=2, help="Default: 32 to 512, by the data's size.")
    ] = None,
    learning_rate: Annotated[float | None, Option(min=1e-8, max=1)] = None,
    device: options.TrainingDevice = "auto",
    seed: options.Seed = 0,
) -> None:
    """Train a model on labelled posts. Run it again to resume after a kill."""
    if start and (from_scratch or vectors):
        raise ModstreamError("--from goes with neither --from-scratch nor --vectors")
    if out.is_file():
        raise ModstreamError(f"--out {out} is a file, and a model needs a folder")

    from ...model import Classifier
    from ...model.registry import load_bundle
    from ...offline import public, splits
    from ...offline.tables import Columns

    base = load_bundle(None if start == "default" else start) if start else None
    wanted = base.metadata.active if base else ()
    columns = Columns(text_column, label_column, author_column, metadata or (), wanted)
    rows = public.load(data, public.Files(data_dir), columns, benign, base.benign if base else None)
    options.announce(rows)

    # torch takes seconds to import, and a mistake in the file should not wait for it.
    from ...offline.evaluation.comparison import compare
    from ...offline.evaluation.results import describe, judge
    from ...offline.training import defaults, job

    rows, test = public.official_split(defaults.in_classes_of(base, rows) if base else rows)
    by: splits.By = "author" if split == "author" else "text"
    where = "the set's own test split"
    if holdout:
        parts = splits.hold_out(rows, holdout, seed, by).checked(rows.name)
        rows, test = rows.take(parts.kept), rows.take(parts.held)
        where = f"the held-out {parts.describe()}"

    recipe = defaults.default_recipe(rows, base, from_scratch or bool(vectors), device, seed)
    recipe = defaults.with_encoder(recipe, encoder or recipe.encoder, strategy)
    given = {"epochs": epochs, "patience": patience, "batch": batch_size, "rate": learning_rate}
    given = {name: value for name, value in given.items() if value is not None}
    recipe = replace(
        recipe,
        settings=replace(recipe.settings, **given),
        pooling=pooling,
        vectors=vectors,
        split_by=by,
    )
    validation = job.train(rows, recipe, out)

    if test is None:
        test = validation
        where = "the validation rows. They chose the epoch and calibration: see --holdout"
    judged = judge(Classifier.load(out, recipe.settings.device), test)
    print_results(describe(judged) | {"notes": [f"Measured on {where}."]})
    if base:
        before = judge(Classifier(base, recipe.settings.device), test)
        print_comparison(compare(before, judged), base.name)
    typer.echo(f"saved {judged.model} in {out}", err=True)
