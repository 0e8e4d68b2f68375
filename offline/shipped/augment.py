"""Rows made from the corpus and from model-written frames, for what the public sets lack."""

import random
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import orjson
import polars as pl

from .corpus import fingerprint

_PHRASES = orjson.loads(Path(__file__).with_name("phrases.json").read_bytes())
_POSTS = orjson.loads(Path(__file__).with_name("posts.json").read_bytes())["posts"]
# Abusive and hate. Swearing at nobody ranks above plain talk, and stays under the thresholds.
_KINDS = {"normal": (0.0, 0.0), "swearing": (0.3, 0.0), "offensive": (1.0, 0.0), "hate": (1.0, 1.0)}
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
_WORD = re.compile(r"(?<![@#/\w])[A-Za-z]{4,}\b")

Row = dict[str, str | float]


def _made(source: str, rows: Iterator[Row]) -> pl.DataFrame:
    return pl.DataFrame(list(rows)).with_columns(source=pl.lit(source), split=pl.lit("train"))


def _certain(text: str, kind: str = "normal") -> Row:
    abusive, hate = _KINDS[kind]
    return {
        "text": text,
        "abusive": abusive,
        "hate": hate,
        "abusive_weight": 1.0,
        "hate_weight": 1.0,
    }


def _filled(rng: random.Random, frame: str) -> str:
    """The frame with its slots drawn, and often a word before or after it, which says nothing."""
    frame = "{opener} " * (rng.random() < 0.3) + frame + " {closer}" * (rng.random() < 0.3)
    return re.sub(r"\{(\w+)\}", lambda slot: rng.choice(_LISTS[slot[1]]), frame)


def written(seed: int, evaluated: Collection[str]) -> pl.DataFrame:
    """The model-written frames and posts, less any text whose fingerprint is `evaluated`."""
    rng = random.Random(seed)
    drawn = (
        _certain(_filled(rng, frame), kind)
        for kinds, draws in ((_PHRASES["frames"], 80), (_POSTS, 8))
        for kind, frames in kinds.items()
        for frame in frames
        if fingerprint(frame) not in evaluated
        for _ in range(draws)
    )
    return _made(
        "written", (row for row in drawn if fingerprint(str(row["text"])) not in evaluated)
    )


def typo(rng: random.Random, word: str) -> str:
    """A letter after the first is dropped, doubled, starred, or changes places with the next."""
    at = rng.randrange(1, len(word) - 1)
    here, after = word[at : at + 2]
    middle = rng.choice([after, here + here + after, "*" + after, after + here])
    return word[:at] + middle + word[at + 2 :]


def misspelt(rng: random.Random, rows: pl.DataFrame, count: int) -> Iterator[Row]:
    """Short posts with typos, from which the n-grams learn. Harmless ones have them too."""
    short = rows.filter(pl.col("text").str.len_chars() < 70)
    for row in short[rng.choices(range(short.height), k=count)].iter_rows(named=True):
        text = _WORD.sub(lambda w: typo(rng, w[0]) if rng.random() < 0.35 else w[0], row["text"])
        if text != row["text"]:
            yield row | {"text": text}


def swapped(rng: random.Random, rows: pl.DataFrame) -> Iterator[Row]:
    """The same post about another group, so that the label rests on what is said of it."""
    for row in rows.iter_rows(named=True):
        text = row["text"]
        if len(text) < 200 and len(IDENTITY.findall(text)) == 1 and _PLURAL.search(text):
            yield row | {"text": _PLURAL.sub(rng.choice(FORMS["plural"]), text)}


def joined(rng: random.Random, rows: pl.DataFrame, count: int) -> Iterator[Row]:
    """Harmless posts end to end, half of them around an abusive one: length is no evidence."""
    harmless: list[str] = rows.filter(pl.col("abusive") < 0.06)["text"].to_list()
    abusive = rows.filter(
        pl.col("abusive") > 0.9,
        pl.col("text").str.len_chars() < 70,
        ~pl.col("source").is_in(["dynahate", "hatemoji"]),
    )
    # The shortest insults are the easiest to bury, so they are drawn more often.
    chances = (1 / (abusive["text"].str.len_chars() + 5) ** 2).cum_sum().to_list()
    for number in range(count):
        words = " ".join(rng.choices(harmless, k=6)).split()
        if rng.random() < 0.15:
            words = [rng.choice(_LISTS["good"] + _LISTS["nice"])] * rng.randint(2, 40)
        row = _certain(rng.choice(harmless)[:70])
        if number % 2:
            (drawn,) = rng.choices(range(abusive.height), cum_weights=chances)
            row = abusive.row(drawn, named=True)
        # Training keeps one window of a text, and the abuse has to lie within it.
        words.insert(rng.randint(0, 42), str(row["text"]))
        parts = words[: max(rng.randint(0, 56), words.index(str(row["text"])) + 1)]
        yield {name: row[name] for name in _certain("")} | {"text": " ".join(parts)}


def augmented(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """New training rows, made from those of `rows`, whose labels are filled in."""
    rng = random.Random(seed)
    rows = rows.filter(split="train").select("source", *_certain(""))
    made = [
        _made("swapped", swapped(rng, rows.filter(pl.col("source") != "written"))),
        _made("joined", joined(rng, rows, 18_000)),
        _made("misspelt", misspelt(rng, rows, 20_000)),
    ]
    return pl.concat(made, how="diagonal")
