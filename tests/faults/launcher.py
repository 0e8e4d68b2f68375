"""`modstream`, with a model that misbehaves on request: `python launcher.py FOLDER run …`

A post that holds POISON always raises. A file in FOLDER causes the rest: while `broken` is there
every call raises, `once` raises for the one call that takes it, and `stuck` makes calls hang.
"""

import sys
import time
from pathlib import Path

POISON = "xpoisonx"


def command(folder):
    return [sys.executable, "-P", __file__, str(folder)]


def sabotage(folder):
    from modstream.model import Classifier

    read, fuse = Classifier.read, Classifier.fuse

    def faulty_read(self, texts, thresholds):
        while (folder / "stuck").exists():
            time.sleep(0.05)
        if poisoned := [text for text in texts if POISON in text]:
            raise ValueError(poisoned[0])
        return read(self, texts, thresholds)

    # It comes after Redis has taken the batch, which is the harder place to fail.
    def faulty_fuse(self, *arguments, **options):
        if (folder / "broken").exists():
            raise RuntimeError("injected")
        try:
            (folder / "once").unlink()
        except FileNotFoundError:
            return fuse(self, *arguments, **options)
        raise RuntimeError("injected")

    Classifier.read, Classifier.fuse = faulty_read, faulty_fuse


if __name__ == "__main__":
    from modstream.cli.main import main

    sabotage(Path(sys.argv.pop(1)))
    main()
