import gc
import weakref
from dataclasses import replace

import psutil
import pytest

from modstream.model import Classifier
from modstream.model.registry import Registry
from modstream.stream.health import Health
from modstream.stream.judge import Judge
from modstream.stream.metrics import Metrics
from modstream.stream.moderator import Moderator
from modstream.stream.policy import Policy
from modstream.stream.reload import Reloader
from tests.labelled_events import moderate
from tests.servers import wait_until
from tests.tiny import tiny_bundle

POST = {"id": "1", "text": "you dumb"}


@pytest.fixture
def registry(tmp_path):
    return Registry(f"file://{tmp_path}/registry")


@pytest.fixture
def publish(registry, tmp_path):
    def publish(bundle):
        bundle.save(tmp_path / bundle.title)
        return registry.publish(tmp_path / bundle.title)[-1]

    return publish


def watching(registry, policy=None):
    """A function that looks for changes, and then judges a post."""
    model = Classifier(registry.load(registry.current()))
    judge = Judge(Moderator(model, Policy.load(policy, model)), Health(60))
    reloader = Reloader(judge, Metrics(), policy, registry, "cpu")

    def look():
        reloader.watch_model()
        reloader.apply()
        return judge.moderator

    return look


def test_a_new_model_keeps_the_policy_and_one_with_other_classes_is_refused(
    registry, publish, tmp_path, caplog
):
    (tmp_path / "policy.toml").write_text("[thresholds]\nflag = 0.55")
    publish(tiny_bundle())
    look = watching(registry, tmp_path / "policy.toml")
    second = publish(tiny_bundle("second"))
    (verdict,) = moderate(look(), [POST])
    assert (verdict["model"], verdict["action"]) == (second, "flag")
    publish(replace(tiny_bundle("third"), classes=("normal", "spam", "scam")))
    assert [look().model.name for _ in range(3)] == [second] * 3
    assert caplog.text.count("has other classes") == 1


def test_50_reloads_take_no_more_memory(registry, publish):
    # Each has some 10 MB of weights, so that keeping old ones would show.
    bundles = [tiny_bundle(title, metadata_layers=(1024, 1024, 1024)) for title in ("one", "two")]
    publish(bundles[0])
    look, sizes = watching(registry), []
    for number in range(1, 56):
        old = weakref.ref(look().model)
        gc.disable()  # as it nearly is in a worker
        try:
            name = publish(bundles[1]) if number % 2 else registry.roll_back()[-1]
            assert moderate(look(), [POST])[0]["model"] == name
            assert old() is None
        finally:
            gc.enable()
        sizes.append(psutil.Process().memory_info().rss)
    assert min(sizes[-5:]) < max(sizes[:5]) + 40e6


def test_a_running_worker_keeps_its_model_when_a_bundle_is_cut_in_half(
    pipeline, registry, publish, tmp_path
):
    first, second = publish(tiny_bundle()), tiny_bundle("second")
    worker = pipeline.start("--model", f"file://{tmp_path}/registry").ready()

    # The second arrives damaged, as from a copy that was cut short, and then the first is too.
    second.save(tmp_path / "registry" / "bundles" / second.name)
    for weights in (tmp_path / "registry").rglob("weights.safetensors"):
        with weights.open("r+b") as file:
            file.truncate(weights.stat().st_size // 2)
    registry._point([first, second.name])
    wait_until(lambda: "weights.safetensors is damaged" in worker.log, what="the refusal")
    pipeline.send([POST])
    assert [(v["model"], v["action"]) for v in pipeline.drained()] == [(first, "review")]
    assert worker.metric("reload_failures_total") == 1

    publish(second)
    wait_until(lambda: f"now using the model {second.name}" in worker.log, what="the switch")
