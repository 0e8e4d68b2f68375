"""The benchmarks' events: real tweets that the shipped model never saw, by made-up authors.

The texts are drawn with repeats, from which nothing gains: no stage caches texts or words.
"""

import html
import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from modstream.offline.public import load_set
from modstream.offline.public.files import Files

START = datetime(2026, 6, 1, tzinfo=UTC)


def public_files() -> Files:
    """The public sets: in MODSTREAM_DATA_DIR, or else downloaded."""
    folder = os.environ.get("MODSTREAM_DATA_DIR")
    return Files(Path(folder) if folder else None)


@cache
def tweets() -> tuple[list[str], list[str]]:
    """The benign and the abusive tweets of Founta et al. 2018."""
    data = load_set("founta2018", public_files())
    pairs = [
        (html.unescape(text), data.classes[c])
        for text, c in zip(data.texts(), data.labels(), strict=True)
    ]
    benign = [text for text, label in pairs if label in (data.benign, "spam")]
    return benign, [text for text, label in pairs if label not in (data.benign, "spam")]


@dataclass(frozen=True)
class Workload:
    events: int = 200_000
    authors: int = 100_000  # each posts at least once, and the other posts follow a power law
    abusive: float = 0.05
    full: bool = False  # 5 KB v1.1 tweets, in place of 400-byte plain events
    seed: int = 0

    def texts(self) -> list[str]:
        chance, pools = np.random.default_rng(self.seed), tweets()
        kinds = (chance.random(self.events) < self.abusive).tolist()
        picks = chance.integers(1 << 30, size=self.events).tolist()
        return [
            pools[kind][pick % len(pools[kind])] for kind, pick in zip(kinds, picks, strict=True)
        ]

    def records(self) -> Iterator[tuple[bytes, bytes]]:
        """Keys and values. A post mentions as many accounts as its text does."""
        chance = np.random.default_rng(self.seed + 1)

        def skewed(count: int) -> np.ndarray:
            return (self.authors ** chance.random(count)).astype(np.int64) - 1

        once = np.arange(min(self.authors, self.events))
        authors = chance.permutation(np.concatenate([once, skewed(self.events - len(once))]))
        texts = self.texts()
        targets = iter(skewed(sum(text.count("@") for text in texts)).tolist())
        shape = _tweet if self.full else _plain
        for number, (text, author) in enumerate(zip(texts, authors.tolist(), strict=True)):
            mentions = [_id(next(targets)) for _ in range(text.count("@"))]
            time = START + timedelta(seconds=number // 100)
            post = shape(str(10**18 + number), text, time, author, mentions)
            yield _id(author).encode(), orjson.dumps(post, option=orjson.OPT_UTC_Z)


def _id(account: int) -> str:
    return str(10**9 + account * 7919)


def _joined(author: int) -> datetime:
    return START - timedelta(days=1 + author % 4000, seconds=author)


def _plain(id: str, text: str, time: datetime, author: int, mentions: list[str]) -> dict[str, Any]:
    profile = {
        "followers": 5_000_000 // (author + 1), "following": author % 1500,
        "posts": author * 3 % 40_000,
        "likes": author * 7 % 9000, "lists": author % 12, "created_at": _joined(author),
    }  # fmt: skip
    return {
        "id": id, "text": text, "created_at": time, "author_id": _id(author), "author": profile,
        "mentions": mentions, "lang": "en", "client": "web",
    }  # fmt: skip


def _tweet(id: str, text: str, time: datetime, author: int, mentions: list[str]) -> dict[str, Any]:
    """A streamed tweet that quotes another, which brings it to the usual size of about 5 KB."""
    quoted = _status("1" + id[1:], "An earlier post " * 5, time, author + 1, [])
    return _status(id, text, time, author, mentions) | {"quoted_status": quoted}


def _status(id: str, text: str, time: datetime, author: int, mentions: list[str]) -> dict[str, Any]:
    spelling, image = "%a %b %d %H:%M:%S +0000 %Y", f"https://images.example/profile_images/{id}/"
    profile = _plain(id, text, time, author, [])["author"]
    user = {
        "id": int(_id(author)), "id_str": _id(author), "name": f"Account {author}",
        "screen_name": f"account{author}", "location": "Somewhere", "url": "https://site.example",
        "description": "A made-up account, with a description of about the usual length. " * 2,
        "translator_type": "none", "protected": False, "verified": author < 50,
        "followers_count": profile["followers"], "friends_count": profile["following"],
        "listed_count": profile["lists"], "favourites_count": profile["likes"],
        "statuses_count": profile["posts"], "created_at": _joined(author).strftime(spelling),
        "geo_enabled": True, "contributors_enabled": False, "is_translator": False,
        "default_profile": False, "default_profile_image": False, "profile_background_tile": False,
        "profile_use_background_image": True, "withheld_in_countries": [],
        **dict.fromkeys(("utc_offset", "time_zone", "lang", "following", "notifications")),
        **{f"profile_{part}_color": "C0DEED"
           for part in ("background", "link", "sidebar_border", "sidebar_fill", "text")},
        **{f"profile_{part}": image + "picture_normal.jpg"
           for part in ("image_url", "image_url_https", "background_image_url",
                        "background_image_url_https", "banner_url")},
    }  # fmt: skip
    named = [
        {
            "screen_name": f"account{m}",
            "name": "Account",
            "id": int(m),
            "id_str": m,
            "indices": [0, 9],
        }
        for m in mentions
    ]
    replies = ("status_id", "status_id_str", "user_id", "user_id_str", "screen_name")
    return {
        "created_at": time.strftime(spelling), "id": int(id), "id_str": id,
        "text": html.escape(text, quote=False), "display_text_range": [0, len(text)],
        "source": '<a href="https://client.example/download" rel="nofollow">A client</a>',
        "truncated": False, **dict.fromkeys(f"in_reply_to_{name}" for name in replies),
        "user": user, **dict.fromkeys(("geo", "coordinates", "place", "contributors")),
        **dict.fromkeys(("quote_count", "reply_count", "retweet_count", "favorite_count"), 0),
        "entities": {"hashtags": [], "urls": [], "user_mentions": named, "symbols": []},
        **dict.fromkeys(("is_quote_status", "favorited", "retweeted", "possibly_sensitive"), False),
        "filter_level": "low", "lang": "en", "timestamp_ms": str(int(time.timestamp() * 1000)),
    }  # fmt: skip
