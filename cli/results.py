"""Evaluation results on a terminal."""

from typing import TYPE_CHECKING, Any

from .terminal import printable

if TYPE_CHECKING:
    from ..offline.evaluation.comparison import Comparison

EXAMPLES = 5


def print_table(rows: list[list[str]]) -> None:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = (cell.rjust(width) for cell, width in zip(others, widths[1:], strict=True))
        print("  ".join((first.ljust(widths[0]), *cells)).rstrip())
    print()


def print_results(results: dict[str, Any]) -> None:
    from ..offline.evaluation import layout

    for table in (layout.headline, layout.classes, layout.actions):
        print_table(table(results))
    for note in layout.notes(results):
        print(printable(note))


def print_comparison(comparison: "Comparison", before: str) -> None:
    print(f"\nAgainst {printable(before)}, on the same rows:\n")
    rows = [
        [change.name, f"{change.before:.3f}", f"{change.after:.3f}", "worse" * change.worse]
        for change in comparison.changes
    ]
    print_table([["", "Before", "After", ""], *rows])
    worse = ", ".join(change.name for change in comparison.changes if change.worse)
    print(printable(f"Got worse: {worse or 'none of these figures'}."))
    print(f"Actions now right: {comparison.mended:,}. Now wrong: {len(comparison.broken):,}.")
    for row in comparison.broken[:EXAMPLES]:
        print(printable(f"  {row['id'][:40]} ({row['label']}): {row['text'][:100]}"))
