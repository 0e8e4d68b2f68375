"""Model-written events in the shapes that the platforms use."""

import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from modstream.features.events import Reader
from tests.public_data import DATA, needs_data

NOW = 1_790_000_000
PAYLOADS = DATA / "payloads"
TEN = datetime(2026, 1, 2, 10, tzinfo=UTC)


def read(*records):
    values = [r if r is None or isinstance(r, bytes) else json.dumps(r).encode() for r in records]
    return Reader().read(values, [NOW] * len(values))


def only_post(record):
    events = read(record)
    assert not events.errors
    return {name: column[0] for name, column in events.posts._asdict().items()}


def only_change(record):
    (change,) = read(record).changes
    return change.kind, change.platform, change.account, change.subject


def tweet(**fields):
    user = {"id": 7, "id_str": "7", "screen_name": "sample", "followers_count": 3}
    when = "Fri Jan 02 10:00:00 +0000 2026"
    return {"id": 1, "id_str": "1", "text": "short", "user": user, "created_at": when, **fields}


def test_the_plain_form_needs_only_id_and_text():
    post = only_post({"id": 42, "text": "hi"})
    assert (post["platform"], post["id"], post["author"], post["time"]) == (
        "plain",
        "42",
        None,
        NOW,
    )


def test_targets_are_distinct_and_never_the_author():
    event = {"id": "1", "text": "", "author_id": 7, "mentions": [9, "9", "7"], "reply_to_author": 8}
    assert only_post(event)["targets"] == ("9", "8")


def test_logged_out_authors_share_no_id():
    post = only_post({"id": "1", "text": "", "author_id": "0", "anonymous": True})
    assert (post["author"], post["anonymous"]) == (None, True)


@pytest.mark.parametrize(
    "spelling",
    ["2026-01-02T10:00:00Z", "2026-01-02 10:00:00", "2026-01-02T12:00:00+02:00", "20260102T100000Z",
     "Fri Jan 02 10:00:00 +0000 2026", 1767348000, 1767348000000, "1767348000000", 1767348000.0],
)  # fmt: skip
def test_a_time_is_read_in_any_usual_spelling(spelling):
    assert only_post({"id": "1", "text": "", "created_at": spelling})["created_at"] == TEN


def test_the_string_id_wins_over_a_rounded_number():
    assert only_post(tweet(id=9007199254740992.0, id_str="9007199254740993"))["id"].endswith("993")


def test_a_long_tweet_is_read_whole_with_its_own_entities():
    whole = {
        "full_text": "fish &amp; chips &amp;lt;3",
        "entities": {"user_mentions": [{"id_str": "9"}]},
    }
    outer = {"user_mentions": [{"id_str": "5"}]}
    post = only_post(tweet(extended_tweet=whole, entities=outer, in_reply_to_user_id_str="8"))
    assert (post["text"], post["targets"]) == ("fish & chips &lt;3", ("9", "8"))
    assert (post["platform"], post["created_at"], post["profile"][0]) == ("x", TEN, 3)


def test_a_retweet_is_judged_on_the_original_and_a_quote_on_its_own_words():
    original = tweet(id_str="2", extended_tweet={"full_text": "all of it"}, user={"id_str": "8"})
    post = only_post(tweet(text="RT @other: all…", retweeted_status=original))
    assert [post[k] for k in ("id", "author", "text", "repost")] == ["1", "7", "all of it", True]
    assert only_post(tweet(quoted_status=original))["text"] == "short"


@pytest.mark.parametrize("word", ["tweet", "post"])
def test_a_v2_page_gives_a_post_each_in_both_spellings(word):
    long = {"id": "1", "text": "cut…", f"note_{word}": {"text": "whole"}, "author_id": "7"}
    long["entities"] = {"mentions": [{"username": "Other"}]}
    repost = {"id": "2", "text": "RT", f"referenced_{word}s": [{"type": "retweeted", "id": "3"}]}
    edit = {"id": "5", "text": "fixed", f"edit_history_{word}_ids": ["4", "5"]}
    users = [{"id": "7", "public_metrics": {f"{word}_count": 12}}, {"id": "9", "username": "other"}]
    includes = {"users": users, f"{word}s": [{"id": "3", "text": "the original"}]}
    posts = read({"data": [long, repost, edit], "includes": includes}).posts
    assert posts.text == ("whole", "the original", "fixed")
    assert (posts.repost, posts.original) == ((False, True, False), ("1", "2", "4"))
    assert (posts.targets[0], posts.profile[0][2]) == (("9",), 12)


