import uuid

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


# Servers are imported where they are used, so that the model's tests run with torch alone.
@pytest.fixture(scope="session")
def brokers():
    from tests.servers import kafka_server

    with kafka_server() as server:
        yield f"127.0.0.1:{server.port}"


@pytest.fixture(scope="session")
def redis_url():
    from modstream.stream.servers import throwaway_redis

    with throwaway_redis() as url:
        yield url


@pytest.fixture(scope="session")
def cluster_url():
    from tests.servers import redis_cluster

    with redis_cluster() as url:
        yield url


@pytest.fixture
def name():
    """A fresh name for a namespace, group or topic."""
    return f"t{uuid.uuid4().hex[:10]}"


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A bundle's folder. "idiot", "stupid" and "moron" are flagged, and "dumb" is for review."""
    from tests.tiny import tiny_bundle

    folder = tmp_path_factory.mktemp("model") / "tiny"
    tiny_bundle().save(folder)
    return folder


@pytest.fixture
def pipeline(brokers, redis_url, name, tmp_path, tiny_model):
    from tests.pipeline import Pipeline

    with Pipeline(brokers, redis_url, name, tmp_path, tiny_model) as pipeline:
        yield pipeline
