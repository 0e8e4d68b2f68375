"""Refreshes from a worker, in a child process. This module loads neither scipy nor numba."""

import logging
import os
import subprocess
import sys
import threading
import time

import orjson

from ..errors import ModstreamError
from ..store.connection import Connection
from ..store.store import Store
from .schedule import Schedule

log = logging.getLogger(__name__)

CHILD = (sys.executable, "-P", "-m", f"{__package__}.child")
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


class Refresher:
    """Of all the workers of a namespace, one at a time refreshes, at most once an interval."""

    def __init__(
        self, url: str, password: str | None, namespace: str, interval_seconds: float
    ) -> None:
        self._url, self._password, self._namespace = url, password, namespace
        self._interval = interval_seconds
        self._schedule: Schedule | None = None
        self._thread: threading.Thread | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._current: float | None = None
        self._stopped, self._failure = False, ""

    @property
    def age(self) -> float | None:
        """Seconds since anyone finished a refresh, or found that none was needed."""
        return self._current and max(0.0, time.time() - self._current)

    def tick(self) -> None:
        """Returns at once: all waiting, for Redis or the child, is done on a thread."""
        if not self._stopped and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._attempt, name="refresh", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        if child := self._child:
            child.kill()
        if self._thread:
            self._thread.join(2)  # time to hand the lease back, if Redis is there
        if self._schedule:
            self._schedule.store.connection.close()

    def _attempt(self) -> None:
        try:
            self._refresh_if_due()
        except Exception as error:  # stale centralities are no reason to stop judging posts
            if not self._stopped and str(error) != self._failure:
                log.warning("the graph was not refreshed: %s", error)
            self._failure = str(error)

    def _refresh_if_due(self) -> None:
        if not self._schedule:
            connection = Connection(self._url, self._password)
            self._schedule = Schedule(Store(connection, self._namespace, read_only=True))
        schedule = self._schedule
        self._current = schedule.current() or self._current
        if not (schedule.is_due(self._interval) and schedule.take_lease()):
            return
        if not schedule.is_due(self._interval):  # another worker has only just finished
            schedule.release()
            return
        with schedule.turn(on_loss=lambda: self._child.kill() if self._child else None):
            log.debug("refreshed the graph: %s", self._run_child())
        self._current, self._failure = schedule.current(), ""

    def _run_child(self) -> str:
        with subprocess.Popen(
            CHILD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | _ONE_THREAD,
            process_group=0,  # Ctrl-C is for the worker, which then stops this
        ) as child:
            self._child = child
            if self._stopped or not child.stdin or not child.stdout:
                child.kill()
                raise ModstreamError("the worker is stopping")
            # Anyone can read a command line. The pipe stays open, and closes if the worker dies.
            child.stdin.write(orjson.dumps([self._url, self._password, self._namespace]) + b"\n")
            child.stdin.flush()
            last_line = child.stdout.read().decode(errors="replace").strip().rpartition("\n")[2]
            if code := child.wait():
                killed = f"its process was ended by signal {-code}"
                raise ModstreamError(killed if code < 0 else last_line)
        return last_line
