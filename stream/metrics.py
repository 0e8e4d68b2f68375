"""What Prometheus scrapes. Everything is counted a batch at a time, never a post at a time."""

import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import CollectorRegistry, Counter, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ..model.decision import ACTIONS
from .moderator import STAGES, Outcome
from .rulings import NOT_SCORED

OUTCOMES = ("verdict", "deleted", "account_deleted", "change", "notice", "dead_letter", "warmed")
_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300, 3600)
_SCORES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1)
_CHANGES = {"delete": "deleted", "delete_account": "account_deleted"}


class Histogram:
    """prometheus_client's own takes one value a call, which would cost more than the model."""

    def __init__(self, bounds: Sequence[float]) -> None:
        self.bounds = np.array(bounds, np.float64)
        self.counts, self.sum = np.zeros(len(bounds) + 1), 0.0

    def observe(self, values: ArrayLike) -> np.ndarray:
        counts = np.bincount(self.bounds.searchsorted(values), minlength=len(self.counts))
        self.counts, self.sum = self.counts + counts, self.sum + float(np.add.reduce(values))
        return counts

    def observe_one(self, value: float) -> None:
        self.counts[self.bounds.searchsorted(value)] += 1
        self.sum += value

    def add_to(self, family: HistogramMetricFamily, *labels: str) -> None:
        bounds = [*map(floatToGoString, self.bounds), "+Inf"]
        family.add_metric(labels, list(zip(bounds, self.counts.cumsum(), strict=True)), self.sum)


class Drift:
    """The population stability index of the last ten minutes' scores against the last day's."""

    HALF_LIVES = np.array([[600.0], [86400.0]])
    LEAST = 500  # posts; with fewer, chance alone looks like drift

    def __init__(self) -> None:
        self._counts, self._time = np.zeros((2, len(_SCORES) + 1)), time.monotonic()

    def _decayed(self, now: float) -> np.ndarray:
        return self._counts * 0.5 ** ((now - self._time) / self.HALF_LIVES)

    def add(self, counts: np.ndarray, now: float) -> None:
        self._counts, self._time = self._decayed(now) + counts, now

    def index(self, now: float) -> float:
        counts = self._decayed(now)
        if counts[0].sum() < self.LEAST:
            return 0.0
        recent, usual = counts / counts.sum(1, keepdims=True) + 1e-4
        return float(((recent - usual) * np.log(recent / usual)).sum())


