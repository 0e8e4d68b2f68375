"""A bundle, ready to judge texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..features import catalogue
from ..features.catalogue import Matrix
from ..features.text import Tokenizer, Tokens
from .bundle import Bundle
from .cpu_engine import CpuEngine
from .decision import FLAG, REVIEW, Thresholds, decide
from .heads import Heads, combine
from .metadata import Metadata
from .results import Results
from .windows import MAX_EVIDENCE, Indices, TextPass, choose_worst, cut, find_evidence

BATCH = 1024


class Engine(Protocol):
    """Runs a network's two paths, each up to its part of the logits."""

    def text(self, tokens: Tokens, starts: Indices, stops: Indices) -> TextPass: ...

    def metadata(self, inputs: Matrix) -> Matrix: ...


@dataclass(slots=True)
class Reading:
    """What a batch's texts say by themselves."""

    tokens: Tokens
    text_score: NDArray[np.float32]  # calibrated P(not benign); NaN if unscored or no text path
    unscored: NDArray[np.int8]  # 0, or an index into UNSCORED
    text_logits: Matrix  # the text's part of the fused logits
    worst: Indices  # each text's worst window, among those of `starts` and `stops`
    starts: Indices
    stops: Indices
    text_pass: TextPass | None

    @property
    def tweet(self) -> Matrix:
        return self.tokens.tweet

    @property
    def words(self) -> NDArray[np.int32]:
        return self.tokens.words

    @property
    def unknown_words(self) -> NDArray[np.int32]:
        return self.tokens.unknown_words


