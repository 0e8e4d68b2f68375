"""A real Apache Kafka (KRaft) and a real Redis Cluster, on free loopback ports."""

import hashlib
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import redis
from confluent_kafka.admin import AdminClient

from modstream.stream.servers import (
    Server,
    cache_folder,
    fill_once,
    free_port,
    program,
    redis_server,
)

POM = Path(__file__).with_name("kafka.pom.xml")


def wait_until(condition, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} did not come true in {seconds} s"
        time.sleep(0.05)
    return result


def java():
    return program("java", "openjdk=17")


def kafka_jars():
    folder = cache_folder() / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"

    def resolve():
        command = [program("mvn", "maven", "openjdk=17"), "-q", "-B", "-f", POM]
        command += ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        path = os.pathsep.join([str(Path(java()).parent), os.environ["PATH"]])
        subprocess.run(command, check=True, env={**os.environ, "PATH": path})

    fill_once(folder, resolve)
    return f"{folder}/*"


@contextmanager
def kafka_server(settings=None):
    """A one-node cluster. `{port}` in a setting is its plain-text port."""
    port, controller = free_port(), free_port()
    with tempfile.TemporaryDirectory(prefix="modstream-kafka-") as name:
        folder = Path(name)
        properties = {
            "process.roles": "broker,controller",
            "node.id": "1",
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": "PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}",
            "log.dirs": f"{folder}/data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": "0",
            "group.min.session.timeout.ms": "1000",
            "broker.session.timeout.ms": "3000",
            "broker.heartbeat.interval.ms": "500",
            "offsets.topic.num.partitions": "1",
            "offsets.topic.replication.factor": "1",
            "transaction.state.log.num.partitions": "1",
            "transaction.state.log.replication.factor": "1",
            "transaction.state.log.min.isr": "1",
            "log.cleaner.dedupe.buffer.size": "8388608",
            **(settings or {}),
        }
        lines = "".join(f"{key}={value}\n" for key, value in properties.items())
        lines = lines.replace("{port}", str(port)).replace("{controller}", str(controller))
        (folder / "server.properties").write_text(lines)
        run = [java(), "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", kafka_jars()]
        run.insert(1, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        storage = ["kafka.tools.StorageTool", "format", "-t", "bW9kc3RyZWFtLXRlc3RzAA"]
        subprocess.run(
            [*run, *storage, "-c", "server.properties"], cwd=folder, check=True, capture_output=True
        )
        server = Server([*run, "kafka.Kafka", "server.properties"], port, folder)
        try:
            admin = AdminClient({"bootstrap.servers": f"127.0.0.1:{port}", "log_level": 0})
            wait_until(lambda: admin.list_topics(timeout=60).brokers, what="Kafka's start")
            yield server
        finally:
            server.stop()


@contextmanager
def redis_cluster():
    """The URL of one of three primaries."""
    with ExitStack() as stack:
        buses = [free_port() for _ in range(3)]
        servers = [
            stack.enter_context(
                redis_server("--cluster-enabled", "yes", "--cluster-port", str(bus))
            )
            for bus in buses
        ]
        nodes = [stack.enter_context(redis.Redis("127.0.0.1", s.port)) for s in servers]
        for i, node in enumerate(nodes):
            node.execute_command("CLUSTER ADDSLOTS", *range(16384 * i // 3, 16384 * (i + 1) // 3))
            node.execute_command("CLUSTER MEET", "127.0.0.1", servers[0].port, buses[0])
        wait_until(lambda: all(n.cluster("INFO")["cluster_state"] == "ok" for n in nodes))
        yield f"redis://127.0.0.1:{servers[0].port}"
