from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from ..options import Model

app = Typer()


@app.command()
def demo(
    events: Annotated[int, Option(min=1, help="How many sample posts.")] = 1500,
    out: Annotated[
        Path | None, Option(help="A file that gets the moderation topic as JSON Lines.")
    ] = None,
    model: Model = None,
) -> None:
    """Watch the real worker judge sample posts, on a throwaway broker and Redis."""
    from ..demo.show import show

    show(events, out, model)
