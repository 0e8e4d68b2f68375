"""Bundles with random weights, in which every weight matters, and texts to try them on."""

from dataclasses import replace

import numpy as np
import torch

from modstream.features import catalogue
from modstream.model.batches import TextBatch
from modstream.model.bundle import Calibration
from modstream.model.network import Network
from tests.tiny import WORDS, tiny_bundle


def random_bundle(inputs=None, **overrides):
    """`inputs` is a MetadataEncoder, and `overrides` are fields of the NetworkConfig."""
    tiny = tiny_bundle()
    inputs = inputs or tiny.metadata
    # Widths that fill no whole vector, so that the kernels' padding counts.
    sizes = {"embedding": 10, "hidden": 21, "metadata_layers": (70, 33, 5), "metadata_bound": 3.0}
    config = replace(tiny.config, **{"metadata": inputs.width} | sizes | overrides)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        weights = Network(config).weights()
    chance = np.random.default_rng(0)
    for name, array in weights.items():
        if name.endswith("running_var"):
            array += chance.random(array.shape)
        else:
            spread = 1 if name.startswith(("text.words", "text.grams")) else array[0].size ** -0.5
            array += chance.normal(0, spread * (1 if array.ndim > 1 else 0.3), array.shape)
    calibration = Calibration(0.8, (0.3, -0.1, -0.2))
    return replace(tiny, config=config, weights=weights, metadata=inputs, calibration=calibration)


def random_posts(count=70, longest=40):
    """Texts of every length from none up, with unknown words, and features with gaps."""
    chance, words = np.random.default_rng(1), [*WORDS, "Zqxv", "Wkpbt", "Hjqzzt", "idiot"]
    texts = [" ".join(chance.choice(words, row % longest)) for row in chance.permutation(count)]
    features = chance.lognormal(0, 3, (count, len(catalogue.NAMES))).astype(np.float32)
    features[chance.random(features.shape) < 0.2] = np.nan
    return texts, features


@torch.no_grad()
def trained_probabilities(model, texts, features):
    """What the training network says, calibrated. The texts must fit one window."""
    bundle, tokens, features = model.bundle, model.tokenizer(texts), features.copy()
    features[:, catalogue.TWEET] = tokens.tweet
    batch = TextBatch.of(tokens, tokens.offsets[:-1], tokens.offsets[1:])
    inputs = torch.from_numpy(bundle.metadata.encode(features))
    logits = Network.from_bundle(bundle)(batch, inputs).fused / bundle.calibration.temperature
    return (logits + torch.tensor(bundle.calibration.bias or 0)).softmax(1).numpy()
