"""From a text's code points to the scanner's cells."""

import numpy as np
from numpy.typing import NDArray

from ..jit import inner
from .characters import BLANK, INVISIBLE, PAGE_BITS, kind_of, packed
from .dictionary import Codes
from .tape import MARGIN, Tape

_AMPERSAND, _HASH, _SEMICOLON, _ZERO, _A, _X = map(ord, "&#;0ax")
_LOWER_CASE = 0x20  # the bit that an ASCII capital lacks
_ENTITIES = tuple(
    (packed(name), len(name), ord(char))
    for name, char in zip(("amp;", "lt;", "gt;", "quot;", "apos;", "nbsp;"), "&<>\"' ", strict=True)
)


@inner
def load(text: Codes, table: NDArray[np.int64], missing: NDArray[np.bool_], tape: Tape) -> int:
    """Fills cells [1, end) from the text, and returns the end, or -1 if a page is missing."""
    cells, places = tape.cells, tape.places
    cells[0] = BLANK
    end, at, complete = 1, 0, True
    while at < len(text):
        places[end] = at
        code = int(text[at])
        at += 1
        if code == _AMPERSAND:
            code, at = _entity(text, at)
        cell = table[code]
        if cell == 0:
            missing[code >> PAGE_BITS], complete = True, False
        cells[end] = cell
        end += kind_of(cell) != INVISIBLE
    places[end] = len(text)
    for margin in range(end, end + MARGIN):
        cells[margin] = BLANK
    return end if complete else -1


@inner
def _entity(text: Codes, at: int) -> tuple[int, int]:
    """Decodes the HTML entity after an ampersand, since X escapes its text. Gives code and end."""
    for name, size, code in _ENTITIES:
        seen = 0
        for ahead in range(min(size, len(text) - at)):
            seen |= min(int(text[at + ahead]), 255) << 8 * ahead
        if seen == name:
            return code, at + size
    if at < len(text) and text[at] == _HASH:
        hexadecimal = at + 1 < len(text) and text[at + 1] | _LOWER_CASE == _X
        code, base = 0, 16 if hexadecimal else 10
        for ahead in range(at + 1 + hexadecimal, min(at + 9, len(text))):
            char = np.int64(text[ahead])
            if char == _SEMICOLON and 0 < code < 0x110000:
                return code, ahead + 1
            digit = char - _ZERO if char <= _ZERO + 9 else (char | _LOWER_CASE) - _A + 10
            if not 0 <= digit < base or (char > _ZERO + 9 and digit < 10):
                break
            code = base * code + int(digit)
    return _AMPERSAND, at
