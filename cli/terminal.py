"""Users' text on a terminal."""


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out so that none acts."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
