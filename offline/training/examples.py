"""Rows in the form that the network takes, and the order in which the loop visits them."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...model.batches import Batcher
from ...model.network import Logits, Network
from ..labelled import Indices
from .schedule import Output

PREDICTION_BATCH = 512


@dataclass(frozen=True)
class MiniBatch:
    rows: Indices
    on_device: Tensor  # The same rows, to index with no copy from the host.


class Examples:
    """`targets` are [rows, classes] and may be soft. Either path's input may be None."""

    def __init__(
        self,
        batcher: Batcher | None,
        inputs: NDArray[np.floating] | None,
        targets: NDArray[np.floating],
        weights: NDArray[np.floating] | None = None,
        device: str = "cpu",
    ) -> None:
        def place(values: NDArray[np.floating]) -> Tensor:
            return torch.as_tensor(values, dtype=torch.float32, device=device)

        self.batcher, self.device = batcher, torch.device(device)
        self.inputs = None if inputs is None else place(inputs)
        self.targets = place(targets)
        self.weights = place(np.ones(len(targets)) if weights is None else weights / weights.mean())
        self.lengths = batcher.lengths if batcher else np.zeros(len(targets), int)
        # bfloat16 needs no loss scaling, which would read a value back from the GPU every step.
        self._mixed = self.device.type == "cuda" and torch.cuda.is_bf16_supported(False)
        self._plain = copy.copy(batcher)  # For prediction, which reads each word as it is.
        if self._plain:
            self._plain.respell = 0

    def forward(self, network: Network, batch: MiniBatch, output: Output = "fused") -> Logits:
        """Runs only the paths that `output` needs."""
        tokens = inputs = None
        batcher = self.batcher if network.training else self._plain
        if batcher and output != "metadata":
            tokens = batcher(batch.rows).to(self.device)
        if self.inputs is not None and output != "text":
            inputs = self.inputs[batch.on_device]
        with torch.autocast("cuda", torch.bfloat16, enabled=self._mixed):
            return network(tokens, inputs)

    def shuffled(
        self, rows: Indices, size: int, bucket: int, seed: Sequence[int]
    ) -> list[MiniBatch]:
        """An epoch, in batches of nearly equal size, since batch norm cannot take a single row."""
        random = np.random.default_rng(seed)
        rows, count = random.permutation(rows), max(1, round(len(rows) / size))
        if bucket > 1:
            pool = np.arange(len(rows)) * max(1, count // bucket) // len(rows)
            rows = rows[np.lexsort((self.lengths[rows], pool))]
        batches = list(self._batches(rows, count))
        return [batches[number] for number in random.permutation(count)]

    def _batches(self, rows: Indices, count: int) -> Iterator[MiniBatch]:
        on_device = torch.as_tensor(rows, device=self.device).tensor_split(count)
        return map(MiniBatch, np.array_split(rows, count), on_device)

    @torch.no_grad()
    def predict(self, network: Network, rows: Indices, output: Output = "fused") -> Logits:
        """Logits for `rows`, in their order, without dropout."""
        network.eval()
        order = np.argsort(self.lengths[rows], kind="stable")
        batches = self._batches(rows[order], -(-len(rows) // PREDICTION_BATCH))
        parts = [self.forward(network, batch, output) for batch in batches]
        back = torch.as_tensor(np.argsort(order), device=self.device)

        def joined(name: str) -> Tensor:
            return torch.cat([getattr(part, name) for part in parts]).float()[back]

        return Logits(
            joined("fused"),
            None if parts[0].text is None else joined("text"),
            None if parts[0].metadata is None else joined("metadata"),
        )
