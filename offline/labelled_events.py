"""A public set, a table or a file of events, as all of its events and the labels of some."""

import codecs
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from ..features.errors import DataError
from ..features.events import Events, FieldMap, Reader, plain
from ..features.events.mapping import find
from ..features.events.reader import Record
from ..features.events.values import Document, child, children
from .labelled import Labelled, settle
from .public import SETS, Files, load
from .records import RecordFile
from .replay import plain_events, read_events
from .table_files import read_chunks
from .table_times import cell_time
from .tables import METADATA, ROW, USUAL_NAMES, Columns, Skipped, column_key, read_table

POST = "__post__"  # a labelled row's place among the events' posts
MAX_METADATA = 1_000
# The plain form's fields that a training table lacks.
_LINKS = ("type", "target_id", "mentions", "reply_to_author", "repost")
_PROFILE = tuple(f"author.{name}" for name in plain.PROFILE)


@dataclass(frozen=True)
class LabelledEvents:
    """Follows and unlabelled posts are only in `events`. They shape the state all the same."""

    events: Events
    data: Labelled


def load_events(
    name: str, files: Files, columns: Columns, mapping: FieldMap, benign: str | None
) -> LabelledEvents:
    path, skipped = Path(name), Skipped()
    if not path.is_file():
        whole = load(name, files, columns, benign)
        rows, skipped, benign = whole.rows, whole.skipped, whole.benign
        events = read_events(plain_events(rows))
    elif _is_json(path):
        events, rows = _read_json(path, columns, mapping)
    else:
        rows = _read_table(path, columns, mapping, skipped)
        events = read_events(plain_events(_with_profile(rows)))

    for record, error in events.errors.items():
        skipped.add(str(error), [rows[ROW][record]])
    if not any(events.posts.author):
        hint = "" if name in SETS else ": name their column with --author-column or --map"
        raise DataError("; ".join([f"{name} has no posts with authors{hint}", *skipped.messages()]))
    posts = rows[list(events.posts.record)].with_row_index(POST)
    if "text" not in posts.columns:
        posts = _described(posts, events)
    times = pl.Series("created_at", events.posts.created_at, pl.Datetime("us", "UTC"))
    return LabelledEvents(events, settle(name, posts.with_columns(times), skipped, benign))


