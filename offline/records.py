"""A file of events, or a table of texts, as the records that a worker would read."""

import codecs
import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ..features import catalogue
from ..features.errors import BadRecord, DataError
from ..features.events import FieldMap, limits, plain
from ..features.events.reader import Record, form

if TYPE_CHECKING:
    from .table_files import Skipped

CHUNK_RECORDS = 2048
_BLOCK_BYTES = 1 << 20
_ROLES = ("id", "text", "author_id", "created_at")


class Chunk(NamedTuple):
    lines: Sequence[int]
    records: Sequence[Record]
    features: catalogue.Matrix | None = None  # where a prepared table has them


@dataclass
class RecordFile:
    """`path` None is standard input, as JSON Lines. Memory stays flat, but for one JSON array."""

    path: Path | None
    mapping: FieldMap = field(default_factory=FieldMap)
    text_column: str | None = None
    _skipped: "Skipped | None" = None

    def complaints(self) -> list[str]:
        """The rows of a table that could not be used."""
        return self._skipped.messages() if self._skipped else []

    def raw(self) -> Iterator[Chunk]:
        """JSON Lines come as they are written, and anything else as objects."""
        if self.path is None:
            yield from _lines(sys.stdin.buffer)  # pyright: ignore[reportArgumentType]
            return
        with self.path.open("rb") as file:
            start = file.peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
            suffix = self.path.suffix.lower()
            if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise DataError(f"{self.path} is UTF-16: save it as UTF-8")
            if start.startswith(b"\x1f\x8b"):
                raise DataError(f"{self.path} is compressed: unpack it first")
            named = suffix in (".json", ".jsonl", ".ndjson")
            if start.startswith((b"{\n", b"{\r")) or (named and start.startswith(b"[")):
                yield from _document(self.path, file.read())
            elif named or start.startswith(b'{"') or not self.path.is_file():
                yield from _lines(file)
            else:
                yield from self._table(self.path)

    def completed(self) -> Iterator[Chunk]:
        """Like `raw`, but a row needs only text, under any usual name. Its line is then its id."""
        for chunk in self.raw():
            records = list(map(self._complete, chunk.lines, chunk.records))
            yield chunk._replace(records=records)

    def _complete(self, line: int, record: Record) -> Record:
        row: Any = record
        if isinstance(record, bytes) and len(record) <= limits.RECORD_BYTES:
            try:
                row = orjson.loads(record)
            except orjson.JSONDecodeError:
                return record  # The reader says what is wrong with it.
        if type(row) is not dict:
            return record
        mapped = "text" in self.mapping.fields
        if self.text_column and self.text_column in row:
            row["text"] = row[self.text_column]
        elif "text" not in row and not mapped and (name := _text_key(row)):
            row["text"] = row[name]
        if "id" not in row and ("text" in row or (mapped and "type" not in row)):
            row["id"] = line
        return row

    def _table(self, path: Path) -> Iterator[Chunk]:
        import polars as pl

        from .tables import METADATA, ROW, STORE_FEATURES, Columns, Skipped, read_table

        paths = {**self.mapping.kept, **self.mapping.fields}
        text = self.text_column or ".".join(paths.get("text", ())) or None
        wanted = {".".join(steps) for steps in paths.values()} - {*_ROLES, text}
        self._skipped = Skipped()
        for table in read_table(path, self._skipped, Columns(text, metadata=sorted(wanted))):
            own = [c for c in table.columns if c.startswith(METADATA)]
            columns = [pl.col(role) for role in _ROLES if role in table.columns]
            columns += [pl.nth(table.columns.index(METADATA + c)).alias(c) for c in wanted]
            if text and text not in _ROLES and paths:
                columns.append(pl.col("text").alias(text))
            if own := [c for c in own if c.removeprefix(METADATA) not in wanted]:
                fields = [pl.nth(table.columns.index(c)).alias(c[len(METADATA) :]) for c in own]
                columns.append(pl.struct(fields).alias("metadata"))
            for part in table.iter_slices(CHUNK_RECORDS):
                features = None
                if present := [name for name in STORE_FEATURES if name in part.columns]:
                    features = catalogue.unknown(len(part))
                    features[:, [catalogue.COLUMN[n] for n in present]] = part[present].to_numpy()
                yield Chunk(part[ROW].to_list(), part.select(columns).to_dicts(), features)


def _lines(file: io.BufferedReader) -> Iterator[Chunk]:
    """Whatever has arrived is passed on at once, so that a pipe's lines are not held back."""
    number, partial = 1, bytearray()
    while True:
        block = file.read1(_BLOCK_BYTES)
        *lines, tail = block.split(b"\n") if block else (b"", b"")
        if lines:
            lines[0], partial = bytes(partial) + lines[0], bytearray()
        if len(partial) <= limits.IDENTIFY_BYTES:  # More could not change its refusal.
            partial += tail
        if lines and number == 1:
            lines[0] = lines[0].removeprefix(codecs.BOM_UTF8)
        rows = [(number + i, line) for i, line in enumerate(lines) if line and not line.isspace()]
        number += len(lines)
        for start in range(0, len(rows), CHUNK_RECORDS):
            numbers, records = zip(*rows[start : start + CHUNK_RECORDS], strict=True)
            yield Chunk(numbers, records)
        if not block:
            return


def _document(path: Path, content: bytes) -> Iterator[Chunk]:
    try:
        document = orjson.loads(content.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise DataError(f"{path} is neither JSON nor JSON Lines: {error}") from None
    items = document if type(document) is list else [document]
    for start in range(0, len(items), CHUNK_RECORDS):
        records = list(map(orjson.dumps, items[start : start + CHUNK_RECORDS]))
        yield Chunk(range(start + 1, start + len(records) + 1), records)


def _text_key(row: dict[str, Any]) -> str | None:
    """Where a row that is no event of a known form has its text."""
    try:
        if form(row) is not plain.read or row.get("type") in plain.CHANGES:
            return None
    except BadRecord:
        pass
    from .tables import text_column

    return text_column(tuple(key for key, value in row.items() if type(value) is str))
