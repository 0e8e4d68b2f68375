"""The loop's state on disk, so that a killed run goes on from its last saved epoch."""

import pickle
import time
from pathlib import Path
from typing import Any

import torch

from ...features.errors import DataError


class Checkpoint:
    """`run` identifies the data and settings: another run's state is never resumed."""

    def __init__(self, path: Path, run: str, every: float = 10.0) -> None:
        self.path, self.run = path, run
        self.every = every  # Seconds. On a small file, saving takes longer than an epoch.
        self._saved = -every

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            saved = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise DataError(f"{self.path} is damaged: delete it to train afresh") from error
        return saved["state"] if saved["run"] == self.run else None

    def save(self, state: dict[str, Any]) -> None:
        if time.monotonic() - self._saved < self.every:
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.path.with_name(self.path.name + ".partial")
        torch.save({"run": self.run, "state": state}, partial)
        partial.replace(self.path)
        self._saved = time.monotonic()

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self.path.with_name(self.path.name + ".partial").unlink(missing_ok=True)
