"""Joins labelled events with moderators' decisions, into a weighted training table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from ...features import catalogue
from ...features.errors import DataError
from ...features.events.limits import CLOCK_SKEW_SECONDS
from ...features.events.reader import Record
from .. import splits
from ..labelled import Labelled, fold
from ..tables import METADATA
from .decisions import Decision
from .history import History, Key, Period, Verdict, read_history
from .weights import Coverage

METADATA_KEYS = 256  # The commonest become columns. Producers may use a new key on every post.
_SHOWN = 5


class Row(NamedTuple):
    key: Key
    verdict: Verdict
    label: str


@dataclass(frozen=True)
class Export:
    table: pl.DataFrame
    coverage: Coverage
    left_out: dict[str, list[str]]  # the ids of decided posts, by cause
    warnings: list[str]

    def messages(self) -> list[str]:
        return [
            f"left out {len(ids):,}: {cause} "
            f"({', '.join(id[:80] for id in ids[:_SHOWN])}{', ...' * (len(ids) > _SHOWN)})"
            for cause, ids in self.left_out.items()
        ] + self.warnings

    def split(self, share: float, seed: int) -> tuple[pl.DataFrame, pl.DataFrame, str]:
        """The rows to train on, those to test on, and how they were told apart."""
        classes = tuple(self.table["label"].unique().sort())
        parts = splits.validation(Labelled("the export", self.table, classes), share, seed)
        return self.table[parts.kept], self.table[parts.held], parts.describe()


def export(
    decisions: Iterable[Decision],
    records: Iterable[Record],
    period: Period,
    platform: str | None = None,
) -> Export:
    """`platform` is that of the decisions that name none. A post without a decision is no row."""
    decisions = list(decisions)
    history = read_history(records if decisions else (), {d.id for d in decisions}, period)
    by_post: defaultdict[Key, list[Decision]] = defaultdict(list)
    for decision in decisions:
        own = decision.platform or platform or _only_platform(decision.id, history.platforms)
        by_post[own, decision.id].append(decision)

    rows, left_out, coverage = [], defaultdict(list), Coverage(history.seen)
    for key, made in by_post.items():
        if all(decision.time for decision in made):
            made.sort(key=lambda decision: decision.time or 0)
        verdicts = sorted(history.verdicts.get(key, ()), key=lambda verdict: verdict.time)
        coverage.decided.update(v.stratum for v in verdicts if period.holds(v.time))
        judged = _judged(verdicts, made[-1].time)
        if not verdicts:
            cause = "no verdict has this id"
        elif judged is None:
            cause = "edited, and no time of decision tells which text was judged"
        elif not period.holds(judged.time):
            cause = "scored outside the period"
        else:
            cause = _why_not(key, verdicts, judged, made, history)
        if cause:
            left_out[cause].append(":".join(key))
        elif judged:
            rows.append(Row(key, judged, made[-1].label))

    rows.sort(key=lambda row: row.verdict.time)
    weights = coverage.weights([row.verdict.stratum for row in rows], [row.label for row in rows])
    keys = Counter(name for row in rows for name in row.verdict.metadata)
    table = _table(rows, weights, sorted(name for name, _ in keys.most_common(METADATA_KEYS)))
    warnings = _warnings(rows, history, len(keys)) + (coverage.warnings() if rows else [])
    return Export(table, coverage, left_out, warnings)


def _only_platform(id: str, platforms: set[str]) -> str:
    if "bluesky" in platforms and id.startswith("at://"):
        return "bluesky"
    if len(others := platforms - {"bluesky"}) > 1:
        raise DataError(
            f"the verdicts are of {' and '.join(sorted(others))} posts, whose ids may collide: "
            "give each decision a `platform`, or see --platform"
        )
    return next(iter(others), "plain")


def _judged(verdicts: Sequence[Verdict], decided: float | None) -> Verdict | None:
    """The verdict that the moderator saw, if that can be told."""
    fresh = {verdict.text for verdict in verdicts if not verdict.replayed}
    verdicts = [v for v in verdicts if not (v.replayed and v.text in fresh)]
    if earlier := [v for v in verdicts if decided is not None and v.time <= decided]:
        return earlier[-1]
    # A team's old decisions are older than the verdicts on its backlog.
    if len({verdict.text for verdict in verdicts}) == 1:
        return verdicts[-1 if decided is None else 0]
    return None


def _why_not(
    key: Key,
    verdicts: Sequence[Verdict],
    judged: Verdict,
    made: Sequence[Decision],
    history: History,
) -> str | None:
    for verdict in verdicts:
        erased = history.erased.get((key[0], verdict.author or ""))
        # A backlog or a replay is scored after the erasure, so the post's own time must be later.
        if erased is not None and min(verdict.time, verdict.created or 0) <= erased:
            return "the account was deleted"
    if key in history.deleted and not _removed(made, history.deleted[key]):
        return "deleted, and no decision says `removed`: see --removes"
    if judged.text is None and judged.truncated:
        return "the verdict was too large for its topic, and has no text"
    if judged.text is None:
        return "the verdict has no text, as with --omit-text"
    return None if judged.text.strip() else "the post has no text"


def _removed(made: Sequence[Decision], deleted: float) -> bool:
    """Whether the decision in force took the post down. A tool may record it just afterwards."""
    for time in (deleted, deleted + CLOCK_SKEW_SECONDS):
        before = [decision for decision in made if (decision.time or 0) <= time]
        if before and before[-1].removed:
            return True
    return False


def _table(rows: Sequence[Row], weights: Sequence[float], keys: Sequence[str]) -> pl.DataFrame:
    verdicts, features = [row.verdict for row in rows], catalogue.unknown(len(rows))
    for number, verdict in enumerate(verdicts):
        # A replayed verdict read the state of a later time, which holds the post itself.
        known = catalogue.TWEET if verdict.replayed else slice(None)
        features[number, known] = list(catalogue.unpack(verdict.features).values())[known]
    authors = [verdict.author for verdict in verdicts]
    if len({row.key[0] for row in rows}) > 1:  # or a split would take two authors for one
        authors = [a and f"{row.key[0]}:{a}" for a, row in zip(authors, rows, strict=True)]
    texts = {
        "platform": [row.key[0] for row in rows],
        "id": [row.key[1] for row in rows],
        "author_id": authors,
        "text": [verdict.text for verdict in verdicts],
        "label": [row.label for row in rows],
        "sample": [verdict.stratum.sample for verdict in verdicts],
    }
    created = [v.created and round(v.created * 1e6) for v in verdicts]
    return pl.DataFrame(
        [
            *(pl.Series(name, cells, pl.String) for name, cells in texts.items()),
            pl.Series("weight", weights, pl.Float64).round(6),
            pl.Series("created_at", created, pl.Int64, strict=False).cast(pl.Datetime("us", "UTC")),
            *pl.DataFrame(features, catalogue.NAMES, orient="row").fill_nan(None),
            *(
                pl.Series(METADATA + key, [_cell(v.metadata.get(key)) for v in verdicts], pl.String)
                for key in keys
            ),
        ]
    )


def _cell(value: Any) -> str | None:
    return None if value is None or isinstance(value, dict | list) else str(value)


def _warnings(rows: Sequence[Row], history: History, metadata_keys: int) -> list[str]:
    warnings = []
    if history.unreadable:
        warnings.append(f"passed over {history.unreadable:,} records that are no labelled events")
    if replayed := sum(row.verdict.replayed for row in rows):
        warnings.append(f"{replayed:,} rows have only a replayed verdict, and so unknown features")
    if metadata_keys > METADATA_KEYS:
        warnings.append(f"of {metadata_keys:,} metadata keys, the commonest {METADATA_KEYS} stay")
    others = sorted({row.label for row in rows} - set(map(fold, history.classes)))
    if others and history.classes:
        named = ", ".join(repr(name[:40]) for name in others[:_SHOWN])
        warnings.append(
            f"the model has no class {named}, so one trained on this cannot take its place: "
            f"--rename onto {', '.join(sorted(history.classes))}"
        )
    return warnings
