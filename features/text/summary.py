"""From scanned tokens to what the model reads: ids, lexicon features, and whether it can."""

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN, Matrix
from ..jit import bare_kernel, inline, inner
from .dictionary import (
    FIRST_LEXICON,
    FOREIGN,
    GRAMS,
    IN_LEXICON,
    NATIVE,
    OFFENSIVE,
    SHARED,
    Dictionary,
    write_grams,
)
from .tape import ALIEN, GUESSED, HAS_ACCENT, PICTURE, TITLE, WORD, Tape

UNSCORED = ("", "no_text", "unreadable")
NO_TEXT, UNREADABLE = 1, 2
WORDS, UNKNOWN_WORDS, REASON = range(3)
_OFFENSIVENESS = COLUMN["offensiveness"]
_LEXICON_SPAN = 50  # tokens; a longer text's sums are scaled to this, to stay in a post's range


@bare_kernel
def summarise(
    known: Dictionary,
    tape: Tape,
    values: Matrix,
    entry_grams: NDArray[np.int32],
    vocabulary_size: int,
    buckets: int,
    offsets: NDArray[np.int64],
    tweet: Matrix,
    tallies: NDArray[np.int32],
    grams: NDArray[np.int32],
) -> int:
    """Turns the tape's entries into ids in place, without the tokens that cannot be read.

    Returns how many rows of `grams` it has filled.
    """
    kept, unknown, stop = 0, 0, 0
    for row in range(len(tweet)):
        start, stop = stop, offsets[row + 1]
        alien, foreign = _weigh_languages(known, tape, start, stop)
        tallies[REASON, row] = UNREADABLE if alien or foreign else NO_TEXT * (start == stop)
        after_native, keep, rudest = False, True, np.float32(0)
        for token in range(start, stop):
            entry, style = tape.entries[token], tape.styles[token]
            flags = _flags(known, tape, token)
            in_vocabulary = 0 <= entry < vocabulary_size
            if style & WORD:
                tallies[WORDS, row] += 1
                tallies[UNKNOWN_WORDS, row] += not in_vocabulary
            # Punctuation goes with the word before it.
            keep = not style & ALIEN and (keep or style != 0 or not (alien or foreign))
            if foreign and keep:
                # What the model can read of such a text stays, so that it hides no insult.
                beside = after_native or (token + 1 < stop and _is_native(known, tape, token + 1))
                after_native = _is_native(known, tape, token)
                keep = after_native or flags & OFFENSIVE != 0 or style & PICTURE != 0
                keep = keep or (beside and not flags & FOREIGN)
            if not keep:
                continue
            if flags & IN_LEXICON:
                for column in range(values.shape[1]):
                    tweet[row, FIRST_LEXICON + column] += values[entry, column]
                rudest = max(rudest, values[entry, _OFFENSIVENESS - FIRST_LEXICON])
            if not in_vocabulary:
                if entry < 0:
                    write_grams(tape.spellings, ~int(entry), buckets, grams, unknown)
                else:
                    for gram in range(GRAMS):
                        grams[unknown, gram] = entry_grams[entry, gram]
                entry = ~unknown
                unknown += 1
            tape.entries[kept] = entry
            tape.spans[kept, 0], tape.spans[kept, 1] = tape.spans[token, 0], tape.spans[token, 1]
            kept += 1
        offsets[row + 1] = kept
        if kept - offsets[row] > _LEXICON_SPAN:
            for column in range(values.shape[1]):
                tweet[row, FIRST_LEXICON + column] *= _LEXICON_SPAN / (kept - offsets[row])
            # Padding must not wash out an insult.
            tweet[row, _OFFENSIVENESS] = max(tweet[row, _OFFENSIVENESS], rudest)
    return unknown


@inline
def _flags(known: Dictionary, tape: Tape, token: int) -> int:
    entry = tape.entries[token]
    return int(known.flags[entry]) if entry >= 0 else 0


@inner
def _is_native(known: Dictionary, tape: Tape, token: int) -> bool:
    style = tape.styles[token] & (WORD | ALIEN | HAS_ACCENT)
    return style == WORD and _flags(known, tape, token) & NATIVE != 0


@inline
def _weigh_languages(known: Dictionary, tape: Tape, start: int, stop: int) -> tuple[bool, bool]:
    """Whether most words are in other scripts, and whether the rest are in another language.

    Names and slang are unknown words too, so those alone convict only in bulk, and the short ones
    that fill game chat never do.
    """
    words = alien = native = listed = shared = unknown = accented = rare = 0
    for token in range(start, stop):
        style, flags = tape.styles[token], _flags(known, tape, token)
        if not style & WORD:
            continue
        if style & ALIEN:
            alien += 1
            continue
        words += 1
        size = tape.spans[token, 1] - tape.spans[token, 0]
        if flags & NATIVE:
            native += not style & GUESSED
        elif flags & OFFENSIVE:
            continue
        elif flags & FOREIGN:
            listed += 1 if size <= 2 else 2  # "de" and "la" are in names too
        elif flags & SHARED:
            shared += 1
        elif not style & TITLE and size > 3:
            unknown += tape.entries[token] < 0
            accented += tape.entries[token] < 0 and style & HAS_ACCENT != 0
            rare += 2 if style & HAS_ACCENT else 1
    # A shared word, such as "is" or "a", only backs up a listed one.
    against = listed + min(shared, listed) + rare
    return alien > words, (
        (listed + accented > 0 and listed + rare >= 4 and against >= 3 + 2 * native)
        or (unknown >= 3 and 2 * unknown >= words and rare >= 3 + 3 * native)
    )
