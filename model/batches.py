"""Tokens as the network takes them: without padding, and each distinct word once."""

from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from ..features.text import Tokenizer, Tokens
from .windows import Indices


@dataclass(frozen=True)
class TextBatch:
    words: Tensor  # the distinct words that are read from the vocabulary
    grams: Tensor  # the distinct n-grams of the other words
    bags: Tensor  # [other words, GRAMS], into `grams`
    tokens: Tensor  # every text's tokens, end to end: into `words`, and past it into `bags`
    lengths: Tensor
    longest: int

    @classmethod
    def of(
        cls,
        tokens: Tokens,
        starts: Indices,
        stops: Indices,
        word_grams: NDArray[np.int32] | None = None,
        respell: float = 0.0,
    ) -> "TextBatch":
        """Takes ranges of tokens. A share `respell` of their words is read by `word_grams`."""
        lengths = stops - starts
        places = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
        ids = tokens.ids[places + np.arange(len(places))]
        distinct, inverse = np.unique(ids, return_inverse=True)
        spelt = distinct < 0
        bags = tokens.grams[~distinct[spelt]]
        if word_grams is not None and respell:
            chosen = (torch.rand(len(distinct)).numpy() < respell) & ~spelt
            bags = np.concatenate([bags, word_grams[distinct[chosen]]])
            spelt |= chosen
        grams, in_grams = np.unique(bags, return_inverse=True)
        new_place = np.argsort(np.argsort(spelt, kind="stable"))
        columns = (
            distinct[~spelt],
            grams,
            in_grams.reshape(bags.shape),
            new_place[inverse],
            lengths,
        )
        tensors = (torch.from_numpy(column.astype(np.int64, copy=False)) for column in columns)
        return cls(*tensors, longest=int(lengths.max(initial=1)))

    def to(self, device: torch.device | str) -> "TextBatch":
        tensors = (field.name for field in fields(self) if field.name != "longest")
        return replace(self, **{name: send(getattr(self, name), device) for name in tensors})

    def pad(self, rows: Tensor, index: Tensor | None = None) -> Tensor:
        """Spreads one row a token, or `rows[index]`, over [texts, longest, width], with zeros."""
        steps = torch.arange(self.longest, device=rows.device)
        places = (self.lengths.cumsum(0) - self.lengths)[:, None] + steps
        places = places.masked_fill(steps >= self.lengths[:, None], len(self.tokens))
        if index is not None:
            places = torch.nn.functional.pad(index, (0, 1), value=len(rows))[places]
        return torch.nn.functional.embedding(places, torch.nn.functional.pad(rows, (0, 0, 0, 1)))


def send(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Copies to a GPU through pinned memory, so that the host does not wait for it."""
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Batcher:
    """Makes training batches of a tokenised data set, with texts cut at `max_length`.

    `respell` is the share of known words that are read by their n-grams instead, which teaches the
    network to read unknown ones. It draws from torch's generator.
    """

    def __init__(
        self, tokenizer: Tokenizer, tokens: Tokens, max_length: int, respell: float = 0.0
    ) -> None:
        self._tokens, self._word_grams = tokens, tokenizer.word_grams
        self.lengths = np.minimum(tokens.lengths, max_length)
        self.respell = respell
        # Freeing one large block makes glibc keep blocks of up to that size. Otherwise each step
        # gets its buffers from the kernel anew, and page faults take a third of the time.
        np.empty(31 << 20, np.uint8)

    def __call__(self, rows: ArrayLike) -> TextBatch:
        rows = np.asarray(rows, np.int64)
        starts = self._tokens.offsets[rows]
        stops = starts + self.lengths[rows]
        return TextBatch.of(self._tokens, starts, stops, self._word_grams, self.respell)