def test_a_bad_post_in_a_page_does_not_hide_the_others():
    events = read({"data": [{"id": "1", "text": 5}, {"text": "no id"}, {"id": "3", "text": "ok"}]})
    assert (events.posts.id, [r.id for r in events.refusals]) == (("3",), ["1"])
    assert list(events.errors) == [0]


def jetstream(version, kind, did="did:plc:a", **body):
    if version == 1:
        return {"did": did, "time_us": 1767348000000000, "kind": kind, kind: body}
    body = body if kind == "commit" else {kind: body}
    payload = {"$type": f"network.bsky.jetstream#{kind}", "did": did, "time": TEN.isoformat()}
    return {"$type": "message", "payload": payload | body}


@pytest.mark.parametrize("version", [1, 2])
def test_bluesky_is_read_in_both_versions(version):
    mention = {"features": [{"$type": "app.bsky.richtext.facet#mention", "did": "did:plc:b"}]}
    record = {"text": "hi", "createdAt": "1999-01-01T00:00:00Z", "facets": [mention]}
    record["reply"] = {"parent": {"uri": "at://did:plc:c/app.bsky.feed.post/1"}}
    where = {"collection": "app.bsky.feed.post", "rkey": "k"}
    uri = "at://did:plc:a/app.bsky.feed.post/k"
    post = only_post(jetstream(version, "commit", operation="create", record=record, **where))
    assert [post[k] for k in ("id", "created_at")] == [uri, TEN]
    assert post["targets"] == ("did:plc:b", "did:plc:c")
    deleted = jetstream(version, "commit", operation="delete", **where)
    assert only_change(deleted) == ("delete", "bluesky", "did:plc:a", uri)
    gone = jetstream(version, "account", active=False, status="deleted")
    assert only_change(gone) == ("delete_account", "bluesky", "did:plc:a", None)
    away = jetstream(version, "account", active=False, status="deactivated")
    like = jetstream(version, "commit", collection="app.bsky.feed.like")
    assert read(away, like).notices == {"account": 1, "like": 1}


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"type": "follow", "author_id": 7, "target_id": 9}, ("follow", "plain", "7", "9")),
        ({"type": "delete", "id": "1"}, ("delete", "plain", None, "1")),
        ({"delete": {"status": {"id_str": "1", "user_id": 7}}}, ("delete", "x", "7", "1")),
        ({"data": {"delete": {"tweet": {"id": "1"}}}}, ("delete", "x", None, "1")),
        ({"data": {"user_delete": {"user": {"id": "7"}}}}, ("delete_account", "x", "7", None)),
        ({"id": "1", "action": "delete", "reason": "deleted"}, ("delete", "x", None, "1")),
        ({"event": "follow", "source": {"id": 7}, "target": {"id": 9}}, ("follow", "x", "7", "9")),
    ],
)
def test_changes_are_read_from_every_form(record, expected):
    assert only_change(record) == expected


def test_notices_and_keep_alives_are_counted_and_are_no_errors():
    events = read(
        {"limit": {"track": 1}}, {"errors": [{}]}, {"meta": {"result_count": 0}}, b"\r\n", None
    )
    assert (events.errors, events.notices) == ({}, {"limit": 1, "errors": 1, "empty": 3})


@needs_data
def test_of_the_real_payloads_only_the_broken_line_is_a_dead_letter():
    lines = [line for f in PAYLOADS.glob("*/*.json*") for line in f.read_bytes().splitlines()]
    events = read(*lines)
    assert [error.cause for error in events.errors.values()] == ["invalid_json"]
    assert Counter(events.posts.platform) == {"x": 37, "bluesky": 18}
    accounted = {
        *events.posts.record,
        *(change.record for change in events.changes),
        *events.errors,
    }
    assert len(accounted) + events.notices.total() == len(lines)
