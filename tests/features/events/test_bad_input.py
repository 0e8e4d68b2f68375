import gc
import json
import weakref

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from modstream.features.events import FieldMap, Reader, limits
from modstream.features.store.connection import Connection
from modstream.features.store.operations import profile_values
from modstream.features.store.store import Store
from modstream.model import Classifier
from modstream.stream.moderator import Moderator
from modstream.stream.policy import Policy
from tests.features.events.test_forms import NOW, jetstream, read, tweet


def nested(depth):
    return b"[" * depth + b"]" * depth


@pytest.mark.parametrize(
    ("record", "cause", "identified"),
    [
        (b"{bad", "invalid_json", False),
        (b'{"id": "1", "text": "\xff"}', "invalid_json", False),
        (b'{"id": "1", "text": "\\ud800"}', "invalid_json", False),
        (b'{"id": "1", "text": "", "a": ' + nested(2000) + b"}", "too_deep", False),
        (b'{"id": "1", "text": "", "metadata": {"a": ' + nested(300) + b"}}", "too_deep", True),
        ([1], "wrong_type", False),
        ({"body": "hi"}, "unknown_form", False),
        ({"text": "hi"}, "missing_field", False),
        ({"id": 1.5, "text": "hi"}, "wrong_type", False),
        ({"type": "follow", "author_id": "1"}, "missing_field", False),
        ({"id": "1"}, "missing_field", True),
        ({"id": "1", "text": ["hi"]}, "wrong_type", True),
        ({"id": "1", "text": "", "author_id": {}}, "wrong_type", True),
        ({"id": "1", "text": "", "mentions": "abc"}, "wrong_type", True),
        ({"id": "1", "text": "", "mentions": list(range(201))}, "too_many_mentions", True),
        ({"id": "1", "text": "a" * (limits.TEXT_CHARACTERS + 1)}, "text_too_long", True),
        ({"id": "1", "text": "", "a": "a" * limits.RECORD_BYTES}, "too_large", True),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_names_its_cause_and_its_post_where_it_can(record, cause, identified):
    events = read({"id": "a", "text": ""}, record, {"id": "b", "text": ""})
    assert {index: error.cause for index, error in events.errors.items()} == {1: cause}
    assert [(r.id, r.cause) for r in events.refusals] == [("1", cause)] * identified
    assert events.posts.id == ("a", "b")


SEEDS = [
    {"id": "1", "text": "hi", "author_id": "7", "created_at": "2026-01-02", "mentions": ["9"],
     "reply_to_author": "8", "author": {"followers": 1, "verified": True, "created_at": 5},
     "metadata": {"reports": 2}, "type": "post"},
    {"type": "follow", "author_id": "7", "target_id": "9", "created_at": 1e9},
    tweet(entities={"user_mentions": [{"id_str": "9"}]}, extended_tweet={"full_text": "long"}),
    {"delete": {"status": {"id_str": "1", "user_id": 7}, "timestamp_ms": "1"}},
    {"event": "follow", "source": {"id": 7}, "target": 9},
    {"id": "1", "action": "delete"},
    {"data": [{"id": "1", "text": "hi", "author_id": "7", "edit_history_post_ids": ["1"],
               "referenced_posts": [{"type": "quoted", "id": "2"}],
               "entities": {"mentions": [{"username": "u", "id": "9"}]}}],
     "includes": {"users": [{"id": "9", "username": "u", "public_metrics": {"like_count": 1}}]}},
    jetstream(1, "commit", collection="app.bsky.graph.follow", rkey="k", record={"subject": "b"}),
    jetstream(2, "commit", collection="app.bsky.feed.post", rkey="k",
              record={"text": "hi", "reply": {"parent": {"uri": "at://b/c/d"}}}),
]  # fmt: skip
scalar = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12)
junk = st.deferred(
    lambda: (
        scalar | st.lists(junk, max_size=3) | st.dictionaries(st.text(max_size=4), junk, max_size=3)
    )
)


@st.composite
def damaged(draw, value):
    """The value with one part, at any depth, replaced."""
    if not (value and isinstance(value, dict | list)) or draw(st.integers(0, 7)) == 7:
        return draw(junk)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = draw(damaged(value[key]))
    return copy


ACCOUNT = {"id": 7, "id_str": "7", "followers_count": 1, "friends_count": 2, "statuses_count": 3,
           "favourites_count": 4, "listed_count": 5, "verified": True,
           "created_at": "Wed May 24 22:13:40 +0000 2017"}  # fmt: skip
WHOLE = tweet(
    user=ACCOUNT,
    in_reply_to_user_id=8,
    in_reply_to_user_id_str="9",
    entities={"user_mentions": [{"id": 3}]},
    extended_tweet={"full_text": "long", "entities": {"user_mentions": [{"id_str": "4"}]}},
)


@settings(max_examples=400)
@given(st.sampled_from([WHOLE, tweet(retweeted_status=WHOLE)]).flatmap(damaged))
@example(WHOLE)
def test_a_bulky_tweet_is_read_as_a_small_one_is(record):
    assume(isinstance(record, dict))

    def said(padding):
        events = read(record | {"padding": "x" * padding})
        posts = events.posts._replace(profile=profile_values(events.posts.profile).tobytes())
        return posts, events.refusals, [error.cause for error in events.errors.values()]

    assert said(5000) == said(0)


@pytest.fixture(scope="module")
def moderators(tiny_model, redis_url):
    model, store = Classifier.load(tiny_model), Store(Connection(redis_url), "fuzz")
    mapping = FieldMap.parse(["text=data.0.text", "mentions=includes.users.id"], ["author"])
    return [
        Moderator(model, Policy.load(None, model), store, r) for r in (Reader(), Reader(mapping))
    ]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(SEEDS).flatmap(damaged), min_size=1, max_size=6))
def test_no_damage_stops_a_batch_or_makes_a_record_vanish(moderators, records):
    values = [json.dumps(record).encode() for record in records]
    for moderator in moderators:
        outcome = moderator.moderate(values, [NOW] * len(values))
        events = outcome.events
        accounted = {*events.posts.record, *(c.record for c in events.changes), *events.errors}
        assert len(accounted) + events.notices.total() == len(values)
        for verdict in map(json.loads, outcome.output.values):
            assert verdict.get("action", "unscored") == "unscored" or 0 <= verdict["score"] <= 1


@pytest.mark.parametrize("size", [4, limits.RECORD_BYTES + 1, limits.IDENTIFY_BYTES + 1])
def test_a_bad_record_does_not_keep_its_batch_in_memory(size):
    records = [b"{bad", b'{"id": 1}', b'{"id": 1, "text": "%s"}' % (b"a" * size)]
    gc.disable()  # A worker collects cycles only rarely.
    try:
        events = weakref.ref(Reader().read(records, [NOW] * 3))
        assert events() is None
    finally:
        gc.enable()
