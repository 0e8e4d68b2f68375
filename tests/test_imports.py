import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["features", "model", "stream", "offline", "cli"]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    for path in (ROOT / layer).rglob("*.py"):
        package = ("modstream", *path.relative_to(ROOT).parts[:-1])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                base = package[: len(package) - node.level + 1] if node.level else ()
                target = (*base, *(node.module or node.names[0].name).split("."))
                if target[0] == "modstream":
                    assert LAYERS.index(target[1]) <= LAYERS.index(layer), path


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import modstream.model, modstream.offline.training.loop", "confluent_kafka faust redis"),
        ("from modstream.cli.main import build; build()", "numpy torch polars confluent_kafka"),
    ],
)
def test_what_is_not_needed_is_not_imported(code, absent):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    assert set(absent.split()).isdisjoint(loaded.decode().split())


def test_every_package_is_in_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for layer in LAYERS for path in (ROOT / layer).rglob("*.py")}
    assert set(listed) == {".".join(("modstream", *f.relative_to(ROOT).parts)) for f in folders}
