"""Applies a policy to a batch's scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import COLUMN, Matrix
from ..features.events import Posts
from ..features.store.layout import digests
from ..features.store.state import State
from ..model import UNSCORED, Classifier
from ..model.decision import ACTIONS, Thresholds, decide
from .policy import SIGNALS, Policy

ALLOW, REVIEW, FLAG, NOT_SCORED = range(len(ACTIONS))
REASONS = ("score", *UNSCORED[1:], *SIGNALS, "exempt_author", "exempt_phrase", "brake")


@dataclass(frozen=True)
class Exemptions:
    texts: tuple[str, ...] | list[str]  # what the model reads
    phrase: NDArray[np.bool_]
    author: NDArray[np.bool_]


@dataclass(frozen=True)
class Rulings:
    scores: Matrix  # [posts, classes]
    score: NDArray[np.float32]
    action: NDArray[np.int8]  # indexes ACTIONS
    label: NDArray[np.integer]  # indexes the classes
    reason: NDArray[np.int8]  # indexes REASONS
    signals: dict[int, list[dict[str, Any]]]  # by row
    audited: NDArray[np.bool_]


def exemptions(policy: Policy, posts: Posts) -> Exemptions:
    """Blanks out exempt phrases, so that the rest of a post is still judged and spans stay put."""
    texts, (phrase, author) = posts.text, np.zeros((2, len(posts.id)), np.bool_)
    if pattern := policy.exempt_phrases:
        texts = [pattern.sub(lambda found: " " * len(found[0]), text) for text in posts.text]
        phrase[:] = [new != old for new, old in zip(texts, posts.text, strict=True)]
    if exempt := policy.exempt_authors:
        author[:] = [pair in exempt for pair in zip(posts.platform, posts.author, strict=True)]
    return Exemptions(texts, phrase, author)


def rule(
    policy: Policy,
    model: Classifier,
    posts: Posts,
    exempt: Exemptions,
    unscored: NDArray[np.int8],
    scores: Matrix,
    features: Matrix,
    state: State,
) -> Rulings:
    benign = model.classes.index(model.benign)
    blanked = exempt.phrase & (unscored == UNSCORED.index("no_text"))
    scores = np.where(blanked[:, None], np.arange(len(model.classes)) == benign, scores)
    score, action, label = decide(scores, model.classes, model.benign, policy.thresholds)
    reason = np.where(blanked, 0, unscored).astype(np.int8)
    action[reason > 0] = NOT_SCORED
    reason[exempt.phrase & (action == ALLOW)] = REASONS.index("exempt_phrase")

    # A signal raises a borderline post to review, and never further.
    signals: dict[int, list[dict[str, Any]]] = {}
    for name, counts in zip(SIGNALS, (state.repeats, state.targets["pile_on"]), strict=True):
        least = policy.signals[name]
        if least > 0 and len(rows := np.flatnonzero(features[:, COLUMN[name]] >= least)):
            _report(name, np.flatnonzero(counts >= least), counts, posts, state, signals)
            rows = rows[action[rows] == ALLOW]
            _, second, other = decide(scores[rows], model.classes, model.benign, _lowered(policy))
            raised = second != ALLOW
            rows = rows[raised]
            action[rows], label[rows], reason[rows] = REVIEW, other[raised], REASONS.index(name)

    if policy.brake:
        reason[action == FLAG] = REASONS.index("brake")
        action[action == FLAG] = REVIEW
    if policy.exempt_authors:
        cleared = exempt.author & (action != NOT_SCORED)
        action[cleared], label[cleared] = ALLOW, benign
        reason[cleared] = REASONS.index("exempt_author")
    audited = (action == ALLOW) & _sampled(posts, policy.audit_rate)
    return Rulings(scores, score, action, label, reason, signals, audited)


def _report(
    name: str,
    hits: NDArray[np.intp],
    counts: NDArray[np.uint32],
    posts: Posts,
    state: State,
    signals: dict[int, list[dict[str, Any]]],
) -> None:
    rows = state.who.owner[hits]
    nth = hits - state.who.owner.searchsorted(rows)
    for row, n, count in zip(rows.tolist(), nth.tolist(), counts[hits].tolist(), strict=True):
        signal = {"name": name, "count": count, "target": posts.targets[row][n]}
        signals.setdefault(row, []).append(signal)


def _lowered(policy: Policy) -> Thresholds:
    own, share = policy.thresholds, policy.borderline
    by_class = {
        name: (review and review * share, flag) for name, (review, flag) in own.by_class.items()
    }
    return Thresholds(own.review * share, own.flag, by_class)


def _sampled(posts: Posts, rate: float) -> NDArray[np.bool_] | bool:
    """By the post's id, so that a duplicate or an edit is drawn as the first verdict was."""
    if not rate:
        return False
    names = digests(f"audit:{p}:{id}" for p, id in zip(posts.platform, posts.id, strict=True))
    return np.frombuffer(bytes.fromhex(names.tobytes().decode()), "<u8") < rate * 2.0**64
