"""Whose turn it is to refresh, and when the next one is due.

NS:refresh          hash: when the values were last `current`, when the last try `ended`, the
                    `seconds` that it took, the store's `state` before it, and a count of `imports`
NS:refresh:lease    names whoever is refreshing, and lapses unless they renew it
"""

import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from hashlib import blake2b

from redis.exceptions import LockError, RedisClusterException, RedisError

from ..store.store import Store

LEASE_SECONDS = 15.0
REST = 9  # times the last refresh's length, so that one runs for a tenth of the time at most


class Schedule:
    def __init__(self, store: Store) -> None:
        self.store, self._send = store, store.connection.pipeline
        self._key = f"{store.layout.namespace}:refresh"
        self._lease = store.connection.client.lock(
            f"{self._key}:lease", LEASE_SECONDS, blocking=False, thread_local=False
        )

    def current(self) -> float | None:
        """When the centralities were last known to be up to date, in Unix seconds."""
        (current,) = self._send([("HGET", self._key, "current")])
        return current and float(current)

    def is_due(self, interval: float) -> bool:
        """Whether the rest is over and something has changed."""
        ((ended, seconds, state),) = self._send([("HMGET", self._key, "ended", "seconds", "state")])
        now = time.time()
        # A worker's clock that ran ahead must not put off everyone's refreshes.
        if abs(now - float(ended or 0)) < max(interval, REST * float(seconds or 0)):
            return False
        if state != self._state():
            return True
        self._send([("HSET", self._key, "current", now)])
        return False

    def note_import(self) -> None:
        """An import moves no watermark, so nothing else would show it."""
        self._send([("HINCRBY", self._key, "imports", 1)])

    def take_lease(self) -> bool:
        with self.store.connection.guarded():
            return self._lease.acquire()

    def release(self) -> None:
        with suppress(RedisError, RedisClusterException):  # then it lapses
            self._lease.release()

    @contextmanager
    def turn(self, on_loss: Callable[[], None] = lambda: None) -> Generator[None]:
        """Keeps the lease that was taken while the body refreshes, and records the outcome."""
        done, started, outcome = threading.Event(), time.monotonic(), ()
        threading.Thread(target=self._renew, args=(done, on_loss), daemon=True).start()
        try:
            state = self._state()
            yield
            outcome = ("current", time.time(), "state", state)
        finally:
            done.set()
            # A failed refresh earns a rest too, or it would be tried again without a pause.
            took = ("ended", time.time(), "seconds", time.monotonic() - started)
            try:
                self._send([("HSET", self._key, *took, *outcome)])
            finally:
                self.release()

    def _renew(self, done: threading.Event, on_loss: Callable[[], None]) -> None:
        while not done.wait(LEASE_SECONDS / 5):
            try:
                self._lease.reacquire()
            except LockError:
                return None if done.is_set() else on_loss()
            except (RedisError, RedisClusterException):
                continue  # the lease may outlast the outage
        return None

    def _state(self) -> bytes:
        """A digest that any event, erasure or import changes."""
        prefixes = self.store.layout.prefixes
        marks = self._send([("HGETALL", prefix + b"marks") for prefix in prefixes])
        gone = prefixes[0] + b"gone"  # every bucket learns of every erasure
        others = self._send([("ZRANGE", gone, -1, -1, "WITHSCORES"), ("ZCARD", gone),
                             ("HGET", self._key, "imports")])  # fmt: skip
        state = [sorted(fields.items()) for fields in marks], others
        return blake2b(repr(state).encode(), digest_size=16).digest()
