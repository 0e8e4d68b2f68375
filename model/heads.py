"""A bundle's output layers as plain matrices, with the calibration folded in."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..features.catalogue import Matrix
from ..features.jit import bare_kernel
from .bundle import Bundle, Calibration


@dataclass(frozen=True)
class Heads:
    text: Matrix  # [2 * classes + 1, text width], in the order of TextPass.logits
    text_bias: NDArray[np.float32]
    metadata: Matrix  # [classes, metadata width]: what the metadata path adds to the logits
    reach: float  # the most that it may add to one logit; 0 for no limit

    @classmethod
    def of(cls, bundle: Bundle) -> "Heads":
        config, width = bundle.config, bundle.config.text_width
        final = "head" if config.fused else "text_head" if config.encoder else "metadata_head"
        weight, bias = _calibrated(bundle, final, bundle.calibration)
        own, own_bias = weight[:, :width], bias
        if config.fused:
            own, own_bias = _calibrated(bundle, "text_head", bundle.text_calibration)
        towards_abuse = np.full(config.classes, 1 / (config.classes - 1), np.float32)
        towards_abuse[bundle.classes.index(bundle.benign)] = -1
        bound = (config.metadata_bound or 0) if config.fused else 0
        return cls(
            text=np.vstack([own, weight[:, :width], towards_abuse @ own]),
            text_bias=np.hstack([own_bias, bias, towards_abuse @ own_bias]),
            metadata=weight[:, width:],
            reach=bound / 2 / bundle.calibration.temperature,
        )


def _calibrated(
    bundle: Bundle, head: str, calibration: Calibration
) -> tuple[Matrix, NDArray[np.float32]]:
    weight, bias = (bundle.weights[f"{head}.{part}"] for part in ("weight", "bias"))
    bias = bias / calibration.temperature + np.array(calibration.bias or 0)
    return (weight / calibration.temperature).astype(np.float32), bias.astype(np.float32)


@bare_kernel
def combine(text_logits: Matrix, shifts: Matrix, reach: float) -> None:
    """Turns `shifts`, the metadata path's part of the logits, into the probabilities."""
    classes = shifts.shape[1]
    for row in range(len(shifts)):
        mean, top, total = 0.0, -np.inf, 0.0
        for each in range(classes):
            mean += shifts[row, each] / classes
        for each in range(classes):
            shift = shifts[row, each] - mean
            if reach:
                shift = reach - 2 * reach / (1 + math.exp(2 * shift / reach))  # a scaled tanh
            shifts[row, each] = text_logits[row, each] + shift
            top = max(top, shifts[row, each])
        for each in range(classes):
            shifts[row, each] = math.exp(np.float32(shifts[row, each] - top))
            total += shifts[row, each]
        for each in range(classes):
            shifts[row, each] /= total
