"""One pass over a batch's code points: tokens, their spans, and the counted tweet features."""

import numpy as np
from numpy.typing import NDArray

from ..catalogue import COLUMN, Matrix
from ..jit import bare_kernel, inner
from .characters import (
    ACCENTED,
    BLANK,
    DIGIT,
    EMOJI,
    INVISIBLE,
    LETTER,
    PAGE_BITS,
    SIGN,
    SPACE,
    SYLLABLE,
    UPPER,
    code_of,
    in_word,
    kind_of,
    script_of,
)
from .dictionary import SEED, Codes, Dictionary, find, hash_of, mix
from .disguises import APOSTROPHE, spaced_letters
from .tape import (
    ALIEN,
    HAS_ACCENT,
    LEET,
    MARGIN,
    NUMBER,
    PICTURE,
    TITLE,
    TOKENS,
    URL,
    USER,
    WORD,
    Tape,
    emit,
    spell,
)
from .words import end_of_word, is_letter_sign, read_hashtag, read_signed_word, read_word

_HASHTAGS, _MENTIONS, _EMOTICONS, _EMOJI, _UPPER_WORDS, _URLS = (
    COLUMN[name] for name in ("hashtags", "mentions", "emoticons", "emoji", "upper_words", "urls")
)


def _packed(text: str) -> int:
    """Up to eight ASCII characters as one number, which a kernel compares in one step."""
    return int.from_bytes(text.encode(), "little")


_AMPERSAND, _HASH, _SEMICOLON, _AT, _LINE, _DOT, _COMMA, _DASH, _LESS, _BRACKET = map(
    ord, "&#;@_.,-<["
)
_ZERO, _THREE, _H, _W, _ELLIPSIS = map(ord, "03hw…")
_PUNCTUATION = tuple(map(ord, '!?.,"&…'))
_EYES, _MOUTHS = tuple(map(ord, ":;=")), tuple(map(ord, ")(][dpo/\\|*3"))
_ENTITIES = tuple(
    (_packed(name), len(name), ord(char))
    for name, char in {"amp;": "&", "lt;": "<", "gt;": ">", "quot;": '"', "apos;": "'"}.items()
)
_SCHEMES = tuple((_packed(start), len(start)) for start in ("https://", "http://", "www."))
# How public data sets spell what they have masked.
_MASKS = tuple(
    (_packed(mask), len(mask), entry)
    for name, entry in {"user": USER, "name": USER, "url": URL, "number": NUMBER}.items()
    for mask in (f"<{name}>", f"[{name}]")
)
_BARE_URL = _packed("url")
_FACES = tuple((_packed(face), len(face)) for face in ("^_^", "-_-", "^^", "</3", ">_<", "._."))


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
    """Scans every text. If it returns False, fill the table's `missing_pages` and scan again."""
    complete, stop = True, 0
    for row in range(len(tweet)):
        start, stop = stop, stop + lengths[row]
        size = _load(codes[start:stop], table, missing_pages, tape)
        complete &= size >= 0
        tape.counters[LEET] = 0
        _scan_text(tape, known, size, tweet[row])
        offsets[row + 1] = tape.counters[TOKENS]
    return complete


@inner
def _load(text: Codes, table: NDArray[np.int64], missing: NDArray[np.bool_], tape: Tape) -> int:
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


@inner
def _scan_text(tape: Tape, known: Dictionary, end: int, counts: NDArray[np.float32]) -> None:
    cells, at = tape.cells, 1
    while at < end:
        first = cells[at]
        if kind_of(first) == SPACE:
            at += 1
            continue
        if not in_word(first):
            at = _read_symbol(tape, known, at, counts)
            continue

        # Nearly every token is a known word between plain neighbours: find that in one loop.
        state, stop, every, some = SEED, at, first, first
        while in_word(cells[stop]):
            state = mix(state, code_of(cells[stop]))
            every &= cells[stop]
            some |= cells[stop]
            stop += 1
            stop += code_of(cells[stop]) == APOSTROPHE and in_word(cells[stop + 1])
        if stop - at == 1 or kind_of(cells[stop]) == SIGN or every & UPPER:
            after = _read_unusual(tape, known, at, stop, counts)
            if after > at:
                at = after
                continue
        counts[_UPPER_WORDS] += stop - at > 1 and every & UPPER != 0
        entry = find(known.slots, state)
        if entry >= 0:
            title = first & UPPER != 0 and cells[at + 1] & UPPER == 0 and stop - at > 1
            emit(tape, entry, at, stop, WORD | TITLE * title | HAS_ACCENT * (some & ACCENTED != 0))
        else:
            read_word(tape, known, at, stop, False)
        at = stop


