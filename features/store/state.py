"""The state that stood just before each post, and the features that follow from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN, GRAPHS, Matrix, unknown
from ..events import Posts
from .layout import (
    CENTRALITY,
    COUNTS,
    DAY,
    HISTORY,
    HISTORY_HALF_LIFE,
    HOUR,
    PROFILE,
    RATE_HALF_LIFE,
)
from .operations import Addressed

# The replies of `apply.lua`: one AUTHOR a post, and one REPEAT and TARGET for each of its targets.
AUTHOR = np.dtype(
    [("replayed", "?"), ("p", PROFILE), ("h", HISTORY), ("n", COUNTS), ("c", CENTRALITY)]
)
REPEAT = np.dtype("<u4")
TARGET = np.dtype([("p", PROFILE), ("n", COUNTS), ("pile_on", "<u4")])

UNSEEN = np.zeros(1, AUTHOR)
UNSEEN["p"]["values"] = UNSEEN["c"]["values"] = np.nan
_UNSEEN_TARGET = np.zeros(1, TARGET)
_UNSEEN_TARGET["p"] = UNSEEN["p"]


@dataclass(frozen=True)
class State:
    authors: NDArray[np.void]
    repeats: NDArray[np.uint32]
    targets: NDArray[np.void]
    who: Addressed

    @classmethod
    def unseen(cls, who: Addressed) -> Self:
        """What an empty store would reply."""
        posts, targets = len(who.time), len(who.owner)
        return cls(
            UNSEEN.repeat(posts), np.zeros(targets, REPEAT), _UNSEEN_TARGET.repeat(targets), who
        )

    @property
    def replayed(self) -> NDArray[np.bool_]:
        return self.authors["replayed"]

    def features(self, posts: Posts) -> Matrix:
        """The user and network columns. The tweet columns are left unknown."""
        features = unknown(len(self.authors))
        with np.errstate(invalid="ignore"):  # 0 / 0 is unknown, as it should be
            self._user(features, posts)
            self._graphs(features)
            self._targets(features)
        return features

    def _user(self, features: Matrix, posts: Posts) -> None:
        own, time = self.who.profile, self.who.time
        profile = np.where(np.isnan(own), self.authors["p"]["values"], own)
        _columns(features, "followers", 5)[:] = profile[:, :5]
        features[:, COLUMN["verified"]] = profile[:, 5]
        age = time / DAY - profile[:, 6]
        features[:, COLUMN["account_age"]] = np.where(age > -1, np.maximum(age, 0), np.nan)
        features[:, COLUMN["anonymous"]] = np.where(
            posts.anonymous, 1, np.where(self.who.known, 0, np.nan)
        )

        history = self.authors["h"]
        idle = np.where(history["posts"] > 0, np.maximum(time - history["time"], 0), np.nan)
        per_hour = np.log(2) * HOUR / RATE_HALF_LIFE  # a steady rate r sums to r / per_hour
        weight = history["weight"]
        features[:, COLUMN["post_rate"]] = (
            history["rate"] * np.exp2(-idle / RATE_HALF_LIFE) * per_hour
        )
        features[:, COLUMN["history_score"]] = history["scores"] / weight
        features[:, COLUMN["history_posts"]] = weight * np.exp2(-idle / HISTORY_HALF_LIFE)

    def _graphs(self, features: Matrix) -> None:
        degrees = _degrees(self.authors["n"])
        for graph, name in enumerate(GRAPHS):
            inward, outward, mutual = degrees[:, graph].T
            columns = _columns(features, f"{name}_in", 4)
            columns[:, :2] = degrees[:, graph, :2]
            columns[:, 2] = (inward + 1) / (outward + 1)
            columns[:, 3] = 2 * mutual / (inward + outward)
        _columns(features, "follow_hub", 10)[:] = self.authors["c"]["values"].reshape(-1, 10)

    def _targets(self, features: Matrix) -> None:
        owner, rows = self.who.owner, len(features)
        counts = np.bincount(owner, minlength=rows)
        features[:, COLUMN["targets"]] = counts
        if not len(owner):
            return
        own = _power(features[:, COLUMN["followers"]], features[:, COLUMN["follow_in"]])
        theirs = _power(self.targets["p"]["values"][:, 0], _degrees(self.targets["n"])[:, 0, 0])
        known = ~np.isnan(theirs)
        total = np.bincount(owner[known], theirs[known], rows)
        features[:, COLUMN["power_difference"]] = own - total / np.bincount(
            owner[known], None, rows
        )

        naming = np.flatnonzero(counts)
        starts = owner.searchsorted(naming)
        repeats = np.maximum.reduceat(self.repeats, starts)
        features[naming, COLUMN["repeat_target"]] = np.where(
            self.who.known[naming], repeats, np.nan
        )
        features[naming, COLUMN["pile_on"]] = np.maximum.reduceat(self.targets["pile_on"], starts)


def _columns(features: Matrix, first: str, count: int) -> Matrix:
    return features[:, COLUMN[first] : COLUMN[first] + count]


def _degrees(counts: NDArray[np.void]) -> NDArray[np.float64]:
    """[account, graph, (in, out, mutual)], unknown in a graph that never named the account."""
    seen = (counts["seen"][:, None] & np.array([1, 2], np.uint8)) > 0
    return np.where(seen[:, :, None], counts["degrees"], np.nan)


def _power(profile: NDArray[np.floating], graph: NDArray[np.floating]) -> NDArray[np.floating]:
    """A profile knows of all followers, and the graph only of those that it was shown."""
    return np.log1p(np.where(np.isnan(profile), graph, profile))
