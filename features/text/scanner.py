"""One pass over a batch's code points: tokens, their spans, and the counted tweet features."""

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN, Matrix
from ..jit import bare_kernel
from .characters import ACCENTED, SIGN, SPACE, SYLLABLE, UPPER, code_of, in_word, kind_of
from .dictionary import SEED, Codes, Dictionary, find, mix
from .disguises import APOSTROPHE, spaced_letters
from .loading import load
from .symbols import read_symbol, read_url_or_decimal
from .tape import HAS_ACCENT, LEET, TITLE, TOKENS, WORD, Tape, emit
from .words import (
    CONTRACTIONS,
    end_of_hashtag_word,
    is_letter_sign,
    read_contraction,
    read_signed_word,
    read_word,
)

_HASHTAGS, _UPPER_WORDS, _HASH = COLUMN["hashtags"], COLUMN["upper_words"], ord("#")


@bare_kernel
def scan(
    codes: Codes,
    lengths: NDArray[np.int64],
    table: NDArray[np.int64],
    missing_pages: NDArray[np.bool_],
    known: Dictionary,
    tape: Tape,
    offsets: NDArray[np.int64],
    tweet: Matrix,
) -> bool:
    """Scans every text. If it returns False, fill the table's `missing_pages` and scan again.

    Every reader is called from here, since numba compiles one again for each level above it.
    """
    cells, complete, done = tape.cells, True, 0
    for row in range(len(tweet)):
        end = load(codes[done : done + lengths[row]], table, missing_pages, tape)
        complete, done = complete and end >= 0, done + lengths[row]
        tape.counters[LEET], at, hashtag_end = 0, 1, 0
        while at < end:
            first = cells[at]
            if kind_of(first) == SPACE:
                at += 1
                continue
            if at < hashtag_end:
                stop = end_of_hashtag_word(tape, at, hashtag_end)
                read_word(tape, known, at, stop, True)
                at = stop
                continue

            # Nearly every token is a known word between plain neighbours: one loop finds that.
            state, stop, every, some = SEED, at, first, first
            while in_word(cells[stop]):
                state = mix(state, code_of(cells[stop]))
                every, some = every & cells[stop], some | cells[stop]
                stop += 1
                stop += code_of(cells[stop]) == APOSTROPHE and in_word(cells[stop + 1])
            in_hashtag = stop > at and code_of(cells[at - 1]) == _HASH

            if stop - at <= 1 or kind_of(cells[stop]) == SIGN or every & UPPER:
                after = read_url_or_decimal(tape, at, stop, tweet[row]) if stop > at else at
                if after == at and is_letter_sign(cells[stop]) and not in_word(cells[at - 1]):
                    after = read_signed_word(tape, known, at)
                if after == at and (stop - at == 1 or (stop == at and is_letter_sign(first))):
                    after = spaced_letters(tape, known, at)
                if after == at == stop:
                    hashtag = code_of(first) == _HASH and kind_of(cells[at + 1]) >= SYLLABLE
                    tweet[row, _HASHTAGS] += hashtag
                    after = read_symbol(tape, known, at, tweet[row])
                if after > at:
                    at = after
                    continue

            tweet[row, _UPPER_WORDS] += stop - at > 1 and every & UPPER != 0
            entry = find(known.slots, state)
            if state in CONTRACTIONS and code_of(cells[stop - 3]) == APOSTROPHE:
                read_contraction(tape, known, at, stop)
            elif entry >= 0:
                title = first & UPPER != 0 and cells[at + 1] & UPPER == 0 and stop - at > 1
                style = WORD | TITLE * title | HAS_ACCENT * (some & ACCENTED != 0)
                emit(tape, entry, at, stop, style)
            elif in_hashtag:
                hashtag_end = stop
                continue
            else:
                read_word(tape, known, at, stop, False)
            at = stop
        offsets[row + 1] = tape.counters[TOKENS]
    return complete
