"""An experiment's predictions as figures, and those as a Markdown table beside the paper's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..evaluation.cross_validation import pool
from ..evaluation.metrics import Predictions, summary
from ..labelled import Labelled
from .experiments import Table
from .methods import Neural

_TITLES = {"auc": "AUC", "f1": "F1", "macro_f1": "Macro-F1"}
_GAIN = "auc_over_text_only"


def tabulate(
    table: Table, data: Labelled, found: Sequence[Sequence[Predictions]]
) -> dict[str, Any]:
    """Each row's figures, fold by fold."""
    rows = []
    for row, folds in zip(table.rows, found, strict=True):
        summaries = [summary(part) for part in ([pool(folds)] if table.pooled else folds)]
        ours = {key: [_figure(own, key) for own in summaries] for key in table.figures}
        rows.append({"title": row.title, "folds": len(folds), "ours": ours, "paper": row.paper})
    # Folds differ more than methods do, so methods are compared on the folds that they share.
    methods = [row.method for row in table.rows]
    if Neural("text") in methods and not table.pooled:
        text = rows[methods.index(Neural("text"))]["ours"]["auc"]
        for row, method in zip(rows, methods, strict=True):
            if isinstance(method, Neural) and method.strategy not in ("text", "metadata"):
                pairs = zip(row["ours"]["auc"], text, strict=False)
                row["ours"][_GAIN] = [fused - alone for fused, alone in pairs if fused and alone]
    return {"name": table.name, "title": table.title, "size": len(data), "rows": rows}


def _figure(results: dict[str, Any], key: str) -> float | None:
    name, _, figure = key.rpartition("/")
    if name == "*":
        name = list(results["classes"])[1]
    return results["classes"][name][figure] if name else results[key]


def markdown(table: dict[str, Any]) -> str:
    keys = list(dict.fromkeys(key for row in table["rows"] for key in row["ours"]))
    lines = [["Model", "Folds", *map(_title, keys)], ["---", *["---:"] * (len(keys) + 1)]]
    for row in table["rows"]:
        cells = (_cell(key, row["ours"].get(key, ()), row["paper"].get(key)) for key in keys)
        lines.append([row["title"], str(row["folds"]), *cells])
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"### {table['title']} ({table['size']:,} rows)\n\n{body}"


def _title(key: str) -> str:
    if key == _GAIN:
        return "AUC over text only"
    name, _, figure = key.removeprefix("*/").rpartition("/")
    return f"{name.title()} {figure}" if name else _TITLES.get(figure, figure.title())


def _cell(key: str, folds: Sequence[float | None], paper: float | None) -> str:
    values = [value for value in folds if value is not None]
    if not values:
        return ""
    mean = f"{np.mean(values):{'+' if key == _GAIN else ''}.3f}"
    spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
    return mean + spread + (f" ({f'{paper:.3f}'.removesuffix('0')})" if paper else "")