def _is_json(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or start.startswith(b'{"')


def _read_json(path: Path, columns: Columns, mapping: FieldMap) -> tuple[Events, pl.DataFrame]:
    """The events, and a row for each record. A page's posts have their own labels."""
    asked = {"author_id": columns.author_id} | {METADATA + name: name for name in columns.metadata}
    mapping = replace(
        mapping, fields=mapping.fields | {k: tuple(v.split(".")) for k, v in asked.items() if v}
    )
    steps, rows = (columns.label or "label").split("."), []

    def label(document: Document) -> str | None:
        return _cell(find(document, tuple(steps)))

    def records() -> Iterator[Record]:
        for chunk in RecordFile(path, mapping, columns.text).completed():
            for line, record in zip(chunk.lines, chunk.records, strict=True):
                document = record if isinstance(record, dict) else {}
                page = [child(document, "data"), *children(document, "data")]
                inner = {str(post.get("id")): label(post) for post in page if label(post)}
                weight = document.get("weight")
                weight = weight if type(weight) in (int, float) else None
                rows.append((line, label(document), orjson.dumps(inner), weight))
                yield record

    events = Reader(mapping).read(records(), repeat(time.time()))
    schema = {ROW: pl.UInt32, "label": pl.String, "inner": pl.Binary, "weight": pl.Float32}
    table = pl.DataFrame(rows, schema, orient="row")
    if events.posts.id and not table["label"].count() and set(table["inner"]) == {b"{}"}:
        raise DataError(f"no event in {path} has {'.'.join(steps)!r}: see --label-column")
    return events, table if table["weight"].count() else table.drop("weight")


def _described(rows: pl.DataFrame, events: Events) -> pl.DataFrame:
    """Adds what the reader found in each post."""
    posts, metadata = events.posts, [own or {} for own in events.posts.metadata]
    names = dict.fromkeys(name for own in metadata for name in own)
    if len(names) > MAX_METADATA:
        raise DataError(f"the events' metadata has over {MAX_METADATA:,} different keys")
    authors = posts.author
    if len(set(posts.platform)) > 1:  # Ids of different platforms never meet.
        authors = [a and f"{p}:{a}" for p, a in zip(posts.platform, authors, strict=True)]
    inner = zip(rows["inner"], posts.id, rows["label"], strict=True)
    columns = {
        "id": posts.id,
        "text": posts.text,
        "label": [orjson.loads(own).get(id, outer) for own, id, outer in inner],
        "author_id": authors,
        **{METADATA + name: [_cell(own.get(name)) for own in metadata] for name in names},
    }
    return rows.drop("inner").with_columns(pl.Series(n, c, pl.String) for n, c in columns.items())


def _cell(value: Any) -> str | None:
    return None if value is None or isinstance(value, dict | list) else str(value).strip() or None


def _read_table(path: Path, columns: Columns, mapping: FieldMap, skipped: Skipped) -> pl.DataFrame:
    mapped = {field: ".".join(steps) for field, steps in mapping.fields.items()}
    own = [mapped.pop(field) for field in list(mapped) if field.startswith(METADATA)]
    columns = Columns(
        mapped.pop("text", columns.text),
        columns.label,
        mapped.pop("author_id", columns.author_id),
        (*columns.metadata, *own),
    )
    rows = pl.concat(read_table(path, skipped, columns, labelled=True), how="diagonal")
    links = _read_links(path, columns, mapped)
    rows = rows.drop(set(rows.columns) & set(links.columns) - {ROW})
    rows = rows.join(links, on=ROW, how="left", maintain_order="left")
    if "type" in rows.columns:
        rows = rows.with_columns(pl.col("type").replace(mapping.types).str.to_lowercase())
    if "created_at" in rows.columns:
        times = []
        for line, cell in rows.select(ROW, "created_at").iter_rows():
            try:
                times.append(cell and cell_time(cell).isoformat())
            except DataError as error:
                raise DataError(f"{path}, {skipped.unit} {line}: {error}") from None
        rows = rows.with_columns(pl.Series("created_at", times, pl.String))
    return rows


def _read_links(path: Path, columns: Columns, mapped: dict[str, str]) -> pl.DataFrame:
    """The table's columns for the plain form's other fields."""
    wanted = {field: column_key(field) for field in (*_LINKS, *_PROFILE)}
    wanted |= {field: column_key(name) for field, name in mapped.items()}
    known = {*" ".join(USUAL_NAMES.values()).split(), *wanted.values()}
    known |= {column_key(name) for name in (columns.text, columns.label, columns.author_id) if name}

    def header(cells: Sequence[str]) -> int:
        return sum(column_key(cell) in known for cell in cells if not re.search(r"[,;|\t]", cell))

    parts = []
    for chunk in read_chunks(path, header, Skipped()):
        if isinstance(chunk.schema.get("author"), pl.Struct):
            chunk = chunk.with_columns(pl.col("author").name.prefix_fields("author.")).unnest(
                "author"
            )
        places = {column_key(name): place for place, name in enumerate(chunk.columns)}
        if lacking := [name for name in mapped.values() if column_key(name) not in places]:
            raise DataError(f"{path} has no column {lacking[0]!r}")
        found = {f: chunk.to_series(places[key]) for f, key in wanted.items() if key in places}
        parts.append(pl.DataFrame([chunk[ROW], *(_typed(f, c).alias(f) for f, c in found.items())]))
    return pl.concat(parts)


def _typed(field: str, column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String))
    # A column of ids with gaps is saved as floats.
    cells = column.cast(pl.String).str.strip_chars().str.replace(r"^(\d+)\.0$", "${1}")
    cells = cells.replace(["", "NA", "N/A", "#N/A", "nan", "NaN", "null", "NULL", "None"], None)
    if field == "mentions":  # 7 9, or 7;9, or a list as Python or JSON writes it
        return cells.str.extract_all(r"""[^\s,;|\[\]"']+""")
    if field in ("repost", "anonymous", "author.verified"):
        return cells.str.to_lowercase().is_in(["1", "true", "yes"])
    return cells


def _with_profile(rows: pl.DataFrame) -> pl.DataFrame:
    """Gathers the profile's columns, which a training table names without `author.`."""
    names = [name for name in (*plain.PROFILE[:-1], *_PROFILE) if name in rows.columns]
    fields = [pl.col(name).alias(name.removeprefix("author.")) for name in names]
    return rows.with_columns(author=pl.struct(fields)) if fields else rows
