"""The results as rows of text, which the terminal and the report both show."""

from collections.abc import Sequence
from typing import Any

Rows = list[list[str]]  # The first is the header.

FEW_ROWS = 10  # Of a class.
HEADLINE = {
    "auc": "Weighted AUC",
    "accuracy": "Accuracy",
    "f1": "Weighted F1",
    "macro_f1": "Macro-F1",
    "score_auc": "Score AUC",
    "calibration_error": "Calibration error",
}


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def headline(results: dict[str, Any]) -> Rows:
    models = {results["model"]: results, **results.get("baselines", {})}
    rows = [[name, *(figure(own[key]) for key in HEADLINE)] for name, own in models.items()]
    return [["Model", *HEADLINE.values()], *rows]


def classes(results: dict[str, Any]) -> Rows:
    keys = ("precision", "recall", "f1", "auc")
    rows = [
        [name, f"{own['rows']:,}", *(figure(own[key]) for key in keys)]
        for name, own in results["classes"].items()
    ]
    return [["Class", "Rows", "Precision", "Recall", "F1", "AUC"], *rows]


def actions(results: dict[str, Any]) -> Rows:
    names = ("review or flag", "flag")
    return _points("Action", names, list(results["actions"].values()))


def thresholds(results: dict[str, Any]) -> Rows:
    points = results["thresholds"]
    return [row[1:] for row in _points("", [""] * len(points), points)]


def _points(title: str, names: Sequence[str], points: Sequence[dict[str, Any]]) -> Rows:
    keys = ("share", "precision", "recall", "false_positive_rate")
    rows = [
        [name, figure(point["threshold"]), *(_percent(point[key]) for key in keys)]
        for name, point in zip(names, points, strict=True)
    ]
    return [[title, "From score", "Of all rows", "Precision", "Recall", "False positives"], *rows]


def notes(results: dict[str, Any]) -> list[str]:
    lines = list(results.get("notes", []))
    counts = {name: own["rows"] for name, own in results["classes"].items()}
    if few := [f"{name!r} ({rows})" for name, rows in counts.items() if rows < FEW_ROWS]:
        lines.append(f"Too few rows to trust the figures of {', '.join(few)}.")
    if results["weighted"]:
        lines.append("Every figure is weighted by the weight column.")
    if results["unscored"]:
        lines.append(f"Unscored rows, which count as not caught: {results['unscored']:,}.")
    return lines
