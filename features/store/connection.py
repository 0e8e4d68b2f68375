"""One Redis or a Redis Cluster, behind the same calls."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from hashlib import sha1
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError, RedisClusterException, RedisError, ResponseError
from redis.retry import Retry

from ..errors import ModstreamError, Unavailable

TIMEOUT_SECONDS = 5


class DamagedState(ModstreamError):
    """A key holds what modstream did not write. Only the records that touch it are affected."""


class Connection:
    def __init__(self, url: str, password: str | None = None) -> None:
        options: dict[str, Any] = {
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "retry": Retry(NoBackoff(), 0),  # the worker retries, and reports that it does
            "protocol": 2,
            "password": password,
        }
        try:
            parts = urlsplit(url)
            self.client: Any = redis.Redis.from_url(url, **options)
            self.address = (
                f"{parts.hostname}:{parts.port or 6379}" if parts.hostname else parts.path
            )
        except ValueError:
            # The library's message may quote a part of the password.
            raise ModstreamError(
                "the Redis URL is not redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://… or unix://…"
            ) from None
        with self.guarded():
            if self.client.info("cluster").get("cluster_enabled"):
                self.client.close()
                self.client = redis.RedisCluster.from_url(url, **options)

    @contextmanager
    def guarded(self) -> Generator[None]:
        """Turns the client's errors into ours."""
        try:
            yield
        except (RedisError, RedisClusterException, OSError) as error:
            # A failed pipeline's message quotes the command, which holds users' data.
            cause = str(error).rpartition("caused error: ")[2]
            if isinstance(error, ResponseError) and ("WRONGTYPE" in cause or "too short" in cause):
                raise DamagedState(
                    f"Redis at {self.address} holds a damaged key: {cause}"
                ) from None
            raise Unavailable(f"Redis at {self.address}: {cause}") from None

    def pipeline(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """The commands' replies, from one round trip."""
        with self.guarded():
            return _raised(self._send(commands))

    def evaluate(self, script: str, calls: Sequence[Sequence[Any]]) -> list[Any]:
        """Runs the script once for each `(key, *arguments)`, all in one round trip."""
        name = sha1(script.encode(), usedforsecurity=False).hexdigest()
        with self.guarded():
            replies = self._send([("EVALSHA", name, 1, *call) for call in calls])
            # Only the calls that did not run are sent again.
            missed = [i for i, reply in enumerate(replies) if isinstance(reply, NoScriptError)]
            if missed:
                again = self._send([("EVAL", script, 1, *calls[i]) for i in missed])
                for i, reply in zip(missed, again, strict=True):
                    replies[i] = reply
            return _raised(replies)

    def _send(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        pipeline = self.client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        return pipeline.execute(raise_on_error=False)

    def close(self) -> None:
        self.client.close()


def _raised(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise reply
    return replies
