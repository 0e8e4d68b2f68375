"""Texts in; token ids, their spans and the tweet features out. Training and serving share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..catalogue import TWEET, Matrix
from . import characters, dictionary
from .dictionary import GRAMS, Lexicons
from .scanner import scan
from .summary import REASON, UNKNOWN_WORDS, WORDS, summarise
from .tape import SPELT, Tape, blank_tape

if TYPE_CHECKING:
    from .vocabulary import Vocabulary

CHUNK = 4096  # texts scanned at once, which bounds the working memory


@dataclass(frozen=True, slots=True)
class Tokens:
    """A batch of texts. Text `i` has the tokens `offsets[i]` to `offsets[i + 1]`."""

    ids: NDArray[np.int32]  # a word of the vocabulary, or ~(a row of `grams`)
    offsets: NDArray[np.int64]
    spans: NDArray[np.int32]  # [tokens, 2], in code points of the original text
    grams: NDArray[np.int32]  # [unknown tokens, GRAMS] hashed character n-grams
    tweet: Matrix  # the tweet features
    words: NDArray[np.int32]
    unknown_words: NDArray[np.int32]
    unscored: NDArray[np.int8]  # an index into UNSCORED

    def __len__(self) -> int:
        return len(self.tweet)

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]


class Tokenizer:
    """Holds nothing from the texts that it has read, and may be shared between threads."""

    def __init__(self, vocabulary: "Vocabulary", lexicons: Lexicons | None = None) -> None:
        self.vocabulary = vocabulary
        entries = dictionary.list_entries(vocabulary.words, lexicons or {})
        self._entries = list(entries)
        self._values = dictionary.lexicon_values(entries, lexicons or {})
        self._known = dictionary.index(
            entries, len(vocabulary.words), self._values, vocabulary.scripts, vocabulary.languages
        )
        self._grams = np.empty((len(entries), GRAMS), np.int32)
        dictionary.write_all_grams(
            dictionary.joined(self._entries), vocabulary.buckets, self._grams
        )

    @property
    def word_grams(self) -> NDArray[np.int32]:
        """The n-grams that each word of the vocabulary would have if it were unknown."""
        return self._grams[: len(self.vocabulary.words)]

    def __call__(self, texts: Sequence[str]) -> Tokens:
        if len(texts) <= CHUNK:
            return self._tokenize(texts)
        return _concatenate([self._tokenize(chunk) for chunk in chunks(texts)])

    def spell(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's tokens as strings, with the disguises undone."""
        spelt = []
        for chunk in chunks(texts):
            tape, offsets, _ = self._scan(chunk)
            unknown = tape.spellings[: tape.counters[SPELT]].tobytes().decode("utf-32-le")
            tokens = [
                self._entries[entry] if entry >= 0 else unknown[~entry : unknown.find("\0", ~entry)]
                for entry in tape.entries[: offsets[-1]].tolist()
            ]
            spelt += map(tokens.__getitem__, map(slice, offsets[:-1], offsets[1:]))
        return spelt

    def _scan(self, texts: Sequence[str]) -> tuple[Tape, NDArray[np.int64], Matrix]:
        codes = dictionary.code_points("".join(texts))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        missing = np.zeros(len(characters.CELLS) >> characters.PAGE_BITS, np.bool_)
        while True:
            tape = blank_tape(max(map(len, texts), default=0), len(codes))
            offsets = np.zeros(len(texts) + 1, np.int64)
            tweet = np.zeros((len(texts), TWEET.stop), np.float32)
            if scan(codes, lengths, characters.CELLS, missing, self._known, tape, offsets, tweet):
                return tape, offsets, tweet
            characters.fill(np.flatnonzero(missing))

    def _tokenize(self, texts: Sequence[str]) -> Tokens:
        tape, offsets, tweet = self._scan(texts)
        tallies = np.zeros((3, len(texts)), np.int32)
        grams = np.empty((offsets[-1], GRAMS), np.int32)
        unknown = summarise(
            self._known,
            tape,
            self._values,
            self._grams,
            len(self.vocabulary.words),
            self.vocabulary.buckets,
            offsets,
            tweet,
            tallies,
            grams,
        )
        # The copies let go of the tape, which is sized for a token in every character.
        total = offsets[-1]
        return Tokens(
            ids=tape.entries[:total].copy(),
            offsets=offsets,
            spans=tape.spans[:total].copy(),
            grams=grams[:unknown].copy(),
            tweet=tweet,
            words=tallies[WORDS],
            unknown_words=tallies[UNKNOWN_WORDS],
            unscored=tallies[REASON].astype(np.int8),
        )


def chunks(texts: Sequence[str], size: int = CHUNK) -> Iterator[Sequence[str]]:
    return (texts[start : start + size] for start in range(0, len(texts), size))


def _concatenate(parts: list[Tokens]) -> Tokens:
    unknown = 0
    for part in parts:
        part.ids[part.ids < 0] -= unknown
        unknown += len(part.grams)
    offsets = np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)]), dtype=np.int64)
    names = ("ids", "spans", "grams", "tweet", "words", "unknown_words", "unscored")
    columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Tokens(offsets=offsets, **columns)
