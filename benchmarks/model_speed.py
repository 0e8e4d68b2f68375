"""The model alone, from tokens to probabilities, beside ONNX Runtime and, on a GPU, eager cuDNN."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.eager_peer import EagerEngine
from benchmarks.onnx_peer import OnnxEngine
from benchmarks.report import hardware, row, table
from benchmarks.workload import Workload, tweets
from modstream.features import catalogue
from modstream.features.catalogue import Matrix
from modstream.features.text import Tokens
from modstream.features.text.tokenizer import chunks
from modstream.model import Bundle, Classifier
from modstream.model.simd import LANES
from modstream.model.torch_engine import TorchEngine

Batches = list[tuple[Tokens, Matrix]]

POSTS = {1: 1024, 32: 4096, 1024: 8192}  # in one run, by the size of a batch
GPU_POSTS = {32: 4096, 1024: 65_536, 8192: 65_536}
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
TOLERANCE = 0.01


def prepare(model: Classifier, size: int, posts: int) -> Batches:
    batches = []
    for texts in chunks(Workload(posts).texts(), size):
        tokens, features = model.tokenizer(texts), catalogue.unknown(len(texts))
        features[:, catalogue.TWEET] = tokens.tweet
        batches.append((tokens, features))
    return batches


def infer(model: Classifier, batches: Batches) -> list[Matrix]:
    return [model.fuse(model.read_tokens(tokens), features) for tokens, features in batches]


def race(
    ours: Classifier, peer: Classifier, posts: dict[int, int], runs: int, clock: Callable[[], float]
) -> None:
    """Prints the medians of alternating runs, after one run of each that checks the scores."""
    for size, count in posts.items():
        batches = prepare(ours, size, count)
        own, theirs = (np.concatenate(infer(model, batches)) for model in (ours, peer))
        if not (gap := np.abs(own - theirs).max()) <= TOLERANCE:
            raise SystemExit(f"the peer's probabilities differ from ours by {gap:.3f}")
        seconds = np.empty((runs, 2))
        for run in seconds:
            for column, model in enumerate((ours, peer)):
                began = clock()
                infer(model, batches)
                run[column] = clock() - began
        own, theirs = 1e6 * np.median(seconds, axis=0) / count
        row(f"{size:,}", f"{own:.1f}", f"{theirs:.1f}", f"{theirs / own:.1f} ×")


def cpu(bundle: Bundle, runs: int) -> None:
    table(
        f"CPU µs a post with modstream on {32 * LANES}-bit vectors, median of {runs} runs.",
        "Batch", "modstream", "ONNX Runtime", "modstream is",
    )  # fmt: skip
    race(Classifier(bundle), Classifier(bundle, engine=OnnxEngine), POSTS, runs, time.process_time)


def avx2(_: Bundle, runs: int) -> None:
    if LANES < 16:
        print("\nThis CPU has no AVX-512, so both sides run without it and without its bf16.")
        return
    print("\nWithout AVX-512. ONNX Runtime has no switch for that, and keeps it.", flush=True)
    command = [sys.executable, "-m", "benchmarks.model_speed", f"--runs={runs}", "--parts=cpu"]
    subprocess.run(command, env=os.environ | AVX2, check=True)


def accuracy(bundle: Bundle, _: int) -> None:
    benign, abusive = tweets()
    texts, truth = benign + abusive, np.repeat([0, 1], [len(benign), len(abusive)])
    table(
        f"On the {len(texts):,} tweets of Founta et al.",
        "Engine", "AUC", "Largest difference of a probability", "Mean difference",
    )  # fmt: skip
    reference = None
    for title, engine in (("The training network, float32", TorchEngine), ("modstream", None)):
        scores = Classifier(bundle, engine=engine).probabilities(texts)
        reference = scores if reference is None else reference
        gaps = np.abs(scores - reference)
        auc = roc_auc_score(truth, -scores[:, bundle.classes.index(bundle.benign)])
        row(title, f"{auc:.6f}", f"{gaps.max():.5f}", f"{gaps.mean():.6f}")


def cuda(bundle: Bundle, runs: int) -> None:
    if not torch.cuda.is_available():
        print("\nThere is no GPU, so the comparison with eager cuDNN is skipped.")
        return
    table(
        f"Wall µs a post on {torch.cuda.get_device_name()}, median of {runs} runs.",
        "Batch", "modstream", "Eager cuDNN", "modstream is",
    )  # fmt: skip
    eager = Classifier(bundle, engine=partial(EagerEngine, device="cuda"))
    race(Classifier(bundle, "cuda"), eager, GPU_POSTS, runs, time.perf_counter)


def main() -> None:
    parts = {part.__name__: part for part in (cpu, avx2, accuracy, cuda)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--parts", nargs="+", choices=list(parts), default=list(parts))
    options, bundle = parser.parse_args(), Bundle.load()
    torch.set_num_threads(1)
    print(hardware())
    for name in options.parts:
        parts[name](bundle, options.runs)


if __name__ == "__main__":
    main()
