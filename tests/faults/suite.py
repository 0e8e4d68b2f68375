"""`make faults`: injects faults into two workers under load, and accounts for every event.

Kafka and Redis are its own, on loopback. The seed fixes the events and the order of the faults,
though not the instant at which each strikes.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from modstream.features.errors import Unavailable
from modstream.stream.servers import redis_server
from tests.faults import launcher
from tests.faults.faults import FAULTS, PATIENCE, Rig, sigkill
from tests.faults.ledger import audit
from tests.faults.load import Load
from tests.pipeline import Pipeline
from tests.servers import kafka_server, wait_until
from tests.tiny import tiny_bundle

RATE = 1000  # events a second, between the bursts


def schedule(count, seed):
    """Every kind in turn, shuffled. SIGKILL depends most on its moment, so it comes twice."""
    faults = list(islice(cycle([*FAULTS, sigkill]), count))
    random.Random(seed).shuffle(faults)
    return faults


def run(faults, events, seed, folder, say=lambda line: None):
    """Returns what was sent, and the ledger."""
    tiny_bundle().save(folder / "model")
    with ExitStack() as stack:
        kafka = stack.enter_context(kafka_server())
        redis = stack.enter_context(redis_server("--appendonly", "yes", "--appendfsync", "always"))

        def pipeline(name):
            (folder / name).mkdir()
            servers = f"127.0.0.1:{kafka.port}", f"redis://127.0.0.1:{redis.port}"
            return stack.enter_context(Pipeline(*servers, name, folder / name, folder / "model"))

        shaken, calm = pipeline("shaken"), pipeline("calm")
        shaken.cluster.ensure(*shaken.topics)
        rig = Rig(shaken, kafka, redis, random.Random(seed))
        rig.start(), rig.start()
        rig.settle()
        load = Load(shaken.cluster, seed, RATE)
        try:
            for number, fault in enumerate(faults, 1):
                began = time.monotonic()
                # A burst comes first, so that the fault finds full batches in flight.
                due = events * number // len(faults) - load.expected.events
                load.burst(max(due, events // len(faults) // 4))
                time.sleep(rig.chance.uniform(0, 0.1))
                fault(rig)
                rig.settle()
                advances(shaken)
                say(f"{number:3} {fault.__name__:28} {time.monotonic() - began:5.1f} s")
        finally:
            load.close()
        catch_up(shaken)
        for worker in rig.workers:
            assert worker.stop() == 0, worker.log
        for worker in shaken.workers:
            assert "Traceback" not in worker.log, worker.log
            assert launcher.POISON not in worker.log, "a post's text is in the log"

        say("the same input again, undisturbed")
        rig.configure_redis("appendonly", "no")
        calm.topics = calm.cluster.topics = calm.topics._replace(input=shaken.topics.input)
        calm.start("--input-topic", shaken.topics.input, command=launcher.command(calm.folder))
        catch_up(calm)
        return load.expected, audit(load.expected, shaken, calm)


def advances(pipeline):
    """Waits until the committed offset of every partition has moved on."""

    def committed():
        try:
            return pipeline.cluster.committed(pipeline.topics.input)
        except Unavailable:  # The broker is still loading them.
            return None

    before = wait_until(committed, PATIENCE, "the group's offsets")
    wait_until(
        lambda: all(now > before[p] for p, now in (committed() or before).items()),
        PATIENCE,
        "the commit of newer offsets",
    )


def catch_up(pipeline):
    wait_until(lambda: time.sleep(0.2) or pipeline.lag() == 0, 5 * PATIENCE, "a lag of 0")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=52)
    parser.add_argument("--events", type=int, default=1_000_000, help="at least so many")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    faults, began = schedule(options.faults, options.seed), time.monotonic()
    folder = Path(tempfile.mkdtemp(prefix="modstream-faults-"))

    def say(line):
        print(line, file=sys.stderr, flush=True)

    say(f"the workers' logs are in {folder}")
    sent, ledger = run(faults, options.events, options.seed, folder, say)
    kinds = Counter(fault.__name__ for fault in faults)
    rows = {"events": sent.events, "faults": len(faults)}
    rows |= {f"  {kind}": count for kind, count in sorted(kinds.items())} | vars(ledger)
    for name, count in (rows | {"seconds": round(time.monotonic() - began)}).items():
        print(f"{name.replace('_', ' '):32}{count:>10,}")
    sys.exit(0 if ledger.clean else "FAILED: not every event is accounted for")


if __name__ == "__main__":
    main()
