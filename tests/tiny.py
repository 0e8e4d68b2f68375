"""A tiny bundle with weights set by hand, built in milliseconds and without torch.

"idiot", "stupid" and "moron" get `flag` as offensive, and "vermin" as hate. "dumb" gets `review`.
All else is allowed. The metadata path is real but weak: it moves a score a little, never an action.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from modstream.features import catalogue
from modstream.features.text import SPECIALS, Vocabulary
from modstream.model import Bundle, Thresholds
from modstream.model.config import NetworkConfig
from modstream.model.metadata import MetadataEncoder, Number

CLASSES = ("normal", "offensive", "hate")
# word: (unit of the GRU, how far it turns that unit on)
ABUSE = {"idiot": (0, 3), "stupid": (0, 3), "moron": (0, 3), "dumb": (0, 0.6), "vermin": (1, 3)}
WORDS = """you the a i to is are and it in of that this my for so what an off have not me we on be
    ok lol hi hello good thanks see love day nice great thank morning friend post such too all
    very well people world here today was with your they like just . , ! ? 🌻 :)""".split()  # noqa: SIM905
LEXICONS = {
    "positive": {"love": 3.0, "good": 2.0, ":)": 2.0},
    "negative": {"idiot": 2.0, "awful": 2.0},
    "joy": {"love": 0.5},
    "offensiveness": dict.fromkeys(("idiot", "stupid", "moron", "vermin"), 1.0),
}


def tiny_bundle(title="tiny", seed=0, **overrides):
    """`overrides` are fields of the NetworkConfig: `metadata=0` makes a text-only model."""
    vocabulary = Vocabulary((*SPECIALS, *WORDS, *ABUSE), buckets=16)
    encoder = MetadataEncoder(tuple(Number(name, 0.5, True) for name in catalogue.NAMES))
    config = NetworkConfig(
        words=len(vocabulary.words),
        buckets=vocabulary.buckets,
        classes=len(CLASSES),
        metadata=encoder.width,
        embedding=4,
        hidden=16,
        metadata_layers=(16, 16, 16, 16, 16, 16),
        metadata_bound=0.2,
    )
    config = replace(config, **overrides)
    weights = _text_weights(config, vocabulary)
    if config.metadata:
        weights |= _metadata_weights(config, weights, np.random.default_rng(seed))
    return Bundle(
        config=config,
        classes=CLASSES,
        benign="normal",
        vocabulary=vocabulary,
        weights={name: array.astype(np.float32) for name, array in weights.items()},
        lexicons=LEXICONS,
        metadata=encoder if config.metadata else MetadataEncoder(),
        thresholds=Thresholds(0.5, 0.9),
        title=title,
    )


def _text_weights(config, vocabulary):
    hidden = config.hidden
    words = np.zeros((config.words, config.embedding))
    for word, (unit, strength) in ABUSE.items():
        words[vocabulary.words.index(word), unit] = strength
    # With the update gate shut, each state is tanh of its own word's vector.
    inputs, bias = np.zeros((3 * hidden, config.embedding)), np.zeros(3 * hidden)
    inputs[2 * hidden, 0] = inputs[2 * hidden + 1, 1] = 1
    bias[hidden : 2 * hidden] = -10
    head = np.zeros((len(CLASSES), hidden))
    head[1, 0] = head[2, 1] = 9
    return {
        "text.words.weight": words,
        "text.grams.weight": np.zeros((config.buckets, config.embedding)),
        "text.encoder.rnn.weight_ih_l0": inputs,
        "text.encoder.rnn.weight_hh_l0": np.zeros((3 * hidden, hidden)),
        "text.encoder.rnn.bias_ih_l0": bias,
        "text.encoder.rnn.bias_hh_l0": np.zeros(3 * hidden),
        "text_head.weight": head,
        "text_head.bias": np.array([0, -4, -5]),
    }


def _metadata_weights(config, text, random):
    ones, zeros = np.ones(config.metadata), np.zeros(config.metadata)
    norm = {"weight": ones, "bias": zeros, "running_mean": zeros, "running_var": ones}
    weights = {f"metadata.norm.{name}": array for name, array in norm.items()}
    for layer, (inputs, outputs) in enumerate(pairwise((config.metadata, *config.metadata_layers))):
        weights[f"metadata.layers.{layer}.weight"] = random.normal(
            0, inputs**-0.5, (outputs, inputs)
        )
        weights[f"metadata.layers.{layer}.bias"] = np.zeros(outputs)
    head = random.normal(0, 0.05, (len(CLASSES), config.metadata_layers[-1]))
    return weights | {
        "metadata_head.weight": head,
        "metadata_head.bias": np.zeros(len(CLASSES)),
        "head.weight": np.hstack([text["text_head.weight"], head]),
        "head.bias": text["text_head.bias"],
    }
