"""Labelled events from the real moderator, and commands run inside the test's process."""

import json
from datetime import UTC, datetime

from modstream.cli.main import build
from modstream.model import Classifier
from modstream.stream.moderator import Moderator
from modstream.stream.policy import Policy
from tests.tiny import tiny_bundle

START = 1_700_000_000


def at(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat().replace("+00:00", "Z")


def moderator(folder=None, policy=None, **options):
    model, path = Classifier(tiny_bundle()), policy and folder / "policy.toml"
    if path:
        path.write_text(policy)
    return Moderator(model, Policy.load(path, model), **options)


def moderate(moderator, records, seconds=0, **fields):
    """The events, as if they were scored `seconds` after START, and with `fields` changed."""
    output = moderator.moderate(records, [START + seconds] * len(records)).output
    return [json.loads(value) | {"scored_at": at(seconds)} | fields for value in output.values]


def write_lines(path, items):
    path.write_text("".join(json.dumps(item) + "\n" for item in items))
    return path


def invoke(*arguments):
    """Saves an interpreter's start. A user's mistake is raised, where `main` would print it."""
    build()(list(map(str, arguments)), standalone_mode=False)
