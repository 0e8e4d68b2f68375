"""Writes the dashboard's JSON: `python -m deploy.grafana.dashboard`."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as options
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

FILE = Path(__file__).with_name("dashboards") / "modstream.json"
SOURCE = options.DataSourceRef(type_val="prometheus", uid="${datasource}")


def query(expression: str, legend: str = "") -> prometheus.Dataquery:
    """Every metric in the expression is narrowed to the chosen job."""

    def narrowed(found: re.Match[str]) -> str:
        labels = ", ".join(filter(None, ('job="$job"', found[2])))
        return f"{found[1]}{{{labels}}}"

    expression = re.sub(r"\b((?:modstream|process)_\w+)(?:\{(.*?)\})?", narrowed, expression)
    return prometheus.Dataquery().expr(expression).legend_format(legend)


def rate(counter: str, by: str = "") -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate(modstream_{counter}[$__rate_interval]))"


def panel(kind: Any, title: str, meaning: str, *queries: prometheus.Dataquery) -> Any:
    targets = [each.ref_id(name) for name, each in zip("ABCD", queries, strict=False)]
    return kind.Panel().title(title).description(meaning).datasource(SOURCE).targets(targets)


def chart(title: str, unit: str, meaning: str, *queries: prometheus.Dataquery) -> Any:
    legend = common.VizLegendOptions().show_legend(True).placement(options.LegendPlacement.BOTTOM)
    built = panel(timeseries, title, meaning, *queries).legend(legend)
    return built.unit(unit).min(0).fill_opacity(10).span(8).height(8)


def figure(title: str, unit: str, meaning: str, expression: str, red: float | None = None) -> Any:
    steps = [models.Threshold(color="green"), *([models.Threshold(red, "red")] if red else [])]
    limits = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    latest = common.ReduceDataOptions().calcs(["lastNotNull"])
    built = panel(stat, title, meaning, query(expression)).reduce_options(latest)
    return built.unit(unit).thresholds(limits).span(6).height(4)


def keeping_up() -> list[Any]:
    latency = rate("latency_seconds_bucket", "le")
    stages = rate("stage_seconds_sum", "stage")
    return [
        figure("Records a second", "short", "Confirmed by Kafka.", rate("records_total")),
        figure("Behind by", "s", "The slowest partition.", "max(modstream_lag_seconds)", 60),
        figure("Workers", "short", "Those that are scraped.", "count(modstream_model_info)"),
        figure("Broken connections", "short", "From a worker to Kafka or Redis.",
               "sum(1 - modstream_dependency_up)", 1),
        chart("Lag in records", "short", "By partition.",
              query("max by (partition) (modstream_lag_records)", "{{partition}}")),
        chart("Lag in seconds", "s", "By partition.",
              query("max by (partition) (modstream_lag_seconds)", "{{partition}}")),
        chart("Latency", "s", "From a record's time in Kafka until its outputs are confirmed.",
              query(f"histogram_quantile(0.5, {latency})", "median"),
              query(f"histogram_quantile(0.99, {latency})", "99th percentile")),
        chart("Time in each stage", "s", "For an average batch.",
              query(f"{stages} / {rate('stage_seconds_count', 'stage')}", "{{stage}}")),
        chart("Batch size", "short", "Batches fill up as the workers near their limit.",
              query(f"{rate('batch_size_sum')} / {rate('batch_size_count')}", "mean")),
        chart("Memory", "bytes", "Resident, for each worker.",
              query("process_resident_memory_bytes", "{{instance}}")),
    ]  # fmt: skip


def flagging() -> list[Any]:
    raised = 'verdicts_total{action=~"review|flag"}'
    others = rate('verdicts_total{action!="allow"}', "action")
    return [
        chart("Share of verdicts", "percentunit", "The rest are allowed.",
              query(f"{others} / scalar({rate('verdicts_total')})", "{{action}}")),
        chart("Flagged and for review", "cps", "By label.",
              query(rate(raised, "label, action"), "{{label}}: {{action}}")),
        chart("Events by outcome", "cps", "Every item ends as one of these.",
              query(rate("events_total", "outcome"), "{{outcome}}")),
        chart("Dead letters", "cps", "By cause. `modstream dead-letters` shows them.",
              query(rate("dead_letters_total", "cause"), "{{cause}}")),
        chart("Replays", "cps", "Verdicts on records that were read again, as after a crash.",
              query(rate("replayed_total"), "replayed")),
        chart("Policy", "short", "Workers on each version.",
              query("sum by (policy) (modstream_policy_info)", "{{policy}}")),
    ]  # fmt: skip


def drifting() -> list[Any]:
    scores = query(rate("score_bucket", "le"), "{{le}}").format(PromQueryFormat.HEATMAP)
    hits = rate('profile_lookups_total{result="hit"}')
    return [
        chart("Score drift", "none",
              "The last ten minutes against the last day (population stability index). "
              "Above 0.25 is a real shift.",
              query("max(modstream_score_drift)", "drift")),
        panel(heatmap, "Scores", "Posts a second, by score.", scores).span(8).height(8),
        chart("Unknown words", "percentunit", "The share that the model's vocabulary lacks.",
              query(f"{rate('unknown_words_total')} / {rate('words_total')}", "unknown")),
        chart("Model", "short", "Workers on each version.",
              query("sum by (model) (modstream_model_info)", "{{model}}")),
        chart("Profile cache hits", "percentunit", "Of the posts that brought no profile.",
              query(f"{hits} / {rate('profile_lookups_total')}", "hits")),
        chart("Graph age", "s", "Since centralities were last known to be current.",
              query("min(modstream_graph_age_seconds)", "age")),
    ]  # fmt: skip


def render() -> str:
    source = dashboard.DatasourceVariable("datasource").label("Source").type("prometheus")
    job = dashboard.QueryVariable("job").label("Job").datasource(SOURCE)
    job.query("label_values(modstream_model_info, job)")
    job.refresh(models.VariableRefresh.ON_TIME_RANGE_CHANGED)
    board = dashboard.Dashboard("modstream").uid("modstream").refresh("30s").time("now-3h", "now")
    board.with_variable(source).with_variable(job)
    ids = count(1)
    for question, panels in (
        ("Is it keeping up?", keeping_up()),
        ("What is it flagging?", flagging()),
        ("Has the model drifted?", drifting()),
    ):
        board.with_row(dashboard.Row(question).id(next(ids)))
        for each in panels:
            board.with_panel(each.id(next(ids)))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    FILE.write_text(render())
