"""Detoxify's `unitary/toxic-bert`, the teacher and the peer, behind a resumable cache."""

import html
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from ...features.catalogue import Matrix

NAME = "unitary/toxic-bert"
HEADS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
WIDTH = len(HEADS) + 768
BATCH_CHARACTERS = 4000


def consult(texts: Sequence[str], cache: Path) -> tuple[Matrix, Matrix]:
    """The logits [n, HEADS] and mean last states [n, 768]. Only new texts reach the network."""
    keys = [" ".join(html.unescape(text).split()) for text in texts]
    cache.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache / "toxic-bert.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS seen (text TEXT PRIMARY KEY, output BLOB)")
        seen = {text for (text,) in database.execute("SELECT text FROM seen")}
        for batch, outputs in _run(sorted(set(keys) - seen, key=lambda key: (len(key), key))):
            with database:
                rows = zip(batch, (row.astype("<f2").tobytes() for row in outputs), strict=True)
                database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)
        query = "SELECT output FROM seen WHERE text = ?"
        stored = b"".join(database.execute(query, (key,)).fetchone()[0] for key in keys)
    outputs = np.frombuffer(stored, "<f2").reshape(-1, WIDTH).astype(np.float32)
    return outputs[:, : len(HEADS)], outputs[:, len(HEADS) :]


def _batches(texts: list[str]) -> Iterator[list[str]]:
    """Runs of texts that are sorted by length, so that little padding is computed."""
    start = 0
    while start < len(texts):
        size = max(1, BATCH_CHARACTERS // max(32, len(texts[start])))
        yield texts[start : start + size]
        start += size


def _run(texts: list[str]) -> Iterator[tuple[list[str], Matrix]]:
    if not texts:
        return
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(NAME)
    network = AutoModelForSequenceClassification.from_pretrained(NAME, dtype=torch.bfloat16).eval()
    # Characters are a poor guide to word pieces, and padding is the main waste.
    pieces = tokenizer(texts, truncation=True)["input_ids"]
    texts = [text for _, text in sorted(zip(map(len, pieces), texts, strict=True))]
    for batch in track(list(_batches(texts)), NAME, console=Console(stderr=True)):
        inputs = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            output = network(**inputs, output_hidden_states=True)
        mask = inputs["attention_mask"][..., None]
        states = (output.hidden_states[-1].float() * mask).sum(1) / mask.sum(1)
        yield batch, torch.cat([output.logits.float(), states], 1).numpy()
