"""The shipped model's vocabulary, its offensiveness lexicon and the vectors that it starts from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from ...features.catalogue import Matrix
from ...features.text import Tokenizer, Vocabulary
from ..public import Files
from ..vectors import ENCODER, encode, reduce
from .augment import IDENTITY
from .lexicons import Lexicon, build_lexicons, emoji_names
from .teacher import HEADS, consult

MIN_COUNT = 3  # Rarer words are left to the n-grams, which need real unknown words to learn from.
WIDTH, TEACHER_WIDTH = 200, 14
_PRIOR_POSTS = 6


@dataclass(frozen=True)
class Words:
    vocabulary: Vocabulary
    lexicons: dict[str, Lexicon]
    vectors: Matrix


def choose_words(rows: pl.DataFrame, files: Files, cache: Path) -> Words:
    """From training rows with their labels filled in, and the encoder's own English words."""
    from transformers import AutoTokenizer

    texts, lexicons, names = rows["text"].to_list(), build_lexicons(files), emoji_names(files)
    pieces = AutoTokenizer.from_pretrained(ENCODER).get_vocab()
    listed = [*sorted(pieces, key=pieces.__getitem__), *chain(*lexicons.values())]
    extra = [word for word in listed if word.isascii() and word.isalpha() and len(word) > 2]
    extra += [word for word in listed if word in names]
    extra += [emoji for emoji in names if len(emoji) == 1 and not emoji.isascii()]
    vocabulary = Vocabulary.build(texts, lexicons, MIN_COUNT, extra=extra)
    words = vocabulary.words
    # Neither encoder has emoji, but both can read their names.
    described = [names.get(word) or names.get(word + "\ufe0f") or word for word in words]
    logits, states = np.hsplit(consult(described, cache), [len(HEADS)])
    rudeness = expit(logits[:, [HEADS.index("obscene"), HEADS.index("insult")]].max(1))
    posts = Tokenizer(vocabulary, lexicons).spell(texts)
    offensiveness = _offensiveness(
        words, rudeness, lexicons["offensiveness"], posts, rows["abusive"]
    )
    lexicons = lexicons | {"offensiveness": offensiveness}

    def column(lexicon: Mapping[str, float]) -> Matrix:
        return np.array([[lexicon.get(word, 0)] for word in words], np.float32)

    vectors = [
        reduce(encode(described, cache), WIDTH - TEACHER_WIDTH - 2),
        reduce(states, TEACHER_WIDTH),
        3 * (column(lexicons["positive"]) - column(lexicons["negative"])),
        3 * column(offensiveness),
    ]
    return Words(vocabulary, lexicons, np.hstack(vectors))


def _offensiveness(
    words: Sequence[str],
    rudeness: Matrix,
    dirty: Mapping[str, float],
    posts: list[list[str]],
    abusive: pl.Series,
) -> Lexicon:
    """High for a word that is rude alone or on the list, and whose posts are mostly abusive."""
    seen, abused = Counter[str](), dict.fromkeys(words, 0.0)
    for tokens, share in zip(posts, abusive, strict=True):
        for word in set(tokens) & abused.keys():
            seen[word] += 1
            abused[word] += share
    lexicon = {}
    for word, rude in zip(words, rudeness.tolist(), strict=True):
        alone = max(rude, 0.5 * dirty.get(word, 0))
        in_posts = (abused[word] + _PRIOR_POSTS * 0.6 * alone) / (seen[word] + _PRIOR_POSTS)
        weight = alone**0.5 * in_posts
        if weight >= 0.15 and not IDENTITY.fullmatch(word):
            lexicon[word] = round(weight, 2)
    return lexicon
