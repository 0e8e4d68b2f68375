"""Moderators' decisions, from a topic or from a file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson

from ...features.errors import DataError
from ...features.events import PLATFORMS
from ..labelled import fold
from ..table_files import ROW, Skipped, read_chunks
from ..table_times import cell_time
from ..tables import USUAL_NAMES, column_key

if TYPE_CHECKING:
    from ...stream.kafka import Cluster

# Each field's usual names. `created_at` is not among them: beside an id it is the post's time.
_NAMES = {
    "id": USUAL_NAMES["id"].split(),
    "label": ["label", "decision", "class", "verdict", "category", "classification"],
    "platform": ["platform"],
    "decided_at": ["decidedat", "reviewedat", "decisiontime", "timestamp", "time", "date"],
    "removed": ["removed", "isremoved"],
}
_TRUTH = {"true": True, "yes": True, "y": True, "1": True}
_TRUTH |= {"false": False, "no": False, "n": False, "0": False, "": False}
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+|\d{16,}\.0")


class Decision(NamedTuple):
    id: str
    label: str
    platform: str | None = None
    time: float | None = None  # Unix seconds
    removed: bool = False  # the moderator took the post down


class _Unusable(Exception):
    """One decision cannot be used, though the others can."""


@dataclass
class DecisionReader:
    id_column: str | None = None
    label_column: str | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)  # the team's label: the model's class
    removing: Sequence[str] = ()  # labels that always mean that the post was taken down
    skipped: Skipped = field(default_factory=Skipped)

    def __post_init__(self) -> None:
        self.renamed = {fold(theirs): fold(ours) for theirs, ours in self.renamed.items()}
        self.removing = [fold(label) for label in self.removing]

    def file(self, path: Path) -> Iterator[Decision]:
        for chunk in read_chunks(path, self._header_score, self.skipped):
            try:
                columns = self._columns(chunk.columns)
            except (_Unusable, DataError) as error:
                there = ", ".join(repr(name[:40]) for name in chunk.columns[:40] if name != ROW)
                raise DataError(f"{path}: {error}. Its columns: {there}") from None
            for row in chunk.iter_rows(named=True):
                try:
                    yield self._decision({role: row[name] for role, name in columns.items()})
                except _Unusable as error:
                    self.skipped.add(str(error), [row[ROW]])
                except DataError as error:
                    raise DataError(f"{path}, {self.skipped.unit} {row[ROW]}: {error}") from None

    def topic(self, cluster: "Cluster", topic: str) -> Iterator[Decision]:
        """A record cannot be mended as a file can, so a bad one is counted and passed over."""
        if not cluster.exists(topic):
            raise DataError(f"there is no topic {topic!r}: see --feedback-topic and --decisions")
        self.skipped.unit = "offset"
        for messages in cluster.scan(topic):
            for message in messages:
                try:
                    decision = self._record(message.value())
                except (_Unusable, DataError) as error:
                    self.skipped.add(str(error), [message.offset()])
                    continue
                yield decision._replace(time=decision.time or message.timestamp()[1] / 1000)

    def _record(self, value: bytes | None) -> Decision:
        try:
            record = orjson.loads(value or b"")
        except orjson.JSONDecodeError:
            record = None
        if type(record) is not dict:
            raise _Unusable("not a JSON object")
        columns = self._columns(list(record))
        return self._decision({role: record[name] for role, name in columns.items()})

    def _header_score(self, cells: Sequence[str]) -> int:
        # Separators are dropped from a key, so an unsplit "post,id" must not pass for a name.
        names = tuple(cell for cell in cells if not re.search(r"[,;|\t]", cell))
        return sum(map(bool, _candidates(names, self.id_column, self.label_column).values()))

    def _columns(self, names: Sequence[str]) -> dict[str, str]:
        found = _candidates(tuple(names), self.id_column, self.label_column)
        for role in ("id", "label"):
            if not found[role]:
                raise _Unusable(f"no {role}: name its column with --{role}-column")
            # Of `id` and `post_id`, or `label` and `decision`, either could be the one.
            if len(found[role]) > 1:
                raise DataError(f"several columns could be the {role}: see --{role}-column")
        return {role: columns[0] for role, columns in found.items() if columns}

    def _decision(self, values: Mapping[str, Any]) -> Decision:
        cells = {role: _text(values.get(role)) for role in _NAMES}
        label, platform = fold(cells["label"]), cells["platform"].lower()
        if not cells["id"] or not label:
            raise _Unusable("no label" if cells["id"] else "no id")
        if column_key(cells["id"]) in _NAMES["id"] and label in _NAMES["label"]:
            raise _Unusable("a repeated header")
        if _ROUNDED.fullmatch(cells["id"]):
            raise _Unusable("the id was rounded as a number: save ids as text")
        if platform and platform not in PLATFORMS:
            raise _Unusable(f"the platform is none of {', '.join(PLATFORMS)}")
        removed = _TRUTH.get(fold(cells["removed"]))
        if removed is None:
            raise DataError("`removed` must be true or false")
        time = cell_time(cells["decided_at"]) if cells["decided_at"] else None
        own = self.renamed.get(label, label)
        return Decision(
            re.sub(r"^(\d+)\.0$|^'(?=[=+@\d-])", r"\1", cells["id"]),  # as spreadsheets leave ids
            own,
            platform or None,
            time and time.timestamp(),
            removed or label in self.removing or own in self.removing,
        )


@lru_cache
def _candidates(names: tuple[str, ...], id: str | None, label: str | None) -> dict[str, list[str]]:
    """For each field, the columns that could be it, likeliest first."""
    by_key = {column_key(name): name for name in reversed(names)}
    asked = {role: [column_key(name)] for role, name in (("id", id), ("label", label)) if name}
    return {
        role: [by_key[key] for key in keys if key in by_key]
        for role, keys in (_NAMES | asked).items()
    }


def _text(value: Any) -> str:
    text = "" if value is None or isinstance(value, dict | list) else str(value).strip()
    return "" if text.lower() in _MISSING else text
