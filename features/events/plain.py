"""The plain form, which any producer can write."""

from ..errors import BadRecord
from .batch import Events
from .values import Document, check_passed, identifier, optional_identifier

CHANGES = ("follow", "unfollow", "delete", "delete_account")
PROFILE = ("followers", "following", "posts", "likes", "lists", "verified", "created_at")
FIELDS = (
    "type", "id", "text", "created_at", "author_id", "target_id", "mentions", "reply_to_author",
    "anonymous", "repost", "author", "metadata", *(f"author.{name}" for name in PROFILE),
)  # fmt: skip


def read(event: Document, events: Events) -> None:
    get = event.get
    if get("type") in CHANGES:
        return _read_change(event, events)
    author, targets, metadata = get("author"), get("mentions"), get("metadata")
    if (parent := get("reply_to_author")) is not None and (not targets or type(targets) is list):
        targets = [*(targets or ()), parent]
    if metadata is not None:
        try:
            if type(metadata) is not dict:
                raise BadRecord("wrong_type", "metadata must be an object")
            check_passed(metadata, "metadata")
        except BadRecord as error:
            events.refuse(error)
    anonymous = get("anonymous") is True
    return events.post(
        "plain",
        get("id"),
        get("text"),
        # Logged-out authors often share one placeholder id, and must not share a history.
        None if anonymous else get("author_id"),
        get("created_at"),
        tuple(map(author.get, PROFILE)) if type(author) is dict else None,  # pyright: ignore[reportArgumentType]
        targets,
        anonymous,
        get("repost") is True,
        metadata,
    )


def _read_change(event: Document, events: Events) -> None:
    kind = event["type"]
    if kind == "delete":
        account = optional_identifier(event.get("author_id"), "author_id")
        subject = identifier(event.get("id"), "id")
    else:
        account = identifier(event.get("author_id"), "author_id")
        erases = kind == "delete_account"
        subject = None if erases else identifier(event.get("target_id"), "target_id")
    events.change(kind, "plain", account, event.get("created_at"), subject)
