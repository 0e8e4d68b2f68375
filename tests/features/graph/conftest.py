from contextlib import closing

import pytest

from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from tests.features.graph.reference import Feed


@pytest.fixture
def store(redis_url, name):
    with closing(Connection(redis_url)) as connection:
        yield Store(connection, name)


@pytest.fixture
def feed(store):
    return Feed(store)
