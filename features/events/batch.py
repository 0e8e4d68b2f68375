"""What a batch of records says: posts as columns, changes of state, notices and refusals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ..errors import BadRecord
from . import limits
from .values import Document, identifier, moment, optional_identifier

PLATFORMS = ("plain", "x", "bluesky")

# Followers, following, posts, likes, lists, verified and creation time, unchecked. None is unknown.
Profile = tuple[Any, Any, Any, Any, Any, Any, Any]
Kind = Literal["follow", "unfollow", "delete", "delete_account", "profile"]


class Source(NamedTuple):
    """Where each record of a batch lies. A recreated topic has a new id."""

    topic_id: str
    partitions: Sequence[int]
    offsets: Sequence[int]
    topic: str = ""


class Posts(NamedTuple):
    record: tuple[int, ...] = ()
    platform: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    author: tuple[str | None, ...] = ()
    created_at: tuple[datetime | None, ...] = ()  # as the event gives it
    time: tuple[float, ...] = ()  # Unix seconds, clamped: the time that state uses
    profile: tuple[Profile | None, ...] = ()
    targets: tuple[tuple[str, ...], ...] = ()  # who is mentioned or replied to
    anonymous: tuple[bool, ...] = ()
    repost: tuple[bool, ...] = ()
    metadata: tuple[Document | None, ...] = ()
    original: tuple[str, ...] = ()  # the id that an edit keeps


class Change(NamedTuple):
    record: int
    position: int  # how many posts come before it
    kind: Kind
    platform: str
    account: str | None
    created_at: datetime | None
    time: float
    subject: str | None = None  # the account followed, or the post deleted
    link: str | None = None  # what a later unfollow will name in place of the account
    profile: Profile | None = None


class Refusal(NamedTuple):
    """A post that is not judged, though its id could be read."""

    record: int
    platform: str
    id: str
    author: str | None
    cause: str


class Events:
    """The readers of each form call `post`, `change` and `notice`, which check what they get."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        self.notices: Counter[str] = Counter()
        self.refusals: list[Refusal] = []
        self.errors: dict[int, BadRecord] = {}  # by record: each becomes a dead letter
        self.kept: dict[int, Document] = {}  # by record
        self._rows: list[tuple[Any, ...]] = []
        self._record, self._arrived, self._mentions = 0, 0.0, 0
        self._refused: BadRecord | None = None

    @cached_property
    def posts(self) -> Posts:
        return Posts(*zip(*self._rows, strict=True))

    def begin(self, record: int, arrived: float) -> None:
        self._record, self._arrived, self._mentions, self._refused = record, arrived, 0, None

    def refuse(self, error: BadRecord) -> None:
        """Makes the current record a dead letter, of which only the posts' ids are taken."""
        self._refused = self.errors[self._record] = error.detached()

    def fail(self, error: BadRecord) -> None:
        """Makes the current record a dead letter. A page's other posts still count."""
        self.errors.setdefault(self._record, error.detached())

    def post(
        self,
        platform: str,
        id: Any,
        text: Any,
        author: Any,
        created: Any,
        profile: Profile | None,
        targets: Any,
        anonymous: bool = False,
        repost: bool = False,
        metadata: Document | None = None,
        original: str | None = None,
    ) -> None:
        id, author_id = identifier(id, "id"), None
        try:
            author_id = optional_identifier(author, "author_id")
            if self._refused:
                raise self._refused.detached()
            if type(text) is not str:
                cause = "missing_field" if text is None else "wrong_type"
                raise BadRecord(cause, "text must be a string")
            if len(text) > limits.TEXT_CHARACTERS:
                raise BadRecord("text_too_long", f"over {limits.TEXT_CHARACTERS:,} characters")
            targets = self._targets(targets, author_id) if targets and not repost else ()
        except BadRecord as error:
            self.refusals.append(Refusal(self._record, platform, id, author_id, error.cause))
            self.fail(error)
            return
        created_at, time = self._when(created)
        self._rows.append(
            (self._record, platform, id, text, author_id, created_at, time, profile, targets,
             anonymous, repost, metadata, original or id)
        )  # fmt: skip

    def change(
        self,
        kind: Kind,
        platform: str,
        account: str | None,
        created: Any,
        subject: str | None = None,
        link: str | None = None,
        profile: Profile | None = None,
    ) -> None:
        if not self._refused:
            where = self._record, len(self._rows)
            self.changes.append(
                Change(
                    *where, kind, platform, account, *self._when(created), subject, link, profile
                )
            )

    def notice(self, kind: str) -> None:
        if not self._refused:
            self.notices[kind] += 1

    def _when(self, created: Any) -> tuple[datetime | None, float]:
        if created is None or (created_at := moment(created)) is None:
            return None, self._arrived
        time = created_at.timestamp()
        believable = 0 < time <= self._arrived + limits.CLOCK_SKEW_SECONDS
        return created_at, time if believable else self._arrived

    def _targets(self, mentioned: Iterable[Any], author: str | None) -> tuple[str, ...]:
        if type(mentioned) is not list:
            raise BadRecord("wrong_type", "mentions must be a list of ids")
        self._mentions += len(mentioned)
        if len(mentioned) > limits.MENTIONS or self._mentions > limits.MENTIONS_IN_RECORD:
            raise BadRecord(
                "too_many_mentions",
                f"over {limits.MENTIONS} in a post, or {limits.MENTIONS_IN_RECORD:,} in a record",
            )
        targets = {}
        for value in mentioned:
            if (target := optional_identifier(value, "a mention")) and target != author:
                targets[target] = None
        return tuple(targets)
