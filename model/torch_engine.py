"""Serves any encoder with torch: on a GPU in half precision, or on a CPU."""

import numpy as np
import torch

from ..features.catalogue import Matrix
from ..features.errors import ModstreamError
from ..features.text import Tokens
from .batches import TextBatch, send
from .bundle import Bundle
from .encoders import at_end
from .heads import Heads
from .network import Network
from .windows import Indices, TextPass

# Tokens in one pass, padding included. It bounds the memory for any batch.
_BUDGET = {"cpu": 4_096, "cuda": 131_072}


def find_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if name != "cpu" and (kind != "cuda" or (index and not index.isdecimal())):
        raise ModstreamError(f"no device {name!r}: use cpu, cuda, cuda:N or auto")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise ModstreamError(f"cannot use {name}: torch finds {torch.cuda.device_count()} GPUs")
    return torch.device(name)


class TorchEngine:
    def __init__(self, bundle: Bundle, heads: Heads, device: str = "cpu") -> None:
        self._device = find_device(device)
        with torch.random.fork_rng(devices=[]):  # serving must not disturb a seeded training run
            self._network = Network.from_bundle(bundle).to(self._device)
        if self._network.text and self._device.type == "cuda":
            self._network.text.half()
        self._heads, self._bias, self._metadata_head = (
            torch.tensor(array, device=self._device)
            for array in (heads.text, heads.text_bias, heads.metadata)
        )

    @torch.inference_mode()
    def text(self, tokens: Tokens, starts: Indices, stops: Indices) -> TextPass:
        path = self._network.text
        assert path is not None
        # Windows of like length go together, so that little is padding.
        order = np.argsort(starts - stops, kind="stable")
        outputs, done, written = [self._bias[:0]], 0, 0
        margins, firsts = [self._bias[:0]], np.empty_like(starts)
        while done < len(order):
            longest = max(stops[order[done]] - starts[order[done]], 1)
            group = order[done : done + max(_BUDGET[self._device.type] // longest, 1)]
            batch = TextBatch.of(tokens, starts[group], stops[group]).to(self._device)
            running = path.encoder.running(path.vectors(batch), batch).float()
            outputs.append((at_end(running, batch.lengths) @ self._heads.T + self._bias).flatten())
            margins.append((running @ self._heads[-1] + self._bias[-1]).flatten())
            firsts[group] = written + longest * np.arange(len(group))
            done, written = done + len(group), written + longest * len(group)
        # One copy back, and so one wait for the device.
        both = torch.cat([*margins, *outputs]).cpu().numpy()
        logits = np.empty((len(order), len(self._bias)), np.float32)
        logits[order] = both[written:].reshape(logits.shape)
        return TextPass(logits, lambda windows: (both, firsts[windows]))

    @torch.inference_mode()
    def metadata(self, inputs: Matrix) -> Matrix:
        assert self._network.metadata is not None
        values = self._network.metadata(send(torch.from_numpy(inputs), self._device))
        return (values @ self._metadata_head.T).cpu().numpy()
