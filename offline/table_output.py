"""Writes a table as Parquet, CSV or JSON Lines: the whole file or nothing."""

import os
from collections.abc import Callable
from pathlib import Path

import polars as pl

from ..features.errors import DataError


def _write_csv(table: pl.DataFrame, path: Path) -> None:
    """A spreadsheet would run a cell that starts like a formula, unless an apostrophe leads."""
    cells = pl.col(pl.String)
    formula = cells.str.contains(r"^\s*[=+@-]") & ~cells.str.contains(r"^-\d+(\.\d+)?$")
    table = table.with_columns(pl.when(~formula).then(cells).otherwise("'" + cells))
    table.write_csv(path, quote_style="non_numeric")


_WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".parquet": pl.DataFrame.write_parquet,
    ".csv": _write_csv,
    ".jsonl": pl.DataFrame.write_ndjson,
}


def check_destination(out: Path, *others: Path | str | None) -> None:
    """Refuses now what `save` would only refuse after the work, and keeps `others` from harm."""
    if out.suffix.lower() not in _WRITERS or out.is_dir():
        raise DataError(f"cannot write {out}: name a file that ends in {', '.join(_WRITERS)}")
    if any(other and out.resolve() == Path(other).resolve() for other in others):
        raise DataError(f"{out} is named twice, and writing would overwrite it")
    out.parent.mkdir(parents=True, exist_ok=True)


def save(table: pl.DataFrame, out: Path) -> None:
    partial = out.with_name(f".{out.name}.{os.getpid()}")
    try:
        _WRITERS[out.suffix.lower()](table, partial)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)
