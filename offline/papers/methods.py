"""The models that the papers compare, each trained and tested on one fold."""

import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import OneHotEncoder, normalize

from ...features import catalogue
from ...model import Bundle, Classifier
from ..evaluation import baselines
from ..evaluation.metrics import Floats
from ..labelled import Labelled
from ..splits import Split
from ..training import schedule
from ..training.defaults import default_recipe, with_encoder
from ..training.progress import Progress
from ..training.trainer import Recipe, Trainer, load_vectors
from .authors import with_author_features

QUIET = Progress(quiet=True)


class Fold:
    """One split of a set, with what several methods share."""

    def __init__(self, data: Labelled, split: Split, recipe: Recipe) -> None:
        self.data, self.split, self.recipe = data, split, recipe
        self.train, self.test = data.take(split.kept), data.take(split.held)
        self.pretrained: dict[tuple[Any, ...], dict[str, Any]] = {}  # A path's weights.

    @cached_property
    def with_authors(self) -> tuple[Labelled, Labelled]:
        data = with_author_features(self.data, self.split.kept)
        return data.take(self.split.kept), data.take(self.split.held)


@dataclass(frozen=True)
class Neural:
    """The paper's network. `groups` are the catalogue's, "own", or single features."""

    strategy: str
    groups: tuple[str, ...] = ()
    encoder: str = "gru"

    def predict(self, fold: Fold) -> Floats:
        names = [f.name for f in catalogue.FEATURES if {f.group, f.name} & set(self.groups)]
        recipe = replace(
            with_encoder(fold.recipe, self.encoder, self.strategy),
            features=names,
            own_metadata="own" in self.groups,
        )
        replayed = {"user", "network"} & set(self.groups)
        train, test = fold.with_authors if replayed else (fold.train, fold.test)
        trainer = Trainer(train, recipe, QUIET)
        for phase in schedule.STRATEGIES[self.strategy]:
            self._run(phase, trainer, fold)
        return trainer.probabilities(test)

    def _run(self, phase: schedule.Phase, trainer: Trainer, fold: Fold) -> None:
        """A path is trained alone once a fold, for its own row and for both kinds of transfer."""
        if phase.output == "fused":
            return trainer.fit([phase])
        key = (phase.output, self.encoder if phase.output == "text" else self.groups)
        parts = {name: getattr(trainer.network, name) for name in phase.turns[0]}
        if key not in fold.pretrained:
            trainer.fit([phase])
            fold.pretrained[key] = {n: copy.deepcopy(p.state_dict()) for n, p in parts.items()}
        for name, part in parts.items():
            part.load_state_dict(fold.pretrained[key][name])
        return None


@dataclass(frozen=True)
class Default:
    """What `modstream train` makes with no options, as it is served."""

    # Part of a saved run's key, so that a new shipped model is measured anew.
    start: str = field(default_factory=lambda: Bundle.load().name)

    def predict(self, fold: Fold) -> Floats:
        settings, test = fold.recipe.settings, fold.test
        recipe = default_recipe(fold.train, None, False, settings.device, settings.seed)
        recipe = replace(recipe, settings=replace(recipe.settings, epochs=settings.epochs))
        trainer = Trainer(fold.train, recipe, QUIET)
        trainer.fit()
        return Classifier(trainer.bundle(), settings.device).probabilities(test.texts())


@dataclass(frozen=True)
class Baseline:
    """A scikit-learn model, with DISCo's columns for anonymity or the author's id at a scale."""

    name: str
    anonymous: float = 0
    user_id: float = 0

    def predict(self, fold: Fold) -> Floats:
        make_features, make_model = baselines.BASELINES[self.name]
        features, train, test = make_features(), fold.train, fold.test
        known, unseen = [features.fit_transform(train.texts())], [features.transform(test.texts())]
        for column, scale in (("anonymous", self.anonymous), ("author_id", self.user_id)):
            if scale:
                # All anonymous authors share one id, as in the paper.
                ids = pl.col(column).cast(pl.String).fill_null("")
                encoder = OneHotEncoder(handle_unknown="ignore")
                known.append(scale * encoder.fit_transform(train.rows.select(ids).to_numpy()))
                unseen.append(scale * encoder.transform(test.rows.select(ids).to_numpy()))
        known, unseen = (sparse.hstack(part, "csr", np.float32) for part in (known, unseen))
        return baselines.fit_and_predict(make_model(), train, known, test, unseen).probabilities


@dataclass(frozen=True)
class Representation:
    """Logistic regression on word "counts", or on the mean of "pretrained" or "own" vectors."""

    kind: str

    def predict(self, fold: Fold) -> Floats:
        counter, train, test = baselines.counts(), fold.train, fold.test
        known, unseen = counter.fit_transform(train.texts()), counter.transform(test.texts())
        if self.kind != "counts":
            vectors = self._vectors(counter.get_feature_names_out().tolist(), known, fold.recipe)
            known, unseen = (_mean(counts, vectors) for counts in (known, unseen))
        model = baselines.logistic_regression()
        return baselines.fit_and_predict(model, train, known, test, unseen).probabilities

    def _vectors(self, words: list[str], counts: Any, recipe: Recipe) -> Any:
        if self.kind == "own":
            # Latent semantic analysis stands in for GloVe trained on the set.
            analysis: Any = TruncatedSVD(min(200, len(words) - 1), random_state=0)
            return normalize(analysis.fit(counts.sign()).components_.T)
        if recipe.vectors:
            return np.nan_to_num(load_vectors(recipe.vectors, words))
        return np.random.default_rng(0).normal(size=(len(words), 200))


def _mean(counts: Any, vectors: Floats) -> Floats:
    return counts @ vectors / np.maximum(1, np.asarray(counts.sum(1)))


Method = Neural | Default | Baseline | Representation
