from collections import Counter
from typing import Annotated

from typer import Option, Typer

from ..options import EventOptions, KafkaOptions, RedisOptions, grouped
from ..terminal import printable

app = Typer()


@app.command()
@grouped
def dead_letters(
    kafka_options: KafkaOptions,
    redis_options: RedisOptions,
    events: EventOptions,
    cause: Annotated[str | None, Option(help="Only those of this cause.")] = None,
    show: Annotated[int, Option(min=0, help="How many of each cause to show.")] = 3,
    replay: Annotated[
        bool, Option("--replay", help="Send them to the input topic again, each once.")
    ] = False,
) -> None:
    """List the dead letters by cause, or replay them."""
    from ...stream import dead_letters

    cluster = kafka_options.cluster()
    cluster.connect()
    counts = Counter[str]()
    if replay:
        store = redis_options.store(read_only=True)
        counts = dead_letters.replay(cluster, store, events.reader(), cause)
    examples: dict[str, list[str]] = {}
    for letters in () if replay else dead_letters.read(cluster, cause):
        for letter in letters:
            counts[letter.cause] += 1
            if counts[letter.cause] <= show:
                headers, start = letter.headers, (letter.message.value() or b"")[:80]
                place = "{}/{}@{}".format(*map(headers.get, ("topic", "partition", "offset")))
                example = f"{place}  {headers.get('detail')}  {start.decode(errors='replace')}"
                examples.setdefault(letter.cause, []).append(example)
    for name, count in counts.most_common():
        print(f"{count:>9,}  {printable(name)}")
        for example in examples.get(name, ()):
            print(f"{'':13}{printable(example)}")
    if not counts:
        print(f"no dead letters in {cluster.topics.dead_letters}")
