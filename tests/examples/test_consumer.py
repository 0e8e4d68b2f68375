import random
import runpy
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import pytest

from tests.labelled_events import at, moderate, moderator
from tests.servers import wait_until

SCRIPT = Path(__file__).parents[2] / "examples" / "consumer.py"
QUEUE = [("edited", "you moron"), ("kept", "idiot"), ("later", "stupid")]


@pytest.fixture(scope="module")
def events():
    def post(id, text, author="1", seconds=0):
        return {"id": id, "text": text, "author_id": author, "created_at": at(seconds)}

    records = [
        *(post(id, "idiot") for id in ("kept", "mended", "deleted")),
        post("edited", "hello"),
        post("erased", "idiot", "2"),
        post("mended", "thanks"),
        post("edited", "you moron"),
        {"type": "delete", "id": "deleted"},
        {"type": "delete_account", "author_id": "2"},
        post("erased", "idiot", "2"),
        post("later", "stupid", "2", 10),
    ]
    judge = moderator()
    return [e for time, record in enumerate(records) for e in moderate(judge, [record], time)]


def queue(db):
    return db.execute("SELECT id, text FROM queue ORDER BY id").fetchall()


def test_the_queue_is_the_same_for_any_order_and_any_copies(events):
    example = runpy.run_path(str(SCRIPT))
    for seed in range(50):
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(example["TABLES"])
            copies = events * (1 + seed % 2)
            for event in random.Random(seed).sample(copies, len(copies)):
                example["apply"](db, event)
            assert queue(db) == QUEUE
            assert not db.execute(
                "SELECT * FROM posts WHERE id IN ('deleted', 'erased')"
            ).fetchall()


def test_it_follows_a_real_topic(events, pipeline, tmp_path):
    topic, path = pipeline.topics.output, tmp_path / "queue.db"
    pipeline.send(events, key=b"one", topic=topic)

    def caught_up():
        assert consumer.poll() is None
        with closing(sqlite3.connect(path)) as db, suppress(sqlite3.OperationalError):
            return queue(db) == QUEUE

    with subprocess.Popen([sys.executable, SCRIPT, pipeline.brokers, topic, path]) as consumer:
        try:
            wait_until(caught_up, 120, "the queue")
            committed = pipeline.cluster.committed
            wait_until(lambda: sum(committed(topic, f"{topic}.queue").values()) == len(events))
        finally:
            consumer.kill()
