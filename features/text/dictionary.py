"""Every word that the tokeniser knows, in a hash table that kernels can search.

The entries are the vocabulary, in order, and then the words that only a lexicon or a language's
list holds.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN, NAMES, TWEET
from ..jit import bare_kernel, inner
from .characters import SCRIPTS
from .languages import COMMON_WORDS

Lexicons = Mapping[str, Mapping[str, float]]
Codes = NDArray[np.uint32]

FIRST_LEXICON = COLUMN["positive"]
LEXICON_NAMES = NAMES[FIRST_LEXICON : TWEET.stop]
GRAMS = 8  # character n-grams that stand for an unknown word

# An entry's flags. A shared word is common here and in a language that the model does not read.
IN_LEXICON, OFFENSIVE, NATIVE, FOREIGN, SHARED = 1, 2, 4, 8, 16
_SHARED_RANK, _NATIVE_RANK, _UNRANKED = 800, 8_000, 50_000

SEED = np.uint64(0xCBF29CE484222325)
_ENTRY_BITS = np.uint64(24)
_ENTRY_MASK = np.uint64((1 << 24) - 1)
MAX_ENTRIES = 1 << 22


class Dictionary(NamedTuple):
    slots: NDArray[np.uint64]  # 40 bits of a spelling's hash, then its entry + 1
    ranks: NDArray[np.int32]  # 1 for the commonest word
    flags: NDArray[np.uint8]
    scripts: NDArray[np.bool_]  # those of SCRIPTS that the model reads


def list_entries(words: Sequence[str], lexicons: Lexicons) -> dict[str, int]:
    others = (word for group in (*lexicons.values(), *COMMON_WORDS.values()) for word in group)
    spellings = dict.fromkeys((*words, *(word for word in others if word and "\0" not in word)))
    return {word: entry for entry, word in enumerate(spellings)}


def lexicon_values(entries: Mapping[str, int], lexicons: Lexicons) -> NDArray[np.float32]:
    values = np.zeros((len(entries), len(LEXICON_NAMES)), np.float32)
    for name, lexicon in lexicons.items():
        known = {entries[word]: weight for word, weight in lexicon.items() if word in entries}
        values[list(known), LEXICON_NAMES.index(name)] = list(known.values())
    return values


def index(
    entries: Mapping[str, int],
    vocabulary_size: int,
    values: NDArray[np.float32],
    scripts: Sequence[str],
    languages: Sequence[str],
) -> Dictionary:
    ranks = np.arange(1, len(entries) + 1, dtype=np.int32)
    ranks[vocabulary_size:] = _UNRANKED
    offensive = values[:, LEXICON_NAMES.index("offensiveness")] >= 0.5

    language = np.where(ranks <= _NATIVE_RANK, NATIVE, 0)
    for name in COMMON_WORDS.keys() - languages:
        listed = [entries[word] for word in COMMON_WORDS[name]]
        language[listed] = np.where(ranks[listed] <= _SHARED_RANK, SHARED, FOREIGN)
    own = [entries[word] for name in languages for word in COMMON_WORDS.get(name, ())]
    language[own] = np.where(language[own] & (SHARED | FOREIGN), SHARED, NATIVE)
    flags = language | IN_LEXICON * values.any(axis=1) | OFFENSIVE * offensive

    spellings, targets = list(entries), list(entries.values())
    for entry in np.flatnonzero(offensive)[:500].tolist():
        for starred in _starred(spellings[entry]):
            spellings.append(starred)
            targets.append(entry)
    slots = np.zeros(4 << len(spellings).bit_length() >> 1, np.uint64)
    _insert(slots, joined(spellings), np.array(targets, np.int64))
    return Dictionary(slots, ranks, flags.astype(np.uint8), np.isin(SCRIPTS, scripts))


def _starred(word: str) -> Iterator[str]:
    """The ways in which people censor a word: f*ck, f**k, f***."""
    if 3 <= len(word) <= 12:
        for start in range(1, min(len(word), 4)):
            for stop in range(start + 1, len(word) + 1):
                if stop < len(word) or stop - start > 1:
                    yield word[:start] + "*" * (stop - start) + word[stop:]


def joined(words: Sequence[str]) -> Codes:
    """The words' code points, with a zero after each word."""
    return code_points("\0".join((*words, ""))).copy()


def code_points(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def spelling_hash(word: str) -> np.uint64:
    """What `hash_of` gives, for a constant of a kernel."""
    with np.errstate(over="ignore"):
        return reduce(mix.py_func, map(ord, word), SEED)  # pyright: ignore[reportFunctionMemberAccess]


@inner
def mix(state: np.uint64, code: int) -> np.uint64:
    return (state ^ np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)


@inner
def _slot(slots: NDArray[np.uint64], state: np.uint64) -> np.uint64:
    """Where the spelling with this hash is, or where it would go."""
    mask = np.uint64(len(slots) - 1)
    slot = (state ^ state >> np.uint64(32)) & mask
    while slots[slot] and (slots[slot] ^ state) >> _ENTRY_BITS:
        slot = (slot + np.uint64(1)) & mask
    return slot


@inner
def find(slots: NDArray[np.uint64], state: np.uint64) -> int:
    """The entry whose spelling has this hash, or -1."""
    return np.int64(slots[_slot(slots, state)] & _ENTRY_MASK) - 1  # pyright: ignore[reportReturnType]


@inner
def hash_of(codes: Codes, start: int, stop: int) -> np.uint64:
    state = SEED
    for at in range(start, stop):
        state = mix(state, codes[at])
    return state


@inner
def word_end(codes: Codes, start: int) -> int:
    while codes[start]:
        start += 1
    return start


@bare_kernel
def _insert(slots: NDArray[np.uint64], spellings: Codes, entries: NDArray[np.int64]) -> None:
    stop = -1
    for entry in entries:
        start, stop = stop + 1, word_end(spellings, stop + 1)
        state = hash_of(spellings, start, stop)
        slot = _slot(slots, state)
        if not slots[slot]:  # the commoner word keeps a starred spelling
            slots[slot] = state >> _ENTRY_BITS << _ENTRY_BITS | np.uint64(entry + 1)


@inner
def write_grams(codes: Codes, start: int, buckets: int, out: NDArray[np.int32], row: int) -> int:
    """Hashes 3- and 4-grams, spread evenly over the word and its two ends. Returns its end."""
    stop = word_end(codes, start)
    for gram in range(GRAMS):
        size = min(3 + gram % 2, stop - start + 2)
        first = start - 1 + (stop - start + 2 - size) * (gram // 2) // (GRAMS // 2 - 1)
        state = SEED
        for at in range(first, first + size):
            state = mix(state, np.int64(codes[at]) if start <= at < stop else 0)  # pyright: ignore[reportArgumentType]
        out[row, gram] = (state >> np.uint64(32)) % np.uint64(buckets)
    return stop


@bare_kernel
def write_all_grams(spellings: Codes, buckets: int, out: NDArray[np.int32]) -> None:
    start = 0
    for row in range(len(out)):
        start = write_grams(spellings, start, buckets, out, row) + 1
