"""A table's file as chunks of rows, whichever way it was saved. Memory stays flat."""

import csv
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import orjson
import polars as pl

from ..features.errors import DataError

ROW = "__row__"  # The line on which a row starts, or its number in a file without lines.
CHUNK_ROWS = 8192
HEADER_WITHIN = 30  # Lines of titles and notes that may stand above the header.
MAX_CELL = 10_000_000  # Characters. An unclosed quote would otherwise read the whole file.
SEPARATORS = ",\t;|"
_NO_SEPARATOR = "\x1f"
_SHOWN = 5

# How well some cells would do as the header: 0 for not at all.
HeaderScore = Callable[[Sequence[str]], int]


@dataclass
class Skipped:
    """The rows that could not be used: how many for each cause, and where the first few are."""

    unit: str = "line"
    counts: Counter[str] = field(default_factory=Counter)
    places: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def add(self, cause: str, rows: Sequence[int]) -> None:
        if len(rows):
            self.counts[cause] += len(rows)
            self.places[cause] += rows[: _SHOWN - len(self.places[cause])]

    def __len__(self) -> int:
        return self.counts.total()

    def messages(self) -> list[str]:
        return [
            f"skipped {count:,} {'row' if count == 1 else 'rows'}: {cause} ({self.unit} "
            f"{', '.join(map(str, self.places[cause]))}{', ...' if count > _SHOWN else ''})"
            for cause, count in self.counts.items()
        ]


def read_chunks(path: Path, header: HeaderScore, skipped: Skipped) -> Iterator[pl.DataFrame]:
    """The file's rows under its own column names, with their place in `ROW`."""
    if path.is_dir():
        raise DataError(f"{path} is a folder, not a table")
    if not path.is_file():
        raise DataError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
    with path.open("rb") as file:
        start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    suffix = path.suffix.lower()
    if not start:
        raise DataError(f"{path} is empty")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise DataError(f"{path} is a workbook or an archive: save the table as CSV UTF-8")
    if start.startswith(b"PAR1"):
        return _parquet(path, skipped)
    if suffix in (".jsonl", ".ndjson", ".json") or start.startswith(b'{"'):
        return (_json_array if start.startswith(b"[") else _json_lines)(path, skipped)
    return _delimited(path, header, skipped)


@contextmanager
def _open(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8 (CSV UTF-8)") from error


def _parquet(path: Path, skipped: Skipped) -> Iterator[pl.DataFrame]:
    skipped.unit = "row"
    try:
        table = pl.scan_parquet(path, glob=False, row_index_name=ROW, row_index_offset=1)
        if isinstance(nested := table.collect_schema().get("metadata"), pl.Struct):
            names = [f"metadata.{inner.name}" for inner in nested.fields]
            table = table.with_columns(pl.col("metadata").struct.rename_fields(names))
            table = table.unnest("metadata")
        # Each slice decodes the row groups that it touches, so slices are larger than chunks.
        step = 16 * CHUNK_ROWS
        for start in range(0, table.select(pl.len()).collect().item(), step):
            yield from table.slice(start, step).collect().iter_slices(CHUNK_ROWS)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path} is a damaged Parquet file: {error}") from error


def _json_array(path: Path, skipped: Skipped) -> Iterator[pl.DataFrame]:
    skipped.unit = "item"
    with _open(path) as file:
        try:
            items = orjson.loads(file.read())
        except orjson.JSONDecodeError as error:
            raise DataError(f"{path} is not valid JSON: {error}") from error
    yield from _objects(enumerate(items, 1), skipped)


def _json_lines(path: Path, skipped: Skipped) -> Iterator[pl.DataFrame]:
    def parsed(line: str) -> Any:
        try:
            return orjson.loads(line)
        except orjson.JSONDecodeError:
            return None

    with _open(path) as file:
        lines = ((number, parsed(line)) for number, line in enumerate(file, 1) if line.strip())
        yield from _objects(lines, skipped)


def _objects(items: Iterator[tuple[int, Any]], skipped: Skipped) -> Iterator[pl.DataFrame]:
    while chunk := list(islice(items, CHUNK_ROWS)):
        skipped.add("not a JSON object", [n for n, item in chunk if not isinstance(item, dict)])
        flat = {n: _flat(item) for n, item in chunk if isinstance(item, dict)}
        names = dict.fromkeys(name for row in flat.values() for name in row)
        columns = {name: [row.get(name) for row in flat.values()] for name in names}
        if flat:
            yield _frame(columns, list(flat))


