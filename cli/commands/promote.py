"""`modstream promote` and `modstream rollback`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...features.errors import BundleError, ModstreamError
from ..data_options import Benign, LabelColumn, announce
from ..options import TextColumn
from ..results import print_comparison
from ..terminal import complain, printable

app = Typer()

Location = Annotated[
    str, Option("--registry", help="The folder or fsspec URL that workers have as --model.")
]


@app.command()
def promote(
    bundle: Annotated[str, Argument(help="A model's folder, or 'default' for the shipped one.")],
    location: Location,
    test: Annotated[
        Path | None, Option(help="Labelled rows on which it must do no worse than the current one.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Publish it though it does worse or has other classes.")
    ] = False,
    if_empty: Annotated[
        bool, Option("--if-empty", help="Leave a registry that has a model as it is.")
    ] = False,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    benign: Benign = None,
) -> None:
    """Publish a model to a registry. Its workers switch to it within seconds."""
    from ...model.bundle import DEFAULT, Bundle
    from ...model.registry import Registry, same_classes

    registry, source = Registry(location), DEFAULT if bundle == "default" else Path(bundle)
    candidate, history = Bundle.load(source), registry.history()
    if history and if_empty:
        print(printable(f"{history[-1]} stays current"))
        return

    objections, sources = [], [source]
    try:
        current = registry.load(history[-1]) if history else Bundle.load(DEFAULT)
    except BundleError as error:
        current, objections = None, [f"it cannot be compared, because {error}"]
    if current and not same_classes(current, candidate):
        objections.append(
            f"its classes are {', '.join(candidate.classes)} and those of {current.name} are "
            f"{', '.join(current.classes)}: workers would need a restart and a new --namespace"
        )
    elif current and not history:
        sources.insert(0, DEFAULT)  # so that there is something to roll back to

    if current and test:
        from ...offline.feedback.promotion import trial
        from ...offline.labelled import read_labelled
        from ...offline.tables import Columns

        rows = read_labelled(test, Columns(text_column, label_column), benign, current.benign)
        announce(rows)
        if test.name in candidate.info.get("trained_on", ()):
            complain(f"{candidate.name} was trained on a file of this name, which flatters it")
        comparison, worse = trial(current, candidate, rows)
        print_comparison(comparison, current.name)
        if worse:
            objections.append(f"it does worse than {current.name} ({', '.join(worse)})")
    elif current and current.name != candidate.name and not objections:
        complain(f"without --test, nothing says that it is as good as {current.name}")

    if objections and not force:
        raise ModstreamError(f"{candidate.name} is refused: {'; '.join(objections)}. See --force")
    for objection in objections:
        complain(f"forced, though {objection}")
    _report(registry.publish(*sources))


@app.command()
def rollback(
    location: Location,
    to: Annotated[
        str | None, Option(metavar="NAME", help="Default: the model before the current one.")
    ] = None,
) -> None:
    """Make a registry's earlier model current again."""
    from ...model.registry import Registry

    _report(Registry(location).roll_back(to))


def _report(history: list[str]) -> None:
    *earlier, current = history
    before = f"; before it: {', '.join(reversed(earlier[-5:]))}" if earlier else ""
    print(printable(f"{current} is now current{before}"))
