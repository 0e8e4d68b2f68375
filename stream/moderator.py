"""One batch's way: records in, labelled events out."""

import gc
from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from ..features.catalogue import TWEET, Matrix
from ..features.events import Events, Reader, Source
from ..features.events.reader import Record
from ..features.store.operations import Addressed
from ..features.store.state import State
from ..model import Classifier, Reading
from .policy import Policy
from .rulings import FLAG, REVIEW, exemptions, rule
from .verdicts import Judged, Output, Writer

if TYPE_CHECKING:
    from ..features.store.store import Store

STAGES = ("decode", "text", "store", "fuse", "encode")


@dataclass(frozen=True)
class Outcome:
    """What came of a batch. The records in `events.errors` are its dead letters."""

    output: Output
    events: Events
    classes: tuple[str, ...]
    judged: Judged
    reading: Reading
    state: State
    seconds: list[float]  # by stage


@dataclass(frozen=True)
class Moderator:
    model: Classifier
    policy: Policy
    store: "Store | None" = None  # without one, every author is unseen
    reader: Reader = field(default_factory=Reader)
    omit_text: bool = False
    emit_after: float = 0.0  # an earlier post changes state, and gets no verdict

    def moderate(
        self,
        records: Sequence[Record],
        arrived: Sequence[float],
        source: Source | None = None,
        given: Matrix | None = None,
    ) -> Outcome:
        """`given` holds each record's features, where a prepared table knows them already."""
        model, policy, clock = self.model, self.policy, [perf_counter()]

        events = self.reader.read(records, arrived)
        posts = events.posts
        exempt = exemptions(policy, posts)
        clock.append(perf_counter())

        # Tokens, tweet features and the text path need no state.
        reading = model.read(exempt.texts, policy.thresholds)
        clock.append(perf_counter())

        # The text's own score feeds history, never the fused one, so an author cannot spiral.
        if self.store:
            own = np.where(exempt.author, np.float32("nan"), reading.text_score)
            state = self.store.apply(events, own, own >= policy.thresholds.review, source)
        else:
            state = State.unseen(Addressed.of(posts))
        features = state.features(posts)
        if given is not None:
            known = given[list(posts.record)]
            np.copyto(features, known, where=~np.isnan(known))
        features[:, TWEET] = reading.tweet
        clock.append(perf_counter())

        scores = model.fuse(reading, features, posts.metadata)
        rulings = rule(policy, model, posts, exempt, reading.unscored, scores, features, state)
        rows = np.flatnonzero((rulings.action == REVIEW) | (rulings.action == FLAG))
        spans = model.evidence(reading, rows) if len(rows) else []
        clock.append(perf_counter())

        evidence = dict(zip(rows.tolist(), spans, strict=True))
        emitted = state.who.time >= self.emit_after
        judged = Judged(rulings, evidence, features, state.replayed, emitted)
        writer = Writer(
            model.name, model.classes, policy.version, policy.audit_rate, self.omit_text
        )
        output = writer.write(events, judged, source)
        clock.append(perf_counter())
        return Outcome(
            output, events, model.classes, judged, reading, state, np.diff(clock).tolist()
        )


def collect_rarely() -> None:
    """For a process that has loaded all it needs. A batch makes many objects, and no cycles."""
    gc.freeze()
    gc.set_threshold(100_000)
