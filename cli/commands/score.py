import sys
import time
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from ...features.errors import ModstreamError
from ..options import (
    Device,
    EventOptions,
    Model,
    OmitText,
    PolicyFile,
    RedisOptions,
    TextColumn,
    grouped,
)
from ..terminal import complain, safe_json

app = Typer()


@app.command()
@grouped
def score(
    redis_options: RedisOptions,
    events: EventOptions,
    file: Annotated[
        Path | None,
        Argument(help="Events, a table or lines of text. Default: JSON Lines on standard input."),
    ] = None,
    text: Annotated[str | None, Option(help="One post, in place of a file.")] = None,
    text_column: TextColumn = None,
    model: Model = None,
    device: Device = "cpu",
    policy: PolicyFile = None,
    omit_text: OmitText = False,
) -> None:
    """Judge a file or one post, and print labelled events. It needs no server."""
    from ...features.events import Reader
    from ...model.registry import load_model
    from ...offline.records import Chunk, RecordFile
    from ...stream.moderator import Moderator, collect_rarely
    from ...stream.policy import Policy

    if text is not None and file:
        raise ModstreamError("give a file or --text, not both")
    if text is None and file is None and sys.stdin.isatty():
        raise ModstreamError("give a file, --text, or JSON Lines on standard input")
    reader = events.reader() if text is None else Reader()
    source = RecordFile(None if str(file) == "-" else file, reader.mapping, text_column)
    classifier = load_model(model, device)
    store = redis_options.store(read_only=True) if redis_options.redis else None
    moderator = Moderator(classifier, Policy.load(policy, classifier), store, reader, omit_text)

    if text is None:
        chunks = source.completed()
    else:
        chunks = [Chunk([1], [{"id": "1", "text": text.encode(errors="replace").decode()}])]
    collect_rarely()
    out, failed = sys.stdout.buffer, False
    for lines, records, features in chunks:
        outcome = moderator.moderate(records, [time.time()] * len(records), given=features)
        printed = b"\n".join([*outcome.output.values, b""])
        out.write(safe_json(printed) if out.isatty() else printed)
        out.flush()
        for record, error in outcome.events.errors.items():
            complain(f"line {lines[record]}: {error.cause}: {error}")
            failed = True
    for complaint in source.complaints():
        complain(complaint)
    if failed or source.complaints():
        raise Exit(1)
