"""How the loop trains."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    strategy: str = "interleaved"
    epochs: int = 100  # At most, for each phase of the strategy.
    patience: int = 4  # Epochs without a lower validation loss that end a phase.
    batch: int = 128
    rate: float = 2e-3
    embedding_rate: float = 2e-3
    weight_decay: float = 0.01
    decay: bool = False  # Whether the rates fall in a line to zero at the last of `epochs`.
    average: float = 0.0  # Half-life, in epochs, of the average of weights that is kept. 0 is off.
    bucket: int = 1  # This many batches at a time are sorted by length, for shorter recurrences.
    device: str = "cpu"
    seed: int = 0
