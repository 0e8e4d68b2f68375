"""`modstream calibrate`"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from ...features.errors import DataError, ModstreamError
from ..data_options import Benign, LabelColumn, announce
from ..options import (
    EventOptions,
    KafkaOptions,
    Model,
    PolicyFile,
    RedisOptions,
    TextColumn,
    grouped,
)
from ..terminal import complain

if TYPE_CHECKING:
    from ...offline.feedback.thresholds import Batch
    from ...offline.tables import Columns

app = Typer()


@app.command()
@grouped
def calibrate(
    kafka_options: KafkaOptions,
    redis_options: RedisOptions,
    events: EventOptions,
    file: Annotated[
        Path | None, Argument(help="Events or a table. Default: the input topic's newest records.")
    ] = None,
    budget: Annotated[
        str | None,
        Option(help="Sets `review`: how many posts may get review or flag, as 2% or 500/day."),
    ] = None,
    precision: Annotated[
        str | None,
        Option(help="Sets `flag`, from a labelled file: the share of flags that is right, as 95%."),
    ] = None,
    model: Model = None,
    policy: PolicyFile = None,
    sample: Annotated[
        int, Option(min=1, max=1_000_000, help="How many of the topic's records to read.")
    ] = 100_000,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    benign: Benign = None,
) -> None:
    """Propose thresholds for a review budget or a precision, as lines for the policy."""
    if not (budget or precision):
        raise ModstreamError("give --budget (as 2% or 500/day), --precision (as 95%), or both")
    if precision and not file:
        raise ModstreamError("--precision needs a file of labelled rows, such as `export` writes")
    from ...model.registry import load_model
    from ...offline.feedback import thresholds
    from ...offline.labelled import read_labelled
    from ...offline.records import RecordFile
    from ...offline.tables import Columns
    from ...stream.moderator import Moderator
    from ...stream.policy import Policy

    most = thresholds.Budget.parse(budget) if budget else None
    least = thresholds.parse_share(precision, "--precision", "95% or 0.95") if precision else None
    classifier, reader = load_model(model), events.reader()
    columns = Columns(text_column, label_column)
    if file and (precision or _is_weighted(file, columns)):
        if most and most.seconds:
            raise ModstreamError("labelled rows are only a sample: give --budget as a share (2%)")
        data = read_labelled(file, columns, benign, classifier.benign)
        announce(data)
        if Path(file).name in classifier.bundle.info.get("trained_on", ()):
            complain(f"{classifier.name} was trained on a file of this name, which flatters it")
        scores = thresholds.score_labelled(classifier, data)
    else:
        store = redis_options.store(read_only=True) if redis_options.redis else None
        moderator = Moderator(classifier, Policy.load(policy, classifier), store, reader)
        source, now = RecordFile(file, reader.mapping, text_column), time.time()
        if file:
            batches = ((c.records, [now] * len(c.records), c.features) for c in source.completed())
        else:
            batches = _newest(kafka_options, sample)
        scores = thresholds.score_traffic(moderator, batches)
        for complaint in source.complaints():
            complain(complaint)
        if scores.unreadable:
            complain(f"passed over {scores.unreadable:,} records that would be dead letters")
    review = scores.for_budget(most) if most else None
    flag = scores.for_precision(least) if least else None
    print(thresholds.snippet(classifier.name, review, flag))


def _is_weighted(file: Path, columns: "Columns") -> bool:
    """An exported table is mostly the queue, and is only like the traffic by its weights."""
    from ...offline.tables import Skipped, read_table

    try:
        return "weight" in next(read_table(file, Skipped(), columns, labelled=True))
    except DataError:
        return False


def _newest(kafka_options: KafkaOptions, size: int) -> Iterator["Batch"]:
    from ...stream import survey

    cluster = kafka_options.cluster()
    cluster.connect()
    for messages in survey.newest(cluster, size):
        yield [m.value() for m in messages], [m.timestamp()[1] / 1000 for m in messages], None
