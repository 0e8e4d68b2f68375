"""Keeps a moderators' queue in SQLite, from the moderation topic.

    python examples/consumer.py localhost:9092 moderation queue.db
    sqlite3 queue.db 'SELECT * FROM queue'

Events come at least once, and partitions interleave. `apply` gives the same queue for any order and
any number of copies.
"""

import json
import sqlite3
import sys
from contextlib import closing, suppress
from datetime import datetime
from typing import Any

from confluent_kafka import Consumer

TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS posts (
    platform, id, author_id, created_at, scored_at, wanted, label, score, text,
    PRIMARY KEY (platform, id));
CREATE INDEX IF NOT EXISTS by_author ON posts (platform, author_id);
CREATE TABLE IF NOT EXISTS gone (type, platform, id, until, PRIMARY KEY (type, platform, id));
CREATE VIEW IF NOT EXISTS queue AS
    SELECT platform, id, label, score, text FROM posts WHERE wanted ORDER BY score DESC;
"""
# A duplicate or an edit takes the place of an earlier verdict, and never of a later one.
VERDICT = """
INSERT OR REPLACE INTO posts
SELECT :platform, :id, :author_id, :created_at, :scored_at, :wanted, :label, :score, :text
WHERE NOT EXISTS (
    SELECT 1 FROM posts WHERE platform = :platform AND id = :id AND scored_at > :scored_at
) AND NOT EXISTS (
    SELECT 1 FROM gone WHERE type = 'deleted' AND platform = :platform AND id = :id
) AND NOT EXISTS (
    SELECT 1 FROM gone WHERE type = 'account_deleted' AND platform = :platform AND id = :author_id
    AND until >= :created_at
)"""
# A deletion is remembered, because the post's verdict may still be on its way.
GONE = """
INSERT INTO gone VALUES (:type, :platform, :id, :created_at)
ON CONFLICT DO UPDATE SET until = max(until, excluded.until)"""
DELETE = {
    "deleted": "DELETE FROM posts WHERE platform = :platform AND id = :id",
    "account_deleted": """DELETE FROM posts
        WHERE platform = :platform AND author_id = :id AND created_at <= :created_at""",
}


def apply(db: sqlite3.Connection, event: dict[str, Any]) -> None:
    row = dict(event)
    for name in ("created_at", "scored_at"):
        row[name] = datetime.fromisoformat(event[name]).timestamp() if event[name] else 0
    if event["type"] == "verdict":
        # An allowed post keeps a row without text: its edit may have cleared an earlier flag.
        wanted = event["action"] in ("review", "flag") or event["audit"] is not None
        db.execute(VERDICT, row | {"wanted": wanted, "text": event["text"] if wanted else None})
    elif event["type"] in DELETE:
        db.execute(GONE, row)
        db.execute(DELETE[event["type"]], row)


def main(brokers: str, topic: str, database: str) -> None:
    settings = {"bootstrap.servers": brokers, "group.id": f"{topic}.queue"}
    settings |= {"auto.offset.reset": "earliest", "enable.auto.commit": "false"}
    with closing(sqlite3.connect(database)) as db, closing(Consumer(settings)) as consumer:
        db.executescript(TABLES)
        consumer.subscribe([topic])
        while True:
            messages = consumer.consume(1000, 0.5)
            with db:
                for message in messages:
                    if message.error():
                        print(message.error(), file=sys.stderr)
                    else:
                        apply(db, json.loads(message.value()))
            if messages:
                consumer.commit()  # Only now: a crash before this repeats events, and loses none.


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
