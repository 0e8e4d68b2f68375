"""Readers of the public sets that have authors, times or networks.

Beyond a training table's columns they may give `reply_to_author`, `mentions` and `author` (the
profile), as plain events have them. `created_at` is a UTC time.
"""

import html
import re
from datetime import datetime
from typing import Any

import orjson
import polars as pl

from .files import Files
from .text_only import read_strings

_TWITTER_EPOCH_MS = 1288834974657
_PROFILE = {
    "followers": "followers_count",
    "following": "friends_count",
    "posts": "statuses_count",
    "likes": "favourites_count",
    "lists": "listed_count",
    "verified": "verified",
}


def _time(milliseconds: pl.Expr) -> pl.Expr:
    return milliseconds.cast(pl.Int64).cast(pl.Datetime("ms", "UTC")).alias("created_at")


def waseem(files: Files) -> pl.DataFrame:
    rows = read_strings(files("waseem/wassem_hovy_naacl.tsv"), "\t", quoted=False)
    author_of = dict(zip(rows["Tweet_ID"], rows["User_ID"], strict=True))
    return rows.select(
        _time(pl.col("Tweet_ID").cast(pl.Int64) // 2**22 + _TWITTER_EPOCH_MS),
        id="Tweet_ID",
        text="Text",
        label="Label",
        author_id="User_ID",
        reply_to_author=pl.col("Previous").replace_strict(author_of, default=None),
    )


def waseem_profiles(files: Files) -> pl.DataFrame:
    """The rows whose author has a profile. Among the others, its absence gives the label away."""
    profiles: dict[str, dict[str, Any]] = {}
    accounts: dict[str, str] = {}
    for part in ("amateur_expert", "waseem_n", "waseem_r", "waseem_s"):
        for split in ("dv", "te"):
            for line in files(f"waseem_json/{part}.{split}.json").read_bytes().splitlines():
                user = orjson.loads(line)["user"]
                accounts[user["screen_name"].lower()] = user["id_str"]
                profiles[user["id_str"]] = {
                    "author_id": user["id_str"],
                    "joined": datetime.strptime(user["created_at"], "%a %b %d %H:%M:%S %z %Y"),
                    **{name: user[key] for name, key in _PROFILE.items()},
                }
    known = pl.DataFrame(list(profiles.values()))
    rows = waseem(files).join(known, on="author_id", maintain_order="left")
    mentions = [
        [accounts.get(name, f"@{name}") for name in re.findall(r"@(\w+)", text.lower())]
        for text in rows["text"]
    ]
    age = pl.col("created_at").dt.epoch("s") - pl.col("joined").dt.epoch("s")
    return rows.with_columns(
        mentions=pl.Series(mentions, dtype=pl.List(pl.String)),
        author=pl.struct(*_PROFILE, created_at=pl.col("joined").dt.to_string("%FT%TZ")),
        account_age=age / 86400,
    ).drop("joined")


def reddit_misogyny(files: Files) -> pl.DataFrame:
    rows = read_strings(files("reddit_misogyny/final_labels.csv"))
    rows = rows.unique("entry_id", keep="first", maintain_order=True)
    rows = rows.with_columns(pl.col("author").replace("[deleted]", None))
    author_of = dict(zip(rows["entry_id"], rows["author"], strict=True))
    parent = pl.col("parent_id").str.replace(r"^t\d_", "")
    return rows.select(
        _time(pl.col("entry_utc").cast(pl.Float64) * 1000),
        "split",
        id="entry_id",
        text="body",
        label="level_1",
        author_id="author",
        reply_to_author=parent.replace_strict(author_of, default=None),
    )


def ziems(files: Files) -> pl.DataFrame:
    """No text. The `aggr_*` columns are left out: they are another classifier's outputs."""
    features, labels = pl.read_csv(files("ziems/X.csv")), read_strings(files("ziems/y.csv"))
    own = (name for name in features.columns[1:] if not name.startswith("aggr_"))
    rows = features.select(
        *(pl.col(name).cast(pl.Float64).alias(f"metadata.{name}") for name in own),
        id=pl.col("tweet_id").cast(pl.String),
    )
    labels = labels.select(
        id="tweet_id",
        text=pl.lit(""),
        label=pl.col("bully").replace_strict({"0": "normal", "1": "bullying"}),
        author_id="auth_id",
    )
    return labels.join(rows, on="id", maintain_order="left")


def formspring(files: Files) -> pl.DataFrame:
    """A question with its answer, bullying by two of three votes. The author is the asker."""
    rows = read_strings(files("formspring/formspring_data.csv"), "\t")
    votes = pl.sum_horizontal((pl.col(f"ans{vote}") == "Yes").fill_null(False) for vote in "123")
    asker = pl.col("asker").str.strip_chars().replace({"None": None, "": None})
    posts = (re.sub(r"<br>|\b[QA]: ", " ", post or "") for post in rows["post"])
    return rows.select(
        text=pl.Series([html.unescape(post).strip() for post in posts]),
        label=pl.when(votes >= 2).then(pl.lit("bullying")).otherwise(pl.lit("normal")),
        author_id=asker,
        anonymous=asker.is_null(),
        reply_to_author="userid",
    )


def conda(files: Files) -> pl.DataFrame:
    """Dota 2 chat, with the game's own metadata: its clock, and the player's slot and team."""
    rows = pl.concat(
        read_strings(files(f"conda/CONDA_{name}.csv")).with_columns(split=pl.lit(split))
        for name, split in (("train", "train"), ("valid", "validation"))
    )
    slot = pl.col("playerSlot").cast(pl.Int64)
    intents = {"E": "explicit", "I": "implicit", "A": "normal", "O": "normal"}
    return rows.select(
        "split",
        pl.col("chatTime").cast(pl.Float64).alias("metadata.game_time"),
        pl.format("slot {}", slot).alias("metadata.slot"),
        pl.when(slot < 5).then(pl.lit("radiant")).otherwise(pl.lit("dire")).alias("metadata.team"),
        id="Id",
        text=pl.col("utterance").str.replace_all(" [SEPA] ", " ", literal=True),
        label=pl.col("intentClass").replace_strict(intents),
        author_id="playerId",
    )


def detox(files: Files) -> pl.DataFrame:
    """Wikipedia's personal attacks, from figshare: an attack if over half the workers said so."""
    comments = read_strings(files("detox/attack_annotated_comments.tsv"), "\t")
    votes = read_strings(files("detox/attack_annotations.tsv"), "\t")
    votes = votes.group_by("rev_id").agg(pl.col("attack").cast(pl.Float64).mean())
    return comments.join(votes, on="rev_id", how="left", maintain_order="left").select(
        id="rev_id",
        text=pl.col("comment").str.replace_many({"NEWLINE_TOKEN": "\n", "TAB_TOKEN": "\t"}),
        label=(pl.col("attack") > 0.5).replace_strict({True: "attack", False: "normal"}),
        anonymous=pl.col("logged_in").str.to_lowercase() == "false",
        split=pl.col("split").replace("dev", "validation"),
    )
