"""The one training loop. A strategy is only a schedule of what is trainable."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...features.errors import DataError
from ...model.network import Network
from ...model.optimizer import RowAdam
from ..labelled import Indices
from .checkpoint import Checkpoint
from .examples import Examples
from .progress import Progress
from .schedule import STRATEGIES, Phase
from .settings import Settings

# Logits and targets to a loss for each row.
Loss = Callable[[Tensor, Tensor], Tensor]

AVERAGINGS = 16  # An epoch. Averaging the embedding table after every step would outweigh it.
MIN_GAIN = 1e-3  # A smaller share of the validation loss does not buy more patience.


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(logits.float(), targets, reduction="none")


def fit(
    network: Network,
    examples: Examples,
    train: Indices,
    validation: Indices,
    settings: Settings,
    *,
    phases: Sequence[Phase] | None = None,
    loss: Loss = cross_entropy,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> list[dict[str, Any]]:
    """Leaves the best weights in `network`, and returns each epoch's losses."""
    progress = progress or Progress()
    network.to(examples.device)
    saved = checkpoint.load() if checkpoint else None
    history: list[dict[str, Any]] = saved["history"] if saved else []
    for number, phase in enumerate(phases or STRATEGIES[settings.strategy]):
        if saved and number < saved["phase"]:
            continue
        run = PhaseRun(network, examples, phase, settings, loss)
        if saved and number == saved["phase"]:
            run.load_state(saved["run"])
            progress.say(f"resuming after epoch {run.stopping.epoch} of {phase.name}")
        else:
            run.validate(validation)  # A model that is being fine-tuned may be best as it is.
        while not run.stopping.over(settings):
            train_loss = run.epoch(train, progress)
            held_loss = run.validate(validation)
            epoch = run.stopping.epoch
            history.append(
                {"phase": phase.name, "epoch": epoch, "loss": train_loss, "validation": held_loss}
            )
            if checkpoint:
                checkpoint.save({"phase": number, "history": history, "run": run.state()})
            progress.say(
                f"{phase.name}, epoch {epoch}: loss {train_loss:.4f}, validation {held_loss:.4f}"
            )
        network.load_state_dict(run.stopping.weights)
    network.requires_grad_(True).eval()
    return history


@dataclass
class Stopping:
    """Early stopping: the best epoch so far, with its weights."""

    epoch: int = 0
    last_gain: int = 0
    loss: float = math.inf
    weights: dict[str, Tensor] = field(default_factory=dict)

    def record(self, loss: float, network: Network) -> None:
        if not math.isfinite(loss):
            raise DataError("the loss is no longer a number: try a lower --learning-rate")
        if loss < self.loss * (1 - MIN_GAIN):
            self.last_gain = self.epoch
        if loss < self.loss:
            self.loss, self.weights = loss, copy.deepcopy(network.state_dict())

    def over(self, settings: Settings) -> bool:
        return self.epoch >= min(settings.epochs, self.last_gain + settings.patience)


class PhaseRun:
    """One phase's optimisers, average of weights and early stopping."""

    def __init__(
        self, network: Network, examples: Examples, phase: Phase, settings: Settings, loss: Loss
    ) -> None:
        self.network, self.examples, self.phase = network, examples, phase
        self.settings, self.loss = settings, loss
        self.stopping = Stopping()
        self.averaged = copy.deepcopy(network) if settings.average else network
        network.requires_grad_(True)
        dense = torch.optim.AdamW(
            network.dense_parameters(), weight_decay=settings.weight_decay, fused=True
        )
        self.optimisers: list[tuple[Any, float]] = [(dense, settings.rate)]
        if sparse := list(network.sparse_parameters()):
            self.optimisers.append((RowAdam(sparse, settings.rate), settings.embedding_rate))
        self.parts = {name: list(part.parameters()) for name, part in network.named_children()}

    def epoch(self, rows: Indices, progress: Progress) -> float:
        settings, examples, epoch = self.settings, self.examples, self.stopping.epoch
        # Seeding each epoch afresh is what makes a resumed run equal an unbroken one.
        torch.manual_seed(np.random.default_rng([settings.seed, epoch, 0]).integers(2**62))
        # The order holds for one epoch a turn, so that each path learns from every row.
        order = [settings.seed, epoch // len(self.phase.turns), 1]
        batches = examples.shuffled(rows, settings.batch, settings.bucket, order)
        every = max(1, len(batches) // AVERAGINGS)
        total = torch.zeros((), device=examples.device)
        self.network.train()
        title = f"{self.phase.name}, epoch {epoch + 1}"
        for number, batch in enumerate(progress.steps(batches, title)):
            self._train_only(self.phase.trainable(epoch, number))
            logits = examples.forward(self.network, batch, self.phase.output)
            targets, weights = examples.targets[batch.on_device], examples.weights[batch.on_device]
            objective = (self.loss(logits.fused, targets) * weights).mean()
            total += objective.detach()
            # The text path's own head gives the score that feeds an author's history.
            if self.phase.output == "fused" and logits.text is not None:
                objective = objective + (self.loss(logits.text, targets) * weights).mean()
            objective.backward()
            self._step(epoch + number / len(batches))
            if settings.average and (number + 1) % every == 0:
                self._average(every / len(batches), epoch + (number + 1) / len(batches))
        self.stopping.epoch += 1
        return total.item() / len(batches)

    def _train_only(self, names: Sequence[str]) -> None:
        """A frozen part gets no gradient, so the optimisers leave it and its moments alone."""
        for name, parameters in self.parts.items():
            for parameter in parameters:
                parameter.requires_grad = name in names
        if self.network.metadata is not None:
            self.network.metadata.train("metadata" in names)  # Holds batch norm's statistics.

    def _step(self, epochs_done: float) -> None:
        scale = 1 - epochs_done / self.settings.epochs if self.settings.decay else 1
        for optimiser, rate in self.optimisers:
            optimiser.param_groups[0]["lr"] = rate * scale
            optimiser.step()
            optimiser.zero_grad()

    @torch.no_grad()
    def _average(self, epochs_since: float, epochs_done: float) -> None:
        # The half-life starts short, or the untrained weights would linger.
        share = 1 - 0.5 ** (epochs_since / min(self.settings.average, epochs_done / 4))
        current = self.network.state_dict()
        for name, mean in self.averaged.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(current[name], share)

    def validate(self, rows: Indices) -> float:
        examples = self.examples
        logits = examples.predict(self.averaged, rows, self.phase.output).fused
        on_device = torch.as_tensor(rows, device=examples.device)
        weights = examples.weights[on_device]
        loss = float(self.loss(logits, examples.targets[on_device]) @ weights / weights.sum())
        self.stopping.record(loss, self.averaged)
        return loss

    def state(self) -> dict[str, Any]:
        return {
            "network": self.network.state_dict(),
            "averaged": self.averaged.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser, _ in self.optimisers],
            "stopping": vars(self.stopping),
        }

    def load_state(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self.averaged.load_state_dict(state["averaged"])
        for (optimiser, _), saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.stopping = Stopping(**state["stopping"])
