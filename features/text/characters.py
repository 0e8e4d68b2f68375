"""What the scanner knows about each code point, packed into one integer: its cell.

The table is filled a page at a time, as texts need it. Filling all of Unicode takes seconds.
"""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from ..jit import inner

# Kinds. A syllable is a letter of a script without spaces, and makes a token by itself.
SPACE, INVISIBLE, SIGN, EMOJI, SYLLABLE, LETTER, DIGIT = range(1, 8)

# Bits 0-20 hold the folded code point, 21-23 the kind, 24-31 the script, and 32-39 the Latin
# letter that the character can stand in for.
UPPER, ACCENTED, TWIN = 1 << 40, 1 << 41, 1 << 42
BLANK = SPACE << 21 | ord(" ")

_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
SCRIPTS = (
    *("LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "ARMENIAN", "GEORGIAN", "ETHIOPIC"),
    *("HANGUL", "DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI", "ORIYA", "TAMIL", "TELUGU"),
    *("KANNADA", "MALAYALAM", "SINHALA", *_UNSPACED, "OTHER"),
)


def _pairs(text: str) -> dict[str, str]:
    return {pair[0]: pair[1] for pair in text.split()}


# A word of another script passes for Latin only if all its letters are twins. Beside Latin
# letters, a loose likeness is enough.
_TWINS = _pairs(
    "аa еe оo рp сc уy хx іi ѕs јj ԁd һh ԛq ԝw ӏl АA ВB ЕE КK МM НH ОO РP СC ТT УY ХX ІI ЅS ЈJ "
    "οo νv ιi αa υu ρp κk ϲc ΑA ΒB ΕE ΖZ ΗH ΙI ΚK ΜM ΝN ΟO ΡP ΤT ΥY ΧX սu օo ոn հh ցg"
)
_ALIKE = _pairs(
    "вb кk мm нh тt пn иu гr ьb бb шw яr дa цu єe ѵv ёe їi βb εe ηn τt χx ωw γy μu σo ςs δd "
    "0o 1i 3e 4a 5s 6g 7t 8b 9g @a $s !i |l +t €e £e ¢c ¡i"
)
_FOLDS = _pairs("ıi ɑa ɡg ɩi ßs æa œo ðd þp ƒf ’' ‘' ʼ' `' ´' “\" ”\" „\" –- —- 。. 、,")
_FILLERS = "\u115f\u1160\u2800\u3164\uffa0"
_EMOJI_RANGES = ((0x1F000, 0x1FAFF), (0x2600, 0x27BF), (0x231A, 0x23FF), (0x2B05, 0x2B55))

PAGE_BITS = 7
CELLS = np.zeros(0x110000, np.int64)  # 0 until the page is filled


def fill(pages: NDArray[np.intp]) -> None:
    for page in pages.tolist():
        codes = range(page << PAGE_BITS, (page + 1) << PAGE_BITS)
        CELLS[codes.start : codes.stop] = [_cell(chr(code)) for code in codes]


def packed(text: str) -> int:
    """Up to eight ASCII characters as one number, which a kernel compares in one step."""
    return int.from_bytes(text.encode(), "little")


def cells_of(codes: NDArray[np.uint32]) -> NDArray[np.int64]:
    fill(np.unique(codes[CELLS[codes] == 0] >> PAGE_BITS).astype(np.intp))
    return CELLS[codes]


def _cell(original: str) -> int:
    plain = _plain(original)
    kind, lower = _kind(plain), plain.lower()[0]
    if kind == SPACE:
        return BLANK
    script = SCRIPTS.index(_script(plain)) if kind in (LETTER, SYLLABLE) else 0
    stand_in = _TWINS.get(plain) or _TWINS.get(lower) or _ALIKE.get(lower, "\0")
    accented = len(unicodedata.normalize("NFD", original)) > 1
    flags = UPPER * plain.isupper() | ACCENTED * accented | TWIN * (plain in _TWINS)
    return ord(lower) | kind << 21 | script << 24 | ord(stand_in.lower()) << 32 | flags


def _plain(char: str) -> str:
    """The character without its styling: width, font, circle, small capitals, Latin accents."""
    if char in _FOLDS:
        return _FOLDS[char]
    bare = [part for part in unicodedata.normalize("NFKD", char) if not unicodedata.combining(part)]
    if len(bare) == 1 and bare[0].isascii() and bare[0] != " ":
        return bare[0]
    name = unicodedata.name(char, "").partition(" WITH ")[0].split()
    if "LATIN" in name and "REGIONAL" not in name and len(name[-1]) == 1:
        return name[-1] if "SMALL" not in name else name[-1].lower()
    composed = unicodedata.normalize("NFKC", char)
    return composed if len(composed) == 1 else char


def _kind(char: str) -> int:
    code, category = ord(char), unicodedata.category(char)
    if char.isspace():
        return SPACE
    skin_tone = 0x1F3FB <= code <= 0x1F3FF
    if category in ("Cf", "Cc", "Cs") or skin_tone or char in _FILLERS:
        return INVISIBLE
    if any(low <= code <= high for low, high in _EMOJI_RANGES):
        return EMOJI
    if category[0] == "M" and _script(char) in ("OTHER", "ARABIC", "HEBREW"):
        return INVISIBLE  # other scripts write their vowels with marks
    if category[0] in "LM":
        return SYLLABLE if _script(char) in _UNSPACED else LETTER
    return DIGIT if category == "Nd" else SIGN


def _script(char: str) -> str:
    first = unicodedata.name(char, "OTHER").replace("-", " ").split()[0]
    return first if first in SCRIPTS else "OTHER"


@inner
def code_of(cell: int) -> int:
    return cell & 0x1FFFFF


@inner
def kind_of(cell: int) -> int:
    return cell >> 21 & 7


@inner
def script_of(cell: int) -> int:
    return cell >> 24 & 0xFF


@inner
def latin_of(cell: int) -> int:
    """The Latin letter that the character may stand in for, or else the character."""
    return (cell >> 32 & 0xFF) or code_of(cell)


@inner
def in_word(cell: int) -> bool:
    return kind_of(cell) >= LETTER
