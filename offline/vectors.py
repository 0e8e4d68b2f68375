"""Word vectors to start from: an encoder's, reduced by PCA, or those of a GloVe text file."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import numpy as np

from ..features.catalogue import Matrix
from ..features.errors import DataError, ModstreamError

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
# The spread of GloVe's Twitter vectors, so that one learning rate suits both sources.
SPREAD = 0.4
BATCH_PIECES = 1536


def encoder_vectors(
    words: Sequence[str], cache: Path, name: str = ENCODER, width: int = 200
) -> Matrix:
    """A vector for each word, from a Hugging Face encoder or a folder that holds one."""
    return reduce(encode(words, cache, name), width)


def encode(words: Sequence[str], cache: Path, name: str = ENCODER) -> Matrix:
    """Each word's mean last state, at unit length. Only new words reach the encoder."""
    cache.mkdir(parents=True, exist_ok=True)
    path = cache / f"vectors-{quote(name, safe='')[-200:]}.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS seen (word TEXT PRIMARY KEY, state BLOB)")
        seen = dict(database.execute("SELECT word, state FROM seen"))
        if new := sorted(set(words) - seen.keys(), key=lambda word: (len(word), word)):
            states = [state.astype("<f2").tobytes() for state in _run(new, name)]
            fresh = dict(zip(new, states, strict=True))
            with database:
                database.executemany("INSERT OR IGNORE INTO seen VALUES (?, ?)", fresh.items())
            seen |= fresh
    return np.stack([np.frombuffer(seen[word], "<f2") for word in words]).astype(np.float32)


def reduce(states: Matrix, width: int) -> Matrix:
    """The leading principal components, padded with zeros if there are fewer than `width`."""
    centred = states - states.mean(0)
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :width]
    # An axis has no sign of its own; fixing one keeps runs alike across LAPACK builds.
    axes = axes * np.sign(axes[np.abs(axes).argmax(0), np.arange(axes.shape[1])])
    vectors = np.pad(centred @ axes.astype(np.float32), ((0, 0), (0, width - axes.shape[1])))
    return vectors * np.float32(SPREAD / (vectors.std() or 1))


def _run(words: list[str], name: str) -> Matrix:
    import torch

    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError as error:
        raise ModstreamError("encoder vectors need: pip install 'modstream[train]'") from error
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        encoder = AutoModel.from_pretrained(name).eval()
    except (OSError, ValueError) as error:
        raise DataError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from error
    pieces = tokenizer(words, truncation=True, max_length=16)["input_ids"]
    states = np.empty((len(words), encoder.config.hidden_size), np.float32)
    for rows in unpadded_batches(pieces):
        with torch.inference_mode():
            output = encoder(input_ids=torch.tensor([pieces[row] for row in rows]))
        states[rows] = torch.nn.functional.normalize(output.last_hidden_state.mean(1)).numpy()
    return states


def unpadded_batches(pieces: Sequence[Sequence[int]]) -> list[list[int]]:
    """Batches of rows that have one length, so that there is no padding to compute or to mask."""
    lengths, batches = np.array([len(ids) for ids in pieces]), []
    for length in np.unique(lengths):
        alike, size = np.flatnonzero(lengths == length).tolist(), max(1, BATCH_PIECES // length)
        batches += [alike[start : start + size] for start in range(0, len(alike), size)]
    return batches


def glove_vectors(words: Sequence[str], path: Path) -> Matrix:
    """Vectors from lines of "word 0.1 -0.2 ...". A word that the file lacks gets a row of NaN."""
    wanted, found, width = set(words), {}, 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                fields = line.rstrip().split(" ")
                # word2vec's and fastText's text files open with their row and column counts.
                counts = number == 1 and len(fields) == 2 and all(map(str.isdigit, fields))
                if counts or fields == [""]:
                    continue
                width = width or len(fields) - 1
                if not 0 < width < len(fields):
                    raise DataError(f"{path}, line {number}: expected a word and its numbers")
                # A few of GloVe's own words hold spaces.
                if (word := " ".join(fields[:-width])) in wanted:
                    found.setdefault(word, _numbers(fields[-width:], f"{path}, line {number}"))
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text") from error
    if not found:
        raise DataError(f"{path} has a vector for none of the words")
    missing = np.full(width, np.nan, np.float32)
    return np.stack([found.get(word, missing) for word in words])


def _numbers(fields: list[str], place: str) -> Matrix:
    try:
        vector = np.array(fields, np.float32)
    except ValueError as error:
        raise DataError(f"{place}: expected numbers, separated by single spaces") from error
    if not np.isfinite(vector).all():
        raise DataError(f"{place}: a number is not finite")
    return vector
