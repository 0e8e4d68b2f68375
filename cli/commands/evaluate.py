"""`modstream evaluate`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...features.errors import ModstreamError
from .. import data_options as options
from ..options import Model, TextColumn
from ..results import print_results

app = typer.Typer()


@app.command()
def evaluate(
    data: options.Data,
    model: Model = None,
    out: Annotated[
        Path, Option("--report-dir", "--out", help="The folder for results.json and report.html.")
    ] = Path("evaluation"),
    text_column: TextColumn = None,
    label_column: options.LabelColumn = None,
    author_column: options.AuthorColumn = None,
    metadata: options.Metadata = None,
    benign: options.Benign = None,
    data_dir: options.DataDir = None,
    folds: Annotated[
        int | None,
        Option(min=2, max=100, help="Cross-validate what `train` would make, from --model."),
    ] = None,
    baseline: Annotated[
        list[str] | None,
        Option(
            help="With --folds, also: naive-bayes, logistic-regression, svm, tfidf-mlp or "
            "char-logistic-regression."
        ),
    ] = None,
    split: options.SplitBy = "author",
    device: options.TrainingDevice = "auto",
    seed: options.Seed = 0,
) -> None:
    """Measure a model on labelled posts: a table, JSON and an HTML report."""
    import orjson

    from ...features.catalogue import NAMES, TWEET
    from ...model.registry import load_model
    from ...offline import public, splits
    from ...offline.evaluation import baselines, metrics, report
    from ...offline.evaluation.results import describe, judge
    from ...offline.tables import Columns

    if baseline and not (folds and set(baseline) <= set(baselines.BASELINES)):
        raise ModstreamError(
            f"--baseline needs --folds, and is one of {', '.join(baselines.BASELINES)}"
        )
    classifier = load_model(model, "cpu" if device == "auto" else device)
    wanted = classifier.bundle.metadata.active
    columns = Columns(text_column, label_column, author_column, metadata or (), wanted)
    rows = public.load(data, public.Files(data_dir), columns, benign, classifier.benign)
    options.announce(rows)
    out.mkdir(parents=True, exist_ok=True)

    notes, others = rows.skipped.messages(), {}
    seen = Path(data).name in classifier.bundle.info.get("trained_on", ())
    if folds:
        from ...offline.evaluation.cross_validation import cross_validate
        from ...offline.training.defaults import default_recipe

        by: splits.By = "author" if split == "author" else "text"
        parts = [part for part in splits.folds(rows, folds, seed, by) if len(part.held)]
        recipe = default_recipe(rows, classifier.bundle if model else None, False, device, seed)
        judged, others = cross_validate(rows, parts, replace(recipe, split_by=by), baseline or ())
        notes.append(f"Pooled over the folds: {splits.together(parts).describe()}.")
        seen = seen and recipe.base is not None
    elif (test := public.official_split(rows)[1]) is not None:
        judged, seen = judge(classifier, test), False
        notes.append("Measured on the set's own test split.")
    else:
        judged = judge(classifier, rows)
    absent = [name for name in wanted if name not in (*NAMES[TWEET], *rows.rows.columns)]
    if absent and not folds:
        notes.append(f"The model uses features that the data lacks: {', '.join(absent)}.")
    if seen:
        notes.append(f"{classifier.name} was trained on data of this name: the figures flatter it.")
    if not set(rows.classes) <= set(judged.predictions.classes):
        notes.append("The model has other classes than the data, so both count as benign or not.")

    results = describe(judged) | {"notes": notes}
    results["baselines"] = {name: metrics.summary(found) for name, found in others.items()}
    (out / "results.json").write_bytes(orjson.dumps(results, option=orjson.OPT_INDENT_2))
    (out / "report.html").write_text(report.render(results, judged.predictions), encoding="utf-8")
    print_results(results)
    typer.echo(f"wrote {out / 'results.json'} and {out / 'report.html'}", err=True)
