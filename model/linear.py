"""Training's matrix products in bfloat16, on CPUs where that is three times as fast."""

import torch
from torch import Tensor
from torch.nn import functional

HAS_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()  # pyright: ignore[reportPrivateUsage]


def for_product(rows: Tensor) -> Tensor:
    """The rows in the fastest number format, perhaps followed by rows of zeros."""
    if not HAS_BFLOAT16 or rows.device.type != "cpu":
        return rows
    # oneDNN compiles a kernel for each new shape, which costs more than the product itself.
    step = 1 << max(len(rows).bit_length() - 4, 4)
    return functional.pad(rows.bfloat16(), (0, 0, 0, -len(rows) % step))


def linear(inputs: Tensor, weight: Tensor, bias: Tensor, training: bool) -> Tensor:
    """Evaluation keeps full precision: it is the reference for the serving engines."""
    if not training:
        return functional.linear(inputs, weight, bias)
    rows = for_product(inputs)
    outputs = functional.linear(rows, weight.to(rows.dtype), bias.to(rows.dtype))
    return outputs[: len(inputs)].to(inputs.dtype)
