"""The text encoders: the unified paper's GRU, and DISCo's MLP, CNN, LSTM and convolutional LSTM.

Each takes the batch's distinct word vectors. `forward` gives one vector a text, and `running` that
vector as it stood after each token, which is where evidence comes from. Padding has no effect.
"""

import warnings

import torch
from torch import Tensor, nn
from torch.nn import functional

from .batches import TextBatch
from .config import NetworkConfig
from .linear import linear
from .recurrence import Recurrence, max_pool
from .simd import LANES


def at_end(running: Tensor, lengths: Tensor) -> Tensor:
    """[texts, steps, width] at each text's last step. An empty text gives zeros."""
    last = (lengths - 1).clamp(min=0)[:, None, None].expand(-1, 1, running.shape[2])
    return running.gather(1, last)[:, 0] * (lengths > 0)[:, None]


def _is_padding(steps: Tensor, lengths: Tensor) -> Tensor:
    return (torch.arange(steps.shape[1], device=steps.device) >= lengths[:, None])[..., None]


def _running_mean(steps: Tensor) -> Tensor:
    counts = torch.arange(1, steps.shape[1] + 1, device=steps.device)[:, None]
    return (steps.float().cumsum(1) / counts).to(steps.dtype)


class Pool(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.kind = config.pooling
        if self.kind == "attention":
            self.attention = nn.Parameter(torch.zeros(config.hidden))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        if self.kind == "last":
            return at_end(states, lengths)
        padding = _is_padding(states, lengths)
        if self.kind == "max":
            pooled = states.masked_fill(padding, -1).amax(1)
        else:
            weights = (states @ self.attention)[..., None].masked_fill(padding, -1e4)
            pooled = (weights.softmax(1) * states).sum(1)
        return pooled * (lengths > 0)[:, None]

    def running(self, states: Tensor) -> Tensor:
        if self.kind != "attention":
            return states.cummax(1).values if self.kind == "max" else states
        weights = (states @ self.attention)[..., None].double()
        weights = (weights - weights.amax(1, keepdim=True)).exp()
        return ((weights * states).cumsum(1) / weights.cumsum(1)).to(states.dtype)


class Gru(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.rnn = nn.GRU(config.embedding, config.hidden, batch_first=True)
        self.pool = Pool(config)
        self.recurrent_dropout = config.recurrent_dropout

    def forward(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        if vectors.device.type != "cpu" or self.rnn.hidden_size % LANES:
            return self.pool(self.padded_states(vectors, batch), batch.lengths)
        weight, recurrent, bias, recurrent_bias = self.rnn.parameters()
        states = Recurrence.apply(
            linear(vectors, weight, bias, self.training),
            recurrent,
            recurrent_bias,
            batch.tokens,
            batch.lengths,
            self._mask(len(batch.lengths), vectors.device),
        )
        assert isinstance(states, Tensor)
        if self.pool.kind == "max":
            return max_pool(states, batch.lengths)
        return self.pool(batch.pad(states), batch.lengths)

    def running(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        return self.pool.running(self.padded_states(vectors, batch))

    def padded_states(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        """torch's own GRU, which is cuDNN on a GPU."""
        inputs = batch.pad(vectors, batch.tokens)
        if not (self.training and self.recurrent_dropout):
            return self.rnn(inputs)[0]
        # cuDNN has no recurrent dropout, so the texts of a batch share a mask on the weights.
        weight, recurrent, *biases = self.rnn.parameters()
        weights = [weight, recurrent * self._mask(1, inputs.device), *biases]
        first = inputs.new_zeros(1, len(inputs), self.rnn.hidden_size)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "RNN module weights are not part of single")
            return torch.gru(inputs, first, weights, True, 1, 0.0, True, False, True)[0]

    def _mask(self, rows: int, device: torch.device) -> Tensor:
        ones = torch.ones(rows, self.rnn.hidden_size, device=device)
        return functional.dropout(ones, self.recurrent_dropout, self.training)


class Mlp(nn.Module):
    """200 x 200 x 50 over the mean of the word vectors."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(config.embedding),
            *(nn.Linear(config.embedding, 200), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(200, 200), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(200, config.text_width), nn.ReLU()),
        )

    def forward(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        means = functional.embedding_bag(
            batch.tokens, vectors, batch.lengths.cumsum(0) - batch.lengths
        )
        return self.layers(means) * (batch.lengths > 0)[:, None]

    def running(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        return self.layers(_running_mean(batch.pad(vectors, batch.tokens)))


class _Convolutions(nn.Module):
    """ReLU layers of kernel 5, with max pooling by two after the first `before_pooling`."""

    def __init__(self, config: NetworkConfig, count: int, before_pooling: int) -> None:
        super().__init__()
        widths = [config.embedding, *[config.hidden] * (count - 1)]
        layers = [nn.Conv1d(width, config.hidden, 5, padding=2) for width in widths]
        for layer in layers:  # torch's default shrinks the signal to nothing over seven layers
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self.layers, self.before_pooling = nn.ModuleList(layers), before_pooling

    def forward(self, vectors: Tensor, batch: TextBatch) -> tuple[Tensor, Tensor]:
        steps, lengths = batch.pad(vectors, batch.tokens), batch.lengths
        for depth, layer in enumerate(self.layers, 1):
            steps = layer(steps.mT).mT.relu().masked_fill(_is_padding(steps, lengths), 0)
            if depth == self.before_pooling:
                steps = functional.max_pool1d(steps.mT, 2, ceil_mode=True).mT
                lengths = (lengths + 1) // 2
        return steps, lengths


def _per_token(halved: Tensor, batch: TextBatch) -> Tensor:
    return halved.repeat_interleave(2, dim=1)[:, : batch.longest]


class Cnn(nn.Module):
    """Four convolutions, max pooling, three more, and average pooling."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.convolutions = _Convolutions(config, 7, before_pooling=4)

    def forward(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        steps, lengths = self.convolutions(vectors, batch)
        return steps.sum(1) / lengths.clamp(min=1)[:, None]

    def running(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        return _per_token(_running_mean(self.convolutions(vectors, batch)[0]), batch)


class Lstm(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.rnn = nn.LSTM(config.embedding, config.hidden, batch_first=True)
        self.pool = Pool(config)

    def forward(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        return self.pool(self.rnn(batch.pad(vectors, batch.tokens))[0], batch.lengths)

    def running(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        return self.pool.running(self.rnn(batch.pad(vectors, batch.tokens))[0])


class ConvLstm(nn.Module):
    """Two convolutions, max pooling, and an LSTM."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.convolutions = _Convolutions(config, 2, before_pooling=2)
        self.rnn = nn.LSTM(config.hidden, config.hidden, batch_first=True)
        self.pool = Pool(config)

    def forward(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        steps, lengths = self.convolutions(vectors, batch)
        return self.pool(self.rnn(steps)[0], lengths)

    def running(self, vectors: Tensor, batch: TextBatch) -> Tensor:
        steps, _ = self.convolutions(vectors, batch)
        return _per_token(self.pool.running(self.rnn(steps)[0]), batch)


Encoder = Gru | Mlp | Cnn | Lstm | ConvLstm
BY_NAME: dict[str, type[Encoder]] = {
    "gru": Gru,
    "mlp": Mlp,
    "cnn": Cnn,
    "lstm": Lstm,
    "convlstm": ConvLstm,
}
