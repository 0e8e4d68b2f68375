"""Rows made from the corpus and from model-written frames, for what the public sets lack."""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import orjson
import polars as pl

_PHRASES = orjson.loads(Path(__file__).with_name("phrases.json").read_bytes())
# A group is an adjective, a singular noun and one or more plural nouns.
_GROUPS = [group.split("|") for group in _PHRASES["groups"]]
FORMS = {
    "adjective": [adjective for adjective, _, _ in _GROUPS],
    "singular": [singular for _, singular, _ in _GROUPS],
    "plural": [plural for _, _, plurals in _GROUPS for plural in plurals.split(",")],
}
_LISTS = FORMS | {name: words.split("|") for name, words in _PHRASES["lists"].items()}


def _any_of(terms: list[str]) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(sorted(terms, key=len, reverse=True))})\b", re.IGNORECASE)


IDENTITY = _any_of([term for terms in FORMS.values() for term in terms])
_PLURAL = _any_of(FORMS["plural"])

Row = dict[str, str | float]


def _made(source: str, rows: Iterator[Row]) -> pl.DataFrame:
    return pl.DataFrame(list(rows)).with_columns(source=pl.lit(source), split=pl.lit("train"))


def _certain(text: str, abusive: float) -> Row:
    return {
        "text": text,
        "abusive": abusive,
        "hate": 0.0,
        "abusive_weight": 1.0,
        "hate_weight": 1.0,
    }


def written(rng: random.Random, per_frame: int) -> Iterator[Row]:
    """Friendly sentences about identities, mild words at oneself, emoji, and plain insults."""
    for kind, abusive in (("normal", 0.0), ("offensive", 1.0)):
        for frame in _PHRASES[kind]:
            texts = (
                re.sub(r"\{(\w+)\}", lambda slot: rng.choice(_LISTS[slot[1]]), frame)
                for _ in range(per_frame)
            )
            yield from (_certain(text, abusive) for text in dict.fromkeys(texts))


def swapped(rng: random.Random, rows: pl.DataFrame) -> Iterator[Row]:
    """The same post about another group, so that the label rests on what is said of it."""
    for row in rows.iter_rows(named=True):
        text = row["text"]
        if len(text) < 200 and len(IDENTITY.findall(text)) == 1 and _PLURAL.search(text):
            yield row | {"text": _PLURAL.sub(rng.choice(FORMS["plural"]), text)}


def joined(rng: random.Random, rows: pl.DataFrame, count: int) -> Iterator[Row]:
    """Harmless posts end to end, half of them around an abusive one: length is no evidence."""
    short = rows.filter(pl.col("text").str.len_chars() < 110)
    harmless = short.filter(pl.col("abusive") < 0.03)["text"].to_list()
    abusive = short.filter(
        pl.col("abusive") > 0.95, ~pl.col("source").is_in(["dynahate", "hatemoji"])
    )
    for number in range(count):
        parts = rng.choices(harmless, k=rng.randint(1, 4))
        if rng.random() < 0.2:
            parts = [" ".join([rng.choice(_LISTS["good"] + _LISTS["nice"])] * rng.randint(2, 8))]
        row = _certain(rng.choice(harmless), 0.0)
        if number % 2:
            row = abusive.row(rng.randrange(abusive.height), named=True)
        parts.insert(rng.randint(0, len(parts)), str(row["text"]))
        yield {name: row[name] for name in _certain("", 0)} | {"text": " ".join(parts)}


def augmented(
    rows: pl.DataFrame, seed: int, per_frame: int = 120, joins: int = 8000
) -> pl.DataFrame:
    """New training rows, given the corpus's with their labels filled in."""
    rng = random.Random(seed)
    rows = rows.filter(split="train").select("source", *_certain("", 0))
    sentences = _made("written", written(rng, per_frame))
    both = pl.concat([rows, sentences.drop("split")], how="diagonal")
    made = [
        sentences,
        _made("swapped", swapped(rng, rows)),
        _made("joined", joined(rng, both, joins)),
    ]
    return pl.concat(made, how="diagonal")
