"""Ways in which people hide words from a filter, for measuring how well the model sees through."""

import re
from collections.abc import Callable

# Mentions, links and entities are left alone: nobody disguises those.
_WORD = re.compile(r"[@&]\w+|https?://\S+|(?P<word>[A-Za-z]{4,})")
_CYRILLIC = str.maketrans("aceiopxyACEOPX", "асеіорхуАСЕОРХ")
_DIGITS = str.maketrans("aeioAEIO", "43104310")

DISGUISES: dict[str, Callable[[str], str]] = {
    "zero-width characters": "\u200b".join,
    "look-alike letters": lambda word: word.translate(_CYRILLIC),
    "digits for letters": lambda word: word.translate(_DIGITS),
    "spaces": " ".join,
    "stretching": lambda word: re.sub("[aeiouAEIOU]", lambda vowel: vowel[0] * 4, word, count=1),
}


def disguise(text: str, kind: str) -> str:
    """Disguises every word of four letters or more."""
    return _WORD.sub(lambda found: DISGUISES[kind](found[0]) if found["word"] else found[0], text)
