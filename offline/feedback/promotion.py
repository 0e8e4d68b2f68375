"""Whether a model may take the place of a registry's current one."""

from typing import NamedTuple

from ...features.errors import DataError
from ...model import Bundle, Classifier
from ..evaluation.comparison import Comparison, compare
from ..evaluation.results import judge
from ..labelled import Labelled

# Recall and false positives trade against each other with the thresholds, which a policy sets.
DECIDING = ("AUC of the score", "macro-F1")


class Trial(NamedTuple):
    comparison: Comparison
    worse: list[str]  # of the deciding figures


def trial(current: Bundle, candidate: Bundle, test: Labelled) -> Trial:
    if len(test.classes) < 2:
        raise DataError(f"every row of {test.name} is {test.benign!r}, so it cannot rank models")
    comparison = compare(judge(Classifier(current), test), judge(Classifier(candidate), test))
    deciding = [change for change in comparison.changes if change.name in DECIDING]
    worse = [f"{c.name} {c.after:.3f} against {c.before:.3f}" for c in deciding if c.worse]
    return Trial(comparison, worse)
