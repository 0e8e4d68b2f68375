"""Users' text on a terminal."""

import re
import sys

_BARE = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The text on one line, with control characters spelled out so that none acts."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def complain(message: str) -> None:
    print(f"modstream: {printable(message)}", file=sys.stderr)


def safe_json(lines: bytes) -> bytes:
    """The same JSON, with the controls that JSON leaves bare (C1, direction marks) escaped."""
    return _BARE.sub(lambda found: f"\\u{ord(found[0]):04x}", lines.decode()).encode()
