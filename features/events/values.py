"""Ids, times and nested fields, as producers spell them."""

from datetime import UTC, datetime
from typing import Any

import orjson

from ..errors import BadRecord
from . import limits

Document = dict[str, Any]

_MONTHS = {
    name: f"{number:02}"
    for number, name in enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)  # noqa: SIM905
}
_NOTHING: Document = {}


def identifier(value: Any, field: str) -> str:
    if type(value) is str and 0 < len(value) <= limits.ID_CHARACTERS:
        return value
    if type(value) is int:
        return str(value)
    if value is None or value == "":
        raise BadRecord("missing_field", f"{field} is missing")
    raise BadRecord(
        "wrong_type",
        f"{field} must be a whole number or a string of at most {limits.ID_CHARACTERS} characters",
    )


def optional_identifier(value: Any, field: str) -> str | None:
    return None if value is None or value == "" else identifier(value, field)


def moment(value: Any) -> datetime | None:
    """ISO 8601, X's v1.1 spelling, or Unix time in s, ms or µs, in UTC. None if it is none."""
    try:
        if type(value) is str:
            if value[3:4] == " ":  # Wed May 24 22:13:40 +0000 2017
                month = _MONTHS[value[4:7]]
                value = f"{value[26:]}-{month}-{value[8:10]}T{value[11:19]}{value[20:25]}"
            elif len(value) > 8 and value[4].isdigit() and value[8].isdigit():
                return moment(float(value))
            time = datetime.fromisoformat(value)
            if time.tzinfo is UTC:
                return time
            return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
        if type(value) in (int, float):
            unit = 1 if value < 1e11 else 1e3 if value < 1e14 else 1e6
            return datetime.fromtimestamp(value / unit, UTC)
    except (KeyError, ValueError, OverflowError, OSError):
        pass
    return None


def child(document: Document, name: str) -> Document:
    """The object under `name`, or an empty one."""
    value = document.get(name)
    return value if type(value) is dict else _NOTHING


def children(document: Document, name: str) -> list[Document]:
    """The objects in the list under `name`."""
    values = document.get(name)
    return [value for value in values if type(value) is dict] if type(values) is list else []


def unescape(text: Any) -> Any:
    """Undoes the three escapes that X applies. `html.unescape` would also mangle "a&copy=1"."""
    if type(text) is str and "&" in text:
        return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return text


def check_passed(value: Document, name: str) -> None:
    """Refuses what could not be written into a verdict."""
    try:
        size = len(orjson.dumps([value]))
    except orjson.JSONEncodeError as error:
        raise BadRecord("too_deep", f"{name} is nested too deeply") from error
    if size > limits.PASSED_BYTES:
        raise BadRecord("too_large", f"{name} is over {limits.PASSED_BYTES:,} bytes")
