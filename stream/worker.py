"""Puts a worker together, and runs it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from ..features.errors import ModstreamError, Unavailable
from ..features.store.connection import Connection
from ..model.registry import Registry
from .app import Chore, serve
from .health import Health
from .inlet import Inlet, place_group
from .judge import Judge
from .kafka import Cluster
from .metrics import Metrics
from .moderator import Moderator, collect_rarely
from .outlet import Outlet
from .pump import Pump
from .reload import Reloader

if TYPE_CHECKING:
    from ..features.graph.background import Refresher

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings:
    start: str | datetime
    batch_size: int
    batch_wait_seconds: float
    stuck_seconds: float
    http: tuple[str, int] | None
    policy: Path | None
    registry: Registry | None
    device: str


def run(
    cluster: Cluster, moderator: Moderator, refresher: "Refresher | None", settings: Settings
) -> None:
    store = moderator.store
    if store is None:
        raise ModstreamError("a worker needs a store")
    if len(set(cluster.topics)) < len(cluster.topics):
        raise ModstreamError("the input, output and dead-letter topics must all differ")
    health, metrics = Health(settings.stuck_seconds), Metrics()

    def lost_state() -> None:
        log.error("Redis has lost the state in %s: authors start unseen", store.layout.namespace)
        metrics.state_losses.inc()

    cluster.connect()
    cluster.ensure(*cluster.topics)
    if place_group(cluster, settings.start) and store.is_new:
        lost_state()
    store.on_loss = lost_state

    judge = Judge(moderator, health)
    judge.warm_up()
    inlet = Inlet(cluster, settings.batch_size, settings.batch_wait_seconds, health, metrics)
    pump = Pump(inlet, Outlet(cluster, health), cluster.topics, health, metrics)
    reloader = Reloader(judge, metrics, settings.policy, settings.registry, settings.device)
    chores: list[Chore] = [
        (0.5, reloader.apply),
        (2.0, reloader.watch_model),
        (2.0, _probe("kafka", inlet.watch, health, metrics)),
        (1.0, _probe("redis", lambda: _ping(store.connection), health, metrics)),
    ]
    if refresher:
        chores.append((1.0, refresher.tick))
        metrics.graph_age = lambda: refresher.age

    collect_rarely()
    log.info("the model is %s, and the policy %s", moderator.model.name, moderator.policy.version)
    try:
        asyncio.run(serve(pump, judge, chores, settings.http))
    finally:
        if refresher:
            refresher.stop()


def _ping(connection: Connection) -> None:
    with connection.guarded():
        connection.client.ping()


def _probe(
    name: str, ask: Callable[[], None], health: Health, metrics: Metrics
) -> Callable[[], None]:
    """Keeps /readyz true while no batch would notice an outage."""

    def probe() -> None:
        try:
            ask()
        except Unavailable as error:
            health.report(name, error)
        else:
            health.report(name, None)
        metrics.up[name] = name not in health.away

    return probe
