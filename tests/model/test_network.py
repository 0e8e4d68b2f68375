"""The training network's hand-written parts, each held to torch's own."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from modstream.features.text import Tokenizer
from modstream.model import linear
from modstream.model.batches import Batcher
from modstream.model.network import Network
from modstream.model.optimizer import RowAdam
from modstream.model.recurrence import Recurrence
from tests.model.random_bundles import random_bundle, random_posts


@pytest.fixture(autouse=True)
def seeded_float32(monkeypatch):
    monkeypatch.setattr(linear, "HAS_BFLOAT16", False)
    torch.manual_seed(0)


def batcher(bundle, max_length=64, respell=0.0):
    tokenizer = Tokenizer(bundle.vocabulary)
    return Batcher(tokenizer, tokenizer(random_posts()[0]), max_length, respell)


def assert_same_with_gradients(ours, theirs, parameters):
    direction = torch.randn_like(ours)
    found = [(out, *torch.autograd.grad(out, parameters, direction)) for out in (ours, theirs)]
    for own, expected in zip(*found, strict=True):
        assert (own - expected).norm() <= 0.005 * expected.norm()


@pytest.mark.parametrize("pooling", ["max", "last", "attention"])
def test_the_unpadded_gru_has_torchs_outputs_and_gradients(pooling):
    bundle = random_bundle(hidden=32, pooling=pooling)
    path, batch = Network.from_bundle(bundle).text, batcher(bundle)(range(70))
    gru, vectors = path.encoder, path.vectors(batch).detach().requires_grad_()
    padded = gru.pool(gru.padded_states(vectors, batch), batch.lengths)
    assert_same_with_gradients(gru(vectors, batch), padded, [vectors, *gru.parameters()])


def test_recurrent_dropout_masks_only_what_the_weights_see():
    parameters = [torch.randn(size) / 3 for size in ((5, 48), (48, 16), (48,))]
    inputs, weight, bias = (each.requires_grad_() for each in parameters)
    mask, states = 2.0 * (torch.rand(1, 16) < 0.5), [torch.zeros(16)]
    for step in inputs:
        own, carried = step.view(3, 16), (weight @ (states[-1] * mask[0]) + bias).view(3, 16)
        reset, update = (own + carried)[:2].sigmoid()
        states.append((own[2] + reset * carried[2]).tanh().lerp(states[-1], update))
    ours = Recurrence.apply(inputs, weight, bias, torch.arange(5), torch.tensor([5]), mask)
    assert_same_with_gradients(ours, torch.stack(states[1:]), parameters)


def test_row_adam_steps_as_sparse_adam_does():
    start, tables = torch.randn(9, 4), []
    for kind in (RowAdam, torch.optim.SparseAdam):
        table = torch.nn.Embedding.from_pretrained(start.clone(), freeze=False, sparse=True)
        optimizer = kind(table.parameters(), lr=0.1)
        for rows in ([0, 3], [3, 5, 1], [0]):
            optimizer.zero_grad()
            table(torch.tensor(rows)).square().sum().backward()
            optimizer.step()
        tables.append(table.weight.detach())
    assert torch.allclose(*tables, atol=1e-6) and not torch.equal(tables[0], start)


def test_training_batches_are_cut_and_may_read_known_words_by_their_n_grams():
    bundle = random_bundle()
    plain, respelt = (batcher(bundle, 5, share)(range(70)) for share in (0.0, 1.0))
    assert plain.longest == 5 and len(plain.words) > 0
    assert len(respelt.words) == 0 and len(respelt.bags) == len(plain.words) + len(plain.bags)


def test_a_longer_vocabulary_inherits_the_known_words_rows():
    bundle = random_bundle()
    network = Network(replace(bundle.config, words=bundle.config.words + 3))
    network.inherit(bundle)
    for name, array in network.weights().items():
        assert np.array_equal(array[: len(bundle.weights[name])], bundle.weights[name])
