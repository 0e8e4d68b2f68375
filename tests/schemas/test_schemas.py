import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from modstream.features.events import FieldMap, Reader, Source, limits, plain
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.stream import verdicts
from modstream.stream.rulings import REASONS
from tests.labelled_events import moderate, moderator

FOLDER = Path(__file__).parents[2] / "schemas"
INPUT, OUTPUT = (json.loads((FOLDER / f"{n}.schema.json").read_text()) for n in ("input", "output"))
inputs, outputs = Draft202012Validator(INPUT), Draft202012Validator(OUTPUT)
POST = {"id": "1", "text": "hello"}


def accepted(event):
    events = Reader().read([json.dumps(event).encode()], [time.time()])
    return not events.errors and len(events.posts.id) + len(events.changes) == 1


def test_both_are_valid_schemas():
    for schema in (INPUT, OUTPUT):
        Draft202012Validator.check_schema(schema)


def test_the_input_schema_names_every_field_of_the_plain_form():
    kinds = INPUT["$defs"]
    named = {name for kind in kinds.values() for name in kind.get("properties", ())}
    named |= {f"author.{name}" for name in kinds["post"]["properties"]["author"]["properties"]}
    assert named == set(plain.FIELDS)


@pytest.mark.parametrize("over", [0, 1])
@pytest.mark.parametrize(
    "fields",
    [
        lambda over: {"id": "1" * (limits.ID_CHARACTERS + over)},
        lambda over: {"text": "a" * (limits.TEXT_CHARACTERS + over)},
        lambda over: {"mentions": [*range(limits.MENTIONS + over)]},
        lambda over: {"mentions": [*range(limits.MENTIONS - 1 + over)], "reply_to_author": "a"},
    ],
)
def test_the_schema_and_the_reader_have_the_same_limits(fields, over):
    event = POST | fields(over)
    assert inputs.is_valid(event) == accepted(event) == (not over)


VALUES = st.sampled_from([None, "", "7", 7, 1.5, True, [], ["8"], [{}], {}, {"followers": 3}])
FIELDS = {name: VALUES for name in plain.FIELDS if "." not in name}
CHANGES = st.sampled_from(plain.CHANGES)
GOOD = st.sampled_from([POST, {"type": "follow", "id": "1", "author_id": "1", "target_id": "2"}])


@settings(max_examples=400)
@given(
    GOOD, st.dictionaries(st.sampled_from(list(FIELDS)), VALUES, max_size=2), st.none() | CHANGES
)
def test_the_reader_takes_whatever_the_schema_allows(event, changed, kind):
    event = event | changed | ({"type": kind} if kind else {})
    assert accepted(event) or not inputs.is_valid(event)


@pytest.mark.parametrize(
    "event",
    [{"id": "1"}, {"text": "a"}, {"type": "delete"}, {"type": "follow", "author_id": "1"}],
)
def test_both_refuse_an_event_without_what_it_needs(event):
    assert not inputs.is_valid(event)
    assert not accepted(event)


def test_every_kind_of_event_fits_the_output_schema_and_has_no_other_field(
    redis_url, name, tmp_path
):
    policy = 'audit_rate = 1\n[exempt]\nauthors = ["staff"]\nphrases = ["idiot proof"]'
    store, reader = Store(Connection(redis_url), name), Reader(FieldMap.parse(keep=["room"]))
    full = {"created_at": "2026-01-02T10:00:00Z", "author": {"followers": 1}, "metadata": {"a": 1}}
    records = [
        POST | full | {"author_id": "7", "room": "lobby", "repost": True},
        *({"id": f"i{n}", "text": "idiot", "author_id": "8", "mentions": ["9"]} for n in range(4)),
        *({"id": t, "text": t} for t in ("dumb", "idiot proof", "привет как дела сегодня", " ")),
        {"id": "2", "text": "idiot", "author_id": "staff"},
        {"type": "follow", "author_id": "7", "target_id": "8"},
        {"type": "delete", "id": "1"},
        {"type": "delete_account", "author_id": "7"},
    ]
    assert all(map(inputs.is_valid, records))
    records.append({"id": "3", "text": 5})
    source, values = Source("id", [0] * len(records), range(len(records)), "tweets"), []
    for omit_text in (False, True):  # The second time is a replay.
        judge = moderator(tmp_path, policy, store=store, reader=reader, omit_text=omit_text)
        values += judge.moderate(records, [time.time()] * len(records), source).output.values
    forgotten = verdicts.deletion("x", "7", None, datetime.now(UTC))[1]
    values += [*map(verdicts.shortened, values), verdicts.encode(forgotten)]

    events = list(map(json.loads, values))
    for event in events:
        outputs.validate(event)
        own = OUTPUT["$defs"][event["type"]]
        assert set(event) - {"truncated"} == {*OUTPUT["required"], *own.get("required", ())}
        assert set(event) <= {*OUTPUT["properties"], *own["properties"]}
    assert {event["type"] for event in events} == set(OUTPUT["properties"]["type"]["enum"])
    properties = OUTPUT["$defs"]["verdict"]["properties"]
    assert {e["action"] for e in events if "action" in e} == set(properties["action"]["enum"])
    assert set(properties["reason"]["examples"]) == set(REASONS)
    for field in ("signals", "evidence", "audit", "replayed", "truncated", "kept", "metadata"):
        assert any(event.get(field) for event in events), field


@pytest.mark.parametrize(
    "wrong", [{"score": None}, {"action": "unscored"}, {"id": 1}, {"audit": 0}]
)
def test_the_output_schema_refuses_a_verdict_that_breaks_the_contract(wrong):
    (verdict,) = moderate(moderator(), [POST])
    assert outputs.is_valid(verdict)
    assert not outputs.is_valid(verdict | wrong)
