from enum import StrEnum
from typing import Annotated

from typer import Option, Typer

from ...features.errors import ModstreamError
from ..options import (
    Device,
    EventOptions,
    KafkaOptions,
    Model,
    OmitText,
    PolicyFile,
    RedisOptions,
    grouped,
    parse_time,
)

app = Typer()


class LogFormat(StrEnum):
    text = "text"
    json = "json"


@app.command()
@grouped
def run(
    kafka_options: KafkaOptions,
    redis_options: RedisOptions,
    events: EventOptions,
    model: Model = None,
    device: Device = "cpu",
    policy: PolicyFile = None,
    omit_text: OmitText = False,
    start: Annotated[
        str, Option(help="Where a new group begins: earliest, latest, a time or an age (7d).")
    ] = "earliest",
    emit_after: Annotated[
        str | None,
        Option(metavar="TIME", help="Earlier posts only warm up state, and get no verdict."),
    ] = None,
    http: Annotated[
        str, Option(help="Where /metrics, /healthz and /readyz are, or `off`.")
    ] = "127.0.0.1:6066",
    batch_size: Annotated[int, Option(min=1, max=16_384, help="Most records in a batch.")] = 2048,
    batch_wait: Annotated[
        float, Option(min=0, max=1000, help="Milliseconds that a batch stays open.")
    ] = 5,
    graph_refresh: Annotated[
        float, Option(min=0, help="Least seconds between refreshes of the graph. 0 is never.")
    ] = 60,
    stuck_after: Annotated[
        float, Option(min=1, help="Seconds without progress at which /healthz turns red.")
    ] = 120,
    log_format: Annotated[LogFormat, Option(help="Of standard error.")] = LogFormat.text,
) -> None:
    """Run a worker: judge the input topic's posts, and write labelled events."""
    from ...features.graph.background import Refresher
    from ...model.registry import Registry, load_model
    from ...stream import logs, worker
    from ...stream.moderator import Moderator
    from ...stream.policy import Policy

    logs.configure(log_format == LogFormat.json)
    settings = worker.Settings(
        start=start if start in ("earliest", "latest") else parse_time(start, "--start"),
        batch_size=batch_size,
        batch_wait_seconds=batch_wait / 1000,
        stuck_seconds=stuck_after,
        http=_address(http),
        policy=policy,
        registry=Registry.at(model),
        device=device,
    )
    cluster, reader = kafka_options.cluster(), events.reader()
    classifier = load_model(model, device)
    moderator = Moderator(
        classifier,
        Policy.load(policy, classifier),
        redis_options.store(classifier.classes),
        reader,
        omit_text,
        _fixed_time(emit_after) if emit_after else 0.0,
    )
    redis = redis_options.url, redis_options.password, redis_options.prefix
    worker.run(
        cluster, moderator, Refresher(*redis, graph_refresh) if graph_refresh else None, settings
    )


def _fixed_time(text: str) -> float:
    """An age would move at each restart, and posts from while it was down would get no verdict."""
    from ...features.events.values import moment

    time = parse_time(text, "--emit-after")
    if moment(text) is None:
        raise ModstreamError(
            f"--emit-after needs a fixed time: {text} is {time:%Y-%m-%dT%H:%M:%SZ}"
        )
    return time.timestamp()


def _address(text: str) -> tuple[str, int] | None:
    host, _, port = text.rpartition(":")
    if text == "off":
        return None
    if not port.isdecimal() or int(port) > 65535:
        raise ModstreamError(f"--http {text!r} is not HOST:PORT or off")
    return host.strip("[]") or "127.0.0.1", int(port)
