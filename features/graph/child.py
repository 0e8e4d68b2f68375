"""The process that `background` starts: one refresh, out of the worker's way."""

import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path


def main() -> None:
    _give_way()
    url, password, namespace = json.loads(sys.stdin.readline())
    threading.Thread(target=_end_with_the_worker, daemon=True).start()

    # The imports take a second of CPU, so they wait until the priority is low.
    from ..errors import ModstreamError
    from ..store.connection import Connection
    from ..store.store import Store
    from .refresh import refresh

    try:
        connection = Connection(url, password)
        # Creating the namespace here would hide from the workers that Redis has lost it.
        if not Store(connection, namespace, read_only=True).is_new:
            print(refresh(Store(connection, namespace)))
    except ModstreamError as error:
        sys.exit(str(error))


def _give_way() -> None:
    """Last to get the CPU, and first to be killed when memory runs out."""
    os.nice(19)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_with_the_worker() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)


if __name__ == "__main__":
    main()
