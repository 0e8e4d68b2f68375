"""Every metadata feature, declared once.

The vector's columns, the ablation's groups and the table in the docs follow from this list. Values
are float32 in natural units, and NaN is unknown. Labelled events store the vector in this order, so
a change to it needs a new `VERSION` and a migration in `unpack`.
"""

import base64
import binascii
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from .errors import DataError

Group = Literal["tweet", "user", "network"]
Matrix = NDArray[np.float32]

VERSION = 1


@dataclass(frozen=True)
class Feature:
    name: str
    group: Group
    meaning: str


GRAPHS = ("follow", "mention")
CENTRALITIES = {
    "hub": "HITS hub score in the {} graph, as a multiple of the mean",
    "authority": "HITS authority score in the {} graph, as a multiple of the mean",
    "eigenvector": "Eigenvector centrality in the {} graph's largest undirected component, "
    "as a multiple of the mean",
    "closeness": "Closeness centrality in the undirected {} graph, as a multiple of the mean",
    "clustering": "Clustering coefficient in the undirected {} graph, 0 to 1",
}
EMOTIONS = ("anger", "disgust", "fear", "joy", "sadness", "surprise")

FEATURES = (
    Feature("hashtags", "tweet", "Hashtags in the text"),
    Feature("mentions", "tweet", "@-mentions in the text"),
    Feature("emoticons", "tweet", "Emoticons in the text"),
    Feature("emoji", "tweet", "Emoji in the text"),
    Feature("upper_words", "tweet", "Words of two or more letters, all upper case"),
    Feature("urls", "tweet", "URLs in the text"),
    Feature("positive", "tweet", "Positive sentiment of the words, by lexicon"),
    Feature("negative", "tweet", "Negative sentiment of the words, by lexicon"),
    *(Feature(name, "tweet", f"{name.title()} in the words, by lexicon") for name in EMOTIONS),
    Feature("offensiveness", "tweet", "Offensiveness of the words, by lexicon"),
    Feature("followers", "user", "Followers, from the profile"),
    Feature("following", "user", "Friends (accounts followed), from the profile"),
    Feature("posts", "user", "Posts, from the profile"),
    Feature("likes", "user", "Likes given, from the profile"),
    Feature("lists", "user", "Lists that the account is on, from the profile"),
    Feature("account_age", "user", "Days from the account's creation to the post"),
    Feature("verified", "user", "1 for a verified account, 0 otherwise"),
    Feature("anonymous", "user", "1 for a logged-out author, 0 for one with an id"),
    Feature("post_rate", "user", "Earlier posts an hour, with a half-life of one hour"),
    Feature("history_score", "user", "Mean text score of earlier posts, half-life seven days"),
    Feature("history_posts", "user", "Earlier posts behind `history_score`, decayed alike"),
    Feature("follow_in", "network", "Followers in the follow graph"),
    Feature("follow_out", "network", "Friends in the follow graph"),
    Feature("follow_ratio", "network", "(`follow_in` + 1) / (`follow_out` + 1)"),
    Feature("follow_reciprocity", "network", "Share of follow edges, in and out, that are mutual"),
    Feature("mention_in", "network", "Accounts that mentioned or replied to the author"),
    Feature("mention_out", "network", "Accounts that the author mentioned or replied to"),
    Feature("mention_ratio", "network", "(`mention_in` + 1) / (`mention_out` + 1)"),
    Feature("mention_reciprocity", "network", "Share of mention edges that are mutual"),
    *(
        Feature(f"{graph}_{name}", "network", meaning.format(graph))
        for graph in GRAPHS
        for name, meaning in CENTRALITIES.items()
    ),
    Feature("targets", "network", "Accounts that this post mentions or replies to"),
    Feature(
        "power_difference",
        "network",
        "ln(1 + followers) of the author, less its mean over the post's targets",
    ),
    Feature("repeat_target", "network", "Most earlier abusive posts by the author at one target"),
    Feature("pile_on", "network", "Most other authors who abused one target in the last hour"),
)

NAMES = tuple(feature.name for feature in FEATURES)
COLUMN = {name: column for column, name in enumerate(NAMES)}
# The tweet features lead the vector: they come from the text, and the rest from the store.
TWEET = slice(0, sum(feature.group == "tweet" for feature in FEATURES))


def unknown(rows: int) -> Matrix:
    return np.full((rows, len(FEATURES)), np.nan, np.float32)


def pack(features: Matrix) -> list[str]:
    """Each row as a labelled event stores it: the version, a colon, and base64 of float32."""
    # A row is a multiple of three bytes, so one encoding of the batch splits cleanly.
    text = base64.b64encode(features.astype("<f4").tobytes()).decode()
    width, prefix = len(FEATURES) * 16 // 3, f"{VERSION}:"
    return [prefix + text[start : start + width] for start in range(0, len(text), width)]


def unpack(packed: str) -> dict[str, float]:
    """The `features` of a labelled event, by name."""
    version, _, body = packed.partition(":")
    if version != str(VERSION):
        raise DataError(f"features of version {version[:10]!r} need a newer modstream")
    try:
        values = np.frombuffer(base64.b64decode(body, validate=True), "<f4")
        return dict(zip(NAMES, values.tolist(), strict=True))
    except (binascii.Error, ValueError) as error:
        raise DataError("the features of a labelled event are damaged") from error
