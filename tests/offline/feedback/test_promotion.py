from dataclasses import replace

import pytest

from modstream.features.errors import ModstreamError
from modstream.model import Bundle
from modstream.model.registry import Registry
from tests.labelled_events import invoke, write_lines
from tests.tiny import tiny_bundle

TINY = tiny_bundle()
BLIND = replace(
    TINY,
    title="blind",
    weights=TINY.weights | {"text.words.weight": 0 * TINY.weights["text.words.weight"]},
)
OTHER = replace(TINY, title="other", classes=("normal", "spam", "scam"))


@pytest.fixture
def registry(tmp_path):
    return Registry(str(tmp_path / "registry"))


@pytest.fixture
def promote(tmp_path):
    def promote(bundle, *options):
        source = bundle if bundle == "default" else tmp_path / bundle.title
        if bundle != "default":
            bundle.save(source)
        invoke("promote", source, "--registry", tmp_path / "registry", *options)

    return promote


@pytest.fixture
def held_out(tmp_path):
    rows = [{"text": "you idiot", "label": "offensive"}, {"text": "you too", "label": "normal"}]
    return ["--test", write_lines(tmp_path / "test.jsonl", rows)]


def test_a_worse_model_is_refused_unless_forced(promote, registry, held_out):
    promote(TINY)
    with pytest.raises(ModstreamError, match=f"does worse than {TINY.name}"):
        promote(BLIND, *held_out)
    assert registry.current() == TINY.name
    promote(BLIND, *held_out, "--force")
    assert registry.current() == BLIND.name
    promote(TINY, *held_out)
    assert registry.current() == TINY.name


def test_other_classes_are_refused_unless_forced(promote, registry):
    with pytest.raises(ModstreamError, match="its classes are normal, spam, scam"):
        promote(OTHER)
    assert registry.history() == []
    promote(OTHER, "--force")
    assert registry.history() == [OTHER.name]


def test_an_empty_registry_counts_as_the_shipped_model(promote, registry, held_out, tmp_path):
    with pytest.raises(ModstreamError, match=f"does worse than {Bundle.load().name}"):
        promote(BLIND, *held_out)
    promote(TINY)
    invoke("rollback", "--registry", tmp_path / "registry")
    assert registry.history() == [Bundle.load().name]


def test_seeding_leaves_a_registry_in_use_alone(promote, registry):
    promote("default", "--if-empty")
    assert registry.history() == [Bundle.load().name]
    promote(TINY)
    promote("default", "--if-empty")
    assert registry.current() == TINY.name


def test_a_damaged_current_model_can_be_replaced_by_force(promote, registry, tmp_path):
    promote(TINY)
    (tmp_path / "registry" / "bundles" / TINY.name / "text.json").unlink()
    with pytest.raises(ModstreamError, match="cannot be compared"):
        promote(BLIND)
    promote(BLIND, "--force")
    assert registry.current() == BLIND.name
