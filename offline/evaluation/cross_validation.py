"""Judges every row with a model that was trained without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...features.errors import DataError
from ...model import Classifier
from ..labelled import Labelled
from ..splits import Split
from ..training.progress import Progress
from ..training.trainer import Recipe, Trainer
from .baselines import run_baseline
from .metrics import Predictions
from .results import Judged, judge


def cross_validate(
    data: Labelled, folds: Sequence[Split], recipe: Recipe, baselines: Sequence[str]
) -> tuple[Judged, dict[str, Predictions]]:
    """The pooled verdicts of the network, and the pooled predictions of each baseline."""
    if len(folds) < 2:
        raise DataError(f"{data.name} has too few authors or texts to split: try --split random")
    parts: list[Judged] = []
    others: dict[str, list[Predictions]] = {name: [] for name in baselines}
    for number, split in enumerate(folds, 1):
        Progress().say(f"fold {number} of {len(folds)}: {split.describe()}")
        train, test = data.take(split.kept), data.take(split.held)
        trainer = Trainer(train, recipe)
        trainer.fit()
        parts.append(judge(Classifier(trainer.bundle(), recipe.settings.device), test))
        for name, found in others.items():
            found.append(run_baseline(name, train, test))
    judged = Judged(
        f"modstream, {len(folds)} folds",
        data.take(np.concatenate([split.held for split in folds])),
        pool([part.predictions for part in parts]),
        np.concatenate([part.actions for part in parts]),
        None,
    )
    return judged, {name: pool(found) for name, found in others.items()}


def pool(parts: Sequence[Predictions]) -> Predictions:
    arrays = ("labels", "probabilities", "weights")
    return replace(
        parts[0], **{name: np.concatenate([getattr(p, name) for p in parts]) for name in arrays}
    )
