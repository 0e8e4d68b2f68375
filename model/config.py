"""The shape of a network. Serving reads it without torch."""

from dataclasses import dataclass

from ..features.errors import ModstreamError

ENCODERS = ("gru", "mlp", "cnn", "lstm", "convlstm")
POOLINGS = ("max", "last", "attention")

# Standard deviations. An absurd count must act like a large one, not swamp the other inputs.
INPUT_LIMIT = 8.0
NORM_EPSILON = 1e-5


@dataclass(frozen=True)
class NetworkConfig:
    words: int
    buckets: int
    classes: int
    metadata: int = 0  # inputs of the metadata path; 0 makes a text-only model
    encoder: str | None = "gru"  # None makes a metadata-only model
    pooling: str = "max"  # of the GRU's or an LSTM's states
    embedding: int = 200
    hidden: int = 128
    recurrent_dropout: float = 0.5
    dropout: float = 0.0  # of the embeddings and the pooled vector
    window: int = 64  # tokens judged together; longer texts get several windows
    metadata_layers: tuple[int, ...] = (512, 245, 128, 64, 32, 128)
    metadata_bound: float | None = None  # the most that metadata may move any log-odds

    def __post_init__(self) -> None:
        if self.encoder is not None and self.encoder not in ENCODERS:
            raise ModstreamError(f"no encoder {self.encoder!r}: choose from {', '.join(ENCODERS)}")
        if self.pooling not in POOLINGS:
            raise ModstreamError(f"no pooling {self.pooling!r}: choose from {', '.join(POOLINGS)}")
        if self.encoder is None and not self.metadata:
            raise ModstreamError("a model without a text path needs metadata that varies")
        if self.classes < 2:
            raise ModstreamError("a model needs at least two classes")
        if min(self.window, self.hidden, self.embedding, *self.metadata_layers) < 1:
            raise ModstreamError("a network's window and widths must be at least 1")
        if self.metadata_bound is not None and not self.metadata_bound > 0:
            raise ModstreamError("the metadata bound must be above 0")

    @property
    def fused(self) -> bool:
        return self.encoder is not None and self.metadata > 0

    @property
    def text_width(self) -> int:
        """The width of the text path's output."""
        return {None: 0, "mlp": 50}.get(self.encoder, self.hidden)
