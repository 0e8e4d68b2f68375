"""The wheel, used from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.pipeline import MODSTREAM

ROOT = Path(__file__).parents[2]
SOURCES = ("cli", "features", "model", "offline", "stream")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder with the wheel unpacked in it."""
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, folder / "source", ignore=litter)
    script = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run(
        [sys.executable, "-c", script], cwd=folder / "source", check=True, capture_output=True
    )
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def run(site, *arguments):
    variables = {**os.environ, "PYTHONPATH": str(site), "MODSTREAM_INPUT_TOPIC": "not-the-demos"}
    result = subprocess.run(
        arguments, cwd=site.parent, env=variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_it_holds_all_of_modstream_and_nothing_else(site):
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"modstream"}
    for source in SOURCES:
        for path in (ROOT / source).rglob("*"):
            if "__pycache__" not in path.parts:
                assert (site / "modstream" / path.relative_to(ROOT)).exists()
    where = run(site, sys.executable, "-c", "import modstream.cli as c; print(c.__file__)")
    assert Path(where.strip()).is_relative_to(site)


def test_it_scores(site):
    verdict = json.loads(run(site, *MODSTREAM, "score", "--text", "you are a stupid idiot"))
    assert verdict["action"] == "flag"


def test_the_demo_judges_every_sample_post_with_the_real_model(site):
    printed = run(site, *MODSTREAM, "demo", "--events", "300", "--out", "demo.jsonl")
    assert "300 of 300 posts judged" in printed
    events = [json.loads(line) for line in (site.parent / "demo.jsonl").read_text().splitlines()]
    assert sorted(int(event["id"]) for event in events) == list(range(1, 301))
    assert {event["action"] for event in events} >= {"allow", "flag", "unscored"}
    assert events[0]["model"].startswith("default-")
