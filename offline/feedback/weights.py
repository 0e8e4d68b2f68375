"""How many posts of the traffic each decided post stands for.

Moderators see much of the queue, a small random audit of what was allowed, and whatever users
report. Weighted, these add up to the whole traffic again.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

QUEUE = ("flag", "review")
BANDS = 10  # of the score: moderators who run out of time have mostly seen the highest scores


class Stratum(NamedTuple):
    """Posts that had the same chance of a decision."""

    sample: str  # flag, review, audit, or else allow or unscored
    band: int = 0  # in the queue
    policy: str = ""  # of allowed posts, since each policy has its own audit rate
    rate: float = 1.0  # with which an audited post was drawn


def stratum(verdict: dict[str, Any]) -> Stratum:
    action, rate = verdict["action"], verdict.get("audit")
    if action in QUEUE:
        return Stratum(action, min(int(verdict["score"] * BANDS), BANDS - 1))
    if action != "allow":
        return Stratum("unscored")
    if rate and not 0 < rate <= 1:
        raise ValueError("an audit rate is a probability")
    return Stratum("audit" if rate else "allow", 0, str(verdict.get("policy")), rate or 1.0)


@dataclass
class Coverage:
    """Verdicts by stratum. Duplicates and edits count on both sides, and so cancel out."""

    seen: Counter[Stratum] = field(default_factory=Counter)
    decided: Counter[Stratum] = field(default_factory=Counter)

    def weights(self, strata: Sequence[Stratum], labels: Sequence[str]) -> list[float]:
        own = self._queue() | self._audit()
        weights = [own.get(each, 1.0) for each in strata]

        # A reported post was not drawn at random, and stands only for itself. The audit has
        # counted it already, so it takes its weight from the audited posts with its label.
        reported, unseen = Counter[str](), dict.fromkeys(labels, 0.0)
        for each, label, weight in zip(strata, labels, weights, strict=True):
            reported[label] += each.sample == "allow"
            unseen[label] += weight - 1 if each.sample == "audit" else 0
        for row, (each, label) in enumerate(zip(strata, labels, strict=True)):
            if each.sample == "audit" and unseen[label]:
                weights[row] = 1 + (weights[row] - 1) * max(0, 1 - reported[label] / unseen[label])
        return weights

    def _queue(self) -> dict[Stratum, float]:
        """A band without decisions joins the nearest band of its action that has some."""
        standing = Counter[Stratum]()
        for each, count in self.seen.items():
            peers = [other for other in self.decided if other.sample == each.sample]
            if each.sample in QUEUE and peers:
                standing[min(peers, key=lambda p: (abs(p.band - each.band), p.band))] += count
        return {each: count / self.decided[each] for each, count in standing.items()}

    def _audit(self) -> dict[Stratum, float]:
        """Times without a decided audit are taken to be like those with one."""
        audits = [each for each in self.decided if each.sample == "audit"]
        policies = {each.policy for each in audits}
        allowed = {s: n for s, n in self.seen.items() if s.sample in ("allow", "audit")}
        covered = sum(count for each, count in allowed.items() if each.policy in policies)
        return {
            each: self.seen[each] / self.decided[each] / each.rate * sum(allowed.values()) / covered
            for each in audits
        }

    def totals(self, sample: str) -> tuple[int, int]:
        """The sample's verdicts that have a decision, and all of them."""
        decided, seen = (
            sum(count for each, count in counts.items() if each.sample == sample)
            for counts in (self.decided, self.seen)
        )
        return decided, seen

    def warnings(self) -> list[str]:
        warnings = []
        allowed = self.totals("allow")[1] + self.totals("audit")[1]
        if allowed and not self.totals("audit")[0]:
            warnings.append(
                f"no audited post has a decision, so nothing stands for {allowed:,} allowed posts "
                "and a model trained on this will flag too much: set audit_rate in the policy"
            )
        for action in QUEUE:
            decided, seen = self.totals(action)
            bands = (each for each in self.seen if each.sample == action)
            passed = sum(self.seen[each] for each in bands if each not in self.decided)
            if seen and not decided:
                warnings.append(f"none of the {seen:,} posts marked {action} has a decision")
            elif passed > seen / 10:
                warnings.append(
                    f"{passed:,} posts marked {action} have scores at which nothing was decided: "
                    "the nearest decided ones stand in for them"
                )
        return warnings
