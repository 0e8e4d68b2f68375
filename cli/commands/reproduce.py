"""`modstream reproduce`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ...features.errors import ModstreamError
from .. import data_options as options

app = typer.Typer()

LEGEND = "Mean ± standard deviation over the folds, with the paper's figure in brackets.\n"


@app.command()
def reproduce(
    names: Annotated[
        list[str] | None, Argument(help="Tables to make, or how their names start. Default: all.")
    ] = None,
    out: Annotated[
        Path, Option("--tables-dir", "--out", help="The folder for the tables and the saved runs.")
    ] = Path("reproduction"),
    quick: Annotated[
        bool, Option("--quick", help="A sample, one fold and two epochs: a check, not a result.")
    ] = False,
    full: Annotated[bool, Option("--full", help="Every fold of every row.")] = False,
    vectors: Annotated[
        str, Option(help="A GloVe text file, a Hugging Face encoder, or 'random'.")
    ] = "sentence-transformers/all-MiniLM-L6-v2",
    data_dir: options.DataDir = None,
    device: options.TrainingDevice = "auto",
    seed: options.Seed = 0,
) -> None:
    """Reproduce both papers' tables. Run it again to resume."""
    import orjson

    from ...model.torch_engine import find_device
    from ...offline.papers.experiments import TABLES
    from ...offline.papers.reproduction import Reproduction
    from ...offline.papers.tables import markdown, tabulate
    from ...offline.public import Files

    if quick and full:
        raise ModstreamError("choose --quick or --full, not both")
    for name in names or ():
        if not any(table.name.startswith(name) for table in TABLES):
            raise ModstreamError(f"no table {name!r}: {', '.join(table.name for table in TABLES)}")
    tables = [table for table in TABLES if table.name.startswith(tuple(names or [""]))]
    if not names and not (data_dir and (data_dir / "detox").is_dir()):
        typer.echo("leaving out detox, which needs its figshare files in --data-dir", err=True)
        tables = [table for table in tables if table.data != "detox"]

    mode = "quick" if quick else "full" if full else "default"
    source = None if vectors == "random" else vectors
    reproduction = Reproduction(Files(data_dir), out, source, mode, str(find_device(device)), seed)
    legend = LEGEND + ("A quick run: these figures only show that the code runs.\n" * quick)
    print(legend)
    done = []
    for table in tables:
        done.append(tabulate(table, *reproduction.run(table)))
        print(markdown(done[-1]), flush=True)
        (out / "tables.json").write_bytes(orjson.dumps(done, option=orjson.OPT_INDENT_2))
        (out / "tables.md").write_text("\n".join([legend, *map(markdown, done)]), encoding="utf-8")
