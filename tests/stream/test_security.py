"""A worker on a Kafka and a Redis that demand TLS, a password and the rights that the docs list."""

import re
import shlex
from pathlib import Path

import pytest
import redis
import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives import serialization as pem

from modstream.stream.servers import free_port, redis_server
from tests.pipeline import Pipeline
from tests.servers import kafka_server, wait_until

ROOT = Path(__file__).parents[2]
DOCS = (ROOT / "docs/operations.md").read_text("utf-8")
KAFKA_SECRET, REDIS_SECRET, WRONG = "kafka-s3cret", "redis-s3cret", "wrong-s3cret"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("tls"), trustme.CA()
    server = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    server.cert_chain_pems[0].write_to_path(folder / "certificate.pem")
    server.private_key_pem.write_to_path(folder / "key.pem")
    # Java reads a key only as PKCS #8.
    key = pem.load_pem_private_key(server.private_key_pem.bytes(), None)
    key = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (folder / "store.pem").write_bytes(key + server.cert_chain_pems[0].bytes())
    return folder


@pytest.fixture(scope="module")
def kafka(certificates):
    """Two addresses: in plain text for the test, which may do anything, and guarded."""
    port = free_port()
    login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    users = f'user_modstream="{KAFKA_SECRET}" user_stranger="{KAFKA_SECRET}"'
    settings = {
        "listeners": "PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller},"
        f"SASL_SSL://127.0.0.1:{port}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
        "SASL_SSL:SASL_SSL",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f"{login} {users};",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "store.pem",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
    }
    with kafka_server(settings) as server:
        yield f"127.0.0.1:{server.port}", f"127.0.0.1:{port}"


@pytest.fixture(scope="module")
def guarded_redis(certificates):
    """The URL over TLS of the user that the docs create, on a Redis with the deployed settings."""
    port, options = free_port(), ["--include", ROOT / "deploy/redis.conf"]
    options += ["--tls-port", port, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", certificates / "certificate.pem"]
    options += ["--tls-key-file", certificates / "key.pem"]
    rule = re.search(r"^ACL SETUSER .*", DOCS, re.MULTILINE)[0].replace("PASSWORD", REDIS_SECRET)
    with (
        redis_server(*map(str, options)) as server,
        redis.Redis("127.0.0.1", server.port) as client,
    ):
        client.execute_command(*shlex.split(rule))
        yield f"rediss://modstream@127.0.0.1:{port}?ssl_ca_certs={certificates}/ca.pem", client


@pytest.fixture
def secured(kafka, guarded_redis, certificates, name, tmp_path, tiny_model):
    (tmp_path / "password").write_text(f"{KAFKA_SECRET}\n")
    (tmp_path / "kafka.properties").write_text(
        "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=modstream\n"
        f"ssl.ca.location={certificates}/ca.pem\n"
    )
    with Pipeline(kafka[0], guarded_redis[0], name, tmp_path, tiny_model) as pipeline:
        pipeline.variables |= {
            "MODSTREAM_BROKERS": kafka[1],
            "MODSTREAM_KAFKA_CONFIG": str(tmp_path / "kafka.properties"),
            "MODSTREAM_KAFKA_PASSWORD_FILE": str(tmp_path / "password"),
            "MODSTREAM_REDIS_PASSWORD": REDIS_SECRET,
            "MODSTREAM_NAMESPACE": "modstream",
        }
        yield pipeline


def grant(pipeline, purpose, user="modstream", write="Write"):
    """Gives the rights that the docs' table lists for the purpose, on the pipeline's own names."""
    names = dict(zip(("tweets", "moderation", "moderation.dlq"), pipeline.topics, strict=True))
    names |= {"modstream": pipeline.name, "modstream.replayed.": f"{pipeline.name}.replayed."}
    row = next(line for line in DOCS.splitlines() if line.startswith(f"| {purpose} |"))
    row = row.replace("Write", write)
    admin, allow = pipeline.cluster.admin, AclPermissionType.ALLOW
    for operation, kind, resources in re.findall(r"(\w+) on (\w+?)s? ((?:[, and]*`.+?`)+)", row):
        for resource in re.findall(r"`(.+?)`", resources):
            pattern = "PREFIXED" if resource.endswith("*") else "LITERAL"
            right = (ResourceType[kind.upper()], names[resource.rstrip("*")])
            right += (ResourcePatternType[pattern], f"User:{user}", "*")
            right += (AclOperation[operation.upper()], allow)
            (created,) = admin.create_acls([AclBinding(*right)]).values()
            created.result()
            wait_until(lambda right=right: admin.describe_acls(AclBindingFilter(*right)).result())


def test_the_documented_rights_are_enough_over_sasl_and_tls(secured, guarded_redis):
    grant(secured, "`run`")
    grant(secured, "Creating missing topics")
    worker = secured.start("--graph-refresh", 1).ready()
    records = [
        {"id": "1", "text": "idiot", "author_id": "a", "mentions": ["b"]},
        {"type": "follow", "author_id": "a", "target_id": "b"},
        {"type": "follow", "author_id": "c", "target_id": "b"},
        {"type": "delete_account", "author_id": "a"},
        b"{bad",
        {"ref": "2", "body": "hello"},
    ]
    secured.send(records, key="k")
    assert {event["type"] for event in secured.drained()} == {"verdict", "account_deleted"}
    client = guarded_redis[1]

    def has_centralities():
        return any(client.hexists(key, "c") for key in client.keys("modstream:*:a:*"))

    wait_until(has_centralities, 180, "the graph's refresh")
    grant(secured, "`dead-letters`")
    assert "invalid_json" in secured.command("dead-letters").stdout
    grant(secured, "`dead-letters --replay`, besides")
    replay = ["dead-letters", "--replay", "--map", "id=ref", "--map", "text=body"]
    assert "1  replayed" in secured.command(*replay).stdout
    assert worker.stop() == 0
    assert "s3cret" not in worker.log
    assert [entry for entry in client.acl_log() if entry["reason"] != "auth"] == []


def test_a_worker_that_may_write_nothing_waits_until_it_may(secured):
    """To the client this is fatal: the producer has to be replaced."""
    secured.cluster.ensure(*secured.topics)
    grant(secured, "`run`", "stranger", write="Describe")
    secured.send([{"id": "1", "text": "hello"}])
    worker = secured.start("--kafka", "sasl.username=stranger", "--graph-refresh", 0)
    wait_until(lambda: "Kafka refuses records" in worker.get("/readyz")[1], 90)
    grant(secured, "`run`", "stranger")
    assert [event["id"] for event in secured.drained()] == ["1"]


def refusal(pipeline, *arguments):
    result = pipeline.command("run", *arguments, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
    assert "s3cret" not in result.stderr
    return result.stderr


def test_a_wrong_password_is_one_line_that_holds_no_secret(secured):
    assert "invalid username-password" in refusal(secured, "--redis-password", WRONG)
    (secured.folder / "password").write_text(WRONG)
    assert "Invalid username or password" in refusal(secured)


def test_a_server_that_another_authority_signed_is_refused(secured, certificates):
    url = secured.redis_url.replace("ca.pem", "other-ca.pem")
    assert "certificate verify failed" in refusal(secured, "--redis", url)
    other = f"ssl.ca.location={certificates}/other-ca.pem"
    assert "certificate verify failed" in refusal(secured, "--kafka", other)


def test_a_missing_topic_that_may_not_be_created_is_named(secured):
    secured.cluster.ensure(secured.topics.input, secured.topics.output)
    grant(secured, "`run`")
    assert f"'{secured.topics.dead_letters}' is missing and cannot be created" in refusal(secured)
