from datetime import UTC, datetime

import pytest

from modstream.features.errors import DataError
from modstream.offline.table_times import cell_time


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("2027-01-13T18:00:00Z", 13),
        ("1799863200", 13),
        ("13/01/2027 18:00", 13),
        ("1/13/2027 6:00 PM", 13),
        ("02.01.2027 18:00:00", 2),
        ("2027/01/02 18:00", 2),
        ("2 Jan 2027 19:00 +0100", 2),
        ("January 2, 2027 18:00 UTC", 2),
        ("Sat Jan 02 18:00:00 +0000 2027", 2),
    ],
)
def test_a_time_with_one_reading_is_taken(cell, day):
    assert cell_time(cell) == datetime(2027, 1, day, 18, tzinfo=UTC)


@pytest.mark.parametrize("cell", ["01/02/2027", "Jan 2027", "18:00"])
def test_a_time_with_two_is_refused(cell):
    with pytest.raises(DataError, match="two ways"):
        cell_time(cell)


@pytest.mark.parametrize("cell", ["soon", "46400", "46400.75", "13 Jan 2027 18:00 IST", "9" * 30])
def test_so_is_one_with_none(cell):
    with pytest.raises(DataError, match="write it as in"):
        cell_time(cell)
