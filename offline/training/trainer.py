"""From labelled rows to a calibrated bundle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy.special import softmax

from ...features import catalogue
from ...features.errors import DataError
from ...features.text import Lexicons, Tokenizer, Tokens, Vocabulary
from ...model.batches import Batcher
from ...model.bundle import Bundle, Calibration
from ...model.config import NetworkConfig
from ...model.metadata import MetadataEncoder
from ...model.network import Network
from ...stream.servers import cache_folder
from .. import splits
from ..labelled import Labelled
from ..vectors import encoder_vectors, glove_vectors
from .calibration import Floats, choose_thresholds, fit_calibration
from .checkpoint import Checkpoint
from .examples import Examples
from .inheritance import inherit
from .loop import fit
from .progress import Progress
from .schedule import STRATEGIES, Output, Phase
from .settings import Settings

LENGTHS = (16, 256)  # Tokens: the least and the most that the 95th percentile may come to.
ATTENTION_FROM = 100  # Tokens. The paper found that attention helps only past this.
VALIDATION_ROWS = 20_000  # At most. More would not change when training stops.


@dataclass(frozen=True)
class Recipe:
    """What to build, and from what. The loop's own settings are in `settings`."""

    settings: Settings = field(default_factory=Settings)
    base: Bundle | None = None  # Gives its vocabulary, its lexicons and whichever weights fit.
    lexicons: Lexicons = field(default_factory=dict)  # For when there is no base.
    vectors: str | None = None  # A GloVe file, or a Hugging Face encoder.
    encoder: str = "gru"
    pooling: str | None = None  # None: the base's, or by the length of the texts.
    features: Sequence[str] | None = None  # The catalogue features to use. None: all that vary.
    own_metadata: bool = True
    dropout: float = 0.5
    respell: float = 0.1
    hidden: float = 0.0  # The share of rows shown without their author's and platform's features.
    validation: float = 0.1
    split_by: splits.By = "author"


