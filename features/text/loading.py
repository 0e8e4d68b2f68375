"""From a text's code points to the scanner's cells."""

import numpy as np
from numpy.typing import NDArray

from ..jit import inner
from .characters import BLANK, INVISIBLE, PAGE_BITS, kind_of, packed
from .dictionary import Codes
from .tape import MARGIN, Tape

_AMPERSAND, _HASH, _SEMICOLON, _ZERO = map(ord, "&#;0")
_ENTITIES = tuple(
    (packed(name), len(name), ord(char))
    for name, char in {"amp;": "&", "lt;": "<", "gt;": ">", "quot;": '"', "apos;": "'"}.items()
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
        code = 0
        for ahead in range(at + 1, min(at + 9, len(text))):
            if text[ahead] == _SEMICOLON and 0 < code < 0x110000:
                return code, ahead + 1
            if not _ZERO <= text[ahead] <= _ZERO + 9:
                break
            code = 10 * code + int(text[ahead]) - _ZERO
    return _AMPERSAND, at
