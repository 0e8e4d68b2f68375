"""A team's rules for turning scores into actions, read from one TOML file."""

import hashlib
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..features.errors import ModstreamError
from ..features.events import PLATFORMS
from ..model import Classifier
from ..model.decision import Thresholds

SIGNALS = ("repeat_target", "pile_on")
MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Policy:
    thresholds: Thresholds
    version: str = "default"
    brake: bool = False
    audit_rate: float = 0.0
    exempt_authors: frozenset[tuple[str, str]] = frozenset()  # (platform, id)
    exempt_phrases: re.Pattern[str] | None = None
    # The count from which each signal is reported. 0 turns it off.
    signals: Mapping[str, int] = field(default_factory=lambda: {"repeat_target": 2, "pile_on": 3})
    borderline: float = 0.5  # a signal lowers the review threshold to this share of itself
    content: bytes | None = None  # the file that it was read from

    @classmethod
    def load(cls, path: Path | None, model: Classifier) -> Self:
        """What the file leaves out, or all without a file, is the model's own or the default."""
        try:
            return cls._parse(path and cls.read(path), model)
        except ValueError as error:
            raise ModstreamError(f"the policy {path} is refused: {error}") from None

    @staticmethod
    def read(path: Path) -> bytes:
        try:
            with path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ModstreamError(f"the policy {path} cannot be read: {error.strerror}") from None

    def for_model(self, model: Classifier) -> Self:
        """The same rules over the thresholds of another model with the same classes."""
        return self._parse(self.content, model)

    @classmethod
    def _parse(cls, content: bytes | None, model: Classifier) -> Self:
        default = cls(model.thresholds)
        if content is None:
            return default
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        if not content.strip():  # as a file is for a moment while an editor writes it
            raise ValueError("it is empty")
        document = tomllib.loads(content.decode("utf-8-sig"))
        top = _Table(document, "")
        top.allow("brake", "audit_rate", "thresholds", "exempt", "signals")
        exempt, signals = top.table("exempt"), top.table("signals")
        exempt.allow("authors", "phrases")
        signals.allow(*SIGNALS, "borderline")
        classes = [name for name in model.classes if name != model.benign]
        return cls(
            _thresholds(top.table("thresholds"), classes, model.thresholds),
            hashlib.sha256(repr(document).encode()).hexdigest()[:8],
            top.get("brake", (bool,), False, "true or false"),
            top.share("audit_rate", default.audit_rate),
            frozenset(pair for name in exempt.texts("authors") for pair in _accounts(name)),
            _pattern(exempt.texts("phrases")),
            {s: signals.get(s, (int,), default.signals[s], "a whole number") for s in SIGNALS},
            signals.share("borderline", default.borderline),
            content,
        )


@dataclass(frozen=True)
class _Table:
    values: dict[str, Any]
    prefix: str

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise ValueError(f"{self.prefix}{key} is not one of {', '.join(keys)}")

    def get(self, key: str, types: tuple[type, ...], default: Any, what: str) -> Any:
        if key in self.values and type(self.values[key]) not in types:
            raise ValueError(f"{self.prefix}{key} must be {what}")
        return self.values.get(key, default)

    def table(self, key: str) -> "_Table":
        return _Table(self.get(key, (dict,), {}, "a table"), f"{self.prefix}{key}.")

    def share(self, key: str, default: Any) -> Any:
        value = self.get(key, (int, float), default, "a number from 0 to 1")
        if value is not None and not 0 <= value <= 1:
            raise ValueError(f"{self.prefix}{key} must be a number from 0 to 1")
        return value

    def texts(self, key: str) -> list[str]:
        values = self.get(key, (list,), [], "a list")
        if any(type(value) not in (str, int) or not str(value).strip() for value in values):
            raise ValueError(f"{self.prefix}{key} must list texts that are not empty")
        return [str(value).strip() for value in values]


def _thresholds(table: _Table, classes: Sequence[str], shipped: Thresholds) -> Thresholds:
    def pair(table: _Table, review: float, flag: float) -> tuple[float, float]:
        own_review, own_flag = table.share("review", None), table.share("flag", None)
        if None not in (own_review, own_flag) and own_review > own_flag:
            raise ValueError(f"{table.prefix}review is above {table.prefix}flag")
        # One that is inherited gives way, so a new model's thresholds cannot break a policy.
        if own_review is not None:
            return own_review, max(own_review, flag) if own_flag is None else own_flag
        flag = flag if own_flag is None else own_flag
        return min(review, flag), flag

    table.allow("review", "flag", *classes)
    by_class = {}
    for name in classes:
        table.table(name).allow("review", "flag")
        review, flag = shipped.by_class.get(name, (None, None))
        inherited = (
            shipped.review if review is None else review,
            shipped.flag if flag is None else flag,
        )
        by_class[name] = pair(table.table(name), *pair(table, *inherited))
    return Thresholds(*pair(table, shipped.review, shipped.flag), by_class)


def _accounts(name: str) -> list[tuple[str, str]]:
    """Ids of different platforms never meet, so a bare id is a plain one, and a DID Bluesky's."""
    platform, _, id = name.partition(":")
    if platform in PLATFORMS and id:
        return [(platform, id)]
    return [("plain", name), ("bluesky", name)] if platform == "did" else [("plain", name)]


def _pattern(phrases: list[str]) -> re.Pattern[str] | None:
    longest_first = sorted(phrases, key=len, reverse=True)
    choices = "|".join(r"\s+".join(map(re.escape, phrase.split())) for phrase in longest_first)
    return re.compile(rf"(?<!\w)(?:{choices})(?!\w)", re.IGNORECASE) if phrases else None