def _flat(item: dict[str, Any]) -> dict[str, str]:
    """An object's values as text, with those of inner objects as `outer.inner`."""
    cells: dict[str, str] = {}
    for name, value in item.items():
        inner = value.items() if isinstance(value, dict) else [(None, value)]
        for key, cell in inner:
            if cell is not None and not isinstance(cell, dict | list):
                cells[name if key is None else f"{name}.{key}"] = str(cell)
    return cells


def _frame(columns: dict[str, Any], rows: list[int]) -> pl.DataFrame:
    strings = [pl.Series(name, cells, pl.String) for name, cells in columns.items() if name != ROW]
    return pl.DataFrame([*strings, pl.Series(ROW, rows, pl.UInt32)])


def _delimited(path: Path, header: HeaderScore, skipped: Skipped) -> Iterator[pl.DataFrame]:
    csv.field_size_limit(MAX_CELL)
    score, line, separator, names = _find_header(path, header)
    # "thanks, text" is a post, not a header, unless the file's name says that it is a table.
    sure = score > 1 or (score and line == 1 and separator == "\t")
    if path.suffix.lower() not in (".csv", ".tsv") and not sure:
        yield from _plain_lines(path)
        return
    quoted = separator not in "\t|" or _quotes_balance(path, separator)
    rows = _rows(path, line, separator, quoted, len(names), skipped)
    while chunk := list(islice(rows, CHUNK_ROWS)):
        numbers, cells = zip(*chunk, strict=True)
        frame = _frame(dict(zip(names, zip(*cells, strict=True), strict=True)), list(numbers))
        # An apostrophe is how a cell that looks like a formula is kept as text.
        yield frame.with_columns(pl.col(pl.String).str.replace(r"^'(\s*[=+@-])", "${1}"))


def _plain_lines(path: Path) -> Iterator[pl.DataFrame]:
    with _open(path) as file:
        lines = enumerate(file, 1)
        while chunk := list(islice(lines, CHUNK_ROWS)):
            texts = [line.rstrip("\r\n") for _, line in chunk]
            yield _frame({"text": texts}, [number for number, _ in chunk])


def _find_header(path: Path, header: HeaderScore) -> tuple[int, int, str, list[str]]:
    """The header's score, line, separator and names. Failing a known name, the widest line."""
    with _open(path) as file:
        lines = list(islice(file, HEADER_WITHIN))
    if "\0" in lines[0]:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8 (CSV UTF-8)")
    candidates = [
        (header(cells), number, separator, cells)
        for number, line in enumerate(lines, 1)
        for separator in SEPARATORS
        for cells in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
        if any(cells)
    ]
    if not candidates:
        raise DataError(f"{path} has no header in its first {HEADER_WITHIN} lines")
    score, line, separator, cells = max(candidates, key=lambda c: (c[0], -c[1], len(c[3])))
    if not score:
        # Posts are full of commas, so only the first line with several cells can be trusted.
        score, line, separator, cells = max(
            candidates, key=lambda c: (len(c[3]) > 1, -c[1], len(c[3]))
        )
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = cell.strip()
        names.append(name if name and name not in names else f"{name or 'column'} {number}")
    return score, line, separator if len(names) > 1 else _NO_SEPARATOR, names


def _quotes_balance(path: Path, separator: str) -> bool:
    """Whether quotes are syntax, as a spreadsheet writes them, or text, as in a raw dump."""
    with _open(path) as file:
        try:
            rows = csv.reader(file, delimiter=separator, strict=True)
            # A cell with both a separator and a line break is two stray quotes, rows apart.
            return not any(separator in cell and "\n" in cell for row in rows for cell in row)
        except csv.Error:
            return False


def _rows(
    path: Path, header_line: int, separator: str, quoted: bool, width: int, skipped: Skipped
) -> Iterator[tuple[int, list[str]]]:
    with _open(path) as file:
        *titles, header = islice(file, header_line)
        for number, title in enumerate(titles, 1):
            if sum(bool(cell.strip()) for cell in title.split(separator)) == width:
                skipped.add("above the header", [number])
        reader = csv.reader(
            file,
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=f"{separator} " in header,
            strict=True,
        )
        while True:
            line = header_line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                lost = range(line, header_line + reader.line_num + 1)
                skipped.add("a quote is misplaced or never closed", lost)
                continue
            if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                skipped.add(
                    f"more cells than the header has: quote text with {separator!r}", [line]
                )
            elif any(map(str.strip, cells)):
                yield line, cells if len(cells) == width else (cells + [""] * width)[:width]
