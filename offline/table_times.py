"""A time as a spreadsheet or a person writes it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from ..features.errors import DataError
from ..features.events.values import moment

_EARLIEST = 1980  # An earlier year is a spreadsheet's count of days, taken for seconds.
# What a cell leaves out comes from these. They differ, so that a partial date has two readings.
_DEFAULTS = datetime(2000, 1, 1), datetime(2001, 2, 2)


def cell_time(cell: str) -> datetime:
    """In UTC, unless the cell gives an offset. One that can be read in two ways is refused."""
    readings = {time} if (time := moment(cell)) else _readings(cell)
    if len(readings) == 1 and (time := readings.pop()).year >= _EARLIEST:
        return time
    raise DataError(
        f"the time {cell[:40]!r} {'can be read in two ways' if readings else 'cannot be read'}: "
        "write it as in 2027-01-31 18:00:00, or as Unix time"
    )


def _readings(cell: str) -> set[datetime]:
    day_first = (False, True)
    if re.match(r"\d{4}", cell):
        day_first = (False, False)
    elif re.match(r"\d+\.\d+\.\d{4}", cell):
        day_first = (True, True)
    with suppress(ValueError, OverflowError):
        times = [
            parser.parse(cell[:100], dayfirst=first, default=default, tzinfos=_offset)
            for first, default in zip(day_first, _DEFAULTS, strict=True)
        ]
        return {time.astimezone(UTC) for time in times}
    return set()


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise ValueError("a zone's abbreviation, such as IST, can stand for several")
    return seconds or 0
