"""One run of `modstream train`: resumable, from rows to a saved bundle."""

import hashlib
from dataclasses import replace
from pathlib import Path

from ...model.bundle import Bundle
from ..labelled import Labelled
from .checkpoint import Checkpoint
from .progress import Progress
from .trainer import Recipe, Trainer


def train(data: Labelled, recipe: Recipe, out: Path) -> Labelled:
    """Saves the model in `out`, and returns the validation rows."""
    trainer, say = Trainer(data, recipe), Progress().say
    say(f"validating on {trainer.split.describe()}")
    start = recipe.base.name if recipe.base else recipe.vectors or "random weights"
    say(
        f"starting from {start}: {len(trainer.vocabulary.words):,} words, {trainer.length} tokens "
        f"a text, {trainer.metadata.width} metadata inputs, on {recipe.settings.device}"
    )
    if not trainer.reads_text:
        say("this model will judge by its metadata alone, and read no text")
    out = out.resolve()
    checkpoint = Checkpoint(out.with_name(f"{out.name}.checkpoint"), fingerprint(data, recipe))
    trainer.fit(checkpoint=checkpoint)
    trainer.bundle(out.name).save(out)
    checkpoint.remove()
    return data.take(trainer.split.held)


def fingerprint(data: Labelled, recipe: Recipe) -> str:
    """Changes with anything that would change the trained model."""
    base: Bundle | None = recipe.base
    digest = hashlib.sha256(repr((replace(recipe, base=None), base and base.name)).encode())
    digest.update(repr((data.classes, data.rows.columns)).encode())
    digest.update(data.rows.hash_rows().to_numpy().tobytes())
    return digest.hexdigest()
