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
from ..vectors import unpadded_batches

NAME = "unitary/toxic-bert"
HEADS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")
WIDTH = len(HEADS) + 768


def consult(texts: Sequence[str], cache: Path) -> Matrix:
    """Each text's logits of HEADS, then its mean last state. Only new texts reach the network."""
    keys = [" ".join(html.unescape(text).split()) for text in texts]
    cache.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(cache / "toxic-bert.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS seen (text TEXT PRIMARY KEY, output BLOB)")
        seen = {text for (text,) in database.execute("SELECT text FROM seen")}
        for batch, outputs in _run(sorted(set(keys) - seen)):
            with database:
                rows = zip(batch, (row.astype("<f2").tobytes() for row in outputs), strict=True)
                database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", rows)
        query = "SELECT output FROM seen WHERE text = ?"
        stored = b"".join(database.execute(query, (key,)).fetchone()[0] for key in keys)
    return np.frombuffer(stored, "<f2").reshape(-1, WIDTH).astype(np.float32)


def _run(texts: list[str]) -> Iterator[tuple[list[str], Matrix]]:
    if not texts:
        return
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    from ...model.linear import HAS_BFLOAT16

    network = AutoModelForSequenceClassification.from_pretrained(NAME).eval()
    network.to(torch.bfloat16 if HAS_BFLOAT16 else torch.float32)
    pieces = AutoTokenizer.from_pretrained(NAME)(texts, truncation=True)["input_ids"]
    for rows in track(unpadded_batches(pieces), NAME, console=Console(stderr=True)):
        with torch.inference_mode():
            output = network(torch.tensor([pieces[row] for row in rows]), output_hidden_states=True)
        states = output.hidden_states[-1].mean(1)
        yield [texts[row] for row in rows], torch.cat([output.logits, states], 1).float().numpy()
