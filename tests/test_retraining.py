"""The guide's whole loop, with the shipped model, on real Kafka and Redis."""

import random
import threading
from contextlib import contextmanager
from itertools import count

from modstream.cli.demo.posts import EVERYDAY, RUDE
from modstream.model import Classifier
from tests.servers import wait_until

# A community's own insult, which no public set holds.
SLANG = ("what a gardener you are", "typical gardener, go home", "only a gardener would post this")
ENDINGS = ("", "today", "honestly", "again", "right now", "as usual", "by the way", "I think")
MAP = "id = payload.ref\ntext = payload.body\nauthor_id = user.id\n"


def theirs(id, text):
    return {"payload": {"ref": id, "body": text}, "user": {"id": f"u{id}"}}


def traffic(size):
    """Each post's text and true label, by id."""
    chance = random.Random(0)
    kinds = [(EVERYDAY, "normal")] * 6 + [(RUDE, "offensive"), (SLANG, "offensive")]
    posts = {}
    for id in range(size):
        texts, label = chance.choice(kinds)
        posts[str(id)] = " ".join([chance.choice(texts), *chance.sample(ENDINGS, 2)]), label
    return posts


@contextmanager
def load(pipeline, text):
    """Keeps sending `text`, and gives the ids that were sent."""
    sent, done = [], threading.Event()

    def send():
        for burst in count():
            ids = [f"load{burst}.{n}" for n in range(20)]
            pipeline.send([theirs(id, text) for id in ids])
            sent.extend(ids)
            if done.wait(0.05):
                return

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield sent
    finally:
        done.set()
        sender.join()


def test_decisions_become_a_better_model_that_goes_live_and_back_without_a_loss(pipeline, tmp_path):
    registry, feedback = tmp_path / "registry", f"{pipeline.name}.feedback"
    (tmp_path / "events.map").write_text(MAP)
    (tmp_path / "policy.toml").write_text("audit_rate = 0.5")
    pipeline.variables["MODSTREAM_MODEL"] = str(registry)
    pipeline.command("promote", "default", "--registry", registry)
    worker = pipeline.start("--map", tmp_path / "events.map", "--policy", tmp_path / "policy.toml")

    posts = traffic(1500)
    pipeline.send([theirs(id, text) for id, (text, _) in posts.items()])
    verdicts = pipeline.drained()
    seen = [v["id"] for v in verdicts if v["action"] in ("review", "flag") or v["audit"]]
    pipeline.send([{"id": id, "label": posts[id][1]} for id in seen], topic=feedback)

    table, test, model = tmp_path / "table.parquet", tmp_path / "test.parquet", tmp_path / "model"
    pipeline.command("export", "--feedback-topic", feedback, "--out", table, "--test-out", test)
    pipeline.command("train", table, "--from", registry, "--out", model)
    old, new = verdicts[0]["model"], Classifier.load(model).name

    def serves(name):
        wait_until(lambda: worker.metric("model_info", model=name), what=f"the switch to {name}")
        before = worker.metric("records_total")
        wait_until(lambda: worker.metric("records_total") > before + 100, what="more verdicts")

    with load(pipeline, "listen, you gardener") as sent:
        serves(old)
        pipeline.command("promote", model, "--registry", registry, "--test", test)
        serves(new)
        pipeline.command("rollback", "--registry", registry)
        serves(old)

    events = pipeline.drained()
    assert sorted(event["id"] for event in events) == sorted([*posts, *sent])
    phases = [(e["model"], e["action"] == "allow") for e in events if e["id"].startswith("load")]
    changes = [phase for n, phase in enumerate(phases) if not n or phase != phases[n - 1]]
    assert changes == [(old, True), (new, False), (old, True)]
    assert len(pipeline.workers) == 1
