"""Switches a running worker to a new policy or model, and keeps the old one if that is broken."""

import logging
from dataclasses import replace
from pathlib import Path

from ..features.errors import ModstreamError
from ..model import Classifier
from ..model.registry import Registry, same_classes
from .judge import Judge
from .metrics import Metrics
from .policy import Policy

log = logging.getLogger(__name__)


class Reloader:
    """`watch_model` only loads, which may be slow. `apply` alone changes the moderator."""

    def __init__(
        self,
        judge: Judge,
        metrics: Metrics,
        policy: Path | None,
        registry: Registry | None,
        device: str,
    ) -> None:
        self._judge, self._metrics, self._device = judge, metrics, device
        self._path, self._registry = policy, registry
        self._model: Classifier = judge.moderator.model
        self._content = self._read_policy()
        self._complaints: dict[str, str] = {}
        metrics.use(self._model.name, judge.moderator.policy.version)

    def _read_policy(self) -> bytes | None:
        try:
            return Policy.read(self._path) if self._path else None
        except ModstreamError:
            return b""

    def apply(self) -> None:
        old, model = self._judge.moderator, self._model
        # A file is taken once it has stood still, so never while it is half written.
        content, before = self._read_policy(), self._content
        self._content = content
        if self._path and content == before and content != old.policy.content:
            try:
                self._switch(old.model, Policy.load(self._path, old.model))
                self._complaints.pop("policy", None)
            except ModstreamError as error:
                self._refuse("policy", error)
        if model is not old.model:
            self._switch(model, self._judge.moderator.policy.for_model(model))

    def _switch(self, model: Classifier, policy: Policy) -> None:
        self._judge.moderator = replace(self._judge.moderator, model=model, policy=policy)
        self._metrics.use(model.name, policy.version)
        log.info("now using the model %s and the policy %s", model.name, policy.version)

    def watch_model(self) -> None:
        if self._registry is None:
            return
        try:
            name = self._registry.current()
            if name != self._model.name:
                bundle = self._registry.load(name)
                if not same_classes(bundle, self._model.bundle):
                    raise ModstreamError(f"the model {name} has other classes")
                model = Classifier(bundle, self._device)
                model.score(["a plain sentence"])  # Any first-call cost is paid here.
                self._model = model
            self._complaints.pop("model", None)
        except Exception as error:  # Whatever a new model does, the one in use goes on.
            self._refuse("model", error)

    def _refuse(self, what: str, error: Exception) -> None:
        if self._complaints.get(what) != str(error):
            self._complaints[what] = str(error)
            self._metrics.reload_failures.labels(what).inc()
            log.error("keeping the %s in use: %s", what, error)
