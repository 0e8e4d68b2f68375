"""The settings that several commands share, each defined once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..features.errors import ModstreamError

if TYPE_CHECKING:
    from datetime import datetime

    from ..features.events import Reader
    from ..features.store.store import Store
    from ..stream.kafka import Cluster


class PlatformName(StrEnum):
    plain = "plain"
    x = "x"
    bluesky = "bluesky"


Model = Annotated[
    str | None,
    Option(
        "--model",
        help="A bundle's folder, or a registry (folder or fsspec URL). Default: the shipped model.",
    ),
]
Device = Annotated[str, Option("--device", help="Where the model runs: cpu, cuda or cuda:N.")]
Platform = Annotated[
    PlatformName, Option("--platform", help="Whose ids these are.", case_sensitive=False)
]
PolicyFile = Annotated[
    Path | None, Option("--policy", help="A TOML file of thresholds, exemptions and the brake.")
]
OmitText = Annotated[bool, Option("--omit-text", help="Keep posts' text out of the verdicts.")]
TextColumn = Annotated[
    str | None, Option("--text-column", help="A table's column of text, if its name is unusual.")
]
Group = Annotated[str, Option("--group", help="The workers' consumer group.")]
GROUP = "modstream"


@dataclass(frozen=True)
class KafkaOptions:
    brokers: Annotated[str, Option(help="Kafka's bootstrap servers.")] = "localhost:9092"
    group: Group = GROUP
    input_topic: Annotated[str, Option(help="Where the events are.")] = "tweets"
    output_topic: Annotated[str, Option(help="Where labelled events go.")] = "moderation"
    dead_letter_topic: Annotated[str, Option(help="Where unreadable records go.")] = (
        "moderation.dlq"
    )
    kafka: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A librdkafka setting. Repeatable.")
    ] = None
    kafka_config: Annotated[Path | None, Option(help="A file of such settings.")] = None
    kafka_password: Annotated[str | None, Option(help="For SASL. Prefer the variable.")] = None
    kafka_password_file: Annotated[Path | None, Option(help="A file that holds it.")] = None

    def cluster(self) -> "Cluster":
        from ..stream.kafka import Cluster, Topics, parse_settings

        lines = _text(self.kafka_config).splitlines() if self.kafka_config else []
        settings = parse_settings([*lines, *(self.kafka or ())])
        if password := _secret(self.kafka_password, self.kafka_password_file):
            settings["sasl.password"] = password
        topics = Topics(self.input_topic, self.output_topic, self.dead_letter_topic)
        return Cluster(self.brokers, self.group, topics, settings)


@dataclass(frozen=True)
class RedisOptions:
    redis: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="redis:// or rediss://, of one Redis or any node of a cluster. "
            "Default: redis://localhost:6379; `score` uses none.",
        ),
    ] = None
    redis_password: Annotated[str | None, Option(help="Prefer the variable.")] = None
    redis_password_file: Annotated[Path | None, Option(help="A file that holds it.")] = None
    namespace: Annotated[
        str | None, Option(help="The prefix of the Redis keys. Default: the group.")
    ] = None
    group: Group = GROUP

    @property
    def url(self) -> str:
        return self.redis or "redis://localhost:6379"

    @property
    def password(self) -> str | None:
        return _secret(self.redis_password, self.redis_password_file)

    @property
    def prefix(self) -> str:
        return self.namespace or self.group

    def store(self, classes: tuple[str, ...] | None = None, *, read_only: bool = False) -> "Store":
        from ..features.store.connection import Connection
        from ..features.store.store import Store

        return Store(Connection(self.url, self.password), self.prefix, classes, read_only=read_only)


@dataclass(frozen=True)
class EventOptions:
    map: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=PATH",
            help="Where your JSON has a field of the plain form, as in text=payload.body, "
            "or a file of such lines. Repeatable.",
        ),
    ] = None
    keep: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="A field to copy into the verdict's `kept`. Repeatable."),
    ] = None

    def reader(self) -> "Reader":
        from ..features.events import FieldMap, Reader

        return Reader(FieldMap.parse(self.map or (), self.keep or ()))


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of each parameter that is a dataclass, as options of their own."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = {name: parameter for name, parameter in own.items() if name not in groups}
    for parameters in fields.values():
        flat |= parameters

    @functools.wraps(command)
    def regrouped(**values: Any) -> None:
        built = {name: groups[name](**{f: values[f] for f in fields[name]}) for name in groups}
        command(**{name: built[name] if name in built else values[name] for name in own})

    keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in flat.values()]
    regrouped.__signature__ = inspect.Signature(keywords)  # pyright: ignore[reportAttributeAccessIssue]
    regrouped.__annotations__ = {p.name: p.annotation for p in keywords}
    return regrouped


def parse_time(text: str, flag: str) -> "datetime":
    """A time as ISO 8601 (UTC unless it says otherwise), "now", or an age such as "7d"."""
    import re
    from datetime import UTC, datetime, timedelta

    from ..features.events.values import moment

    if age := re.fullmatch(r"now|(\d{1,4})([smhd])", text):
        seconds = {"s": 1, "m": 60, "h": 3600, "d": 86400, None: 0}[age[2]]
        return datetime.now(UTC) - timedelta(seconds=int(age[1] or 0) * seconds)
    if time := moment(text):
        return time
    raise ModstreamError(f"{flag} {text!r} is not a time such as 2027-01-02T10:00Z, 7d or now")


def _secret(value: str | None, file: Path | None) -> str | None:
    return _text(file).rstrip("\r\n") if file else value


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ModstreamError(f"{file} is not UTF-8 text") from None
