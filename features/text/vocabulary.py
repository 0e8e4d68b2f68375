"""The words, scripts and languages that a model reads, as found in its training texts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from . import characters
from .dictionary import MAX_ENTRIES, Lexicons, code_points
from .languages import COMMON_WORDS
from .tape import LONGEST_WORD, SPECIALS
from .tokenizer import Tokenizer, chunks

MAX_BUCKETS = 16_384
_SCRIPT_SHARE = 0.02  # of the letters in the training texts
# A digit or sign, a stretched letter, or Latin letters beside those of another script.
_NOT_PLAIN = re.compile(r"[\d#@]|(.)\1\1|[a-z][^a-z]|[^a-z][a-z]")


@dataclass(frozen=True)
class Vocabulary:
    words: tuple[str, ...]  # SPECIALS, then the commonest first: repairs prefer early words
    buckets: int = 64  # rows for the hashed n-grams of unknown words
    scripts: tuple[str, ...] = ("LATIN",)
    languages: tuple[str, ...] = ("en",)

    def __post_init__(self) -> None:
        if self.words[: len(SPECIALS)] != SPECIALS or len(set(self.words)) < len(self.words):
            raise ValueError("a vocabulary starts with SPECIALS, and has no word twice")
        if "\0" in "".join(self.words) or self.buckets < 1 or len(self.words) > MAX_ENTRIES:
            raise ValueError("a vocabulary has a NUL, no buckets or too many words")

    @classmethod
    def build(
        cls,
        texts: Sequence[str],
        lexicons: Lexicons | None = None,
        min_count: int = 2,
        max_words: int = 60_000,
        extra: Iterable[str] = (),
    ) -> "Vocabulary":
        """The words seen at least `min_count` times, then those of `extra`, while there is room."""
        empty = cls(SPECIALS, languages=(), scripts=())
        built = empty.extended(texts, lexicons, min_count, max_words, extra)
        return replace(built, buckets=min(MAX_BUCKETS, 1 << len(built.words).bit_length()))

    def extended(
        self,
        texts: Sequence[str],
        lexicons: Lexicons | None = None,
        min_count: int = 2,
        max_words: int = 100_000,
        extra: Iterable[str] = (),
    ) -> "Vocabulary":
        """This vocabulary with the new words of `texts` after its own, whose ids stay."""
        base = replace(self, scripts=_union(self.scripts, _scripts(texts)))
        extra = [word for word in extra if word and "\0" not in word]
        # Plain words come first, and then repair the rest. Counted as it stands, a "sh1t" that
        # occurs twice would become a word of its own.
        plain = [word for word, count in _count_plain(texts).most_common() if count >= min_count]
        draft = replace(base, words=_union(self.words, plain, extra)[:MAX_ENTRIES])
        tokenizer, counts = Tokenizer(draft, lexicons), Counter[str]()
        for chunk in chunks(texts):
            counts.update(chain.from_iterable(tokenizer.spell(chunk)))
        found = (word for word, count in counts.most_common() if count >= min_count)
        words = _union(self.words, found, extra)[: max(max_words, len(self.words))]
        return replace(base, words=words, languages=_union(self.languages, _languages(counts)))


def _union(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(chain(*groups)))


def _count_plain(texts: Sequence[str]) -> Counter[str]:
    """Counts the words that need no repair, in the tokeniser's spelling."""
    counts = Counter[str]()
    for chunk in chunks(texts):
        cells = characters.cells_of(code_points(" ".join(chunk)))
        cells = cells[(cells >> 21 & 7 != characters.INVISIBLE) & (cells & 0x1FFFFF != ord("'"))]
        # A sign that a word follows, as in a hashtag or a mention, stays and spoils that word.
        codes = cells & 0x1FFFFF
        kept = (cells >> 21 & 7 >= characters.LETTER) | np.isin(codes, (ord("#"), ord("@")))
        spelt = np.where(kept, codes, ord(" ")).astype("<u4")
        counts.update(spelt.tobytes().decode("utf-32-le").split())
    return Counter(
        {
            word: count
            for word, count in counts.items()
            if len(word) <= LONGEST_WORD and not _NOT_PLAIN.search(word)
        }
    )


def _scripts(texts: Sequence[str]) -> list[str]:
    letters = np.zeros(len(characters.SCRIPTS), np.int64)
    for chunk in chunks(texts):
        cells = characters.cells_of(code_points("".join(chunk)))
        is_letter = np.isin(cells >> 21 & 7, (characters.LETTER, characters.SYLLABLE))
        letters += np.bincount(cells[is_letter] >> 24 & 0xFF, minlength=len(letters))
    common = np.flatnonzero(letters > _SCRIPT_SHARE * letters.sum())
    return [characters.SCRIPTS[script] for script in common]


def _languages(counts: Counter[str]) -> list[str]:
    """The best covered of the listed languages, and any other whose common words are common."""
    often = max(1, counts.total() // 20_000)
    coverage = {
        language: sum(counts[word] >= often for word in words) / len(words)
        for language, words in COMMON_WORDS.items()
    }
    enough = min(0.6, max(coverage.values()))
    return [language for language, share in coverage.items() if share >= enough]
