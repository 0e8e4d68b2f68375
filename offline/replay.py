"""A data set's events through the stream's own reader and store, in time order.

A post gets the state that stood just before it, and the centralities of the last refresh before
it, so no row holds anything from its future.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..features import catalogue
from ..features.events import Events, Posts, Reader, Source, plain
from ..features.events.reader import Record
from ..features.events.values import Document
from ..features.graph.refresh import refresh
from ..features.store.connection import Connection
from ..features.store.store import Store
from ..stream.servers import throwaway_redis

BATCH = 4096
# A refresh costs in proportion to the events so far, so they grow rarer and the total stays linear.
REFRESH_EVENTS, REFRESH_GROWTH = 100, 0.05
# These would only measure the time that an event without one is given.
NEED_TIME = [catalogue.COLUMN[name] for name in ("account_age", "post_rate", "pile_on")]
_SOME_TIME = 1e9


def replay(
    events: Sequence[Record], text_scores: NDArray[np.float32], abusive: float = 0.5
) -> catalogue.Matrix:
    """A row for each event, in their order. It is unknown if the event has no readable post.

    `text_scores` has one score an event. From `abusive` up, a post counts as abuse of its targets.
    """
    read = read_events(events)
    records = np.array(read.posts.record, np.intp)
    features = catalogue.unknown(len(events))
    features[records] = replay_posts(read, np.asarray(text_scores, np.float32)[records], abusive)
    return features


def plain_events(rows: pl.DataFrame) -> list[Document]:
    """A table whose columns are named as the plain form's fields, as events."""
    rows = rows.select(name for name in rows.columns if name in plain.FIELDS)
    spelled = [pl.col(pl.Datetime).dt.to_string("iso:strict")]
    if "anonymous" in rows.columns:
        spelled.append(pl.col("anonymous").cast(pl.Boolean))
    return rows.with_columns(spelled).to_dicts()


def read_events(records: Sequence[Record], reader: Reader | None = None) -> Events:
    return (reader or Reader()).read(records, [time.time()] * len(records))


def replay_posts(
    events: Events, text_scores: NDArray[np.float32], abusive: float = 0.5
) -> catalogue.Matrix:
    """A row, from a score, for each of `events.posts`."""
    timeline, features = Timeline(events), catalogue.unknown(len(events.posts.id))
    with throwaway_redis() as url, closing(Connection(url)) as connection:
        store = Store(connection, "replay")
        for first, end in pairwise([0, *refresh_points(len(timeline)), len(timeline)]):
            if first:
                refresh(store)
            for start in range(first, end, BATCH):
                stop = min(start + BATCH, end)
                batch, rows = timeline.batch(start, stop)
                scores = text_scores[rows]
                # Only events with a source move the store's clock, by which edges expire.
                source = Source("replay", [0] * (stop - start), range(start, stop))
                state = store.apply(batch, scores, scores >= abusive, source)
                features[rows] = state.features(batch.posts)
    features[np.ix_(timeline.untimed[: len(features)], NEED_TIME)] = np.nan
    return features


def refresh_points(events: int) -> Iterator[int]:
    """After how many events each refresh comes."""
    point = REFRESH_EVENTS
    while point < events:
        yield point
        point += max(REFRESH_EVENTS, int(point * REFRESH_GROWTH))


class Timeline:
    """Posts and changes by time. One without a believable time follows the event before it."""

    def __init__(self, events: Events) -> None:
        self.events = events
        posts, changes = events.posts, events.changes
        # Items are the posts and then the changes.
        given = [*posts.created_at, *(change.created_at for change in changes)]
        times = np.array([*posts.time, *(change.time for change in changes)], np.float64)
        self.untimed = times != [moment.timestamp() if moment else np.nan for moment in given]
        places = [*range(len(posts.id)), *(change.position - 0.5 for change in changes)]
        in_file = np.argsort(places, kind="stable")

        timed, step = ~self.untimed[in_file], np.arange(len(times))
        latest = np.maximum.accumulate(np.where(timed, step, -1))
        start = times[in_file][timed].min() - 1e-3 * len(times) if timed.any() else _SOME_TIME
        times[in_file] = np.where(latest < 0, start, times[in_file][latest]) + 1e-3 * (
            step - latest
        )
        self.times, self.order = times, in_file[times[in_file].argsort(kind="stable")]

    def __len__(self) -> int:
        return len(self.order)

    def batch(self, start: int, stop: int) -> tuple[Events, list[int]]:
        """That stretch, each item as a record of its own, and which of the posts are in it."""
        items, posts = self.order[start:stop], self.events.posts
        batch, rows, records = Events(), [], []
        for record, item in enumerate(items.tolist()):
            if item < len(posts.id):
                rows.append(item)
                records.append(record)
            else:
                change = self.events.changes[item - len(posts.id)]
                batch.changes.append(
                    change._replace(record=record, position=len(rows), time=self.times[item])
                )
        taken = Posts._make(tuple(map(column.__getitem__, rows)) for column in posts)
        batch.posts = taken._replace(record=tuple(records), time=tuple(self.times[rows]))
        return batch, rows