class Trainer:
    """Prepares `data` and a network for it. Then `fit`, then `bundle` or `probabilities`."""

    def __init__(self, data: Labelled, recipe: Recipe, progress: Progress | None = None) -> None:
        if len(present := data.rows["label"].unique()) < 2:
            raise DataError(f"every row of {data.name} is {present[0]!r}: two classes are needed")
        self.data, self.recipe, self.progress = data, recipe, progress or Progress()
        self.history: list[dict[str, Any]] = []
        settings, base = recipe.settings, recipe.base
        share = min(recipe.validation, VALIDATION_ROWS / len(data))
        self.split = splits.validation(data, share, settings.seed, recipe.split_by)

        texts = data.texts()
        seen = [texts[row] for row in self.split.kept]
        self.lexicons = base.lexicons if base else recipe.lexicons
        build = base.vocabulary.extended if base else Vocabulary.build
        self.vocabulary = build(seen, self.lexicons)
        self.tokenizer = Tokenizer(self.vocabulary, self.lexicons)
        tokens = self.tokenizer(texts)
        del texts, seen
        self.length = int(np.clip(np.ceil(np.percentile(tokens.lengths, 95)), *LENGTHS))

        features, metadata = self._features(data, tokens, recipe.hidden)
        self.metadata = self._fit_metadata(features, metadata)
        self.reads_text = settings.strategy != "metadata" and bool(tokens.lengths.any())
        if not self.reads_text and not self.metadata.width:
            raise DataError(f"{data.name} has no features that vary, and so nothing to learn from")
        self.examples = self._examples(data, tokens, features, metadata)
        self.network = self.new_network()

    def _features(self, data: Labelled, tokens: Tokens, hidden: float = 0.0) -> tuple[Floats, Any]:
        features = data.features()
        features[:, catalogue.TWEET] = tokens.tweet
        metadata: Any = data.metadata() if self.recipe.own_metadata else None
        # The stream meets new authors and bare events, so the model must have met some too.
        random = np.random.default_rng(self.recipe.settings.seed)
        rows = np.flatnonzero(random.random(len(data)) < hidden)
        features[rows, catalogue.TWEET.stop :] = np.nan
        for row in rows if metadata else ():
            metadata[row] = None
        return features, metadata

    def _fit_metadata(self, features: Floats, metadata: Any) -> MetadataEncoder:
        if self.recipe.settings.strategy == "text":
            return MetadataEncoder.fit(features[:1], None, ())
        kept = self.split.kept
        own = metadata and [metadata[row] for row in kept]
        return MetadataEncoder.fit(features[kept], own, self.recipe.features)

    def _examples(
        self, data: Labelled, tokens: Tokens, features: Floats, metadata: Any
    ) -> Examples:
        batcher = Batcher(self.tokenizer, tokens, self.length, self.recipe.respell)
        return Examples(
            batcher if self.reads_text else None,
            self.metadata.encode(features, metadata) if self.metadata.width else None,
            np.eye(len(data.classes), dtype=np.float32)[data.labels()],
            data.weights(),
            self.recipe.settings.device,
        )

    def new_network(self) -> Network:
        """The network as training starts, the same for the same seed."""
        recipe, base = self.recipe, self.recipe.base
        vectors = None
        if recipe.vectors and self.reads_text:
            vectors = load_vectors(recipe.vectors, self.vocabulary.words)
        by_length = "attention" if self.length > ATTENTION_FROM else "max"
        config = replace(
            base.config if base else NetworkConfig(words=1, buckets=1, classes=2),
            words=len(self.vocabulary.words),
            buckets=self.vocabulary.buckets,
            classes=len(self.data.classes),
            metadata=self.metadata.width,
            encoder=recipe.encoder if self.reads_text else None,
            pooling=recipe.pooling or (base.config.pooling if base else by_length),
            dropout=recipe.dropout,
            window=max(self.length, 64),
            metadata_bound=None,
        )
        if vectors is not None:
            config = replace(config, embedding=vectors.shape[1])
        torch.manual_seed(recipe.settings.seed)
        network = Network(config)
        if base:
            inherit(network, base, self.data.classes, self.tokenizer, self.metadata)
        if vectors is not None and network.text is not None:
            found = np.isfinite(vectors[:, 0])
            network.text.load_vectors(self.tokenizer, np.nan_to_num(vectors), found)
        return network

    def fit(
        self, phases: Sequence[Phase] | None = None, checkpoint: Checkpoint | None = None
    ) -> None:
        """Runs `phases`, or the recipe's strategy. A network with one path has only one."""
        if self.network.text is None:
            phases = STRATEGIES["metadata"]
        elif self.network.metadata is None:
            phases = STRATEGIES["text"]
        self.history += fit(
            self.network,
            self.examples,
            self.split.kept,
            self.split.held,
            self.recipe.settings,
            phases=phases,
            checkpoint=checkpoint,
            progress=self.progress,
        )

    def _calibrate(self, output: Output) -> tuple[Calibration, Floats]:
        """The calibration that the validation rows ask for, and their probabilities under it."""
        held, examples = self.split.held, self.examples
        logits = examples.predict(self.network, held, output).fused.cpu().numpy()
        targets, weights = examples.targets[held].cpu(), examples.weights[held].cpu()
        calibration = fit_calibration(logits, targets.numpy(), weights.numpy())
        return calibration, _calibrated(logits, calibration)

    def probabilities(self, data: Labelled, output: Output = "fused") -> Floats:
        """Calibrated probabilities for other rows, from one path or both. Long texts are cut."""
        tokens = self.tokenizer(data.texts())
        examples = self._examples(data, tokens, *self._features(data, tokens))
        logits = examples.predict(self.network, np.arange(len(data)), output).fused
        return _calibrated(logits.cpu().numpy(), self._calibrate(output)[0])

    def bundle(self, title: str = "model") -> Bundle:
        calibration, probabilities = self._calibrate("fused")
        base, weights = self.recipe.base, self.data.weights()[self.split.held]
        return Bundle(
            config=self.network.config,
            classes=self.data.classes,
            benign=self.data.benign,
            vocabulary=self.vocabulary,
            lexicons=self.lexicons,
            metadata=self.metadata,
            weights=self.network.weights(),
            thresholds=choose_thresholds(1 - probabilities[:, 0], weights),
            calibration=calibration,
            text_calibration=self._calibrate("text")[0] if self.reads_text else Calibration(),
            title=title,
            info={
                "trained_on": [
                    *(base.info.get("trained_on", []) if base else []),
                    Path(self.data.name).name,
                ],
                "base": base.name if base else None,
                "rows": len(self.split.kept),
                "settings": asdict(self.recipe.settings),
                "history": self.history,
            },
        )


def load_vectors(source: str, words: Sequence[str]) -> catalogue.Matrix:
    """From a GloVe text file, with NaN for the words that it lacks, or from an encoder."""
    if Path(source).is_file() or source.endswith((".txt", ".vec")):
        return glove_vectors(words, Path(source))
    return encoder_vectors(words, cache_folder(), source)


def _calibrated(logits: Floats, calibration: Calibration) -> Floats:
    return softmax(logits / calibration.temperature + np.array(calibration.bias), axis=1)
