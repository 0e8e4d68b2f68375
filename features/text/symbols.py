"""Reading what is not a word: URLs, numbers, mentions, emoticons, emoji and punctuation."""

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN
from ..jit import inline, inner
from .characters import (
    DIGIT,
    EMOJI,
    LETTER,
    SIGN,
    SPACE,
    SYLLABLE,
    UPPER,
    code_of,
    in_word,
    kind_of,
    packed,
    script_of,
)
from .dictionary import Dictionary
from .disguises import APOSTROPHE
from .tape import ALIEN, NUMBER, PICTURE, URL, USER, WORD, Tape, emit, emit_held

_MENTIONS, _EMOTICONS, _EMOJI, _URLS = (
    COLUMN[name] for name in ("mentions", "emoticons", "emoji", "urls")
)
_AT, _LINE, _DOT, _COMMA, _DASH, _LESS, _BRACKET, _THREE, _ELLIPSIS = map(ord, "@_.,-<[3…")
_PUNCTUATION = tuple(map(ord, '!?.,"&…'))
_EYES, _MOUTHS = tuple(map(ord, ":;=")), tuple(map(ord, ")(][dpo/\\|*3"))
_FACES = tuple((packed(face), len(face)) for face in ("^_^", "-_-", "^^", "</3", ">_<", "._."))
_SCHEMES = tuple((packed(start), len(start)) for start in ("https://", "http://", "www."))
# How public data sets spell what they have masked.
_MASKS = tuple(
    (packed(mask), len(mask), entry)
    for name, entry in {"user": USER, "name": USER, "url": URL, "number": NUMBER}.items()
    for mask in (f"<{name}>", f"[{name}]")
)
_BARE_URL = packed("url")


@inline
def _ahead(tape: Tape, at: int, size: int) -> int:
    seen = 0
    for step in range(size):
        seen |= min(code_of(tape.cells[at + step]), 127) << 8 * step
    return seen


@inline
def read_url_or_decimal(tape: Tape, at: int, stop: int, counts: NDArray[np.float32]) -> int:
    """Reads what starts like the word [at, stop) but is more. Returns its end, or else `at`."""
    cells, after = tape.cells, at
    if stop - at == 3 and cells[at + 2] & UPPER and _ahead(tape, at, 3) == _BARE_URL:
        after = stop
    for scheme, size in _SCHEMES:
        if code_of(cells[at]) == scheme & 0xFF and _ahead(tape, at, size) == scheme:
            while kind_of(cells[after]) != SPACE and code_of(cells[after]) < 128:
                after += 1
    if after > at:
        counts[_URLS] += 1
        emit(tape, URL, at, after, 0)
        return after
    while kind_of(cells[after]) == DIGIT:
        after += 1
        after += code_of(cells[after]) in (_DOT, _COMMA) and kind_of(cells[after + 1]) == DIGIT
    if after <= stop:
        return at
    emit(tape, NUMBER, at, after, 0)
    return after


@inner
def read_symbol(tape: Tape, known: Dictionary, at: int, counts: NDArray[np.float32]) -> int:
    """Reads what starts with no letter or digit, and returns its end."""
    cells = tape.cells
    code, kind = code_of(cells[at]), kind_of(cells[at])
    tape.word[0] = code
    if kind == SYLLABLE:
        alien = not known.scripts[script_of(cells[at])]
        return emit_held(tape, known, 1, at, at + 1, WORD | ALIEN * alien)
    if kind == SIGN:
        stop = _read_markup(tape, known, at, counts)
        if stop > at:
            return stop

    stop = at + 1
    while code_of(cells[stop]) == code:
        stop += 1
    if kind == EMOJI:
        counts[_EMOJI] += stop - at
        return emit_held(tape, known, 1, at, stop, PICTURE)
    if code == _ELLIPSIS or (code == _DOT and stop - at > 1):
        tape.word[0] = tape.word[1] = tape.word[2] = _DOT
        return emit_held(tape, known, 3, at, stop, 0)
    if code in _PUNCTUATION:
        return emit_held(tape, known, 1, at, stop, 0)
    return max(at + 1, stop - 1)  # the last of a run may start something: "##idiot"


@inline
def _read_markup(tape: Tape, known: Dictionary, at: int, counts: NDArray[np.float32]) -> int:
    """Reads a mention, mask or emoticon. Returns its end, or else `at`."""
    cells = tape.cells
    code, joined = code_of(cells[at]), in_word(cells[at - 1])
    if code == _AT and not joined and (in_word(cells[at + 1]) or code_of(cells[at + 1]) == _LINE):
        counts[_MENTIONS] += 1
        stop = _end_of_handle(tape, at + 1)
        emit(tape, USER, at, stop, 0)
        return stop
    if code in (_LESS, _BRACKET):
        for mask, size, entry in _MASKS:
            if _ahead(tape, at, size) == mask:
                counts[_MENTIONS] += entry == USER
                counts[_URLS] += entry == URL
                emit(tape, entry, at, at + size, 0)
                return at + size
    size, stop = _take_emoticon(tape, at)
    if size:
        counts[_EMOTICONS] += 1
        return emit_held(tape, known, size, at, stop, PICTURE)
    return at


@inner
def _end_of_handle(tape: Tape, at: int) -> int:
    """A handle has dots only as a domain does: @ann.bsky.social, but not "@ann.idiot"."""
    cells, stop, dots = tape.cells, at, 0
    first_stop = 0
    while True:
        code = code_of(cells[stop])
        if code in (_DOT, _DASH) and in_word(cells[stop + 1]):
            dots += code == _DOT
            first_stop = first_stop or stop
        elif not (in_word(cells[stop]) or code == _LINE):
            return stop if dots >= 2 or not first_stop else first_stop
        stop += 1


@inner
def _take_emoticon(tape: Tape, at: int) -> tuple[int, int]:
    """Makes the emoticon at `at` the word in hand, without a nose. Returns its size and end."""
    cells = tape.cells
    code = code_of(cells[at])
    for face, size in _FACES:
        if code == face & 0xFF and _ahead(tape, at, size) == face:
            for step in range(size):
                tape.word[step] = code_of(cells[at + step])
            return size, at + size
    stop = at + 1 + (code in _EYES and code_of(cells[at + 1]) in (_DASH, APOSTROPHE))
    mouth = code_of(cells[stop])
    if not ((code in _EYES and mouth in _MOUTHS) or (code == _LESS and mouth == _THREE)):
        return 0, at
    while code_of(cells[stop]) == mouth:
        stop += 1
    if kind_of(cells[stop]) >= LETTER or kind_of(cells[at - 1]) == DIGIT:  # ":people", "10:3"
        return 0, at
    tape.word[0], tape.word[1] = code, mouth
    return 2, stop
