import copy
from itertools import pairwise

import numpy as np
import pytest
import torch

from modstream.features.errors import DataError
from modstream.offline.training import loop, schedule
from modstream.offline.training.checkpoint import Checkpoint
from modstream.offline.training.progress import Progress
from tests.offline.made_up import by_word, noise, sentences, table, trainer

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


def fused(count=200, **options):
    return trainer(by_word(count, followers=noise(count)), **options)


def snapshot(run, part):
    """A part's weights, batch-norm statistics and optimiser state."""
    module = getattr(run.network, part)
    moments = [
        torch.as_tensor(value)
        for optimiser, _ in run.optimisers
        for parameter in module.parameters()
        for value in optimiser.state.get(parameter, {}).values()
    ]
    return copy.deepcopy([*module.state_dict().values(), *moments])


def same(before, after):
    return len(before) == len(after) and all(map(torch.equal, before, after))


def phase_run(made, phase):
    return loop.PhaseRun(
        made.network, made.examples, phase, made.recipe.settings, loop.cross_entropy
    )


def test_interleaving_alternates_by_batch_and_epoch_and_the_frozen_path_stays_put():
    made = fused(140)
    run, parts = phase_run(made, schedule.INTERLEAVED), ("metadata", "text", "head")

    class Watch(Progress):
        def steps(self, steps, title):
            self.states = [{part: snapshot(run, part) for part in parts}]
            self.rows = [step.rows for step in steps]
            for step in steps:
                yield step
                self.states.append({part: snapshot(run, part) for part in parts})

    learnt = {"metadata": [], "text": []}
    for epoch in range(2):
        run.epoch(made.split.kept, watch := Watch(quiet=True))
        for batch, (before, after) in enumerate(pairwise(watch.states)):
            moved = [part for part in parts if not same(before[part], after[part])]
            assert moved == [parts[(batch + epoch) % 2], "head"]
            learnt[moved[0]] += watch.rows[batch].tolist()
    assert sorted(learnt["metadata"]) == sorted(learnt["text"]) == made.split.kept.tolist()


def test_transfer_trains_only_the_last_layer():
    made = fused()
    run = phase_run(made, schedule.HEAD_ALONE)
    before = {part: snapshot(run, part) for part in run.parts}
    run.epoch(made.split.kept, made.progress)
    assert [part for part in run.parts if not same(before[part], snapshot(run, part))] == ["head"]


def test_training_stops_when_validation_does_and_keeps_the_best_epoch():
    labels = np.where(noise(200) < 0.2, "bad", "ok")
    made = trainer(table(sentences(200), labels), epochs=50, patience=2)
    made.fit()
    losses = [epoch["validation"] for epoch in made.history]
    assert len(losses) < 50
    kept = phase_run(made, schedule.TEXT_ALONE).validate(made.split.held)
    assert kept == pytest.approx(min(losses))
    assert kept < losses[-1]


def test_the_seed_decides_the_model():
    def name(seed):
        made = fused(seed=seed, epochs=1)
        made.fit()
        return made.bundle().weights["head.weight"].tobytes()

    assert name(1) == name(1) != name(2)


@pytest.mark.parametrize(("strategy", "killed_after"), [("interleaved", 1), ("transfer-ft", 4)])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, strategy, killed_after):
    class Kill(Progress):
        epochs = 0

        def say(self, line):
            self.epochs += 1
            if self.epochs == killed_after:
                raise KeyboardInterrupt

    whole, broken, resumed = (fused(strategy=strategy, epochs=3, average=0.5) for _ in range(3))
    whole.fit()
    broken.progress, resumed.progress = Kill(), Kill()
    with pytest.raises(KeyboardInterrupt):
        broken.fit(checkpoint=Checkpoint(tmp_path / "state", "run", every=0))
    resumed.progress.epochs = killed_after
    resumed.fit(checkpoint=Checkpoint(tmp_path / "state", "run"))
    # One line says that it resumes, and each other line is an epoch that was still to do.
    assert resumed.progress.epochs - 1 == len(whole.history)
    assert resumed.history == whole.history
    np.testing.assert_equal(resumed.network.weights(), whole.network.weights())


def test_another_runs_checkpoint_is_ignored_and_a_damaged_one_named(tmp_path):
    Checkpoint(tmp_path / "state", "one").save({"phase": 0})
    assert Checkpoint(tmp_path / "state", "another").load() is None
    (tmp_path / "state").write_bytes((tmp_path / "state").read_bytes()[:100])
    with pytest.raises(DataError, match="delete it"):
        Checkpoint(tmp_path / "state", "one").load()


def test_buckets_shorten_batches_and_lose_no_row():
    examples, rows = fused().examples, np.arange(200)
    plain, sorted_ = (examples.shuffled(rows, 20, bucket, [0]) for bucket in (1, 5))
    assert sorted(np.concatenate([batch.rows for batch in sorted_])) == rows.tolist()
    longest = [sum(examples.lengths[b.rows].max() for b in epoch) for epoch in (plain, sorted_)]
    assert longest[1] < longest[0]


@needs_cuda
def test_a_gpu_learns_in_mixed_precision():
    made, test = fused(400, device="cuda"), by_word(90, seed=5)
    made.fit()
    assert made.examples.inputs.is_cuda
    assert (made.probabilities(test).argmax(1) == test.labels()).mean() > 0.95


@needs_cuda
def test_no_step_waits_for_the_gpu():
    class Strict(Progress):
        def steps(self, steps, title):
            torch.cuda.set_sync_debug_mode("error")
            try:
                yield from steps
            finally:
                torch.cuda.set_sync_debug_mode("default")

    made = fused(device="cuda", average=0.5)
    made.network.to("cuda")
    run = phase_run(made, schedule.INTERLEAVED)
    run.epoch(made.split.kept, made.progress)  # Optimisers make their state in the first steps.
    assert np.isfinite(run.epoch(made.split.kept, Strict(quiet=True)))
