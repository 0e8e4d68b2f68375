"""`modstream export`"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from ...features.errors import DataError, ModstreamError
from ..data_options import LabelColumn, Seed
from ..options import KafkaOptions, PlatformName, grouped, parse_time
from ..results import print_table
from ..terminal import complain, printable

app = Typer()


@app.command()
@grouped
def export(
    kafka_options: KafkaOptions,
    out: Annotated[Path, Option(help="The training table: .parquet, .csv or .jsonl.")],
    since: Annotated[
        str | None, Option(metavar="TIME", help="Posts scored from this time or age (7d) on.")
    ] = None,
    until: Annotated[str | None, Option(metavar="TIME", help="And before this one.")] = None,
    test_out: Annotated[
        Path | None, Option(help="A table of held-out rows, for `promote --test`.")
    ] = None,
    test_share: Annotated[float, Option(min=0.01, max=0.5, help="Of the rows.")] = 0.2,
    feedback_topic: Annotated[str, Option(help="Where the decisions are.")] = "moderation.feedback",
    decisions: Annotated[
        Path | None, Option(help="A file of decisions, in place of that topic.")
    ] = None,
    verdicts: Annotated[
        Path | None, Option(help="A file of labelled events, in place of the output topic.")
    ] = None,
    id_column: Annotated[str | None, Option(help="Default: found by its usual names.")] = None,
    label_column: LabelColumn = None,
    platform: Annotated[
        PlatformName | None,
        Option(case_sensitive=False, help="Of decisions that name none. Default: the verdicts'."),
    ] = None,
    rename: Annotated[
        list[str] | None,
        Option(metavar="LABEL=CLASS", help="The model's class for a label of yours. Repeatable."),
    ] = None,
    removes: Annotated[
        list[str] | None,
        Option(metavar="LABEL", help="A label for which moderators always remove the post."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Join verdicts with moderators' decisions, into a weighted training table."""
    from ...offline import table_output
    from ...offline.feedback import export as joining
    from ...offline.feedback.decisions import DecisionReader
    from ...offline.feedback.history import Period
    from ...offline.records import RecordFile

    times = {"since": since, "until": until}
    period = Period(**{k: parse_time(v, f"--{k}").timestamp() for k, v in times.items() if v})
    if period.since >= period.until:
        raise ModstreamError("--since must be before --until")
    table_output.check_destination(out, decisions, verdicts, test_out)
    if test_out:
        table_output.check_destination(test_out, decisions, verdicts)

    reader = DecisionReader(id_column, label_column, _pairs(rename or []), removes or ())
    if decisions and verdicts:
        made, batches = reader.file(decisions), (c.records for c in RecordFile(verdicts).raw())
    else:
        cluster = kafka_options.cluster()
        cluster.connect()
        made = reader.file(decisions) if decisions else reader.topic(cluster, feedback_topic)
        if verdicts:
            batches = (chunk.records for chunk in RecordFile(verdicts).raw())
        else:
            batches = ([m.value() for m in some] for some in cluster.scan(cluster.topics.output))
    records = (record for batch in batches for record in batch)
    found = joining.export(made, records, period, platform and platform.value)

    for message in (*reader.skipped.messages(), *found.messages()):
        complain(message)
    if found.table.is_empty():
        raise DataError("no decision could be joined with a verdict, so nothing is written")
    tables = [(out, found.table, f"{len(found.table):,} rows")]
    if test_out:
        kept, held, how = found.split(test_share, seed)
        tables = [(out, kept, f"{len(kept):,} rows"), (test_out, held, how)]

    lines = [["Sample", "Verdicts", "Decided", "Rows", "Weight"]]
    for sample in ("flag", "review", "audit", "allow", "unscored"):
        (decided, seen), own = found.coverage.totals(sample), found.table.filter(sample=sample)
        lines.append(
            [sample, *(f"{n:,.0f}" for n in (seen, decided, len(own), own["weight"].sum()))]
        )
    print_table(lines)
    for path, table, description in tables:
        table_output.save(table, path)
        print(printable(f"wrote {path}: {description}"))


def _pairs(rules: list[str]) -> dict[str, str]:
    pairs = [(theirs, ours) for theirs, _, ours in (rule.rpartition("=") for rule in rules)]
    if not all(theirs.strip() and ours.strip() for theirs, ours in pairs):
        raise ModstreamError("--rename takes LABEL=CLASS, as in ok=normal")
    return dict(pairs)
