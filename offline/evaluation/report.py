"""One self-contained HTML page of results. It has no script, and loads nothing."""

from html import escape
from pathlib import Path
from string import Template
from typing import Any

from . import layout
from .charts import curves
from .metrics import Predictions

SHOWN = 600  # Characters of a mistaken post.


def render(results: dict[str, Any], found: Predictions) -> str:
    page = Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    return page.substitute(
        model=escape(results["model"]),
        data=escape(Path(results["data"]).name),
        rows=f"{results['rows']:,}",
        notes="".join(f"<li>{escape(note)}</li>" for note in layout.notes(results)),
        headline=_table(layout.headline(results)),
        classes=_table(layout.classes(results)),
        curves=curves(found),
        confusion=_confusion(list(results["classes"]), results["confusion"]),
        actions=_table(layout.actions(results)),
        thresholds=_table(layout.thresholds(results)),
        false_alarms=_mistakes(results["mistakes"]["false_alarms"]),
        misses=_mistakes(results["mistakes"]["misses"]),
    )


def _cells(tag: str, cells: list[str]) -> str:
    return "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells)


def _table(rows: layout.Rows, kind: str = "figures") -> str:
    body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in rows[1:])
    return f'<table class="{kind}"><tr>{_cells("th", rows[0])}</tr>{body}</table>'


def _confusion(classes: list[str], counts: list[list[float]]) -> str:
    body = ""
    for name, row in zip(classes, counts, strict=True):
        shares = [count / (sum(row) or 1) for count in row]
        cells = "".join(
            f'<td style="background:rgb(0 114 178 / {share / 2:.2f})">'
            f"{count:,.0f} <small>{share:.0%}</small></td>"
            for count, share in zip(row, shares, strict=True)
        )
        body += f"<tr>{_cells('th', [name])}{cells}</tr>"
    return f'<table class="figures"><tr>{_cells("th", ["", *classes])}</tr>{body}</table>'


def _mistakes(mistakes: list[dict[str, Any]]) -> str:
    if not mistakes:
        return "<p>None.</p>"
    rows = [
        [
            mistake["id"],
            mistake["label"],
            layout.figure(mistake["score"]),
            mistake["action"],
            mistake["text"][:SHOWN] + ("…" if len(mistake["text"]) > SHOWN else ""),
        ]
        for mistake in mistakes
    ]
    return _table([["Id", "Label", "Score", "Action", "Text"], *rows], "posts")
