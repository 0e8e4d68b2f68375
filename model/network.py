"""The network of Founta et al.: a text path and a metadata path, joined by a softmax."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ..features.catalogue import Matrix
from ..features.text import Tokenizer
from .batches import TextBatch
from .bundle import EMBEDDINGS, Bundle
from .config import INPUT_LIMIT, NORM_EPSILON, NetworkConfig
from .encoders import BY_NAME
from .linear import linear


class Logits(NamedTuple):
    fused: Tensor  # when only one path ran, that path's own
    text: Tensor | None
    metadata: Tensor | None


class TextPath(nn.Module):
    def __init__(self, config: NetworkConfig, encoder: str) -> None:
        super().__init__()
        self.words = nn.Embedding(config.words, config.embedding, sparse=True)
        self.grams = nn.Embedding(config.buckets, config.embedding, sparse=True)
        nn.init.normal_(self.words.weight, std=0.1)
        nn.init.zeros_(self.grams.weight)  # an n-gram that training never met says nothing
        self.dropout = nn.Dropout(config.dropout)
        self.encoder = BY_NAME[encoder](config)

    def forward(self, batch: TextBatch) -> Tensor:
        return self.dropout(self.encoder(self.dropout(self.vectors(batch)), batch))

    def vectors(self, batch: TextBatch) -> Tensor:
        """[distinct words, embedding]. An unknown word is the mean of its n-grams."""
        spelt = functional.embedding(batch.bags, self.grams(batch.grams)).mean(1)
        return torch.cat([self.words(batch.words), spelt])

    @torch.no_grad()
    def load_vectors(
        self, tokenizer: Tokenizer, vectors: Matrix, found: NDArray[np.bool_] | None = None
    ) -> None:
        """Sets the `found` words' vectors, and fits the n-grams' so as to rebuild those."""
        rows = torch.arange(len(vectors))[slice(None) if found is None else torch.tensor(found)]
        targets = torch.tensor(vectors, dtype=torch.float32)[rows]
        bags = torch.from_numpy(tokenizer.word_grams).long()[rows]
        grams = torch.zeros(self.grams.weight.shape)
        # Ridge regression by a few Jacobi steps. The ridge keeps a rare n-gram from copying a word.
        uses = torch.bincount(bags.flatten(), minlength=len(grams))[:, None]
        for _ in range(8):
            errors, step = targets - functional.embedding_bag(bags, grams), -0.25 * grams
            for column in bags.T:
                step.index_add_(0, column, errors)
            grams += 1.5 * step / (uses + 0.25)
        device = self.words.weight.device
        self.words.weight[rows.to(device)] = targets.to(device)
        self.grams.weight.copy_(grams)


class MetadataPath(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(config.metadata, eps=NORM_EPSILON)
        layers = [nn.Linear(*pair) for pair in pairwise((config.metadata, *config.metadata_layers))]
        for layer in layers:  # torch's default shrinks the signal at each of six tanh layers
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
        self.layers = nn.ModuleList(layers)

    def forward(self, inputs: Tensor) -> Tensor:
        self.norm.train(self.training and len(inputs) > 1)  # one row has no variance
        values = self.norm(inputs).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        for layer in self.layers:
            assert isinstance(layer, nn.Linear)
            values = linear(values, layer.weight, layer.bias, self.training).tanh()
        return values


class Network(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        text_width, metadata_width = config.text_width, config.metadata_layers[-1]
        self.text = TextPath(config, config.encoder) if config.encoder else None
        self.metadata = MetadataPath(config) if config.metadata else None
        self.text_head = nn.Linear(text_width, config.classes) if config.encoder else None
        self.metadata_head = nn.Linear(metadata_width, config.classes) if config.metadata else None
        self.head = nn.Linear(text_width + metadata_width, config.classes) if config.fused else None

    def forward(self, batch: TextBatch | None, inputs: Tensor | None = None) -> Logits:
        text = metadata = text_logits = metadata_logits = None
        if self.text and self.text_head and batch is not None:
            text = self.text(batch)  # [texts, 128]
            text_logits = self.text_head(text).float()
        if self.metadata and self.metadata_head and inputs is not None:
            metadata = self.metadata(inputs)  # [texts, 128]
            metadata_logits = self.metadata_head(metadata).float()
        if text is not None and metadata is not None:
            return Logits(self.fuse(text, metadata), text_logits, metadata_logits)
        alone = metadata_logits if text_logits is None else text_logits
        if alone is None:
            raise ValueError("the network was given no input for any path that it has")
        return Logits(alone, text_logits, metadata_logits)

    def fuse(self, text: Tensor, metadata: Tensor) -> Tensor:
        """The softmax layer over both paths, taken in halves so that one can be bounded."""
        assert self.head is not None
        for_text, for_metadata = self.head.weight.split([text.shape[1], metadata.shape[1]], dim=1)
        shift = functional.linear(metadata, for_metadata).float()
        if self.config.metadata_bound is not None:
            reach = self.config.metadata_bound / 2
            shift = reach * torch.tanh((shift - shift.mean(1, keepdim=True)) / reach)
        return functional.linear(text, for_text, self.head.bias).float() + shift

    def sparse_parameters(self) -> Iterator[nn.Parameter]:
        return (each for name, each in self.named_parameters() if name in EMBEDDINGS)

    def dense_parameters(self) -> Iterator[nn.Parameter]:
        return (each for name, each in self.named_parameters() if name not in EMBEDDINGS)

    def weights(self) -> dict[str, NDArray[Any]]:
        """A copy of every weight, for a bundle."""
        return {
            name: tensor.detach().to("cpu", torch.float32, copy=True).numpy()
            for name, tensor in self.state_dict().items()
            if tensor.is_floating_point()
        }

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Network":
        network = cls(bundle.config)
        network.inherit(bundle)
        return network.eval()

    @torch.no_grad()
    def inherit(self, bundle: Bundle) -> None:
        """Copies the bundle's weights that fit, and its words' rows into a longer vocabulary.

        A head or a metadata path of another shape keeps its own weights.
        """
        same_inputs = self.config.metadata == bundle.config.metadata
        for name, tensor in self.state_dict().items():
            if name not in bundle.weights or (name.startswith("metadata") and not same_inputs):
                continue
            source = torch.tensor(bundle.weights[name])
            if name == EMBEDDINGS[0]:
                tensor = tensor[: len(source)]
            if tensor.shape == source.shape:
                tensor.copy_(source)
