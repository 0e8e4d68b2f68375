"""The dashboard, the alerts, and the docs that describe them."""

import json
import math
import re
import shutil
import subprocess
import urllib.parse
import urllib.request
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
import yaml

from deploy.grafana import dashboard
from modstream.stream.metrics import Metrics
from modstream.stream.servers import Server, cache_folder, free_port, program
from tests.servers import wait_until

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy/prometheus"
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
]
ALERTS = [rule["alert"] for rule in RULES if "alert" in rule]


@pytest.fixture(scope="module")
def promtool():
    """conda-forge's Prometheus lacks it, so failing PATH it is unpacked from Debian's package."""
    folder = cache_folder() / "promtool"
    unpacked = folder / "usr/bin/promtool"
    if found := shutil.which("promtool"):
        return found
    for package in ("promtool", "prometheus") if shutil.which("apt-get") else ():
        if not unpacked.exists():
            folder.mkdir(parents=True, exist_ok=True)
            subprocess.run(["apt-get", "download", package], cwd=folder, capture_output=True)
            for archive in folder.glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
                archive.unlink()
    return unpacked if unpacked.exists() else pytest.skip("promtool is not on PATH, nor in apt")


def metric_names():
    exposed = Metrics().render().decode()
    names = re.findall(r"^# TYPE (modstream_\w+)", exposed, re.MULTILINE)
    return {name for name in names if not name.endswith("_created")}


def test_the_committed_dashboard_is_what_its_generator_writes():
    assert dashboard.FILE.read_text() == dashboard.render()


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(promtool, arguments):
    command = [promtool, *arguments.split()]
    result = subprocess.run(command, cwd=PROMETHEUS, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_test_and_a_runbook_entry():
    tested = re.findall(r'alertname="(\w+)"', (PROMETHEUS / "alerts.test.yml").read_text())
    assert set(tested) == set(ALERTS)
    assert re.findall(r"^## (\w+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE) == ALERTS
    links = [rule["annotations"]["runbook"] for rule in RULES if "alert" in rule]
    assert links == [f"docs/runbook.md#{alert.lower()}" for alert in ALERTS]


def test_the_docs_list_every_metric_and_no_other():
    docs = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"^\| `(modstream_\w+)`", docs, re.MULTILINE)) == metric_names()


def test_a_real_prometheus_has_data_for_every_dashboard_query(pipeline, tmp_path):
    worker, port = pipeline.start("--graph-refresh", 1).ready(), free_port()
    config = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    (job,) = config["scrape_configs"]
    del job["dns_sd_configs"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}"]}]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))

    board = json.loads(dashboard.FILE.read_text())
    queries = [target["expr"] for panel in board["panels"] for target in panel.get("targets", ())]
    assert len(queries) > 20
    scaling = (ROOT / "deploy/kubernetes/worker.yaml").read_text()
    used = re.findall(r"(?<!:)\bmodstream_\w+", scaling + " ".join(r["expr"] for r in RULES))
    waiting, numbers = {*queries, *used}, count()

    def has_data(query):
        query = query.replace("$job", job["job_name"]).replace("$__rate_interval", "1m")
        url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with urllib.request.urlopen(url, timeout=30) as reply:
            found = json.load(reply)["data"]["result"]
        return any(math.isfinite(float(series["value"][1])) for series in found)

    def all_answered():
        texts = ("hello there", "you idiot", "that was dumb")
        post = {"author_id": "1", "mentions": ["2"]}
        pipeline.send([b"{bad", *(post | {"id": next(numbers), "text": text} for text in texts)])
        with suppress(OSError):  # It answers 503 while it starts.
            waiting.difference_update([query for query in waiting if has_data(query)])
        return not waiting

    command = [program("prometheus", "prometheus"), f"--web.listen-address=127.0.0.1:{port}"]
    server = Server(command, port, tmp_path)
    try:
        with suppress(AssertionError):
            wait_until(all_answered, 150)
    finally:
        server.stop()
    assert waiting == set()
