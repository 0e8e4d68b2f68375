import json
import math
import time
from dataclasses import replace

import pytest

from modstream.features.catalogue import unpack
from modstream.features.errors import ModstreamError
from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.model import Classifier
from modstream.stream.moderator import Moderator
from modstream.stream.policy import Policy


@pytest.fixture
def build(tiny_model, redis_url, name, tmp_path):
    def build(policy=None, model=tiny_model, **options):
        classifier, path = Classifier.load(model), tmp_path / "policy.toml"
        path.write_text(policy or "")
        store = Store(Connection(redis_url), name)
        return Moderator(classifier, Policy.load(policy and path, classifier), store, **options)

    return build


def judge(moderator, *records):
    records = [{"text": r} if isinstance(r, str) else r for r in records]
    records = [{"id": f"{time.time_ns()}.{i}", **record} for i, record in enumerate(records)]
    output = moderator.moderate(records, [time.time()] * len(records)).output
    return [json.loads(value) for value in output.values]


def rulings(moderator, *records):
    return [(verdict["action"], verdict["reason"]) for verdict in judge(moderator, *records)]


def test_a_verdict_holds_what_the_contract_names(build):
    event = {"id": "42", "text": "🌻 you idiot", "created_at": "2026-01-02T10:00:00Z"}
    (verdict,) = judge(build(), {**event, "author_id": 7, "author": {"followers": 10}})
    assert verdict.items() >= (event | {"schema": 1, "type": "verdict", "author_id": "7"}).items()
    assert (verdict["action"], verdict["reason"], verdict["policy"]) == ("flag", "score", "default")
    assert verdict["label"] != "normal"
    assert verdict["score"] == pytest.approx(1 - verdict["scores"]["normal"], abs=1e-5)
    assert "idiot" in [event["text"][start:end] for start, end in verdict["evidence"]]
    features = unpack(verdict["features"])
    assert (features["followers"], features["emoji"]) == (10, 1)
    assert math.isnan(features["following"])


def test_what_cannot_be_read_is_unscored_with_its_reason(build):
    verdicts = judge(build(), "", "วันนี้อากาศดีมาก")
    assert [verdict["reason"] for verdict in verdicts] == ["no_text", "unreadable"]
    for verdict in verdicts:
        assert [verdict[k] for k in ("action", "label", "score", "scores")] == [
            "unscored",
            *[None] * 3,
        ]


def test_events_come_out_in_order_and_the_later_one_for_a_key_wins(build):
    events = judge(
        build(),
        {"id": "1", "text": "hello"},
        {"id": "1", "text": 5},
        {"type": "delete", "id": "1"},
        {"id": "1", "text": "again"},
        {"type": "delete_account", "author_id": "7"},
    )
    assert [e["type"] for e in events] == [
        *["verdict"] * 2,
        "deleted",
        "verdict",
        "account_deleted",
    ]
    stamps = [event["scored_at"] for event in events]
    assert stamps == sorted(set(stamps))


@pytest.mark.parametrize(("signal", "authors"), [("repeat_target", "aa"), ("pile_on", "bcd")])
def test_a_signal_raises_only_a_borderline_allow_to_review(build, signal, authors):
    score = judge(build(), "dumb")[0]["score"]
    moderator = build(f"[thresholds]\nreview = {score + 0.01}\nflag = {score + 0.02}")

    def at_victim(text, author="a"):
        return {"text": text, "author_id": author, "mentions": ["v"]}

    assert rulings(moderator, at_victim("dumb")) == [("allow", "score")]
    judge(moderator, *(at_victim("idiot", author) for author in authors))
    raised, kind, plain = judge(moderator, *map(at_victim, ("dumb", "hello", "idiot")))
    assert (raised["action"], raised["reason"]) == ("review", signal)
    assert raised["label"] != "normal"
    assert raised["signals"] == [{"name": signal, "count": len(authors), "target": "v"}]
    assert (kind["action"], plain["action"], plain["reason"]) == ("allow", "flag", "score")


def test_a_class_has_its_own_thresholds(build):
    label = judge(build(), "idiot")[0]["label"]
    other = {"hate": "offensive", "offensive": "hate"}[label]
    assert rulings(build(f"[thresholds.{label}]\nflag = 1.0"), "idiot") == [("review", "score")]
    assert rulings(build(f"[thresholds.{other}]\nflag = 1.0"), "idiot") == [("flag", "score")]


def test_an_exempt_phrase_does_not_shield_the_rest_of_a_post(build):
    moderator = build('[exempt]\nphrases = ["the idiot", "a.*"]')
    texts = ("I am reading The  Idiot", "the idiot", "the idiot, you moron", "a moron")
    *allowed, mixed, unmatched = judge(moderator, *texts)
    assert [(v["action"], v["reason"]) for v in allowed] == [("allow", "exempt_phrase")] * 2
    assert [mixed["text"][start:end] for start, end in mixed["evidence"]] == ["moron"]
    assert (mixed["action"], unmatched["action"]) == ("flag", "flag")


def test_an_exempt_author_is_exempt_on_their_own_platform_alone(build):
    moderator = build('[exempt]\nauthors = ["x:7"]')
    tweet = {"id_str": "1", "text": "idiot", "user": {"id_str": "7"}}
    plain = {"text": "idiot", "author_id": "7"}
    assert rulings(moderator, tweet, plain) == [("allow", "exempt_author"), ("flag", "score")]


def test_the_audit_draws_allowed_posts_at_its_rate_and_alike_each_time(build):
    moderator = build("audit_rate = 0.1")
    records = [{"id": str(i), "text": "idiot" if i < 200 else "hello"} for i in range(4200)]
    first, again = ([v["audit"] for v in judge(moderator, *records)] for _ in range(2))
    assert first == again
    assert set(first[:200]) == {None}
    assert 340 < first.count(0.1) < 460


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("break = true", "break is not one of"),
        ('brake = "no"', "true or false"),
        ("audit_rate = 5", "from 0 to 1"),
        ("[thresholds]\nreview = 0.9\nflag = 0.2", "review is above"),
        ("[thresholds.spam]\nflag = 0.2", "spam is not one of"),
        ('[exempt]\nphrases = [" "]', "not empty"),
        ("brake = ", "Invalid value"),
        ("\n", "it is empty"),
    ],
)
def test_a_broken_policy_is_refused_with_its_cause(build, policy, message):
    with pytest.raises(ModstreamError, match=message):
        build(policy)


def test_omit_text_keeps_the_words_out(build):
    (verdict,) = judge(build(omit_text=True), "you idiot")
    assert verdict["action"] == "flag"
    assert "idiot" not in json.dumps(verdict)


def test_posts_before_emit_after_warm_up_state_without_a_verdict(build):
    moderator = replace(build(), emit_after=time.time() - 3600)
    old = {"text": "idiot", "author_id": "7", "created_at": time.time() - 7200}
    (verdict,) = judge(moderator, old, {"text": "hello", "author_id": "7"})
    assert unpack(verdict["features"])["history_score"] > 0.5


def test_an_account_that_imports_1000_old_harmless_posts_is_allowed(build):
    texts = ["Lovely walk by the river", "Baked bread today", "See you all on Friday"]
    records = [
        {"text": texts[i % 3], "author_id": "7", "created_at": 1_500_000_000 + i * 3600 * spread}
        for spread in (1, 0)
        for i in range(1000)
    ]
    assert set(rulings(build(model=None), *records)) == {("allow", "score")}
