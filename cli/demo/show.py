"""Sends the sample posts at a pace that can be watched, and shows the verdicts as they come."""

import signal
import sys
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from rich.console import Console, Group
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from ...features.errors import ModstreamError
from ...model.decision import ACTIONS
from ..terminal import printable
from .posts import sample_posts
from .stack import TOPICS, Stack, running

SECONDS = 10  # that a long demo takes, if the worker keeps up
SLOWEST_RATE = 150
IN_FLIGHT = 2000  # The broker drops what is past 5 MiB a partition.
PATIENCE_SECONDS = 60
_COLOURS = dict(zip(ACTIONS, ("green", "yellow", "red", "dim"), strict=True))


class Board:
    def __init__(self, total: int) -> None:
        self.total, self.began = total, time.monotonic()
        self.actions = Counter[str]()
        self._latencies = deque[float](maxlen=20_000)
        self._allowed, self._others = deque[Any](maxlen=5), deque[Any](maxlen=9)

    def add(self, verdict: dict[str, Any], latency: float) -> None:
        self.actions[verdict["action"]] += 1
        self._latencies.append(latency)
        (self._allowed if verdict["action"] == "allow" else self._others).append(verdict)

    def __rich__(self) -> Group:
        post = Column("post", no_wrap=True, ratio=1)
        table = Table("action", "label", "score", post, "signals", box=None, expand=True)
        for verdict in sorted([*self._allowed, *self._others], key=lambda v: v["scored_at"]):
            text = Text(printable(verdict["text"]))
            for start, end in verdict["evidence"]:
                text.stylize("bold underline", start, end)
            table.add_row(
                Text(verdict["action"], _COLOURS[verdict["action"]]),
                Text(printable(verdict["label"] or verdict["reason"])),
                "" if verdict["score"] is None else f"{verdict['score']:.2f}",
                text,
                " ".join(f"{signal['name']} {signal['count']}" for signal in verdict["signals"]),
            )
        return Group(table, "", self.summary())

    def summary(self) -> Text:
        done = self.actions.total()
        line = Text(f"{done:,} of {self.total:,} posts judged: ")
        line += Text(", ").join(Text(f"{self.actions[a]:,} {a}", _COLOURS[a]) for a in ACTIONS)
        if done:
            median, tail = np.percentile(self._latencies, (50, 99)) * 1000
            rate = done / (time.monotonic() - self.began)
            line += f"\n{rate:,.0f} a second (paced), latency {median:.0f} ms, p99 {tail:.0f} ms"
        return line


def show(count: int, out: Path | None, model: str | None) -> None:
    console = Console(highlight=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped
    with ExitStack() as exits:
        file = exits.enter_context(out.open("wb")) if out else None
        print("Starting a throwaway broker, a Redis and the worker…", file=sys.stderr)
        stack = exits.enter_context(running(model))
        board = Board(count)
        with Live(board, console=console, auto_refresh=False) as live:
            drawn = 0.0
            for value in _exchange(stack, board):
                if file:
                    file.write(value + b"\n")
                if time.monotonic() - drawn > 0.25:
                    live.refresh()
                    drawn = time.monotonic()
    print('\nTry a post of your own: modstream score --text "…"', file=sys.stderr)


def _exchange(stack: Stack, board: Board) -> Iterator[bytes]:
    posts, rate = sample_posts(board.total), max(SLOWEST_RATE, board.total / SECONDS)
    waiting: dict[str, float] = {}  # when each post without a verdict was sent
    sent, heard = 0, time.monotonic()
    while board.actions.total() < board.total:
        due = int((time.monotonic() - board.began) * rate) + 1 - sent
        for post in islice(posts, max(0, min(due, IN_FLIGHT - len(waiting)))):
            stack.producer.produce(TOPICS.input, orjson.dumps(post), post["author_id"])
            waiting[post["id"]], sent = time.monotonic(), sent + 1
        stack.producer.poll(0)
        messages: list[Any] = stack.consumer.consume(IN_FLIGHT, 0.002)
        for value in (message.value() for message in messages if not message.error()):
            verdict, heard = orjson.loads(value), time.monotonic()
            if verdict["id"] in waiting:
                board.add(verdict, heard - waiting.pop(verdict["id"]))
            yield value
        stack.check()
        if time.monotonic() - heard > PATIENCE_SECONDS:
            raise ModstreamError(f"the worker sent no verdict for {PATIENCE_SECONDS} s")