class Metrics(Collector):
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"modstream_{name}", meaning, labels, registry=self._registry)

        self._records = counter("records", "Input records whose outputs are confirmed")
        self._events = counter("events", "Items, by how they ended", "outcome")
        self._verdicts = counter("verdicts", "Verdicts", "label", "action")
        self._notices = counter("notices", "Records that were counted and passed over", "kind")
        self._dead_letters = counter("dead_letters", "Dead letters", "cause")
        self._replayed = counter("replayed", "Verdicts on records that state had already seen")
        self._words = counter("words", "Words read")
        self._unknown_words = counter("unknown_words", "Words that the vocabulary lacks")
        self._profiles = counter("profile_lookups", "Posts that brought no profile", "result")
        self.skipped = counter("skipped_records", "Unread records that retention removed")
        self.state_losses = counter("state_losses", "Times that Redis was found without its data")
        self.reload_failures = counter("reload_failures", "Refused files", "what")
        for family, labels in (
            (self._events, OUTCOMES),
            (self._dead_letters, ("processing_failed",)),
            (self._profiles, ("hit", "miss")),
            (self.reload_failures, ("model", "policy")),
        ):
            for label in labels:
                family.labels(label)

        self._latency, self._score = Histogram(_SECONDS), Histogram(_SCORES)
        self._batch_size = Histogram([4.0**power for power in range(8)])
        self._stages = {stage: Histogram(_SECONDS[:10]) for stage in (*STAGES, "produce")}
        self._drift = Drift()
        self.lag: dict[int, tuple[int, float]] = {}  # by partition: records, seconds
        self.up = {"kafka": True, "redis": True}
        self.graph_age: Callable[[], float | None] = lambda: None
        self._model = self._policy = ""
        self._registry.register(self)

    def use(self, model: str, policy: str) -> None:
        if model != self._model:
            self._drift = Drift()  # another model's scores are no baseline
        self._model, self._policy = model, policy

    def record(self, outcome: Outcome, arrived: Sequence[float], produce_seconds: float) -> None:
        self._records.inc(len(arrived))
        self._batch_size.observe_one(len(arrived))
        self._latency.observe(time.time() - np.array(arrived))
        for stage, seconds in zip(
            self._stages.values(), (*outcome.seconds, produce_seconds), strict=True
        ):
            stage.observe_one(seconds)
        self._record_posts(outcome)
        events = outcome.events
        for _ in events.refusals:
            self._events.labels("verdict").inc()
            self._verdicts.labels("none", "unscored").inc()
        for change in events.changes:
            self._events.labels(_CHANGES.get(change.kind, "change")).inc()
        for kind, count in events.notices.items():
            self._events.labels("notice").inc(count)
            self._notices.labels(kind).inc(count)
        for error in events.errors.values():
            self._events.labels("dead_letter").inc()
            self._dead_letters.labels(error.cause).inc()

    def _record_posts(self, outcome: Outcome) -> None:
        emitted, rulings, state = outcome.judged.emitted, outcome.judged.rulings, outcome.state
        count, labels = int(emitted.sum()), (*outcome.classes, "none")
        self._events.labels("verdict").inc(count)
        self._events.labels("warmed").inc(len(emitted) - count)
        scored = rulings.action != NOT_SCORED
        label = np.where(scored, rulings.label, len(labels) - 1)
        pairs = np.bincount((label * len(ACTIONS) + rulings.action)[emitted])
        for pair in np.flatnonzero(pairs).tolist():
            which, action = divmod(pair, len(ACTIONS))
            self._verdicts.labels(labels[which], ACTIONS[action]).inc(int(pairs[pair]))
        self._drift.add(self._score.observe(rulings.score[scored]), time.monotonic())
        self._replayed.inc(int(state.replayed.sum()))
        self._words.inc(int(outcome.reading.words.sum()))
        self._unknown_words.inc(int(outcome.reading.unknown_words.sum()))
        asked = state.who.known & np.isnan(state.who.profile).all(1)
        hits = int((asked & (state.authors["p"]["known"] > 0)).sum())
        self._profiles.labels("hit").inc(hits)
        self._profiles.labels("miss").inc(int(asked.sum()) - hits)

    def collect(self) -> Iterator[Metric]:
        for name, meaning, histogram in (
            ("latency_seconds", "From a record's time in Kafka to its confirmation", self._latency),
            ("score", "Posts' scores", self._score),
            ("batch_size", "Records in a batch", self._batch_size),
        ):
            family = HistogramMetricFamily(f"modstream_{name}", meaning, labels=[])
            histogram.add_to(family)
            yield family
        stages = HistogramMetricFamily(
            "modstream_stage_seconds", "A batch's time in each stage", labels=["stage"]
        )
        for stage, histogram in self._stages.items():
            histogram.add_to(stages, stage)
        yield stages

        lag, age = self.lag, self.graph_age()
        drift = self._drift.index(time.monotonic())
        for name, meaning, label, values in (
            ("lag_records", "Records behind", "partition", {p: v[0] for p, v in lag.items()}),
            ("lag_seconds", "Seconds behind", "partition", {p: v[1] for p, v in lag.items()}),
            ("dependency_up", "1 while it answers", "name", self.up),
            ("model_info", "The model in use", "model", {self._model: 1}),
            ("policy_info", "The policy in use", "policy", {self._policy: 1}),
            ("score_drift", Drift.__doc__ or "", "", {"": drift}),
            ("graph_age_seconds", "Since the last refresh", "", {} if age is None else {"": age}),
        ):
            gauge = GaugeMetricFamily(f"modstream_{name}", meaning, labels=[label] if label else [])
            for key, value in values.items():
                gauge.add_metric([str(key)] if label else [], value)
            yield gauge

    def render(self) -> bytes:
        return generate_latest(self._registry)
