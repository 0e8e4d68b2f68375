"""Builds the shipped model from the public sets."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor

from ...features import catalogue
from ...features.text import Tokenizer
from ...model.batches import Batcher
from ...model.bundle import Bundle
from ...model.config import NetworkConfig
from ...model.decision import Thresholds
from ...model.metadata import MetadataEncoder
from ...model.network import Network
from ..public import Files
from ..training.examples import Examples
from ..training.loop import fit
from ..training.progress import Progress
from ..training.settings import Settings
from .augment import augmented, written
from .corpus import CLASSES, FULLY_LABELLED, read_corpus, reserved, without_leaks
from .labels import PARTS, filled, taught
from .tuning import calibrated, validation_figures
from .words import Words, choose_words

# Interleaving gives the text path every other batch, so two epochs are one pass for it.
SETTINGS = Settings(
    epochs=10, patience=10, batch=256, rate=3e-3, embedding_rate=1.5e-3, decay=True, bucket=20
)


@dataclass(frozen=True)
class Recipe:
    settings: Settings = SETTINGS
    dropout: float = 0.2
    recurrent_dropout: float = 0.5
    respell: float = 0.03
    window: int = 64
    metadata_bound: float = 1.0
    # Davidson's set would otherwise teach that a dialect is abuse.
    weights: Mapping[str, float] = field(
        default_factory=lambda: {"tweeteval_offensive": 2.0, "davidson": 0.5, "swapped": 0.5}
    )


def partial_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy on two questions, "not normal?" and "hate?", each with the row's weight."""
    abusive, hate, abusive_weight, hate_weight = targets.unbind(1)
    logs = logits.float().log_softmax(1)
    first = abusive * logs[:, 1:].logsumexp(1) + (1 - abusive) * logs[:, 0]
    second = hate * logs[:, 2] + (1 - hate) * logs[:, :2].logsumexp(1)
    return -(abusive_weight * first + hate_weight * second)


def train(rows: pl.DataFrame, words: Words, recipe: Recipe, progress: Progress) -> Bundle:
    """An uncalibrated model from training and validation rows, with their labels filled in."""
    settings = recipe.settings
    rows = pl.concat([rows, augmented(rows, settings.seed)], how="diagonal")
    # The teacher sees no validation rows, so in most sets only the abusive ones have that label.
    one_sided = (pl.col("split") != "train") & ~pl.col("source").is_in(FULLY_LABELLED)
    rows = rows.with_columns(pl.col("abusive_weight") * ~one_sided)
    tokenizer = Tokenizer(words.vocabulary, words.lexicons)
    tokens = tokenizer(rows["text"].to_list())
    features = catalogue.unknown(rows.height)
    features[:, catalogue.TWEET] = tokens.tweet
    learned = (rows["split"] == "train").to_numpy()
    encoder = MetadataEncoder.fit(features[learned])
    config = NetworkConfig(
        words=len(words.vocabulary.words),
        buckets=words.vocabulary.buckets,
        classes=len(CLASSES),
        metadata=encoder.width,
        dropout=recipe.dropout,
        recurrent_dropout=recipe.recurrent_dropout,
        window=recipe.window,
        metadata_bound=recipe.metadata_bound,
    )
    torch.manual_seed(settings.seed)
    network = Network(config)
    assert network.text is not None
    network.text.load_vectors(tokenizer, words.vectors)
    examples = Examples(
        Batcher(tokenizer, tokens, recipe.window, recipe.respell),
        encoder.encode(features),
        rows.select(PARTS).to_numpy(),
        rows["source"].replace_strict(recipe.weights, default=1.0).to_numpy(),
        settings.device,
    )
    held = np.flatnonzero(~learned)
    fit(
        network,
        examples,
        np.flatnonzero(learned),
        held,
        settings,
        loss=partial_loss,
        progress=progress,
    )
    counts = rows.filter(learned)["source"].value_counts().sort("source")
    return Bundle(
        config=config,
        classes=CLASSES,
        benign=CLASSES[0],
        vocabulary=words.vocabulary,
        lexicons=words.lexicons,
        metadata=encoder,
        weights=network.weights(),
        thresholds=Thresholds(),
        title="default",
        info={"recipe": asdict(recipe), "rows": dict(counts.rows())},
    )


def build(
    files: Files, cache: Path, recipe: Recipe, progress: Progress, leave_out: Collection[str] = ()
) -> Bundle:
    """Sets in `leave_out` are validated on but not learned from: a guide to unseen text."""
    progress.say("reading the public sets")
    corpus, evaluated = read_corpus(files), reserved(files)
    rows = without_leaks(corpus, evaluated)
    validation = rows.filter(split="validation")
    evaluated |= set(corpus.filter(pl.col("split") != "train")["key"])
    progress.say("asking the teacher")
    rows = filled(taught(rows, cache)).filter(~pl.col("source").is_in(leave_out))
    rows = pl.concat([rows, written(recipe.settings.seed, evaluated)], how="diagonal")
    progress.say("choosing the words")
    words = choose_words(rows.filter(split="train"), files, cache)
    bundle = calibrated(train(rows, words, recipe, progress), validation)
    info = {
        "trained_on": sorted(set(rows["source"])),
        "validation": validation_figures(bundle, validation),
    }
    return replace(bundle, info={**bundle.info, **info})
