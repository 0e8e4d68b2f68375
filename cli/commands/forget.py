from datetime import UTC, datetime
from typing import Annotated

from typer import Argument, Typer

from ...features.errors import ModstreamError, Unavailable
from ..options import KafkaOptions, Platform, PlatformName, RedisOptions, grouped
from ..terminal import printable

app = Typer()

Author = Annotated[str, Argument(help="The author's id, or PLATFORM:ID.")]


@app.command()
@grouped
def forget(
    kafka_options: KafkaOptions,
    redis_options: RedisOptions,
    author: Author,
    platform: Platform = PlatformName.plain,
) -> None:
    """Erase an author's state and edges, and emit `account_deleted`."""
    from ...stream.outlet import Outlet, Parcel
    from ...stream.verdicts import deletion, encode

    name, id, account = _account(author, platform)
    store, cluster, now = redis_options.store(), kafka_options.cluster(), datetime.now(UTC)
    known = store.knows(account)
    store.erase(account, now.timestamp())
    who, where = printable(f"{name}:{id}"), f"the namespace {redis_options.prefix}"
    print(f"erased {who} from {where}" if known else f"{who} had no state in {where}{_HINT}")

    key, event = deletion(name, id, None, now)
    try:
        cluster.connect()
        cluster.ensure(cluster.topics.output)
        Outlet(cluster).send([Parcel(cluster.topics.output, encode(event), key)])
    except Unavailable as error:
        raise Unavailable(f"account_deleted is not emitted, so run this again: {error}") from None
    print(
        f"emitted account_deleted to {cluster.topics.output}\n"
        "These copies remain:\n"
        f"- records in {', '.join(cluster.topics)}, until retention removes them\n"
        "- tables exported before now, and models trained on them\n"
        "- Redis snapshots and backups, and other namespaces\n"
        "- whatever consumers of the moderation topic have stored\n"
        "- a digest of the id in Redis for 90 days, so that a replay cannot bring the author back"
    )


@app.command()
@grouped
def reset_history(
    redis_options: RedisOptions, author: Author, platform: Platform = PlatformName.plain
) -> None:
    """Clear an author's history and repeat counts, as after an appeal. Profile and edges stay."""
    name, id, account = _account(author, platform)
    store = redis_options.store()
    if not store.knows(account):
        raise ModstreamError(
            f"{name}:{id} has no state in the namespace {redis_options.prefix}{_HINT}"
        )
    store.pardon(account)
    print(f"reset the history of {printable(f'{name}:{id}')}")


_HINT = " (is --platform right?)"


def _account(author: str, platform: PlatformName) -> tuple[str, str, bytes]:
    from ...features.store.layout import digests

    name, _, id = author.partition(":")
    if name not in list(PlatformName) or not id:
        name, id = "bluesky" if name == "did" else platform.value, author
    return name, id, digests([f"{name}:{id}"])[0]
