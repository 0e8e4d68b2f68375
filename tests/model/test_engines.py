import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from modstream.features.catalogue import TWEET
from modstream.features.errors import ModstreamError
from modstream.model import Classifier
from modstream.model.config import ENCODERS, POOLINGS
from modstream.model.cpu_engine import CpuEngine
from modstream.model.metadata import MetadataEncoder
from modstream.model.torch_engine import TorchEngine
from modstream.model.windows import cut
from tests.model.random_bundles import random_bundle, random_posts, trained_probabilities

GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))
SHAPES = [
    *({"encoder": encoder} for encoder in (*ENCODERS, None)),
    *({"encoder": e, "pooling": p} for e in ("gru", "lstm") for p in ("last", "attention")),
    {"inputs": MetadataEncoder()},
    {"metadata_bound": None},
    {"hidden": 128},
]
TEXTS, FEATURES = random_posts()


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_serving_is_within_a_hundredth_of_the_training_network(shape, device):
    model = Classifier(random_bundle(**shape), device)
    expected = trained_probabilities(model, TEXTS, FEATURES)
    assert expected.std(axis=0).max() > 0.03  # or agreement would show nothing
    assert model.probabilities(TEXTS, FEATURES) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("device", ["cpu", GPU])
def test_so_is_the_shipped_model(device):
    model = Classifier.load(device=device)
    expected = trained_probabilities(model, TEXTS, FEATURES)
    assert model.probabilities(TEXTS, FEATURES) == pytest.approx(expected, abs=0.01)


def test_so_is_the_path_for_cpus_without_avx():
    script = """
import pickle, sys
from modstream.model import Classifier, simd

bundle, tokens, features = pickle.load(sys.stdin.buffer)
model = Classifier(bundle)
pickle.dump((simd.LANES, model.fuse(model.read_tokens(tokens), features)), sys.stdout.buffer)
"""
    # The child gets tokens, not texts, and so need not compile the tokeniser.
    model, features = Classifier(random_bundle()), FEATURES.copy()
    tokens = model.tokenizer(TEXTS)
    features[:, TWEET] = tokens.tweet
    printed = subprocess.check_output(
        [sys.executable, "-c", script],
        input=pickle.dumps((model.bundle, tokens, features)),
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    )
    lanes, scores = pickle.loads(printed)
    assert lanes == 4
    assert scores == pytest.approx(trained_probabilities(model, TEXTS, FEATURES), abs=0.01)


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("pooling", POOLINGS)
def test_both_engines_give_the_same_margin_after_each_token(pooling, device):
    bundle, found = random_bundle(pooling=pooling, window=8), []
    for engine in (CpuEngine, lambda *parts: TorchEngine(*parts, device)):
        model = Classifier(bundle, engine=engine)
        tokens = model.tokenizer(TEXTS)
        starts, stops, _ = cut(tokens.offsets, 8)
        margins, firsts = model.engine.text(tokens, starts, stops).margins(np.arange(len(starts)))
        places = map(slice, firsts, firsts + stops - starts)
        found.append(np.concatenate([margins[place] for place in places]))
    assert found[0] == pytest.approx(found[1], abs=0.05)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_a_score_does_not_depend_on_the_rest_of_the_batch(encoder):
    model = Classifier(random_bundle(encoder=encoder, window=16))
    alone = [model.probabilities([text], FEATURES[[row]])[0] for row, text in enumerate(TEXTS)]
    together = model.probabilities(TEXTS, FEATURES)
    assert np.abs(together - alone).max() <= (0 if encoder == "gru" else 1e-4)


def test_threads_may_share_a_classifier():
    model = Classifier(random_bundle(hidden=128))
    batches = [TEXTS[start:] * 10 for start in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for batch, scores in zip(batches, pool.map(model.probabilities, batches), strict=True):
            assert np.array_equal(scores, model.probabilities(batch))


def test_huge_weights_do_not_overflow_the_integer_sums():
    bundle = random_bundle(hidden=128)
    bundle.weights["text.encoder.rnn.weight_hh_l0"][:] = 5
    bundle.weights["text.encoder.rnn.bias_ih_l0"][:] = np.repeat([9, -9, 9], 128)
    model = Classifier(bundle)
    expected = trained_probabilities(model, TEXTS, FEATURES)
    assert model.probabilities(TEXTS, FEATURES) == pytest.approx(expected, abs=0.01)


def test_serving_the_shipped_model_does_not_import_torch():
    script = (
        "import sys; from modstream.model import Classifier; Classifier.load().score(['hi']); "
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_auto_is_the_compiled_engine_unless_there_is_a_gpu():
    engine = Classifier(random_bundle(), "auto").engine
    assert isinstance(engine, TorchEngine if torch.cuda.is_available() else CpuEngine)


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cuda:99"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(ModstreamError, match=device):
        Classifier(random_bundle(), device)
