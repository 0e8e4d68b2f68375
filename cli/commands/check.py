from collections import Counter
from typing import Annotated

from typer import Option, Typer

from ...features.errors import ModstreamError
from ..options import EventOptions, KafkaOptions, Model, PolicyFile, RedisOptions, grouped
from ..terminal import printable

app = Typer()


@app.command()
@grouped
def check(
    kafka_options: KafkaOptions,
    redis_options: RedisOptions,
    events: EventOptions,
    model: Model = None,
    policy: PolicyFile = None,
    sample: Annotated[int, Option(min=1, max=100_000, help="How many records to read.")] = 1000,
) -> None:
    """Test the connections, and show what a worker would do with the topic. It writes nothing."""
    from ...model.registry import load_model
    from ...stream import survey
    from ...stream.moderator import Moderator
    from ...stream.policy import Policy

    cluster, reader, classifier = kafka_options.cluster(), events.reader(), load_model(model)
    rules = Policy.load(policy, classifier)
    print(f"Model  {classifier.name}, policy {rules.version}")
    problems, store = [], None
    try:
        store = redis_options.store(classifier.classes, read_only=True)
        state = "empty" if store.is_new else "in use"
        print(f"Redis  {store.connection.address} answers; {redis_options.prefix} is {state}")
    except ModstreamError as error:
        problems.append(str(error))  # The topic is still worth a look.
    cluster.connect()
    print(f"Kafka  {cluster.brokers} answers")
    for topic in cluster.topics:
        print(
            f"       {topic}: {'found' if cluster.exists(topic) else 'missing; `run` creates it'}"
        )
    if not cluster.exists(cluster.topics.input):
        raise ModstreamError(f"the input topic {cluster.topics.input!r} does not exist")

    moderator = Moderator(classifier, rules, store, reader)
    found = survey.survey(moderator, survey.sample(cluster, sample))
    print(f"\nThe newest {found.records:,} records hold {found.posts:,} posts.")
    _section("Platforms", found.platforms, found.posts)
    _section("Fields found", found.fields if found.posts else Counter(), found.posts)
    _section("Actions", found.actions, found.posts)
    _section("Other events", found.others, found.records)
    _section("Dead letters", found.errors, found.records)
    _section("Their fields, for --map text=PATH --map id=PATH", found.paths, found.records)
    if found.errors and not found.posts:
        problems.append("no post could be read: name your fields with --map")
    if problems:
        raise ModstreamError("; ".join(problems))


def _section(title: str, counts: Counter[str], total: int) -> None:
    if counts:
        print(f"\n{title}")
    for name, count in counts.most_common(40):
        print(f"{count:>8,} {count / total:>5.0%}  {printable(name[:120])}")
