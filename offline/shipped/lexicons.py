"""The word lists behind the tweet features. None of them is made from labels of abuse."""

import math
from collections import Counter
from collections.abc import Mapping

from ...features.catalogue import EMOTIONS
from ...features.text import SPECIALS, Tokenizer, Vocabulary
from ..public import SETS, Files

Lexicon = dict[str, float]

_VADER_RANGE = 4
_MIN_COMMENTS = 5  # with both the word and the emotion
_MIN_LIFT = 2.5  # times the emotion's share of all comments
_PRIOR_COMMENTS = 10


def build_lexicons(files: Files) -> dict[str, Lexicon]:
    """Sentiment from VADER, emotions from GoEmotions' train split, offensiveness from LDNOOBW."""
    valence = _valence(files)
    dirty = dict.fromkeys(_lines(files, "lexicons/ldnoobw/en"), 1.0)
    comments = SETS["goemotions"].read(files).filter(split="train")
    texts = comments["text"].to_list()
    tokenizer = Tokenizer(Vocabulary.build(texts, extra=filter(str.isalpha, [*valence, *dirty])))
    valence = _as_tokens(valence, tokenizer)
    return {
        "positive": {word: value for word, value in valence.items() if value > 0},
        "negative": {word: -value for word, value in valence.items() if value < 0},
        **_emotions(tokenizer.spell(texts), comments["label"].to_list()),
        "offensiveness": _as_tokens(dirty, tokenizer),
    }


def emoji_names(files: Files) -> dict[str, str]:
    return dict(line.split("\t") for line in _lines(files, "lexicons/vader/emoji_utf8_lexicon.txt"))


def _lines(files: Files, name: str) -> list[str]:
    return [line for line in files(name).read_text(encoding="utf-8").split("\n") if line]


def _valence(files: Files) -> Lexicon:
    """From -1 to 1. An emoji has the valence of the words in its name, as in VADER."""
    rows = (line.split("\t") for line in _lines(files, "lexicons/vader/vader_lexicon.txt"))
    valence = {word: float(mean) / _VADER_RANGE for word, mean, *_ in rows}
    for emoji, name in emoji_names(files).items():
        if len(emoji) == 1:
            valence[emoji] = max(-1, min(1, sum(valence.get(word, 0) for word in name.split())))
    return valence


def _as_tokens(weights: Mapping[str, float], tokenizer: Tokenizer) -> Lexicon:
    """The entries that are one token, in its spelling. An entry already so spelt prevails."""
    lexicon: Lexicon = {}
    for word, tokens in zip(weights, tokenizer.spell(list(weights)), strict=True):
        single = len(tokens) == 1 and tokens[0] not in SPECIALS
        if single and (tokens[0] == word or tokens[0] not in weights):
            lexicon[tokens[0]] = round(weights[word], 2)
    return lexicon


def _emotions(comments: list[list[str]], labels: list[str]) -> dict[str, Lexicon]:
    """A word weighs the smoothed share of its comments that show the emotion."""
    seen, together = Counter[str](), {label: Counter[str]() for label in set(labels)}
    for tokens, label in zip(comments, labels, strict=True):
        words = sorted(set(tokens).difference(SPECIALS))
        seen.update(words)
        together[label].update(words)
    lexicons = {}
    for emotion in EMOTIONS:
        usual = labels.count(emotion) / len(labels)
        # Joy is too common to be lifted that far.
        enough = min(_MIN_LIFT * usual, math.sqrt(usual))
        lexicons[emotion] = {
            word: round(share, 2)
            for word, count in together.get(emotion, {}).items()
            if count >= _MIN_COMMENTS
            and (share := (count + _PRIOR_COMMENTS * usual) / (seen[word] + _PRIOR_COMMENTS))
            >= enough
        }
    return lexicons
