"""Reading one word: as it stands if the model knows it, and otherwise repaired."""

from ..jit import inner
from .characters import (
    ACCENTED,
    DIGIT,
    LETTER,
    SIGN,
    TWIN,
    UPPER,
    code_of,
    in_word,
    kind_of,
    latin_of,
    packed,
    script_of,
)
from .dictionary import (
    NATIVE,
    OFFENSIVE,
    SEED,
    SHARED,
    Dictionary,
    find,
    hash_of,
    mix,
    spelling_hash,
)
from .disguises import IMPOSSIBLE, emit_split, split, take, unmask, untypo
from .tape import (
    ALIEN,
    GUESSED,
    HAS_ACCENT,
    LEET,
    LONGEST_RUN,
    LONGEST_WORD,
    NUMBER,
    TITLE,
    WORD,
    Tape,
    emit,
    emit_held,
    spell,
)

# "who're" and "he'll", which their apostrophes alone tell from rude words.
CONTRACTIONS = spelling_hash("whore"), spelling_hash("hell")
_ARE, _WILL = packed("are"), packed("will")
_STAR, _BANG, _AT, _L = map(ord, "*!@l")
_VOWELS = tuple(map(ord, "aeiouy"))
_TWO_COMMON_WORDS = 2_200  # the cost of a split that needs no hashtag to be believed


@inner
def style_of(tape: Tape, start: int, stop: int) -> int:
    style = WORD
    if tape.cells[start] & UPPER and stop - start > 1 and not tape.cells[start + 1] & UPPER:
        style |= TITLE
    for at in range(start, stop):
        if tape.cells[at] & ACCENTED:
            style |= HAS_ACCENT
    return style


@inner
def read_word(tape: Tape, known: Dictionary, start: int, stop: int, in_hashtag: bool) -> None:
    size = take(tape, start, stop, False)
    style = style_of(tape, start, stop)
    digits, readable, twins, same = 0, 0, 0, 0
    for at in range(size):
        cell = tape.cells[int(tape.sources[at])]
        digits += kind_of(cell) == DIGIT
        readable += kind_of(cell) == LETTER and known.scripts[script_of(cell)]
        twins += cell & TWIN != 0
        same += tape.word[at] == tape.word[0]
    entry = find(known.slots, hash_of(tape.word, 0, size))
    if entry >= 0 and readable:
        emit(tape, entry, start, stop, style)
        return

    leading = 0
    while leading < size and kind_of(tape.cells[int(tape.sources[leading])]) == DIGIT:
        leading += 1
    if leading == digits > 0 and size - digits <= 2:
        # A number, perhaps with a unit: 10am, 1st. After "1d10t", "4" and "1s" are words too.
        entry = unmask(tape, known, start, stop)
        common = (
            entry >= 0 and tape.counters[LEET] and (known.ranks[entry] <= 300 or size > 3 > digits)
        )
        if common or (entry >= 0 and digits < size and known.flags[entry] & OFFENSIVE):
            emit(tape, entry, start, stop, style)
        else:
            emit(tape, NUMBER, start, stop, 0)
        return
    if not readable and twins + digits < size:
        emit(tape, spell(tape, 0, size, 2), start, stop, style | ALIEN)
        return
    if same == size > 2 and tape.word[0] not in _VOWELS:  # "kkk" and "www" are not stretched
        entry = find(known.slots, hash_of(tape.word, 0, 3))
        emit(tape, entry if entry >= 0 else spell(tape, 0, size, 3), start, stop, style)
        return

    entry = unmask(tape, known, start, stop)
    if entry >= 0:
        tape.counters[LEET] |= digits > 0
        emit(tape, entry, start, stop, style)
        return
    # A capital marks a name and an accent a foreign word. Both are left alone: Dickson, canapé.
    if readable and size >= 4 and (in_hashtag or not style & (TITLE | HAS_ACCENT)):
        take(tape, start, stop, known.scripts[0])
        entry = untypo(tape, known, size) if size <= LONGEST_WORD and not digits else -1
        if entry >= 0:
            emit(tape, entry, start, stop, style)
            return
        cost = split(tape, known, size, False) if size < LONGEST_RUN else IMPOSSIBLE
        believable = max(_TWO_COMMON_WORDS, (400 if in_hashtag else 250) * size)
        if cost <= believable and (in_hashtag or size >= 5):
            emit_split(tape, size, WORD if in_hashtag else WORD | GUESSED)
            return
    if 0 < readable < size and _read_glued_insult(tape, known, start, stop):
        return
    take(tape, start, stop, readable > 0 and not digits and known.scripts[0])
    emit(tape, spell(tape, 0, size, 2), start, stop, style if readable else style | ALIEN)


