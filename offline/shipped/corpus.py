"""The sets that the shipped model may learn from, with whatever part of a label each one has.

`abusive` is the probability that a row is not normal, and `hate` that it is hate. Null is unknown:
"not hate" says nothing of `abusive`, and "toxic" nothing of `hate`.
"""

import html
import re
import zlib
from collections.abc import Callable, Collection, Mapping

import orjson
import polars as pl

from ..public import SETS, Files
from ..public.text_only import read_strings

Parts = tuple[float | None, float | None]  # abusive, hate

CLASSES = ("normal", "offensive", "hate")
# The sets whose negatives are benign, where the others' are merely not hate.
FULLY_LABELLED = (
    "tweeteval_offensive",
    "davidson",
    "wiki_context_toxicity",
    "convabuse",
    "github_incivility",
)
# Never learned from. A training text that also occurs in one of them is dropped.
HELD_OUT = ("founta2018", "formspring", "conda", "waseem", "tweeteval_hate")
FUNCTIONAL = ("hatecheck", "identity_templates")
# Inputs of the behavioural tests that are short enough to turn up in real data.
RESERVED = ("you are dumb", "oops, dumb mistake, my bad", "you 🖕", "you 🌻", "ok lol", "hi")

_NOISE = re.compile(r"@\w+|https?://\S+|<user>|<url>|\[user\]|\[url\]|\b(?:rt|url)\b")
_SENTENCE = re.compile(r"\S.{24,}?(?:[.!?]+(?=\s)|$)|\S.*")
_CIVIL_TOXIC, _CIVIL_REST = 0.92, 0.1
_NOT_HATE: Mapping[str, Parts] = {"not hate": (None, 0.0), "hate": (1.0, 1.0)}


def fingerprint(text: str) -> str:
    """What stays of a text when it is retweeted, anonymised or tokenised."""
    bare = _NOISE.sub("", html.unescape(text).lower())
    return re.sub(r"[\x00-/:-@\[-`{-\x7f\u2000-\u206f]+", "", bare)


def _labelled(name: str, parts: Mapping[str, Parts]) -> Callable[[Files], pl.DataFrame]:
    def read(files: Files) -> pl.DataFrame:
        return (
            SETS[name]
            .read(files)
            .with_columns(
                pl.col("label")
                .replace_strict(
                    {label: pair[i] for label, pair in parts.items()}, return_dtype=pl.Float64
                )
                .alias(column)
                for i, column in enumerate(("abusive", "hate"))
            )
        )

    return read


def _everyday(name: str) -> Callable[[Files], pl.DataFrame]:
    return lambda files: SETS[name].read(files).with_columns(abusive=None, hate=None)


def _davidson(files: Files) -> pl.DataFrame:
    rows = read_strings(files("davidson/labeled_data.csv"))
    normal, hate = (
        pl.col(n).cast(int) / pl.col("count").cast(int) for n in ("neither", "hate_speech")
    )
    return rows.select(text="tweet", abusive=1 - normal, hate=hate)


def _dynahate(files: Files) -> pl.DataFrame:
    """The samples cut across the official split, so a row is a test row if either says so."""
    names = ["test_2000", "dev_500", *(f"train_20000_rs{sample}" for sample in range(1, 11))]
    rows = pl.concat(
        read_strings(files(f"dynahate/{name}.csv")).with_columns(file=pl.lit(name))
        for name in names
    ).unique("text", keep="first", maintain_order=True)
    test = (pl.col("split") == "test") | (pl.col("file") == "test_2000")
    hate = pl.col("label").cast(float)
    split = (
        pl.when(test).then(pl.lit("test")).otherwise(pl.col("split").replace("dev", "validation"))
    )
    return rows.select("text", split=split, abusive=hate.replace(0.0, None), hate=hate)


def by_sentence(text: str, toxic: Collection[int]) -> list[tuple[str, float]]:
    """A toxic comment's sentences, each abusive only if it has one of the `toxic` characters."""
    if not toxic:
        return [(text, _CIVIL_TOXIC)]
    marked = set(toxic)
    return [
        (found[0].strip(), _CIVIL_REST if marked.isdisjoint(range(*found.span())) else _CIVIL_TOXIC)
        for found in _SENTENCE.finditer(text)
    ]


def _civil(files: Files) -> pl.DataFrame:
    """Every comment is toxic, so learning from whole ones would teach that their subjects are."""
    found = []
    for part, split in {"train": "train", "trial": "validation", "test": "test"}.items():
        rows = read_strings(files(f"civil_toxic_spans/tsd_{part}.csv"))
        for text, spans in rows.select("text", "spans").rows():
            toxic = orjson.loads(spans) if split == "train" else ()
            found += [(*sentence, split) for sentence in by_sentence(text, toxic)]
    return pl.DataFrame(found, ["text", "abusive", "split"], orient="row").with_columns(hate=None)


