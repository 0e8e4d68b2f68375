"""The scanner's working memory, and how a token is written to it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..jit import inner
from .dictionary import Codes, Dictionary, find, hash_of

SPECIALS = ("<user>", "<url>", "<number>")
USER, URL, NUMBER = range(len(SPECIALS))

LONGEST_WORD = 32  # letters of an unknown word that are kept
LONGEST_RUN = 512  # characters that are repaired or split in one go
MARGIN = 12  # blank cells after a text, so that looking ahead needs no bounds check

# A token's style. An alien word is in a script that the model does not read, and a guessed one was
# cut out of an unknown word.
WORD, TITLE, HAS_ACCENT, ALIEN, PICTURE, GUESSED = 1, 2, 4, 8, 16, 32
# What `Tape.counters` holds. LEET is 1 once the text has shown digits written for letters.
TOKENS, SPELT, LEET = range(3)


class Tape(NamedTuple):
    # The text in hand, without its invisible characters.
    cells: NDArray[np.int64]
    places: NDArray[np.int32]  # where each cell starts in the original text
    # The word in hand, and the cell that each of its letters came from.
    word: Codes
    sources: NDArray[np.int32]
    splits: NDArray[np.int32]  # [letters, 3]: the cheapest split's cost, next cut and entry
    # The batch's tokens. An unknown one's entry is ~(where `spellings` holds it).
    entries: NDArray[np.int32]
    spans: NDArray[np.int32]
    styles: NDArray[np.uint8]
    spellings: Codes
    counters: NDArray[np.int64]


def blank_tape(longest_text: int, characters: int) -> Tape:
    return Tape(
        cells=np.empty(longest_text + MARGIN + 1, np.int64),
        places=np.empty(longest_text + MARGIN + 1, np.int32),
        word=np.empty(LONGEST_RUN, np.uint32),
        sources=np.empty(LONGEST_RUN, np.int32),
        splits=np.empty((LONGEST_RUN + 1, 3), np.int32),
        entries=np.empty(characters, np.int32),
        spans=np.empty((characters, 2), np.int32),
        styles=np.empty(characters, np.uint8),
        spellings=np.empty(4 * characters, np.uint32),  # at worst "…", spelt "..." and a zero
        counters=np.zeros(3, np.int64),
    )


@inner
def emit(tape: Tape, entry: int, start: int, stop: int, style: int) -> None:
    """Writes the token that covers cells [start, stop)."""
    token = tape.counters[TOKENS]
    tape.entries[token] = entry
    tape.spans[token, 0] = tape.places[start]
    tape.spans[token, 1] = tape.places[stop]
    tape.styles[token] = style
    tape.counters[TOKENS] = token + 1


@inner
def spell(tape: Tape, first: int, last: int, longest_repeat: int) -> int:
    """Keeps letters [first, last) of the word in hand as an unknown word, and returns its entry."""
    start = end = tape.counters[SPELT]
    repeat = 0
    for at in range(first, last):
        repeat = repeat + 1 if at > first and tape.word[at] == tape.word[at - 1] else 1
        if repeat <= longest_repeat and end - start < LONGEST_WORD:
            tape.spellings[end] = tape.word[at]
            end += 1
    tape.spellings[end] = 0
    tape.counters[SPELT] = end + 1
    return ~start


@inner
def emit_held(tape: Tape, known: Dictionary, size: int, start: int, stop: int, style: int) -> int:
    """Writes the word in hand, known or not, and returns `stop`."""
    entry = find(known.slots, hash_of(tape.word, 0, size))
    emit(tape, entry if entry >= 0 else spell(tape, 0, size, size), start, stop, style)
    return stop
