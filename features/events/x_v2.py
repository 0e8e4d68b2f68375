"""X API v2 in both spellings ("tweet" and "post"): streams, pages and compliance events."""

from ..errors import BadRecord
from .batch import Events, Profile
from .values import Document, child, children, identifier, optional_identifier, unescape

_COMPLIANCE = frozenset(
    ("delete", "withheld", "drop", "undrop", "tweet_edit", "post_edit", "scrub_geo", "user_delete",
     "user_undelete", "user_protect", "user_unprotect", "user_suspend", "user_unsuspend",
     "user_withheld", "user_profile_modification")
)  # fmt: skip


def read(envelope: Document, events: Events) -> None:
    data = envelope.get("data")
    if not data:
        return events.notice("errors" if "errors" in envelope else "empty")
    if type(data) is dict and not _COMPLIANCE.isdisjoint(data) and "id" not in data:
        return _read_compliance(data, events)

    includes = child(envelope, "includes")
    users = _by(children(includes, "users"), "id")
    handles = _by(children(includes, "users"), "username")
    originals = _by(children(includes, "tweets") or children(includes, "posts"), "id")
    posts = data if type(data) is list else [data]
    if type(posts[0]) is dict:
        # The others in `includes` are who the posts mention, and the power difference needs them.
        authors = _by(children({"data": posts}, "data"), "author_id")
        for account, user in users.items():
            if account not in authors and "public_metrics" in user:
                seen = posts[0].get("created_at")
                events.change("profile", "x", account, seen, profile=_profile(user))
    for post in posts:
        try:
            _read_post(post, users, handles, originals, events)
        except BadRecord as error:
            events.fail(error)
    return None


def read_batch_compliance(line: Document, events: Events) -> None:
    """A line of a compliance job's result. Its `created_at` is the post's, not the deletion's."""
    if line["action"] == "delete":
        events.change("delete", "x", None, line.get("redacted_at"), identifier(line["id"], "id"))
    else:
        events.notice("compliance")


def _read_post(
    post: Document,
    users: dict[str, Document],
    handles: dict[str, Document],
    originals: dict[str, Document],
    events: Events,
) -> None:
    if type(post) is not dict:
        raise BadRecord("wrong_type", "data must be a post or a list of posts")
    references = children(post, "referenced_tweets") or children(post, "referenced_posts")
    reposted = [str(r.get("id")) for r in references if r.get("type") in ("retweeted", "reposted")]
    judged = originals.get(reposted[0], post) if reposted else post
    note = child(judged, "note_tweet") or child(judged, "note_post")
    targets = [
        mention.get("id") or handles.get(str(mention.get("username")).lower(), {}).get("id")
        for part in (note, judged)
        for mention in children(child(part, "entities"), "mentions")
    ]
    versions = post.get("edit_history_tweet_ids") or post.get("edit_history_post_ids")
    user = users.get(str(post.get("author_id")))
    events.post(
        "x",
        post.get("id"),
        unescape(note.get("text") or judged.get("text")),
        post.get("author_id"),
        post.get("created_at"),
        _profile(user) if user else None,
        [*targets, post.get("in_reply_to_user_id")],
        repost=bool(reposted),
        original=str(versions[0]) if versions and type(versions) is list else None,
    )


def _read_compliance(data: Document, events: Events) -> None:
    if deletion := child(data, "delete"):
        post = child(deletion, "tweet") or child(deletion, "post")
        author = optional_identifier(post.get("author_id"), "author_id")
        deleted = identifier(post.get("id"), "data.delete.tweet.id")
        events.change("delete", "x", author, deletion.get("event_at"), deleted)
    elif deletion := child(data, "user_delete"):
        account = identifier(child(deletion, "user").get("id"), "data.user_delete.user.id")
        events.change("delete_account", "x", account, deletion.get("event_at"))
    else:
        events.notice("compliance")


def _by(documents: list[Document], field: str) -> dict[str, Document]:
    fold = str.lower if field == "username" else str
    return {fold(str(d[field])): d for d in documents if d.get(field) is not None}


def _profile(user: Document) -> Profile:
    get = child(user, "public_metrics").get
    return (
        get("followers_count"),
        get("following_count"),
        get("tweet_count", get("post_count")),
        get("like_count"),
        get("listed_count"),
        user.get("verified"),
        user.get("created_at"),
    )
