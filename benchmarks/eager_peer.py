"""The same network in eager torch, as an engine for `Classifier`: `nn.GRU` on a padded batch."""

import numpy as np
import torch

from modstream.features.catalogue import Matrix
from modstream.features.text import Tokens
from modstream.model.batches import TextBatch
from modstream.model.bundle import Bundle
from modstream.model.heads import Heads
from modstream.model.network import Network
from modstream.model.windows import Indices, TextPass


class EagerEngine:
    def __init__(self, bundle: Bundle, heads: Heads, device: str = "cpu") -> None:
        torch.set_num_threads(1)  # more threads cost more CPU time an event
        self._network, self._device = Network.from_bundle(bundle).to(device), device
        self._heads, self._bias, self._metadata_head = (
            torch.tensor(array, device=device)
            for array in (heads.text, heads.text_bias, heads.metadata)
        )

    @torch.inference_mode()
    def text(self, tokens: Tokens, starts: Indices, stops: Indices) -> TextPass:
        path, batch = self._network.text, TextBatch.of(tokens, starts, stops).to(self._device)
        states = path.encoder.padded_states(path.vectors(batch), batch)
        logits = path.encoder.pool(states, batch.lengths) @ self._heads.T + self._bias

        @torch.inference_mode()
        def margins(windows: Indices) -> tuple[Matrix, Indices]:
            running = path.encoder.pool.running(states[windows])
            found = (running @ self._heads[-1] + self._bias[-1]).flatten().cpu().numpy()
            return found, batch.longest * np.arange(len(windows))

        return TextPass(logits.cpu().numpy(), margins)

    @torch.inference_mode()
    def metadata(self, inputs: Matrix) -> Matrix:
        values = self._network.metadata(torch.from_numpy(inputs).to(self._device))
        return (values @ self._metadata_head.T).cpu().numpy()