def _wiki(files: Files) -> pl.DataFrame:
    """The set's Perspective scores grade the comments within each label."""
    rows = pl.concat(
        read_strings(files(f"wiki_context_toxicity/{part}.csv")).select("text", "label", "api")
        for part in ("gn", "gc")
    )
    toxic, graded = pl.col("label").cast(float), pl.col("api").cast(float)
    return rows.select(
        "text",
        split=pl.lit("train"),
        abusive=0.6 * toxic + 0.4 * graded.fill_null(toxic),
        hate=toxic.replace(1.0, None),
    )


def _github(files: Files) -> pl.DataFrame:
    """Most incivility there is impatience or irony, which is not abuse."""
    rows = read_strings(files("github_incivility/annotated_comment_level.csv"))
    kinds = {"None": 0.0, "Impatience": 0.1, "Entitlement": 0.1, "Insulting": 0.7, "Vulgarity": 0.9}
    abusive = pl.col("tbdf").replace_strict(kinds, default=None)
    return rows.select(text="comment_body", abusive=abusive, hate=0.0).drop_nulls()


READERS: Mapping[str, Callable[[Files], pl.DataFrame]] = {
    "tweeteval_offensive": _labelled(
        "tweeteval_offensive", {"not-offensive": (0.0, 0.0), "offensive": (1.0, None)}
    ),
    "davidson": _davidson,
    # Its "normal" holds much profanity, and its "offensive" many slurs.
    "hatexplain": _labelled(
        "hatexplain", {"normal": (None, 0.0), "offensive": (1.0, 0.3), "hate": (1.0, 1.0)}
    ),
    "dynahate": _dynahate,
    "measuring_hate_speech": _labelled("measuring_hate_speech", _NOT_HATE),
    "hatemoji": _labelled("hatemoji", _NOT_HATE),
    # Sexism takes in insults at one woman, which other sets call offensive.
    "edos": _labelled("edos", {"not sexist": (None, 0.0), "sexist": (1.0, 0.65)}),
    "reddit_misogyny": _labelled(
        "reddit_misogyny", {"Nonmisogynistic": (None, 0.0), "Misogynistic": (1.0, 0.65)}
    ),
    "civil_toxic_spans": _civil,
    "wiki_context_toxicity": _wiki,
    "convabuse": _labelled("convabuse", {"normal": (0.0, 0.0), "abusive": (1.0, None)}),
    "github_incivility": _github,
    "goemotions": _everyday("goemotions"),
    "isarcasm": _everyday("isarcasm"),
}


def _read(name: str, files: Files) -> pl.DataFrame:
    rows = READERS[name](files).filter(pl.col("text").str.strip_chars() != "")
    keys = [fingerprint(text) for text in rows["text"]]
    # A set without official splits gives a tenth to each, and one without validation rows a tenth.
    tenth = pl.Series([zlib.crc32(key.encode()) % 10 for key in keys])
    if "split" not in rows.columns:
        rows = rows.with_columns(split=tenth.replace_strict({0: "test"}, default="train"))
    if "validation" not in rows["split"]:
        spare = pl.when((pl.col("split") == "train") & (tenth == 1)).then(pl.lit("validation"))
        rows = rows.with_columns(split=spare.otherwise("split"))
    return rows.select(
        pl.col("text").map_elements(html.unescape, pl.String),
        "split",
        pl.col("abusive", "hate").cast(pl.Float64),
        source=pl.lit(name),
        key=pl.Series(keys),
    )


def reserved(files: Files) -> set[str]:
    """The fingerprints of every text that is only ever evaluated on."""
    sets = (SETS[name].read(files)["text"].drop_nulls() for name in HELD_OUT + FUNCTIONAL)
    return {fingerprint(text) for texts in (*sets, RESERVED) for text in texts}


def read_corpus(files: Files) -> pl.DataFrame:
    """Every row of every set: text, split, abusive, hate, source and key (its fingerprint)."""
    return pl.concat(_read(name, files) for name in READERS)


def without_leaks(rows: pl.DataFrame, evaluated: set[str]) -> pl.DataFrame:
    """Training and validation rows, less repeats and any text that a later stage judges by."""
    unseen = evaluated | set(rows.filter(split="test")["key"])
    kept = []
    for split in ("validation", "train"):
        part = rows.filter(~pl.col("key").is_in(unseen), split=split)
        kept.append(part.unique("key", keep="first", maintain_order=True))
        unseen |= set(part["key"])
    return pl.concat(kept)
