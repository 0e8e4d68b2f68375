"""The short form of `make faults`."""

import pytest

from tests.faults.faults import FAULTS
from tests.faults.suite import run, schedule


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_counted_twice_under_every_kind_of_fault(tmp_path):
    sent, ledger = run(schedule(len(FAULTS), seed=0), 30_000, 0, tmp_path)
    assert sent.events >= 30_000
    assert ledger.accounts > 10_000
    assert ledger.clean, ledger
