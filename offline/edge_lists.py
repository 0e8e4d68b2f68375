"""Files with an edge a row: networkx's and SNAP's edge lists, and tables as people save them."""

import bz2
import csv
import gzip
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ..features.errors import DataError
from .table_files import HEADER_WITHIN, ROW, SEPARATORS, Skipped, read_chunks
from .tables import column_key

# Its line, its source, its target, its Bluesky record, and whether it goes both ways.
Row = tuple[int, str, str, str, bool]

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_FOLLOWED = ("followee", "followed", "following", "follows", "friend", "target")
# Usual names, likeliest pair first, without "id" and the like at their end.
PAIRS = [
    *product(("source", "src", "from"), ("target", "dst", "dest", "destination", "to")),
    *product(["follower"], (*_FOLLOWED, "user", "account")),
    *product(
        ("author", "user", "account", "did", "actor", "sender"),
        (*_FOLLOWED, "subject", "mention", "mentioned", "replytoauthor", "recipient", "receiver"),
    ),
    ("user1", "user2"), ("node1", "node2"), ("id1", "id2"),
]  # fmt: skip
_NAMES = frozenset(chain.from_iterable(PAIRS))
_LONGEST_LINE = 100_000


@dataclass(frozen=True)
class EdgeColumns:
    """The columns that the user named. Otherwise they are found by their usual names."""

    source: str | None = None
    target: str | None = None


class _Places(NamedTuple):
    source: int
    target: int
    link: int | None = None
    kind: int | None = None

    def row(self, line: int, cells: Sequence[str], skipped: Skipped) -> Iterator[Row]:
        source, target, link, kind = (
            cells[at] if at is not None and at < len(cells) else "" for at in self
        )
        kind = kind.strip().lower()
        if kind in ("unfollow", "block", "mute"):
            skipped.add(f"its type is {kind}", [line])
        else:
            yield line, source, target, link, kind == "undirected"  # as Gephi writes it


def read_edge_table(
    path: Path, columns: EdgeColumns, skipped: Skipped, notes: list[str]
) -> Iterator[Row]:
    """Parquet or JSON Lines."""
    for number, chunk in enumerate(read_chunks(path, len, skipped)):
        names = [
            name for name, dtype in chunk.schema.items() if name != ROW and not dtype.is_nested()
        ]
        if not (places := _find(names, columns)):
            raise _unnamed(path, names)
        if not number:
            notes.append(_note(names, places))
        cells = chunk[names].cast(pl.String).fill_null("").rows()
        for line, row in zip(chunk[ROW], cells, strict=True):
            yield from places.row(line, row, skipped)


def read_edge_list(
    path: Path, columns: EdgeColumns, skipped: Skipped, notes: list[str]
) -> Iterator[Row]:
    """Lines of text, with a header or without."""
    lines = _lines(path)
    start = list(islice(lines, 2 * HEADER_WITHIN))
    if not start:
        return
    for row, (_, line) in enumerate(start[:HEADER_WITHIN]):
        for separator in SEPARATORS + " ":
            names = _cells(line, separator)
            # A title is words between spaces too, so it must not pass for a header.
            if (places := _find(names, columns)) and (separator != " " or min(places[:2]) == 0):
                notes.append(_note(names, places))
                rest = chain(start[row + 1 :], lines)
                yield from _under_header(rest, separator, names, places, skipped)
                return

    separator, cells = _without_header(path, [line for _, line in start], columns)
    more = ", and the rest is not used" if len(cells) > 2 else ""
    notes.append(f"no header: a line has the source and then the target{more}")
    for number, line in chain(start, lines):
        yield from _Places(0, 1).row(number, _cells(line, separator), skipped)


def _under_header(
    lines: Iterator[tuple[int, str]],
    separator: str,
    names: list[str],
    places: _Places,
    skipped: Skipped,
) -> Iterator[Row]:
    for number, line in lines:
        # A quoted cell, such as an account's description, may run over several lines.
        for _ in range(100):
            if line.count('"') % 2 == 0 or not re.search(f'(^|[{separator}]) *"', line):
                break
            line += "\n" + (more := next(lines, (0, '"')))[1]
            if not more[0] or len(line) > _LONGEST_LINE:
                raise DataError(f"line {number} opens a quote that is never closed")
        cells = _cells(line, separator)
        if cells == names:
            skipped.add("a repeated header", [number])
        elif any(map(str.strip, cells[len(names) :])):
            skipped.add("more cells than the header has", [number])
        else:
            yield from places.row(number, cells, skipped)


def _without_header(path: Path, lines: list[str], columns: EdgeColumns) -> tuple[str, list[str]]:
    """The separator and the first line's cells, unless that line is not an edge like the others."""
    bare = [re.sub(r"\s\{.*\}$", "", line) for line in lines]  # networkx's attributes have commas
    split = {s: [_cells(line, s) for line in bare] for s in "\t;|, "}
    separator = max(split, key=lambda s: sum(len(cells) > 1 for cells in split[s]))
    first, *others = split[separator]

    def looks_like_ids(cells: list[str]) -> bool:
        return any(re.match(r"\s*(\d|did:)", cell) for cell in cells[:2])

    odd = not looks_like_ids(first) and sum(map(looks_like_ids, others)) > len(others) / 2
    named = any(_key(cell) in _NAMES or re.search(r"[_ ](id|name)$", cell, re.I) for cell in first)
    if len(first) < 2 or odd or named or columns.source or columns.target:
        raise _unnamed(path, first)
    return separator, first


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are neither empty nor comments."""
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
                if "\0" in line or len(line) == _LONGEST_LINE:
                    raise DataError(f"{path} is not a list of edges in UTF-8: see line {number}")
                if line.strip(SEPARATORS + ' "\n') and not re.match(r"\s*(#(?!N/A)|%)", line):
                    yield number, line.rstrip("\n")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text: save it as UTF-8 (CSV UTF-8)") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path} is a damaged archive: {error}") from error


def _cells(line: str, separator: str) -> list[str]:
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(None if separator == " " else separator)


def _key(name: str) -> str:
    """One key for "Source", "source_id", "sourceUserId" and the like."""
    key = column_key(re.sub(r"(?i)[_ ]did\s*$", "", name))
    return re.sub(r"(?<=..)(user|node|account)?(id|idstr)?$", "", key)


def _find(names: Sequence[str], columns: EdgeColumns) -> _Places | None:
    exact = {name.strip().casefold(): at for at, name in enumerate(names)}
    usual = {_key(name): at for at, name in reversed(list(enumerate(names)))}
    for pair in PAIRS:
        source, target = (
            exact.get(asked.strip().casefold()) if asked else usual.get(name)
            for asked, name in zip((columns.source, columns.target), pair, strict=True)
        )
        if source is not None and target is not None and source != target:
            return _Places(source, target, exact.get("rkey", exact.get("uri")), exact.get("type"))
    return None


def _note(names: Sequence[str], places: _Places) -> str:
    return f"edges go from {names[places.source].strip()!r} to {names[places.target].strip()!r}"


def _unnamed(path: Path, names: Sequence[str]) -> DataError:
    there = ", ".join(repr(name[:40]) for name in names[:20])
    return DataError(
        f"{path}: name the columns of who follows or mentions, and whom, with --source-column and "
        f"--target-column. The file starts with: {there}"
    )
