"""What the peers share with the product: its weights, feature code, store and verdicts."""

import os
from collections.abc import Callable

from modstream.features.store.connection import Connection
from modstream.features.store.store import Store
from modstream.model import Classifier
from modstream.model.bundle import Bundle
from modstream.stream.moderator import Moderator, collect_rarely
from modstream.stream.policy import Policy

BROKERS, REDIS, GROUP, INPUT, OUTPUT = (
    os.environ[f"MODSTREAM_{name}"]
    for name in ("BROKERS", "REDIS", "GROUP", "INPUT_TOPIC", "OUTPUT_TOPIC")
)


def moderator(engine: Callable) -> Moderator:
    model = Classifier(Bundle.load(None), engine=engine)
    model.score(["a plain sentence"])
    collect_rarely()
    return Moderator(model, Policy.load(None, model), Store(Connection(REDIS), GROUP))
