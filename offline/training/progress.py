"""Training's progress, on standard error: a bar on a terminal, and a line an epoch."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


class Progress:
    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)

    def steps(self, steps: Sequence[T], title: str) -> Iterable[T]:
        if self._console.quiet or not self._console.is_terminal:
            return steps
        return track(steps, title, console=self._console, transient=True, refresh_per_second=4)

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True, emoji=False)