class Classifier:
    """`score` does everything for bare texts. The stream calls `read`, `fuse` and `evidence`."""

    def __init__(
        self,
        bundle: Bundle,
        device: str = "cpu",
        engine: Callable[[Bundle, Heads], Engine] | None = None,
    ) -> None:
        self.bundle = bundle
        self.classes, self.benign = bundle.classes, bundle.benign
        self.thresholds = bundle.thresholds
        self.tokenizer = Tokenizer(bundle.vocabulary, bundle.lexicons)
        self._heads = Heads.of(bundle)
        self._benign = bundle.classes.index(bundle.benign)
        self.engine = (engine or _choose_engine(bundle, device))(bundle, self._heads)

    @classmethod
    def load(cls, path: str | Path | None = None, device: str = "cpu") -> "Classifier":
        """Loads a bundle's folder, or the shipped model."""
        return cls(Bundle.load(path), device)

    @property
    def name(self) -> str:
        return self.bundle.name

    def read(self, texts: Sequence[str], thresholds: Thresholds | None = None) -> Reading:
        """Tokens, tweet features and the text path. It needs no state.

        A text that is mostly unreadable is scored only if the rest reaches `review`.
        """
        return self.read_tokens(self.tokenizer(texts), thresholds)

    def read_tokens(self, tokens: Tokens, thresholds: Thresholds | None = None) -> Reading:
        rows, classes = len(tokens), len(self.classes)
        starts, stops, firsts = cut(tokens.offsets, self.bundle.config.window)
        worst, score = np.empty(rows, np.int64), np.empty(rows, np.float32)
        logits = np.empty((rows, classes), np.float32)
        if not self.bundle.config.encoder:
            score[:], logits[:] = np.nan, self._heads.text_bias[classes:-1]
            return Reading(
                tokens, score, np.zeros(rows, np.int8), logits, worst, starts, stops, None
            )

        text_pass = self.engine.text(tokens, starts, stops)
        choose_worst(text_pass.logits, firsts, self._benign, worst, score, logits)
        unscored = tokens.unscored
        if np.count_nonzero(unscored):
            # Text that the model cannot read must not hide an insult that it can.
            limits = thresholds or self.thresholds
            review = min(limits.of(name)[0] for name in self.classes if name != self.benign)
            alarming = (score >= review) & (tokens.lengths > 0)
            unscored = unscored * ~alarming
            score[unscored != 0] = np.nan
        return Reading(tokens, score, unscored, logits, worst, starts, stops, text_pass)

    def fuse(self, reading: Reading, features: Matrix, metadata: Metadata | None = None) -> Matrix:
        """Calibrated class probabilities. `features` includes the reading's tweet features."""
        if len(features) != len(reading.unscored):
            raise ValueError("each text needs one row of features")
        if self.bundle.config.metadata:
            scores = self.engine.metadata(self.bundle.metadata.encode(features, metadata))
        else:
            scores = np.zeros_like(reading.text_logits)
        combine(reading.text_logits, scores, self._heads.reach)
        return scores

    def evidence(self, reading: Reading, rows: ArrayLike) -> list[list[tuple[int, int]]]:
        """For each of `rows`, the spans [start, end) of its text that raised its score most."""
        windows = reading.worst[np.asarray(rows, np.int64)]
        if reading.text_pass is None or not len(windows):
            return [[] for _ in windows]
        found = np.empty((len(windows), MAX_EVIDENCE, 2), np.int32)
        counts = np.empty(len(windows), np.int64)
        find_evidence(
            *reading.text_pass.margins(windows),
            reading.starts[windows],
            reading.stops[windows],
            reading.tokens.ids,
            reading.tokens.spans,
            np.empty(self.bundle.config.window, np.float32),
            found,
            counts,
        )
        used = found[np.arange(MAX_EVIDENCE) < counts[:, None]]
        spans = list(zip(used[:, 0].tolist(), used[:, 1].tolist(), strict=True))
        ends = np.cumsum(counts).tolist()
        return [spans[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def probabilities(
        self, texts: Sequence[str], features: Matrix | None = None, metadata: Metadata | None = None
    ) -> Matrix:
        """`fuse` for any number of texts. An unscored text gets the model's guess."""
        scores = np.empty((len(texts), len(self.classes)), np.float32)
        for rows, _, batch in self._batches(texts, features, metadata):
            scores[rows] = batch
        return scores

    def score(
        self, texts: Sequence[str], features: Matrix | None = None, metadata: Metadata | None = None
    ) -> Results:
        """A verdict for each text. Without `features`, its author counts as unseen."""
        results = Results(self.classes, self.benign, len(texts))
        for rows, reading, scores in self._batches(texts, features, metadata):
            scores[reading.unscored != 0] = np.nan
            _, actions, labels = decide(scores, self.classes, self.benign, self.thresholds)
            raised = np.flatnonzero((actions == REVIEW) | (actions == FLAG))
            results.write(rows, scores, actions, labels, reading.unscored)
            if len(raised):
                results.add_evidence(rows.start + raised, self.evidence(reading, raised))
        return results

    def _batches(
        self, texts: Sequence[str], features: Matrix | None, metadata: Metadata | None
    ) -> Iterator[tuple[slice, Reading, Matrix]]:
        if isinstance(texts, str):
            raise TypeError("pass a list of texts, not one string")
        if any(each is not None and len(each) != len(texts) for each in (features, metadata)):
            raise ValueError("each text needs one row of features, and one entry of metadata")
        for start in range(0, len(texts), BATCH):
            rows = slice(start, start + BATCH)
            reading = self.read(texts[rows])
            known = catalogue.unknown(len(reading.tokens))
            if features is not None:
                known[:] = features[rows]
            known[:, catalogue.TWEET] = reading.tweet
            yield rows, reading, self.fuse(reading, known, metadata[rows] if metadata else None)


def _choose_engine(bundle: Bundle, device: str) -> Callable[[Bundle, Heads], Engine]:
    compiled = bundle.config.encoder in ("gru", None)
    if compiled and device == "cpu":
        return CpuEngine
    from .torch_engine import TorchEngine, find_device  # torch takes seconds to import

    on_cpu = find_device(device).type == "cpu"
    return CpuEngine if compiled and on_cpu else partial(TorchEngine, device=device)
