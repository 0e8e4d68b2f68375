"""The paper's training strategies, each as a schedule of what is trainable."""

from dataclasses import dataclass
from typing import Literal

Output = Literal["text", "metadata", "fused"]

# A network's parts, by attribute name. A path's own head goes with the path.
TEXT = ("text", "text_head")
METADATA = ("metadata", "metadata_head")
HEAD = ("head",)


@dataclass(frozen=True)
class Phase:
    """Training until `output` stops improving. `turns` take the mini-batches in rotation."""

    name: str
    output: Output
    turns: tuple[tuple[str, ...], ...]

    def trainable(self, epoch: int, batch: int) -> tuple[str, ...]:
        return self.turns[(batch + epoch) % len(self.turns)]


TEXT_ALONE = Phase("text", "text", (TEXT,))
METADATA_ALONE = Phase("metadata", "metadata", (METADATA,))
HEAD_ALONE = Phase("head", "fused", (HEAD,))
TOGETHER = Phase("both paths", "fused", (TEXT + METADATA + HEAD,))
INTERLEAVED = Phase("interleaved", "fused", (METADATA + HEAD, TEXT + HEAD))

STRATEGIES = {
    "interleaved": (INTERLEAVED,),
    "naive": (TOGETHER,),
    "transfer": (TEXT_ALONE, METADATA_ALONE, HEAD_ALONE),
    "transfer-ft": (TEXT_ALONE, METADATA_ALONE, TOGETHER),
    "text": (TEXT_ALONE,),
    "metadata": (METADATA_ALONE,),
}
