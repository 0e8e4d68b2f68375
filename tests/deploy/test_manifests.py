"""The image, the compose file and the manifests, as far as they can be checked without Docker."""

import copy
import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from modstream.cli.main import build
from modstream.stream.servers import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
PAGES = [ROOT / f"docs/{name}.md" for name in ("operations", "deployment", "runbook")]
PASSWORDS = {"REDIS_PASSWORD": "chosen-1", "GRAFANA_PASSWORD": "chosen-2"}
COMMANDS = build().commands


def compose(variables):
    command = [program("docker-compose", "docker-compose>=2"), "--env-file", os.devnull]
    command += ["-f", DEPLOY / "compose.yaml", "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    result = compose(PASSWORDS)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["services"]


@pytest.fixture(scope="module")
def resources():
    command = [program("kustomize", "kustomize"), "build", DEPLOY / "kubernetes"]
    return list(yaml.safe_load_all(subprocess.check_output(command)))


def containers(resources):
    for resource in resources:
        spec = resource.get("spec", {})
        if template := spec.get("jobTemplate", resource).get("spec", {}).get("template"):
            yield from (*template["spec"]["initContainers"], *template["spec"]["containers"])


def parse(arguments):
    """Raises if the command, a flag or a flag's value is not one that modstream takes."""
    name, *rest = arguments
    COMMANDS[name].make_context(name, rest)


def test_the_dockerfile_passes_hadolint_and_ends_without_root():
    hadolint = Path(sys.executable).with_name("hadolint")
    result = subprocess.run([hadolint, DEPLOY / "Dockerfile"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["10001"]


def test_the_images_context_holds_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {f"!{folder}/" for folder in project["tool"]["setuptools"]["package-dir"].values()}
    assert needed | {"!README.md"} <= set((ROOT / ".dockerignore").read_text().split())


def test_compose_publishes_on_loopback_alone_and_mounts_what_exists(services):
    assert services.keys() == {"worker", "kafka", "redis", "prometheus", "grafana"}
    ports = [port for service in services.values() for port in service.get("ports", ())]
    assert {port.get("host_ip") for port in ports} == {"127.0.0.1"}
    mounts = [mount for service in services.values() for mount in service.get("volumes", ())]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")


@pytest.mark.parametrize("missing", PASSWORDS)
def test_compose_has_no_default_password(missing):
    result = compose({name: value for name, value in PASSWORDS.items() if name != missing})
    assert result.returncode != 0
    assert missing in result.stderr


@pytest.mark.parametrize("version", ["1.30", kubernetes_validate.utils.latest_version()])
def test_the_manifests_pass_the_strict_schemas(resources, version):
    assert {"Deployment", "HorizontalPodAutoscaler", "CronJob"} <= {r["kind"] for r in resources}
    for resource in resources:
        kubernetes_validate.validate(resource, version, strict=True)
    misspelt = copy.deepcopy(next(r for r in resources if r["kind"] == "Deployment"))
    misspelt["spec"]["template"]["spec"]["containers"][0]["arg"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(misspelt, version, strict=True)


def test_every_command_and_flag_exists(services, resources):
    commands = [container["args"] for container in containers(resources) if "args" in container]
    commands.append(services["worker"]["command"])
    commands += map(json.loads, re.findall(r"^CMD (.*)", DOCKERFILE, re.MULTILINE))
    commands += map(shlex.split, re.findall(r"^RUN modstream (.*)", DOCKERFILE, re.MULTILINE))
    assert {command[0] for command in commands} == {"run", "score", "export", "train", "promote"}
    for command in commands:
        parse(command)


def test_every_variable_and_every_flag_in_the_docs_exists():
    options = [option for command in COMMANDS.values() for option in command.params]
    files = [*PAGES, DEPLOY / "Dockerfile", *DEPLOY.rglob("*.yaml")]
    variables = {v for file in files for v in re.findall(r"MODSTREAM_\w+", file.read_text())}
    assert "MODSTREAM_BROKERS" in variables
    assert variables <= {option.envvar for option in options}
    docs = "".join(page.read_text() for page in PAGES)
    assert set(re.findall(r"`modstream ([a-z-]+)", docs)) <= COMMANDS.keys()
    flags = re.findall(r"`(?:modstream [a-z -]+? )?(--[a-z-]+)", docs)
    assert set(flags) <= {flag for option in options for flag in option.opts}
