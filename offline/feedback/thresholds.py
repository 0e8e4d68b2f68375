"""Thresholds for a review budget or for a precision."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...features.catalogue import COLUMN, Matrix
from ...features.errors import DataError, ModstreamError
from ...features.events.reader import Record
from ...model import Classifier
from ...model.decision import NOT_SCORED
from ...stream.moderator import Moderator
from ...stream.rulings import REASONS
from ..evaluation.results import judge
from ..labelled import Labelled

Floats = NDArray[np.floating]
Batch = tuple[Sequence[Record], Sequence[float], Matrix | None]  # as `Moderator.moderate` takes it

STEPS = 100_000
LEAST_ROWS = 20  # over a threshold: fewer could give any precision
# The thresholds that are tried, in the type in which a worker compares scores with them.
_GRID = (np.arange(STEPS + 1) / STEPS).astype(np.float32)
_SECONDS = {"hour": 3600, "day": 86400, "week": 7 * 86400}


class Budget(NamedTuple):
    """A share of the posts or, with `seconds`, a number of posts in that time."""

    amount: float
    seconds: int | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if rate := re.fullmatch(r"([1-9]\d{0,11})\s*/\s*(hour|day|week)", text.strip().lower()):
            return cls(int(rate[1]), _SECONDS[rate[2]])
        return cls(parse_share(text, "--budget", "2%, 0.02 or 500/day"))


def parse_share(text: str, flag: str, examples: str) -> float:
    found = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", text.strip())
    share = float(found[1]) / (100 if found[2] else 1) if found else 0
    if not 0 < share < 1:
        raise ModstreamError(f"{flag} {text!r} is not a share below one, such as {examples}")
    return share


class Proposal(NamedTuple):
    threshold: float
    evidence: str


@dataclass
class Scores:
    """Posts by their step of the grid, so memory stays flat however many there are."""

    # By step: the weight of all posts, that of the abusive ones, and the sum of squared weights.
    sums: Floats = field(default_factory=lambda: np.zeros((3, STEPS + 1)))
    rows: int = 0
    first: float = math.inf  # the posts' times
    last: float = -math.inf
    unreadable: int = 0

    def add(self, scores: Floats, weights: Floats, abusive: NDArray[np.bool_] | bool) -> None:
        """A post that no threshold would stop has a score of 0."""
        steps = _GRID.searchsorted(np.clip(scores, 0, 1).astype(np.float32), "right") - 1
        for sums, values in zip(self.sums, (weights, weights * abusive, weights**2), strict=True):
            np.add.at(sums, steps, values)
        self.rows += len(scores)

    def _from_each_step(self) -> tuple[Floats, Floats, Floats, Floats]:
        """A threshold halfway below each score that occurs, and the three sums over each."""
        steps = np.flatnonzero(self.sums[0, 1:]) + 1
        mass, abusive, squares = self.sums[:, ::-1].cumsum(1)[:, ::-1][:, steps]
        below = np.concatenate([steps[:1], steps[:-1]])
        return (below + steps + 1) // 2 / STEPS, mass, abusive, squares

    def for_budget(self, budget: Budget) -> Proposal:
        """The lowest threshold that keeps within the budget."""
        total, span = self.sums[0].sum(), self.last - self.first
        if budget.seconds and not span >= 60:
            raise DataError("the posts' times span under a minute: give --budget as a share (2%)")
        most = budget.amount * (span / budget.seconds if budget.seconds else total)
        thresholds, mass, _, _ = self._from_each_step()
        if not len(within := np.flatnonzero(mass <= most * (1 + 1e-9))):
            raise DataError(
                f"no threshold picks so few of these {self.rows:,} posts: "
                "raise --budget, or give more posts"
            )
        chosen = mass[within[0]]
        evidence = f"{chosen / total:.2%} of {self.rows:,} posts"
        if span >= 60:
            evidence += f", about {chosen * 86400 / span:,.0f} a day going by {span / 3600:,.1f} h"
        return Proposal(float(thresholds[within[0]]), evidence)

    def for_precision(self, wanted: float) -> Proposal:
        """The lowest threshold over which this share of the weight is abusive."""
        thresholds, mass, abusive, squares = self._from_each_step()
        if not 0 < self.sums[1].sum() < self.sums[0].sum():
            raise DataError("a precision needs both benign rows and others")
        precision, rows = abusive / mass, mass**2 / squares  # Kish's effective number of rows
        enough = rows >= LEAST_ROWS - 1e-6
        if not len(reached := np.flatnonzero(enough & (precision >= wanted))):
            best = f": the best is {precision[enough].max():.1%}" if enough.any() else ""
            raise DataError(
                f"no threshold with {LEAST_ROWS} rows or more over it has that precision{best}"
            )
        at = int(reached[0])
        low, high = _wilson(precision[at], rows[at])
        return Proposal(
            float(thresholds[at]),
            f"precision {precision[at]:.1%} (95% interval {low:.1%} to {high:.1%}), "
            f"recall {abusive[at] / self.sums[1].sum():.1%}, on {self.rows:,} rows",
        )


def _wilson(share: float, rows: float, z: float = 1.96) -> tuple[float, float]:
    centre, scale = share + z * z / (2 * rows), 1 + z * z / rows
    reach = z * math.sqrt(max(0, share * (1 - share)) / rows + (z / (2 * rows)) ** 2)
    return (centre - reach) / scale, (centre + reach) / scale


def score_traffic(moderator: Moderator, batches: Iterable[Batch]) -> Scores:
    """Each post counts at the highest review threshold at which the policy would stop it."""
    found, policy = Scores(), moderator.policy
    for records, arrived, given in batches:
        outcome = moderator.moderate(records, arrived, given=given)
        rulings, features = outcome.judged.rulings, outcome.judged.features
        passed = (rulings.action == NOT_SCORED) | (rulings.reason == REASONS.index("exempt_author"))
        signalled = np.zeros(len(passed), np.bool_)
        for name, least in policy.signals.items():
            signalled |= (features[:, COLUMN[name]] >= least) & (least > 0)
        scores = rulings.score / np.where(signalled, max(policy.borderline, 1e-9), 1)
        found.add(np.where(passed, 0, scores), np.ones(len(scores)), False)
        times = outcome.events.posts.time
        found.first, found.last = min((found.first, *times)), max((found.last, *times))
        found.unreadable += len(outcome.events.errors)
    if not found.rows:
        raise DataError(
            f"there are no posts, and {found.unreadable:,} unreadable records: see --map"
        )
    return found


def score_labelled(model: Classifier, data: Labelled) -> Scores:
    found, judged = Scores(), judge(model, data)
    scores = np.where(judged.actions == NOT_SCORED, 0, judged.predictions.scores)
    found.add(scores, data.weights().astype(np.float64), judged.predictions.abusive)
    return found


def snippet(model: str, review: Proposal | None, flag: Proposal | None) -> str:
    """A policy's table. What it leaves out stays the model's own."""
    if review and flag and flag.threshold < review.threshold:
        flag = Proposal(review.threshold, f"raised from {flag.threshold:g} to keep the budget")
    lines = [f"[thresholds]  # for {model}"]
    for name, proposal in (("review", review), ("flag", flag)):
        if proposal:
            lines.append(f"{name} = {proposal.threshold:g}  # {proposal.evidence}")
    return "\n".join(lines)
