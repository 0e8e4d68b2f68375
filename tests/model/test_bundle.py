from dataclasses import replace

import numpy as np
import orjson
import pytest

from modstream.features.errors import BundleError
from modstream.model import Bundle, Classifier, Thresholds
from modstream.model.bundle import FILES, MANIFEST, VERSION
from tests.model.random_bundles import random_bundle, random_posts
from tests.tiny import tiny_bundle


@pytest.fixture
def saved(tmp_path):
    tiny_bundle().save(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, **changes):
    path = folder / MANIFEST
    path.write_bytes(orjson.dumps(orjson.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize(("compact", "tolerance"), [(False, 0.002), (True, 0.02)])
def test_a_saved_bundle_is_the_same_model(tmp_path, compact, tolerance):
    limits = Thresholds(0.4, 0.8, {"hate": (None, 0.6)})
    bundle = replace(random_bundle(), thresholds=limits, info={"rows": 3})
    bundle.save(tmp_path / "new" / "model", compact)
    loaded = Bundle.load(tmp_path / "new" / "model")
    for part in ("name", "config", "vocabulary", "lexicons", "metadata", "thresholds", "info"):
        assert getattr(loaded, part) == getattr(bundle, part)
    before, after = (Classifier(each).probabilities(*random_posts()) for each in (bundle, loaded))
    assert after == pytest.approx(before, abs=tolerance)


def test_the_name_follows_the_contents():
    bundle = tiny_bundle("my model/1")
    others = tiny_bundle("my model/1", seed=1), replace(bundle, thresholds=Thresholds(0.1, 0.2))
    assert bundle.name == tiny_bundle("my model/1").name and bundle.name.startswith("my-model-1-")
    assert len({each.name for each in (bundle, *others)}) == 3


def test_saving_over_a_bundle_keeps_other_files_and_leaves_nothing_behind(saved):
    (saved / "report.html").touch()
    tiny_bundle("second").save(saved)
    assert Bundle.load(saved).title == "second"
    assert {path.name for path in saved.parent.rglob("*")} == {"model", "report.html", *FILES}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["cut in half", "emptied", "one bit", "missing"])
def test_a_damaged_file_is_named(saved, name, damage):
    content = (saved / name).read_bytes()
    half = len(content) // 2
    flipped = content[:half] + bytes([content[half] ^ 1]) + content[half + 1 :]
    (saved / name).unlink()
    if damage != "missing":
        damaged = {"cut in half": content[:half], "emptied": b"", "one bit": flipped}[damage]
        (saved / name).write_bytes(damaged)
    with pytest.raises(BundleError, match=name):
        Bundle.load(saved)


def test_an_edited_manifest_is_refused_but_one_with_other_line_ends_is_not(saved):
    manifest = saved / MANIFEST
    manifest.write_bytes(manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert Bundle.load(saved).name == tiny_bundle().name
    edit_manifest(saved, benign="hate")
    with pytest.raises(BundleError, match="was edited"):
        Bundle.load(saved)


def test_a_later_format_asks_for_a_newer_modstream(saved):
    edit_manifest(saved, version=VERSION + 1)
    with pytest.raises(BundleError, match="newer modstream"):
        Bundle.load(saved)


def test_a_diverged_model_does_not_replace_a_good_one(saved):
    diverged = tiny_bundle("diverged")
    diverged.weights["head.bias"][0] = np.nan
    with pytest.raises(BundleError, match="diverged"):
        diverged.save(saved)
    assert Bundle.load(saved).title == "tiny"


def test_a_file_in_the_folders_place_is_a_clear_error(saved):
    with pytest.raises(BundleError, match="cannot write the model"):
        tiny_bundle().save(saved / MANIFEST)
    with pytest.raises(BundleError, match="no model in"):
        Bundle.load(saved / MANIFEST)


@pytest.mark.parametrize("change", [{"benign": "fine"}, {"classes": ("normal", "hate")}])
def test_parts_that_do_not_fit_together_are_refused(change):
    with pytest.raises(BundleError, match="does not fit"):
        replace(tiny_bundle(), **change)
