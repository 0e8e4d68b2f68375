"""Undoing disguises. Each repair counts only if it yields a word that the model knows."""

import math

from ..jit import inner
from .characters import DIGIT, LETTER, code_of, in_word, kind_of, latin_of, script_of
from .dictionary import NATIVE, OFFENSIVE, SEED, SHARED, Dictionary, find, hash_of, mix
from .tape import LONGEST_RUN, WORD, Tape, emit, spell

APOSTROPHE, _ONE, _A, _I, _L, _U = map(ord, "'1ailu")
_SPACE, _DOT, _DASH, _LINE, _STAR, _SLASH = map(ord, " .-_*/")

# A split's cost is in hundredths of a nat: the log of each word's rank, and a charge for each cut.
_CUT, _STRAY_LETTER, IMPOSSIBLE = 250, 900, 1 << 29
_COST, _NEXT, _ENTRY = range(3)
_LONGEST_PIECE = 20


@inner
def take(tape: Tape, start: int, stop: int, as_latin: bool) -> int:
    """Makes cells [start, stop) the word in hand, and returns its length."""
    size = 0
    for at in range(start, min(stop, start + LONGEST_RUN)):
        cell = tape.cells[at]
        if code_of(cell) != APOSTROPHE:
            tape.word[size] = latin_of(cell) if as_latin else code_of(cell)
            tape.sources[size] = at
            size += 1
    return size


@inner
def unmask(tape: Tape, known: Dictionary, start: int, stop: int) -> int:
    """The word behind look-alikes, digits, symbols and stretching, or -1."""
    size = take(tape, start, stop, True)
    best, ones = unstretch(tape, known, size), False
    for at in range(size):
        if code_of(tape.cells[int(tape.sources[at])]) == _ONE:  # it passes for both i and l
            ones = True
    if not ones:
        return best
    for choice in range(1, 8):
        seen = 0
        for at in range(size):
            if code_of(tape.cells[int(tape.sources[at])]) == _ONE:
                tape.word[at] = _L if choice >> min(seen, 2) & 1 else _I
                seen += 1
        entry = unstretch(tape, known, size)
        if entry >= 0 and (best < 0 or known.ranks[entry] < known.ranks[best]):
            best = entry
    return best


@inner
def unstretch(tape: Tape, known: Dictionary, size: int) -> int:
    """The likeliest word when each run of three or more letters stands for one or two, or -1."""
    word, best, best_rank = tape.word, -1, math.inf
    choice, choices = 0, 1
    while choice < choices:
        state, at, runs, doubled = SEED, 0, 0, 0
        while at < size:
            stop = at + 1
            while stop < size and word[stop] == word[at] != _STAR:
                stop += 1
            twice = stop - at == 2
            if stop - at > 2:
                twice = choice >> runs % 6 & 1 == 1
                runs += 1
                doubled += twice
            state = mix(state, word[at])
            if twice:
                state = mix(state, word[at])
            at = stop
        entry = find(known.slots, state)
        if entry >= 0:
            # People stretch a double letter by preference: "offff" is "off", not the commoner "of".
            rank = (known.ranks[entry] + 10) / (1 + 15 * doubled)
            if rank < best_rank:
                best, best_rank = entry, rank
        choice, choices = choice + 1, 1 << min(runs, 6)
    return best


@inner
def untypo(tape: Tape, known: Dictionary, size: int) -> int:
    """The common word that is one swap of neighbours or one doubled letter away, or -1."""
    word, best = tape.word, -1
    for at in range(1, size - 1):
        state = mix(hash_of(word, 0, at), word[at + 1])
        if word[at] != word[at + 1]:
            state = mix(state, word[at])
        for rest in range(at + 2, size):
            state = mix(state, word[rest])
        entry = find(known.slots, state)
        if entry >= 0 and known.flags[entry] & (NATIVE | OFFENSIVE) and (best < 0 or entry < best):
            best = entry
    return best