@inner
def _ahead(tape: Tape, at: int, size: int) -> int:
    seen = 0
    for step in range(size):
        seen |= min(code_of(tape.cells[at + step]), 127) << 8 * step
    return seen


@inner
def _read_unusual(
    tape: Tape, known: Dictionary, at: int, stop: int, counts: NDArray[np.float32]
) -> int:
    """Reads what starts like the word [at, stop) but is more. Returns its end, or else `at`."""
    cells = tape.cells
    if code_of(cells[at]) in (_H, _W):
        for scheme, size in _SCHEMES:
            if _ahead(tape, at, size) == scheme:
                while kind_of(cells[stop]) != SPACE and code_of(cells[stop]) < 128:
                    stop += 1
                counts[_URLS] += 1
                emit(tape, URL, at, stop, 0)
                return stop
    if stop - at == 3 and cells[at + 2] & UPPER and _ahead(tape, at, 3) == _BARE_URL:
        counts[_URLS] += 1
        emit(tape, URL, at, stop, 0)
        return stop
    if is_letter_sign(cells[stop]):
        after = read_signed_word(tape, known, at)
        if after > at:
            return after
    if kind_of(cells[at]) == DIGIT and kind_of(cells[stop - 1]) == DIGIT:
        after = stop
        while code_of(cells[after]) in (_DOT, _COMMA) and kind_of(cells[after + 1]) == DIGIT:
            after += 1
            while kind_of(cells[after]) == DIGIT:
                after += 1
        if after > stop and not in_word(cells[after]) and code_of(cells[after]) != _DOT:
            emit(tape, NUMBER, at, after, 0)
            return after
    return spaced_letters(tape, known, at) if stop - at == 1 else at


@inner
def _read_symbol(tape: Tape, known: Dictionary, at: int, counts: NDArray[np.float32]) -> int:
    """Reads what starts with no letter or digit, and returns its end."""
    cells = tape.cells
    code, kind = code_of(cells[at]), kind_of(cells[at])
    tape.word[0] = code
    if kind == SYLLABLE:
        alien = not known.scripts[script_of(cells[at])]
        return _emit_held(tape, known, 1, at, at + 1, WORD | ALIEN * alien)
    if kind == SIGN:
        stop = _read_markup(tape, known, at, counts)
        if stop > at:
            return stop

    stop = at + 1
    while code_of(cells[stop]) == code:
        stop += 1
    if kind == EMOJI:
        counts[_EMOJI] += stop - at
        return _emit_held(tape, known, 1, at, stop, PICTURE)
    if code == _ELLIPSIS or (code == _DOT and stop - at > 1):
        tape.word[0] = tape.word[1] = tape.word[2] = _DOT
        return _emit_held(tape, known, 3, at, stop, 0)
    if code in _PUNCTUATION:
        return _emit_held(tape, known, 1, at, stop, 0)
    return max(at + 1, stop - 1)  # the last of a run may start something: "##idiot"


@inner
def _read_markup(tape: Tape, known: Dictionary, at: int, counts: NDArray[np.float32]) -> int:
    """Reads a mention, hashtag, mask or emoticon. Returns its end, or else `at`."""
    cells = tape.cells
    code, joined = code_of(cells[at]), in_word(cells[at - 1])
    if is_letter_sign(cells[at]) and not joined:
        stop = read_signed_word(tape, known, at)
        if stop == at and code_of(cells[at + 1]) != code:
            stop = spaced_letters(tape, known, at)
        if stop > at:
            return stop
    if code == _AT and not joined and (in_word(cells[at + 1]) or code_of(cells[at + 1]) == _LINE):
        counts[_MENTIONS] += 1
        stop = _end_of_handle(tape, at + 1)
        emit(tape, USER, at, stop, 0)
        return stop
    if code == _HASH and kind_of(cells[at + 1]) >= SYLLABLE:
        counts[_HASHTAGS] += 1
        stop = end_of_word(tape, at + 1)
        if stop > at + 1:
            read_hashtag(tape, known, at + 1, stop)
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
        return _emit_held(tape, known, size, at, stop, PICTURE)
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


@inner
def _emit_held(tape: Tape, known: Dictionary, size: int, start: int, stop: int, style: int) -> int:
    entry = find(known.slots, hash_of(tape.word, 0, size))
    emit(tape, entry if entry >= 0 else spell(tape, 0, size, size), start, stop, style)
    return stop
