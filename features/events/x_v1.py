"""X API v1.1: tweets, and the notices of its streams."""

from typing import Annotated, Any, TypedDict

import msgspec

from .batch import Events, Profile
from .values import Document, child, children, identifier, optional_identifier, unescape

NOTICES = frozenset(
    ("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning",
     "friends", "friends_str")
)  # fmt: skip
_PROFILE = (
    "followers_count", "friends_count", "statuses_count", "favourites_count", "listed_count",
    "verified", "created_at",
)  # fmt: skip


_Id = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] | str | None


class _Account(TypedDict, total=False):
    id: _Id
    id_str: _Id
    followers_count: float | None
    friends_count: float | None
    statuses_count: float | None
    favourites_count: float | None
    listed_count: float | None
    verified: bool | None
    created_at: str | None


class _Entities(TypedDict, total=False):
    user_mentions: list[_Account]


class _Tweet(TypedDict, total=False):
    """All that `read_tweet` looks at, which is a tenth of a real tweet."""

    id: _Id
    id_str: _Id
    text: str
    full_text: str
    created_at: str | None
    in_reply_to_user_id: _Id
    in_reply_to_user_id_str: _Id
    user: _Account
    entities: _Entities
    extended_tweet: "_Tweet | None"
    retweeted_status: "_Tweet | None"


_decode_tweet = msgspec.json.Decoder(_Tweet).decode


def skim(record: bytes) -> Any:
    """A usual tweet, without building the fields that nobody reads. None for any other record."""
    try:
        tweet = _decode_tweet(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    return tweet if "id_str" in tweet and ("text" in tweet or "full_text" in tweet) else None


def read_tweet(tweet: Document, events: Events) -> None:
    user, original = child(tweet, "user"), child(tweet, "retweeted_status")
    judged = original or tweet  # a retweet's own text is cut short
    whole = child(judged, "extended_tweet")
    if "full_text" not in whole:
        whole = judged
    targets = [_id(mention) for mention in children(child(whole, "entities"), "user_mentions")]
    if (parent := _id(tweet, "in_reply_to_user_id")) is not None:
        targets.append(parent)
    events.post(
        "x",
        _id(tweet),
        unescape(whole.get("full_text") or whole.get("text", whole.get("full_text"))),
        _id(user),
        tweet.get("created_at"),
        _profile(user),
        targets,
        repost=bool(original),
    )


def read_notice(notice: Document, events: Events) -> None:
    deletion = child(notice, "delete")
    if status := child(deletion, "status"):
        author = optional_identifier(_id(status, "user_id"), "user_id")
        post = identifier(_id(status), "delete.status.id_str")
        events.change("delete", "x", author, deletion.get("timestamp_ms"), post)
    else:
        events.notice(next(name for name in notice if name in NOTICES))


def read_activity(activity: Document, events: Events) -> None:
    """A user stream's `{"event", "source", "target"}`."""

    def account(role: str) -> str:
        value = activity.get(role)
        return identifier(_id(value) if type(value) is dict else value, role)

    kind, created = activity["event"], activity.get("created_at")
    if kind in ("follow", "unfollow"):
        events.change(kind, "x", account("source"), created, account("target"))
    elif kind == "user_delete":
        events.change("delete_account", "x", account("source"), created)
    else:
        events.notice("activity")


def _id(document: Document, name: str = "id") -> Any:
    # Numeric ids pass 53 bits, and some producers round them.
    return document.get(name + "_str") or document.get(name)


def _profile(user: Document) -> Profile | None:
    return tuple(map(user.get, _PROFILE)) if user else None  # pyright: ignore[reportReturnType]
