"""A seeded stream of made-up events, and a record of how each must end."""

import random
import threading
import time
from dataclasses import dataclass, field

import orjson

from tests.faults.launcher import POISON

AUTHORS = 20_000
TEXTS = (
    *["good morning world", "thanks for the nice post", "see you all here today"] * 6,
    "you are such an idiot",
)


@dataclass
class Expected:
    outputs: list[bytes] = field(default_factory=list)  # keys in the moderation topic
    dead_letters: set[bytes] = field(default_factory=set)  # values
    posts: int = 0  # those that count in an author's history
    events: int = 0


def events(seed, expected):
    """Yields (key, value) without end. An author's events share a key, as a platform's would."""
    chance, start = random.Random(seed), time.time() - 86_400

    def someone():
        return f"u{int(AUTHORS * chance.random() ** 2)}"

    while True:
        number, draw, author = expected.events, chance.random(), someone()
        event = {"author_id": author, "created_at": start + number / 1000}
        post = {"id": str(number), "text": chance.choice(TEXTS), "mentions": [someone()]}
        made, outputs = [event], [f"plain:{number}"]
        if draw < 0.0005:  # an account that posts once and leaves
            event["author_id"] = author = f"gone{number}"
            made = [event | post, event | {"type": "delete_account"}]
            outputs.append(f"account:plain:{author}")
        elif draw < 0.0015:
            made, outputs = [b"{bad %d" % number], []
            expected.dead_letters.add(made[0])
        elif draw < 0.0016:  # It also gets an `unscored` verdict.
            made = [orjson.dumps(event | post | {"text": f"a private {POISON}"})]
            expected.dead_letters.add(made[0])
        elif draw < 0.01:
            event |= {"type": "delete", "id": str(number)}
        elif draw < 0.1:
            event |= {"type": "follow" if draw < 0.07 else "unfollow", "target_id": someone()}
            outputs = []
        else:
            event |= post | {"author": {"followers": chance.randrange(1000)}}
            expected.posts += 1
        expected.outputs += [key.encode() for key in outputs]
        expected.events += len(made)
        yield [(author, e if isinstance(e, bytes) else orjson.dumps(e)) for e in made]


class Load:
    """Sends `rate` events a second from a thread, and bursts on request, until it is closed."""

    def __init__(self, cluster, seed, rate):
        self.expected, self._topic = Expected(), cluster.topics.input
        self._events, self._refused = events(seed, self.expected), []
        self._producer = cluster.producer(
            on_delivery=lambda error, _: self._refused.append(error),
            **{"linger.ms": 10, "queue.buffering.max.messages": 0, "log_level": 0},
        )
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._trickle, args=[rate], daemon=True)
        self._thread.start()

    def _trickle(self, rate):
        while not self._closed.wait(0.05):
            self.burst(rate // 20)

    def burst(self, count):
        with self._lock:
            end = self.expected.events + count
            while self.expected.events < end:
                for key, value in next(self._events):
                    self._producer.produce(self._topic, value, key)
            self._producer.poll(0)

    def close(self):
        self._closed.set()
        self._thread.join()
        assert self._producer.flush(120) == 0, "Kafka did not take the load"
        assert not self._refused, self._refused[0]
