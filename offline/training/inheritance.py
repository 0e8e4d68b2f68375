"""Starts a network where another model left off, though its words, classes or inputs differ."""

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from ...features.text import Tokenizer
from ...model.bundle import Bundle, Calibration
from ...model.metadata import MetadataEncoder
from ...model.network import MetadataPath, Network
from ..labelled import fold


@torch.no_grad()
def inherit(
    network: Network,
    base: Bundle,
    classes: Sequence[str],
    tokenizer: Tokenizer,
    metadata: MetadataEncoder,
) -> None:
    """Whatever is new starts with no effect, so the first scores are close to the base's."""
    old = Network.from_bundle(base)
    if network.text is None or old.text is None:
        return
    known = len(old.text.words.weight)
    network.text.grams.load_state_dict(old.text.grams.state_dict())
    network.text.words.weight[:known] = old.text.words.weight
    # The base read these words by their n-grams.
    spelt = torch.from_numpy(tokenizer.word_grams[known:]).long()
    network.text.words.weight[known:] = functional.embedding_bag(spelt, old.text.grams.weight)
    if (network.config.encoder, network.config.pooling) != (old.config.encoder, old.config.pooling):
        return
    network.text.encoder.load_state_dict(old.text.encoder.state_dict())

    mixture = _class_mixture(base, classes)
    assert network.text_head and old.text_head
    _copy_head(network.text_head, old.text_head, mixture, base.text_calibration)
    if not (network.head and network.metadata):
        return
    # A bounded metadata path was trained against its bound, and means nothing without it.
    if old.head and old.metadata and base.config.metadata_bound is None:
        _copy_metadata(network.metadata, metadata, old.metadata, base.metadata)
        _copy_head(network.head, old.head, mixture, base.calibration)
    else:
        _copy_head(network.head, old.text_head, mixture, base.text_calibration)


def _class_mixture(base: Bundle, classes: Sequence[str]) -> torch.Tensor:
    """[new class, old class]: its namesake, or else the mean of those that are not benign."""
    old, benign = [fold(name) for name in base.classes], base.classes.index(base.benign)
    own = torch.eye(len(old))
    others = (1 - own[benign]) / (len(old) - 1)
    rows = (own[old.index(fold(name))] if fold(name) in old else others for name in classes[1:])
    return torch.stack([own[benign], *rows])


def _copy_head(
    head: nn.Linear, old: nn.Linear, mixture: torch.Tensor, calibration: Calibration
) -> None:
    bias = old.bias / calibration.temperature + torch.tensor(calibration.bias or 0.0)
    head.weight.zero_()
    head.weight[:, : old.in_features] = mixture @ old.weight / calibration.temperature
    head.bias.copy_(mixture @ bias)


def _copy_metadata(
    path: MetadataPath, inputs: MetadataEncoder, old: MetadataPath, old_inputs: MetadataEncoder
) -> None:
    """Matches the inputs by name. A new one starts at zero weight."""
    shared = [name for name in inputs.inputs if name in old_inputs.inputs]
    here = [inputs.inputs.index(name) for name in shared]
    there = [old_inputs.inputs.index(name) for name in shared]
    state, source = path.state_dict(), old.state_dict()
    state["layers.0.weight"].zero_()
    for name, tensor in state.items():
        if name == "layers.0.weight" or (name.startswith("norm.") and tensor.ndim):
            tensor[..., here] = source[name][..., there]
        else:
            tensor.copy_(source[name])
    # Each encoder centres a number on its own training data.
    centres, old_centres = _centres(inputs), _centres(old_inputs)
    moved = [old_centres.get(name, 0) - centres.get(name, 0) for name in shared]
    state["norm.running_mean"][here] += torch.tensor(moved)


def _centres(encoder: MetadataEncoder) -> dict[str, float]:
    own = {f"metadata.{number.name}": number.centre for number in encoder.numbers}
    return own | {number.name: number.centre for number in encoder.features}