@inner
def _read_glued_insult(tape: Tape, known: Dictionary, start: int, stop: int) -> bool:
    """Finds an offensive word that digits or another script's letters are stuck to: idiot123."""
    state, first = SEED, start
    for at in range(start, stop + 1):
        cell = tape.cells[at]
        if at < stop and kind_of(cell) == LETTER and known.scripts[script_of(cell)]:
            state = mix(state, code_of(cell))
            continue
        entry = find(known.slots, state) if at - first > 3 else -1
        if entry >= 0 and known.flags[entry] & OFFENSIVE:
            emit(tape, entry, first, at, WORD)
            return True
        state, first = SEED, at + 1
    return False


@inner
def read_contraction(tape: Tape, known: Dictionary, start: int, stop: int) -> None:
    """Reads one of CONTRACTIONS as its two words."""
    size = take(tape, start, stop - 3, False)
    emit_held(tape, known, size, start, stop - 3, WORD)
    verb = _WILL if code_of(tape.cells[stop - 1]) == _L else _ARE
    size = 0
    while verb:
        tape.word[size] = verb & 0xFF
        verb, size = verb >> 8, size + 1
    emit_held(tape, known, size, stop - 3, stop, WORD)


@inner
def is_letter_sign(cell: int) -> bool:
    """Whether this is a sign that people write for a letter, as in a$$, sh!t and f*ck."""
    return kind_of(cell) == SIGN and (latin_of(cell) != code_of(cell) or code_of(cell) == _STAR)


@inner
def read_signed_word(tape: Tape, known: Dictionary, start: int) -> int:
    """Reads a word with signs for letters at `start`. Returns its end, or else `start`."""
    cells, stop, letters = tape.cells, start, 0
    while stop - start < LONGEST_WORD and (in_word(cells[stop]) or is_letter_sign(cells[stop])):
        letters += kind_of(cells[stop]) == LETTER
        stop += 1
    while stop > start and code_of(cells[stop - 1]) == _BANG:
        stop -= 1
    signs = 0
    for at in range(start, stop):
        signs += kind_of(cells[at]) == SIGN
    if not letters or not signs or stop - start < 3 or in_word(cells[stop]):
        return start
    entry = unmask(tape, known, start, stop)
    if entry < 0:
        return start
    if not known.flags[entry] & OFFENSIVE:
        # Most signs are just signs: "@lex" is an account, and "$10s" is money.
        mention = code_of(cells[start]) == _AT and known.ranks[entry] > 300
        if mention or letters < 2 or not known.flags[entry] & (NATIVE | SHARED):
            return start
    tape.counters[LEET] = 1
    emit(tape, entry, start, stop, WORD)
    return stop


@inner
def end_of_hashtag_word(tape: Tape, start: int, stop: int) -> int:
    """Cuts a hashtag at its capitals: #StopTheNRANow."""
    cells = tape.cells
    for at in range(start + 1, stop):
        after_small = kind_of(cells[at - 1]) == LETTER and not cells[at - 1] & UPPER
        before_small = kind_of(cells[at + 1]) == LETTER and not cells[at + 1] & UPPER
        if cells[at] & UPPER and (after_small or (before_small and cells[at - 1] & UPPER)):
            return at
    return stop
