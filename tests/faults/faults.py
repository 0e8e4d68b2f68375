"""The faults. Each waits for a sign that it was felt, and then lifts itself."""

import re
import signal
import time
from contextlib import contextmanager

import redis
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.faults import launcher
from tests.servers import wait_until

PATIENCE = 120  # seconds


class Rig:
    """Two workers, their servers, and what the faults need of them."""

    def __init__(self, pipeline, kafka, redis_server, chance, *arguments):
        self.pipeline, self.kafka, self.redis, self.chance = pipeline, kafka, redis_server, chance
        self.workers, self._arguments = [], arguments

    def start(self):
        command = launcher.command(self.pipeline.folder)
        self.workers.append(self.pipeline.start(*self._arguments, command=command))
        return self.workers[-1]

    def settle(self):
        """No worker is ever restarted here: one that ended by itself fails the run."""
        for worker in self.workers:
            worker.ready()
        wait_until(lambda: all(map(partitions, self.workers)), PATIENCE, "the rebalance")

    def victim(self):
        return self.workers.pop(self.chance.randrange(len(self.workers)))

    def linger(self):
        time.sleep(self.chance.uniform(0, 1))

    @contextmanager
    def until_logged(self, words):
        def count():
            return sum(worker.log.count(words) for worker in self.pipeline.workers)

        before = count()
        yield
        wait_until(lambda: count() > before, PATIENCE, f"a log line with {words!r}")

    def configure_redis(self, name, value):
        with redis.Redis("127.0.0.1", self.redis.port) as client:
            client.config_set(name, value)


def partitions(worker):
    """Those that the worker last said that it reads."""
    said = re.findall(r"reading partitions \[(.*)\]", worker.log)
    return set(re.findall(r"\d+", said[-1])) if said else set()


def configure(cluster, topic, setting, value):
    """A value of None is the broker's default."""
    operation = AlterConfigOpType.DELETE if value is None else AlterConfigOpType.SET
    entry = ConfigEntry(setting, value, incremental_operation=operation)
    resource = ConfigResource("topic", topic, incremental_configs=[entry])
    cluster.admin.incremental_alter_configs([resource])[resource].result()


def sigkill(rig):
    rig.victim().stop(signal.SIGKILL)
    rig.start()


def sigterm(rig):
    worker = rig.victim()
    assert worker.stop() == 0, worker.log
    rig.start()


def worker_joins_and_leaves(rig):
    rig.start()
    rig.settle()
    worker = rig.victim()
    assert worker.stop(signal.SIGINT) == 0, worker.log


def paused_worker(rig):
    worker = rig.victim()
    held = partitions(worker)
    worker.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: held <= partitions(rig.workers[0]), PATIENCE, "the partitions' move")
    taken = partitions(rig.workers[0])
    rig.linger()
    worker.process.send_signal(signal.SIGCONT)
    wait_until(lambda: partitions(rig.workers[0]) < taken, PATIENCE, "the worker's return")
    rig.workers.append(worker)


def broker_restart(rig):
    rig.kafka.stop()
    rig.kafka.start()
    topics = rig.pipeline.topics

    def serves():
        found = rig.pipeline.cluster.admin.list_topics(timeout=PATIENCE).topics
        return all(
            topic in found and all(p.leader > 0 for p in found[topic].partitions.values())
            for topic in topics
        )

    wait_until(serves, PATIENCE, "the broker's return")


def redis_restart(rig):
    with rig.until_logged("Redis at"):
        rig.redis.stop()
    rig.linger()
    rig.redis.start()


def redis_pause(rig):
    """For longer than the client waits, so that it sends again what Redis is still to run."""
    with rig.until_logged("Timeout"):
        rig.redis.process.send_signal(signal.SIGSTOP)
    rig.linger()
    rig.redis.process.send_signal(signal.SIGCONT)


def redis_out_of_memory(rig):
    with rig.until_logged("maxmemory"):
        rig.configure_redis("maxmemory", 1)
    rig.linger()
    rig.configure_redis("maxmemory", 0)


def rejected_produce(rig):
    """The broker rejects, with an error that no client retries, any record over 0 ms old."""
    cluster, setting = rig.pipeline.cluster, "message.timestamp.before.max.ms"
    with rig.until_logged("Kafka refuses records"):
        configure(cluster, cluster.topics.output, setting, "0")
    rig.linger()
    configure(cluster, cluster.topics.output, setting, None)


def model_raises_once(rig):
    order = rig.pipeline.folder / "once"
    order.touch()
    wait_until(lambda: not order.exists(), PATIENCE, "the exception")


def model_raises_always(rig):
    order = rig.pipeline.folder / "broken"
    with rig.until_logged("fails on every post"):
        order.touch()
    rig.linger()
    order.unlink()


def sigterm_while_redis_is_away(rig):
    worker = rig.victim()
    with rig.until_logged("Redis at"):
        rig.redis.stop()
    assert worker.stop() == 0, worker.log
    rig.redis.start()
    with redis.Redis("127.0.0.1", rig.redis.port) as client:
        wait_until(lambda: not client.info("persistence")["loading"], PATIENCE, "Redis's start")
    rig.start()


FAULTS = (
    sigkill, sigterm, worker_joins_and_leaves, paused_worker, broker_restart, redis_restart,
    redis_pause, redis_out_of_memory, rejected_produce, model_raises_once, model_raises_always,
    sigterm_while_redis_is_away,
)  # fmt: skip
