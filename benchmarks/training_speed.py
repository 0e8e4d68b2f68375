"""Times a training epoch against a plain padded `nn.GRU` loop, or measures a million rows' memory.

python -m benchmarks.training_speed [--device cuda] [--million]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from benchmarks import report
from benchmarks.workload import public_files
from modstream.model.network import MetadataPath
from modstream.offline.labelled import Labelled
from modstream.offline.public import load_set
from modstream.offline.tables import STORE_FEATURES
from modstream.offline.training import loop, schedule
from modstream.offline.training.defaults import default_recipe
from modstream.offline.training.progress import Progress
from modstream.offline.training.trainer import Trainer

MILLION = 1_000_000


class Plain(nn.Module):
    """The same layers as anyone would write them. It is spared dropout, which nn.GRU lacks."""

    def __init__(self, trainer: Trainer) -> None:
        super().__init__()
        config = trainer.network.config
        self.words = nn.Embedding(config.words + 2, config.embedding, padding_idx=0)
        self.gru = nn.GRU(config.embedding, config.hidden, batch_first=True)
        self.metadata = MetadataPath(config)
        self.head = nn.Linear(config.hidden + config.metadata_layers[-1], config.classes)

    def forward(self, ids: Tensor, inputs: Tensor) -> Tensor:
        return self.head(torch.cat([self.gru(self.words(ids))[1][0], self.metadata(inputs)], 1))


def plain_epoch(trainer: Trainer) -> Callable[[], object]:
    examples, length, device = trainer.examples, trainer.length, trainer.examples.device
    tokens = trainer.tokenizer(trainer.data.texts())
    padded = np.zeros((len(tokens), length), np.int64)
    for row, words in zip(padded, np.split(tokens.ids, tokens.offsets[1:-1]), strict=True):
        row[length - len(words[:length]) :] = np.maximum(words[:length], -1) + 2
    ids, labels = torch.tensor(padded, device=device), examples.targets.argmax(1)
    rows, network = torch.tensor(trainer.split.kept, device=device), Plain(trainer).to(device)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)

    def epoch() -> None:
        for batch in rows[torch.randperm(len(rows))].split(trainer.recipe.settings.batch):
            logits = network(ids[batch], examples.inputs[batch])
            nn.functional.cross_entropy(logits, labels[batch]).backward()
            optimiser.step()
            optimiser.zero_grad()

    return epoch


def our_epoch(trainer: Trainer, phase: schedule.Phase) -> Callable[[], object]:
    network, settings = trainer.new_network().to(trainer.examples.device), trainer.recipe.settings
    run = loop.PhaseRun(network, trainer.examples, phase, settings, loop.cross_entropy)
    return lambda: run.epoch(trainer.split.kept, trainer.progress)


def speed(data: Labelled, device: str, rounds: int) -> None:
    torch.set_num_threads(1)

    def clock() -> float:
        if device == "cpu":
            return time.process_time()
        torch.cuda.synchronize()
        return time.perf_counter()

    recipe = default_recipe(data, None, True, device, 0)
    title = f"An epoch on {data.name}, {device}, median of {rounds} alternating rounds"
    report.table(title, "Batch", "Loop", "Seconds", "Times as fast")
    for batch in (recipe.settings.batch, 512):
        settings = replace(recipe.settings, batch=batch)
        trainer = Trainer(data, replace(recipe, settings=settings), Progress(quiet=True))
        epochs = {
            "plain padded nn.GRU": plain_epoch(trainer),
            "modstream, naive": our_epoch(trainer, schedule.TOGETHER),
            "modstream, interleaved": our_epoch(trainer, schedule.INTERLEAVED),
        }
        seconds: dict[str, list[float]] = {name: [] for name in epochs}
        for _ in range(rounds):
            for name, epoch in epochs.items():
                start = clock()
                epoch()
                seconds[name].append(clock() - start)
        medians = {name: statistics.median(taken) for name, taken in seconds.items()}
        for name, median in medians.items():
            gain = medians["plain padded nn.GRU"] / median
            report.row(str(batch), name, f"{median:.2f}", f"{gain:.1f}")


def memory(data: Labelled) -> None:
    """A million different posts, each with an author, a weight, metadata and every feature."""
    random = np.random.default_rng(0)
    rows = data.rows.select("text", "label")[random.integers(len(data), size=MILLION)]
    words = data.rows["text"].str.extract_all("[a-z]+").explode().drop_nulls().unique().sort()
    first, second = (words[random.integers(len(words), size=MILLION)] for _ in range(2))
    rows = rows.with_columns(
        *(pl.Series(name, random.integers(1000, size=MILLION)) for name in STORE_FEATURES),
        pl.Series("metadata.level", random.integers(100, size=MILLION)),
        pl.Series("metadata.room", random.choice(["lobby", "arena", "shop"], MILLION)),
        text=rows["text"] + " " + first + " " + second,
        author_id=random.integers(100_000, size=MILLION),
        weight=1,
    )
    with tempfile.TemporaryDirectory() as folder:
        rows.write_csv(table := Path(folder, "million.csv"))
        command = ["train", table, "--out", Path(folder, "model"), "--epochs", "1"]
        subprocess.run([sys.executable, "-m", "modstream.cli", *command], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"peak {used.ru_maxrss * 1024 / 1e9:.2f} GB, {used.ru_utime + used.ru_stime:.0f} s of CPU"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--million", action="store_true", help="measure memory instead")
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        print("skipped: no GPU")
        return
    print(report.hardware())
    data = load_set("davidson", public_files())
    if options.million:
        memory(data)
    else:
        speed(data, options.device, options.rounds)


if __name__ == "__main__":
    main()
