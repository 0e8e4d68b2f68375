"""A refresh's own writes. Each is checked in Redis, against what the stream wrote meanwhile."""

from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..store.layout import CENTRALITY, COUNTS, DIGEST, Digests
from ..store.store import Store

ACCOUNTS_A_CALL = 500  # about 2 ms
_CHANGES = {"COUNTS": COUNTS, "CENTRALITY": CENTRALITY}
_SCRIPT = "".join(
    f"local {name}_CHANGES = {(dtype.fields or {})['changes'][1] + 1} "
    for name, dtype in _CHANGES.items()
) + Path(__file__).with_suffix(".lua").read_text("utf-8")

Write = Literal["set", "clear", "end", "retire"]  # writes.lua says what each does


def write(
    store: Store, what: Write, accounts: Digests, values: NDArray | None = None, cutoff: float = 0
) -> int:
    """Returns how many of the writes took place."""
    values = np.zeros(len(accounts), np.uint8) if values is None else values
    rows = np.empty(len(accounts), [("account", DIGEST), ("value", values.dtype)])
    rows["account"], rows["value"] = accounts, values
    buckets, done = store.layout.bucket(accounts), 0
    for bucket in np.unique(buckets):
        key, own = store.layout.prefixes[bucket] + b"marks", rows[buckets == bucket]
        for start in range(0, len(own), ACCOUNTS_A_CALL):
            packed = own[start : start + ACCOUNTS_A_CALL].tobytes()
            done += store.connection.evaluate(
                _SCRIPT, [(key, what, packed, rows.itemsize, cutoff)]
            )[0]
    return done
