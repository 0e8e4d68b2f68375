import shutil

import pytest

from modstream.features.errors import BundleError
from modstream.model.registry import Registry, load_bundle
from tests.tiny import tiny_bundle

pytest.importorskip("fsspec")


@pytest.fixture
def bundles(tmp_path):
    """Three models' folders, by name."""
    folders = {}
    for title in ("first", "second", "v1.3"):
        bundle = tiny_bundle(title)
        bundle.save(tmp_path / title)
        folders[bundle.name] = tmp_path / title
    return folders


@pytest.mark.parametrize("form", ["{}", "file://{}", "memory://{}"])
def test_a_registry_is_a_folder_or_a_url(form, bundles, tmp_path):
    location, (first, second, third) = form.format(tmp_path / "registry"), bundles
    for folder in (*bundles.values(), bundles[third]):
        Registry(location).publish(folder)
    assert load_bundle(location).name == third
    assert Registry(location).roll_back() == [first, second]
    assert load_bundle(location).name == second
    Registry(location).roll_back()
    with pytest.raises(BundleError, match="no earlier model"):
        Registry(location).roll_back()
    assert load_bundle(location).name == first


def test_a_damaged_model_is_neither_published_nor_rolled_back_to(bundles, tmp_path):
    registry, (first, second, third) = Registry(str(tmp_path / "registry")), bundles
    registry.publish(*bundles.values())
    (bundles[first] / "text.json").write_text("{}")
    with pytest.raises(BundleError, match="damaged"):
        registry.publish(bundles[first])
    shutil.copytree(bundles[third], tmp_path / "registry" / "bundles" / second, dirs_exist_ok=True)
    with pytest.raises(BundleError, match="is another one"):
        registry.roll_back()
    with pytest.raises(BundleError, match="not among the earlier"):
        registry.roll_back("nothing")
    assert registry.current() == third
    assert registry.roll_back(first) == [first]


def test_only_the_model_is_published_and_never_into_a_model(bundles, tmp_path):
    first, second, _ = bundles.values()
    (first / "report.html").write_text("users' posts")
    Registry(str(tmp_path / "registry")).publish(first)
    assert not list((tmp_path / "registry").rglob("report.html"))
    with pytest.raises(BundleError, match="not a registry"):
        Registry(str(second)).publish(first)


@pytest.mark.parametrize("index", ["", "[]", '{"version": 1}', '{"version": 2}'])
def test_an_index_that_cannot_be_read_is_named(index, tmp_path):
    (tmp_path / "registry.json").write_text(index)
    with pytest.raises(BundleError, match="newer" if "2" in index else "index .* is damaged"):
        load_bundle(str(tmp_path))


@pytest.mark.parametrize("scheme", ["memory", "unheard-of"])
def test_an_error_has_no_credentials(scheme):
    with pytest.raises(BundleError) as raised:
        load_bundle(f"{scheme}://user:hunter2@models/empty?token=hunter2")
    assert "hunter2" not in str(raised.value)
