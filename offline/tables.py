"""Finds the columns of a user's table, and gives them the project's names and types."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import polars as pl

from ..features import catalogue
from ..features.errors import DataError
from .table_files import ROW, Skipped, read_chunks

__all__ = [
    "METADATA",
    "ROW",
    "STORE_FEATURES",
    "Columns",
    "Skipped",
    "column_key",
    "read_table",
    "text_column",
]

METADATA = "metadata."
# Tweet features are always worked out from the text, so a table's own are not read.
STORE_FEATURES = catalogue.NAMES[catalogue.TWEET.stop :]
# Each role's usual names, likeliest first, in lower case and with letters and digits only.
USUAL_NAMES = {
    "text": "text fulltext tweettext commenttext posttext messagetext tweet comment commentbody "
    "message content body post sentence utterance review msg tweets comments messages texts",
    "label": "label class labelgold goldlabel category target annotation classification decision "
    "verdict labels toxic istoxic toxicity abusive isabusive offensive isoffensive hate "
    "hatespeech ishate spam isspam flagged y",
    "id": "id idstr tweetid postid commentid messageid",
    "author_id": "authorid userid author user username screenname accountid sender",
    "created_at": "createdat timestamp datetime date time",
    "weight": "weight sampleweight",
}
_COUNTS = ("followers", "following", "posts", "likes", "lists")
_MISSING = ["", "na", "n/a", "#n/a", "nan", "null"]
_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# The numbers that can be read only one way, each with its mark for thousands.
_SPELLINGS = (
    (r"-?(\d+(\.\d*)?(e[+-]?\d+)?|0,\d+|\d+,(\d{1,2}|\d{4,}))", ""),
    (r"-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})", ","),
    (r"-?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})", "."),
    (r"-?\d{1,3}( \d{3})+([.,]\d+)?", " "),
)


@dataclass(frozen=True)
class Columns:
    """The columns that the user named. The others are found by their usual names."""

    text: str | None = None
    label: str | None = None
    author_id: str | None = None
    metadata: Sequence[str] = ()
    # A model's `metadata.active`. Its own keys are read from columns of their bare names too.
    wanted: Sequence[str] = ()


def read_table(
    path: Path,
    skipped: Skipped,
    columns: Columns | None = None,
    labelled: bool = False,
    found: dict[str, str] | None = None,
) -> Iterator[pl.DataFrame]:
    """A CSV, TSV, JSON Lines, Parquet or plain-lines file in chunks, in order.

    Each chunk has `ROW`, `id` (the row's place, failing one of its own) and `text` (never null).
    Where the file has them, it also has `label`, `author_id`, `created_at` and `metadata.NAME` as
    text, and `weight` and the `STORE_FEATURES` as numbers. Unusable rows go to `skipped`, and
    the file's own name for each column to `found`.
    """
    columns = columns or Columns()
    needed = ("text", "label") if labelled else ("text",)
    found = {} if found is None else found
    for chunk in read_chunks(path, lambda cells: _header_score(cells, columns), skipped):
        names = [name for name in chunk.columns if name != ROW]
        first = not found
        # JSON Lines may bring a key late, but a role never moves to another column.
        for role, name in _find(names, columns).items():
            if labelled or role not in ("label", "weight"):
                found.setdefault(role, name)
        if first:
            _require(path, names, found, columns, needed)
        yield _standard(chunk, found, skipped)
    if not found:
        raise DataError("; ".join([f"{path} has no usable rows", *skipped.messages()]))


@lru_cache
def text_column(names: tuple[str, ...]) -> str | None:
    """Which of these columns holds the text, going by its usual names."""
    return _find(names, Columns()).get("text")


def column_key(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _find(names: Sequence[str], columns: Columns) -> dict[str, str]:
    """The file's name for each standard column that it has."""
    by_key = {column_key(name): name for name in reversed(names)}
    asked = {"text": columns.text, "label": columns.label, "author_id": columns.author_id}
    asked |= {n: n.removeprefix(METADATA) for n in columns.wanted if n.startswith(METADATA)}
    asked |= {METADATA + name.removeprefix(METADATA): name for name in columns.metadata}
    found = {
        role: name if name in names else by_key[column_key(name)]
        for role, name in asked.items()
        if name is not None and column_key(name) in by_key
    }
    usual = {role: keys.split() for role, keys in USUAL_NAMES.items() if not asked.get(role)}
    for role, keys in (usual | {name: [column_key(name)] for name in STORE_FEATURES}).items():
        free = (by_key[key] for key in keys if key in by_key and by_key[key] not in found.values())
        if name := next(free, None):
            found[role] = name
    own = (name for name in names if name.lower().startswith(METADATA))
    return found | {METADATA + name[len(METADATA) :]: name for name in own}


def _header_score(cells: Sequence[str], columns: Columns) -> int:
    # Separators are dropped from a key, so an unsplit "comment,text" must not pass for a name.
    found = _find([cell.strip() for cell in cells if not re.search(r"[,;|\t]", cell)], columns)
    return len(found) if "text" in found or len(found) > 1 else 0


def _require(
    path: Path, names: Sequence[str], found: dict[str, str], asked: Columns, needed: Sequence[str]
) -> None:
    there = ", ".join(repr(name[:40]) for name in names[:40]) + (", ..." if names[40:] else "")
    for name in (asked.text, asked.label, asked.author_id, *asked.metadata):
        if name is not None and column_key(name) not in map(column_key, names):
            raise DataError(f"{path} has no column {name!r}. Its columns: {there}")
    for role in needed:
        if role not in found:
            raise DataError(
                f"{path} has no {role} column that I recognise: name it with --{role}-column. "
                f"Its columns: {there}"
            )


def _standard(chunk: pl.DataFrame, found: dict[str, str], skipped: Skipped) -> pl.DataFrame:
    def source(role: str) -> pl.Expr:
        name = found.get(role, "")
        if name not in chunk.columns:
            return pl.lit(None, pl.String)
        if chunk.schema[name].is_nested():
            raise DataError(f"column {name!r} holds lists or objects, not single values")
        return pl.nth(chunk.columns.index(name))  # `pl.col` would take "^a$" for a pattern.

    numeric = [role for role in found if role == "weight" or role in STORE_FEATURES]
    textual = [role for role in found if role not in ("id", "text", *numeric)]
    table = chunk.select(
        ROW,
        _cell(source("id")).fill_null(pl.col(ROW).cast(pl.String)).alias("id"),
        source("text").cast(pl.String).fill_null("").alias("text"),
        *(_cell(source(role)).alias(role) for role in textual),
        *(source(role).alias(role) for role in numeric),
    )
    for role in numeric:
        if table.schema[role].is_numeric():
            table = table.with_columns(pl.col(role).cast(pl.Float32).fill_nan(None))
            continue
        cells = table.select(_cell(pl.col(role)).replace({"None": None, "-": None}))[role]
        values = numbers(cells, whole=role in _COUNTS)
        bad = cells.is_not_null() & values.is_null()
        skipped.add(f"{found[role]!r} is not a plain number", table.filter(bad)[ROW].to_list())
        table = table.with_columns(values.cast(pl.Float32)).filter(~bad)
    return table


def _cell(column: pl.Expr) -> pl.Expr:
    text = column.cast(pl.String).str.strip_chars()
    return pl.when(~text.str.to_lowercase().is_in(_MISSING)).then(text)


def numbers(cells: pl.Series, whole: bool = False) -> pl.Series:
    """Text as numbers, or null. "0,5" is a half, but "1,234" could be either unless `whole`."""
    values = cells.cast(pl.Float64, strict=False)
    spelt = values.is_null() | cells.str.contains(".", literal=True) if whole else values.is_null()
    rows = (spelt & cells.is_not_null()).arg_true()
    read = [_number(cell, whole) for cell in cells[rows]]
    return values.scatter(rows, pl.Series(read, dtype=pl.Float64))


@lru_cache(4096)
def _number(cell: str, whole: bool) -> float | None:
    cell = unicodedata.normalize("NFKC", cell).lower().replace("\N{MINUS SIGN}", "-")
    if whole and re.fullmatch(r"[1-9]\d{0,2}([,.' ]\d{3})+", cell):
        # A count has no fraction, so "1,234" and "1.234" are thousands. "15.000" could be 15.
        return None if re.fullmatch(r"\d+\.000", cell) else float(re.sub(r"\D", "", cell))
    for pattern, thousands in _SPELLINGS:
        if re.fullmatch(pattern, cell):
            return float(cell.replace(thousands, "").replace(",", "."))
    return _TRUTH.get(cell)
