"""Gets every batch judged: waits out outages, and isolates a record that breaks a batch."""

import logging
import traceback
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

from ..features.errors import BadRecord, ModstreamError, Unavailable
from ..features.events import Reader
from .health import Health
from .inlet import Batch
from .moderator import Moderator, Outcome

log = logging.getLogger(__name__)

# One is abusive, since the search for evidence is a part of the model too.
_CANARIES = [
    b'{"id": "1", "text": "%s", "author_id": "modstream-canary", "mentions": ["2"]}' % text
    for text in (b"a plain sentence", b"you stupid idiot")
]


@dataclass
class Judge:
    moderator: Moderator  # replaced between batches, when the model or the policy changes
    health: Health

    def warm_up(self) -> None:
        """Judges posts that are known to be good, reading state but not changing it."""
        if store := copy(self.moderator.store):
            store.read_only = True
        replace(self.moderator, store=store, reader=Reader()).moderate(_CANARIES, [0.0, 0.0])

    def judge(self, batch: Batch) -> list[tuple[Batch, Outcome]]:
        """The batch's outcome, or those of its parts, in order."""
        outcome = self.health.persist("judging", lambda: self._attempt(batch))
        if outcome:
            return [(batch, outcome)]
        first, second = batch.halves()
        return self.judge(first) + self.judge(second)

    def _attempt(self, batch: Batch) -> Outcome | None:
        """None if one of the batch's records breaks it."""
        moderator, failure = self.moderator, None
        # A lone record gets a second try, lest a passing fault be blamed on it.
        for _ in range(1 if len(batch.values) > 1 else 2):
            try:
                return moderator.moderate(batch.values, batch.arrived, batch.source)
            except Unavailable:
                raise
            except Exception as error:
                failure = _describe(error)
            try:
                self.warm_up()
            except Unavailable:
                raise
            except Exception as error:
                raise Unavailable(f"judging fails on every post: {_describe(error)}") from None
        if len(batch.values) > 1:
            return None
        place = *batch.source.offsets, *batch.source.partitions
        log.error("the record at offset %d of partition %d breaks its batch: %s", *place, failure)
        return self._refuse(moderator, batch, BadRecord("processing_failed", str(failure)))

    def _refuse(self, moderator: Moderator, batch: Batch, error: BadRecord) -> Outcome:
        # Only its posts' ids are taken, for their `unscored` verdicts: if the reader can do that.
        refusing = replace(moderator, store=None, reader=replace(moderator.reader, refusal=error))
        try:
            return refusing.moderate(batch.values, batch.arrived, batch.source)
        except Exception:
            return refusing.moderate([None], batch.arrived, batch.source)


def _describe(error: Exception) -> str:
    """An unexpected error's message may quote a post, so only its type and place are given."""
    if isinstance(error, ModstreamError):
        return str(error)
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {Path(frame.filename).name}:{frame.lineno}"
