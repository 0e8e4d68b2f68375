import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from ..options import EventOptions, KafkaOptions, TextColumn, grouped
from ..terminal import complain

app = Typer()


@app.command()
@grouped
def send(
    kafka_options: KafkaOptions,
    events: EventOptions,
    file: Annotated[Path, Argument(help="Events, a table or lines of text; - is standard input.")],
    text_column: TextColumn = None,
    rate: Annotated[float, Option(min=0, help="Records a second. 0 is at full speed.")] = 0,
) -> None:
    """Publish a file to the input topic: events as they are, or with --map in the plain form."""
    import orjson

    from ...offline.records import RecordFile
    from ...stream.outlet import Outlet, Parcel

    cluster, mapping = kafka_options.cluster(), events.reader().mapping
    source = RecordFile(None if str(file) == "-" else file, mapping, text_column)
    if source.path:
        source.path.stat()  # A mistyped name should create no topic.
    cluster.connect()
    cluster.ensure(cluster.topics.input)
    outlet, began, sent, failed = Outlet(cluster), time.monotonic(), 0, False
    for chunk in source.completed() if mapping.fields or text_column else source.raw():
        parcels = []
        for line, record in zip(chunk.lines, chunk.records, strict=True):
            value = orjson.dumps(mapping.apply(record)) if isinstance(record, dict) else record
            if value and len(value) > outlet.largest:
                complain(f"line {line} is not sent: it is over {outlet.largest:,} bytes")
                failed = True
            else:
                parcels.append(Parcel(cluster.topics.input, value, None))
        step = max(1, int(rate / 100)) if rate else len(chunk.lines)
        for start in range(0, len(parcels), step):
            if rate:
                time.sleep(max(0.0, began + (sent + start) / rate - time.monotonic()))
            outlet.send(parcels[start : start + step])
        sent += len(parcels)
    for complaint in source.complaints():
        complain(complaint)
    print(f"sent {sent:,} records to {cluster.topics.input}")
    if failed or source.complaints():
        raise Exit(1)
