"""Where training starts, and how it runs, when the user does not say."""

from dataclasses import replace

import numpy as np

from ...model.bundle import DEFAULT, Bundle
from ...model.torch_engine import find_device
from ..labelled import Labelled, fold
from .progress import Progress
from .settings import Settings
from .trainer import Recipe

HIDDEN = 0.1  # The share of rows that are shown without their author's and platform's features.
PATIENT_STEPS = 150  # On a tiny file, three epochs are too few steps to show any gain.


def default_recipe(
    data: Labelled, base: Bundle | None, from_scratch: bool, device: str, seed: int
) -> Recipe:
    """Starts from `base` or else the shipped model, unless that has seen the data."""
    shipped = base or Bundle.load(DEFAULT)
    if not base and not from_scratch and data.name in shipped.info.get("trained_on", ()):
        Progress().say(f"the shipped model has seen {data.name}, so training starts from scratch")
        from_scratch = True
    settings = replace(default_settings(len(data)), device=str(find_device(device)), seed=seed)
    if from_scratch:
        return Recipe(settings, lexicons=shipped.lexicons, hidden=HIDDEN)
    return Recipe(settings, shipped, encoder=shipped.config.encoder or "gru", hidden=HIDDEN)


def default_settings(rows: int) -> Settings:
    # About a hundred steps an epoch or more, up to the paper's batch of 512.
    batch = int(2 ** np.clip(np.floor(np.log2(rows / 100)), 5, 9))
    patience = max(3, PATIENT_STEPS * batch // rows)
    return Settings(patience=patience, batch=batch, rate=4e-3, embedding_rate=1.5e-3, average=1.0)


def with_encoder(recipe: Recipe, encoder: str, strategy: str) -> Recipe:
    settings = replace(recipe.settings, strategy=strategy)
    if encoder != "gru":
        # DISCo's encoders compute their padding, and the deep ones need a gentler rate.
        settings = replace(settings, bucket=16, rate=1e-3)
    return replace(recipe, settings=settings, encoder=encoder)


def in_classes_of(base: Bundle, data: Labelled) -> Labelled:
    """The data under the model's own classes if it has no others, so that one can replace it."""
    own = {fold(name): name for name in (base.benign, *base.classes)}
    if data.benign != fold(base.benign) or not set(data.classes) <= set(own):
        return data
    rows = data.rows.with_columns(data.rows["label"].replace(own))
    return replace(data, rows=rows, classes=tuple(own.values()))
