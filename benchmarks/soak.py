"""`make soak`: one worker at a steady rate, and how much its memory grows after warm-up.

Every post has a word never seen before, so that nothing keyed by word or id can grow unnoticed.
The worker has its default settings, and is scraped as Prometheus would.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice
from pathlib import Path

import orjson
import psutil

from modstream.cli.demo.posts import EVERYDAY, RUDE
from modstream.stream.servers import throwaway_redis
from tests.pipeline import Pipeline, Worker
from tests.servers import kafka_server, wait_until

AUTHORS = 100_000
ALLOWED_GROWTH = 0.05
TICKS_A_SECOND = 20
SAMPLE_SECONDS = 5


def records() -> Iterator[bytes]:
    chance = random.Random(0)
    for number in count():
        draw, author = chance.random(), int(AUTHORS * chance.random() ** 3)
        friend = str((author + chance.randrange(1, 6)) % AUTHORS)
        words = chance.choice(RUDE if draw < 0.05 else EVERYDAY)
        event = {"id": str(number), "text": f"{words} {chance.getrandbits(40):x}"}
        event |= {"author": {"followers": author}, "mentions": [friend] if number % 2 else []}
        if draw > 0.95:
            event = {"type": "follow", "target_id": friend}
        yield b"{bad" if draw > 0.9999 else orjson.dumps(event | {"author_id": str(author)})


def soak(pipeline: Pipeline, worker: Worker, seconds: int, rate: int) -> tuple[int, list[float]]:
    """How many events were sent, and the worker's own resident megabytes at each sample."""
    producer, stream = pipeline.cluster.producer(**{"linger.ms": 5}), records()
    process, began, megabytes = psutil.Process(worker.process.pid), time.monotonic(), []
    for tick in range(1, seconds * TICKS_A_SECOND + 1):
        for record in islice(stream, rate // TICKS_A_SECOND):
            producer.produce(pipeline.topics.input, record)
        producer.poll(0)
        if tick % (SAMPLE_SECONDS * TICKS_A_SECOND) == 0:
            lag = worker.metric("lag_records") or 0
            memory = process.memory_info()
            # Less libraries' pages, whose eviction would hide a leak.
            megabytes.append((memory.rss - memory.shared) / 1e6)
            if tick % (60 * TICKS_A_SECOND) == 0:
                minute = tick // (60 * TICKS_A_SECOND)
                print(f"{minute:3} min {megabytes[-1]:7.1f} MB, lag {lag:.0f}", file=sys.stderr)
        time.sleep(max(0, began + tick / TICKS_A_SECOND - time.monotonic()))
    producer.flush(60)
    return rate // TICKS_A_SECOND * TICKS_A_SECOND * seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--warm-up", type=int, default=2, help="minutes")
    parser.add_argument("--rate", type=int, default=2000, help="events a second")
    parser.add_argument("--model", type=Path, help="default: the shipped model")
    options = parser.parse_args()
    if options.minutes < options.warm_up + 2:
        parser.error("--minutes must be at least two more than --warm-up")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="modstream-soak-")))
        brokers = f"127.0.0.1:{stack.enter_context(kafka_server()).port}"
        redis_url = stack.enter_context(throwaway_redis())
        pipeline = stack.enter_context(Pipeline(brokers, redis_url, "soak", folder, options.model))
        del pipeline.variables["MODSTREAM_KAFKA"]
        worker = pipeline.start().ready()
        sent, megabytes = soak(pipeline, worker, 60 * options.minutes, options.rate)
        wait_until(lambda: pipeline.lag() == 0, 300, "a lag of 0")
        done = worker.metric("records_total")

    minute = 60 // SAMPLE_SECONDS
    warm = megabytes[options.warm_up * minute :]
    first, last = statistics.median(warm[:minute]), statistics.median(warm[-minute:])
    print(f"events: {sent:,} sent, {done:,.0f} processed")
    print(f"memory: {first:.1f} MB after warm-up, {last:.1f} at the end, {max(warm):.1f} at most")
    print(f"growth: {last / first - 1:.1%}")
    sys.exit(0 if last / first - 1 < ALLOWED_GROWTH else "FAILED: memory grew by 5% or more")


if __name__ == "__main__":
    main()
