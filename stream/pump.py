"""Moves batches from the input topic to the agent, and their outcomes on to Kafka."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from . import dead_letters
from .health import Health, Stopped
from .inlet import Batch, Inlet
from .kafka import Topics
from .metrics import Metrics
from .moderator import Outcome
from .outlet import Outlet

Pending = Future[list[tuple[Batch, Outcome]]]


@dataclass
class Pump:
    """It has a thread to itself: the consumer deadlocks in a rebalance if two threads call it."""

    inlet: Inlet
    outlet: Outlet
    topics: Topics
    health: Health
    metrics: Metrics
    _flight: deque[Pending] = field(default_factory=deque)
    _failure: BaseException | None = None

    def run(self, submit: Callable[[Batch], Pending]) -> None:
        self.inlet.open(self._drain_in_callback)
        try:
            with suppress(Stopped):
                while not self.health.stopping.is_set():
                    self._turn(submit)
                self._drain()
        finally:
            self._flight.clear()  # What is not confirmed by now is not committed.
            self.health.stopping.set()
            self.inlet.close()

    def _turn(self, submit: Callable[[Batch], Pending]) -> None:
        self.health.beat()
        batch = self.inlet.fetch(busy=bool(self._flight))
        if self._failure:
            raise self._failure
        if batch:
            self._flight.append(submit(batch))
        # Behind a backlog, the agent judges one batch while the one before is delivered.
        self._drain(keep=1 if batch and len(batch.values) >= self.inlet.size else 0)
        if not batch:
            self.inlet.pass_markers()

    def _drain(self, keep: int = 0) -> None:
        while len(self._flight) > keep:
            for batch, outcome in self._flight.popleft().result():
                self._deliver(batch, outcome)

    def _drain_in_callback(self) -> None:
        try:
            self._drain()
        except BaseException as error:
            # It is raised once the rebalance is over. No later batch may be confirmed meanwhile.
            self._failure = error
            self._flight.clear()

    def _deliver(self, batch: Batch, outcome: Outcome) -> None:
        began = time.perf_counter()
        # 1. Every verdict and dead letter is written, and confirmed by the brokers.
        letters = [
            dead_letters.parcel(self.topics.dead_letters, batch.messages[record], error)
            for record, error in outcome.events.errors.items()
        ]
        self.outlet.send(letters, outcome.output)
        # 2. Only then may the offsets be committed.
        self.inlet.confirm(batch)
        # 3. The metrics count what is done, not what was tried.
        self.metrics.record(outcome, batch.arrived, time.perf_counter() - began)
