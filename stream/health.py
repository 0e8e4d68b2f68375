"""Whether the worker is alive and ready, and how it waits for what is away."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from ..features.errors import Unavailable

log = logging.getLogger(__name__)
T = TypeVar("T")

LONGEST_PAUSE_SECONDS = 2.0


class Stopped(Exception):
    """The worker was told to stop while it waited. Whoever comes next reads the batch again."""


class Health:
    def __init__(self, stuck_seconds: float = 120.0) -> None:
        self.stopping = threading.Event()
        self.started = False
        self.away: dict[str, str] = {}  # what cannot be used, and why
        self._stuck_seconds = stuck_seconds
        self._pulse = time.monotonic()

    def beat(self) -> None:
        """Work goes on, or a wait is as it should be. A restart would mend neither."""
        self._pulse = time.monotonic()

    def unhealthy(self) -> str | None:
        quiet = time.monotonic() - self._pulse
        return f"stuck for {quiet:.0f} s" if quiet > self._stuck_seconds else None

    def unready(self) -> str | None:
        if self.stopping.is_set() or not self.started:
            return "stopping" if self.started else "starting"
        return self.unhealthy() or "; ".join(list(self.away.values())) or None

    def report(self, name: str, error: Exception | None) -> None:
        """Logs the start and the end of an outage, and not each failure between."""
        if error is None:
            if self.away.pop(name, None):
                log.info("%s: working again", name)
        else:
            if name not in self.away:
                log.warning("%s; waiting for it", error)
            self.away[name] = str(error)

    def persist(self, name: str, attempt: Callable[[], T]) -> T:
        """Tries until it works, for as long as that takes."""
        pause = 0.05
        while True:
            self.beat()
            try:
                result = attempt()
            except Unavailable as error:
                self.report(name, error)
                if self.stopping.wait(pause):
                    raise Stopped from error
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
            else:
                self.report(name, None)
                return result
