"""The networks, the bundle on disk, and fast inference. Serving a GRU on a CPU needs no torch."""

from ..features.text import UNSCORED
from .bundle import Bundle
from .classifier import Classifier, Reading
from .decision import ACTIONS, Thresholds
from .results import Result

__all__ = ["ACTIONS", "UNSCORED", "Bundle", "Classifier", "Reading", "Result", "Thresholds"]
