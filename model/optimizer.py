"""Adam for embeddings, which touches only the rows that a batch used."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class RowAdam(torch.optim.Optimizer):
    """torch's SparseAdam, without its sort of the rows, which is slow and stalls a GPU.

    It relies on one backward pass a step: a `TextBatch` names each row once.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
    ) -> None:
        super().__init__(parameters, {"lr": lr, "betas": betas, "eps": eps})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        for group in self.param_groups:
            first, second = group["betas"]
            for table in group["params"]:
                if table.grad is None:
                    continue
                state = self.state[table]
                if not state:
                    state.update(
                        step=0, mean=torch.zeros_like(table), square=torch.zeros_like(table)
                    )
                state["step"] += 1
                rows, gradient = table.grad._indices()[0], table.grad._values()
                mean = state["mean"].index_select(0, rows).lerp_(gradient, 1 - first)
                square = state["square"].index_select(0, rows).mul_(second)
                square.addcmul_(gradient, gradient, value=1 - second)
                state["mean"].index_copy_(0, rows, mean)
                state["square"].index_copy_(0, rows, square)
                size = math.sqrt(1 - second ** state["step"]) / (1 - first ** state["step"])
                mean.div_(square.sqrt_().add_(group["eps"]))
                table.index_add_(0, rows, mean, alpha=-group["lr"] * size)