@inner
def split(tape: Tape, known: Dictionary, size: int, strays: bool) -> int:
    """Finds the likeliest words that make up the word in hand, and returns their cost.

    With `strays`, letters that belong to no word are allowed, at a price.
    """
    splits = tape.splits
    splits[size, _COST] = 0
    for start in range(size - 1, -1, -1):
        best = splits[start + 1, _COST] + _STRAY_LETTER if strays else IMPOSSIBLE
        splits[start, _NEXT], splits[start, _ENTRY] = start + 1, -1
        state = SEED
        for stop in range(start + 1, min(size, start + _LONGEST_PIECE) + 1):
            state = mix(state, tape.word[stop - 1])
            if splits[stop, _COST] >= best:
                continue
            entry = find(known.slots, state)
            if entry >= 0 and _can_be_piece(known, entry, stop - start, tape.word[start]):
                cost = splits[stop, _COST] + _CUT + int(100 * math.log(known.ranks[entry] + 10))
                if cost < best:
                    best, splits[start, _NEXT], splits[start, _ENTRY] = cost, stop, entry
        splits[start, _COST] = best
    return splits[0, _COST]


@inner
def _can_be_piece(known: Dictionary, entry: int, size: int, first: int) -> bool:
    """Nearly every short string is some rare word, so a short piece must be a common one."""
    if size == 1:
        return first in (_A, _I, _U)
    if size == 2:
        return known.ranks[entry] <= 600
    return size > 3 or known.flags[entry] & (NATIVE | SHARED | OFFENSIVE) != 0


@inner
def emit_split(tape: Tape, size: int, style: int) -> None:
    """Writes the words that `split` found. Stray letters in a row make one unknown word."""
    start = 0
    while start < size:
        entry, stop = int(tape.splits[start, _ENTRY]), int(tape.splits[start, _NEXT])
        if entry < 0:
            while stop < size and tape.splits[stop, _ENTRY] < 0:
                stop += 1
            entry = spell(tape, start, stop, 2)
        emit(tape, entry, int(tape.sources[start]), tape.sources[stop - 1] + 1, style)
        start = stop


@inner
def spaced_letters(tape: Tape, known: Dictionary, start: int) -> int:
    """Reads s p a c e d or d.o.t.t.e.d letters at `start`. Returns their end, or else `start`."""
    cells = tape.cells
    gap = code_of(cells[start + 1])
    if gap not in (_SPACE, _DOT, _DASH, _LINE, _STAR, _SLASH):
        return start
    size, letters, at, joined = 0, 0, start, False
    while size < LONGEST_RUN:
        cell, after = cells[at], cells[at + 1]
        suffix = code_of(after) == APOSTROPHE and in_word(cells[at + 2])  # "t h a t's"
        if (in_word(after) and not joined) or (suffix and size < 2):
            break
        if code_of(cell) != APOSTROPHE:
            # A sign stands for a letter only before another one: "h i !" ends in a real "!".
            inside = code_of(after) == gap and in_word(cells[at + 2]) and not in_word(cells[at + 3])
            latin = _A <= latin_of(cell) < _A + 26 and (in_word(cell) or inside)
            if not (latin or (kind_of(cell) == LETTER and known.scripts[script_of(cell)])):
                break
            tape.word[size] = latin_of(cell) if known.scripts[0] else code_of(cell)
            tape.sources[size] = at
            size += 1
            letters += kind_of(cell) == LETTER
        if suffix or (joined and in_word(after)):
            at, joined = at + 1 + suffix, True
        elif code_of(after) == gap and not joined:
            at += 2
        else:
            break
    if size < 2 or letters == 0 or (kind_of(cells[start]) == DIGIT and 2 * letters < size):
        return start
    stop = int(tape.sources[size - 1]) + 1
    entry = find(known.slots, hash_of(tape.word, 0, size))
    if size == 2:
        # Two letters are a word only where wider gaps part the words: "i t  i s".
        wide_after = code_of(cells[stop + 1]) == _SPACE and in_word(cells[stop + 2])
        wide_before = start > 2 and not in_word(cells[start - 2]) and in_word(cells[start - 3])
        wide_before = wide_before and code_of(cells[start - 2]) == _SPACE
        if entry < 0 or gap != _SPACE or not (wide_after or wide_before):
            return start
    if entry >= 0 and (size > 3 or known.flags[entry] & (NATIVE | SHARED | OFFENSIVE)):
        emit(tape, entry, start, stop, WORD)
    else:
        split(tape, known, size, True)
        emit_split(tape, size, WORD)
    return stop
