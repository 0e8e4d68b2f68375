from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from modstream.features.catalogue import COLUMN, TWEET
from modstream.features.events import Reader, Source
from modstream.features.graph.refresh import refresh
from modstream.features.store.connection import Connection
from modstream.features.store.layout import DAY
from modstream.features.store.store import Store
from modstream.offline.replay import plain_events, refresh_points, replay
from tests.features.graph.reference import START, follow, post, unfollow


def half_a_year(count, seed):
    """Events of every kind in time order, over long enough for edges and accounts to expire."""
    random = np.random.default_rng(seed)
    events = []
    for time in START + np.cumsum(random.exponential(180 * DAY / count, count)):
        a, b, c = (str(n) for n in random.zipf(1.3, 3) % 60)
        choices = [
            post(a, b, c),
            post(a, b, author={"followers": int(random.integers(100))}),
            follow(a, b),
            unfollow(a, b),
            {"type": "delete_account", "author_id": a},
        ]
        chosen = choices[random.choice(5, p=[0.4, 0.2, 0.3, 0.09, 0.01])]
        events.append(chosen | {"created_at": round(float(time), 3)})
    return events, random.random(count).astype(np.float32)


@pytest.fixture(scope="module")
def replayed():
    events, scores = half_a_year(650, 0)
    return events, scores, replay(events, scores)


def test_a_replay_equals_the_stream_on_three_partitions(replayed, redis_url, name):
    events, scores, offline = replayed
    random, refreshes = np.random.default_rng(1), set(refresh_points(len(events)))
    cuts = sorted({0, len(events), *refreshes, *random.integers(len(events), size=40).tolist()})
    live = np.full_like(offline, np.nan)
    with closing(Connection(redis_url)) as connection:
        store = Store(connection, name)
        for start, stop in pairwise(cuts):
            if start in refreshes:
                refresh(store)
            batch = Reader().read(events[start:stop], [2e9] * (stop - start))
            rows = start + np.array(batch.posts.record, int)
            source = Source("t", random.integers(3, size=stop - start).tolist(), range(start, stop))
            state = store.apply(batch, scores[rows], scores[rows] >= 0.5, source)
            live[rows] = state.features(batch.posts)
    np.testing.assert_array_equal(offline, live)
    for feature in ("follow_hub", "mention_closeness", "repeat_target", "power_difference"):
        assert np.nanstd(offline[:, COLUMN[feature]]) > 0
    assert np.isnan(offline[:, TWEET]).all()


def test_no_row_depends_on_what_came_after_it(replayed):
    events, scores, whole = replayed
    np.testing.assert_array_equal(replay(events[:333], scores[:333]), whole[:333])


def test_events_are_replayed_by_time_and_returned_in_the_order_given(replayed):
    events, scores, in_order = replayed
    order = np.random.default_rng(2).permutation(len(events))
    np.testing.assert_array_equal(
        replay([events[i] for i in order], scores[order]), in_order[order]
    )


def test_an_event_without_a_time_keeps_its_place_and_gets_no_made_up_rate():
    events = [
        follow("b", "a"),
        post("a", created_at=START + 60),
        post("a"),
        follow("c", "a"),
        post("a", created_at=START),
        post("a", created_at=START + 120),
        {"text": "no id"},
    ]
    features = replay(events, np.ones(7, np.float32))[[4, 1, 2, 5]]
    assert features[:, COLUMN["follow_in"]].tolist() == [1, 1, 1, 2]
    assert features[1:, COLUMN["history_posts"]].round().tolist() == [1, 2, 3]
    assert np.isnan(features[:, COLUMN["post_rate"]]).tolist() == [True, False, True, False]


def test_a_tables_rows_become_events_with_their_times():
    times = [datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (2, 1)]
    rows = pl.DataFrame({"id": ["1", "2"], "text": "hi", "author_id": "a", "created_at": times})
    features = replay(plain_events(rows), np.array([0.9, 0.25], np.float32))
    np.testing.assert_array_equal(features[:, COLUMN["history_score"]], [0.25, np.nan])


def test_nothing_to_replay_gives_no_rows():
    assert replay([], np.empty(0, np.float32)).shape == (0, len(COLUMN))
