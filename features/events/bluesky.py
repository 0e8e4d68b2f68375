"""Bluesky Jetstream, versions 1 and 2."""

from typing import Any

from .batch import Events
from .values import Document, child, children, identifier

_POST, _FOLLOW = "app.bsky.feed.post", "app.bsky.graph.follow"
_PASSED_OVER = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost"}


def read_v1(event: Document, events: Events) -> None:
    kind = str(event["kind"])
    _read(kind, event["did"], event.get("time_us"), child(event, kind), events)


def read_v2(event: Document, events: Events) -> None:
    payload = child(event, "payload")
    kind = str(payload.get("$type")).rpartition("#")[2]
    _read(kind, payload.get("did"), payload.get("time"), child(payload, kind) or payload, events)


def _read(kind: str, did: Any, time: Any, body: Document, events: Events) -> None:
    """`time` is the envelope's: a record's own `createdAt` is whatever its client claims."""
    if kind == "commit":
        _read_commit(identifier(did, "did"), time, body, events)
    elif kind == "account" and body.get("status") == "deleted":
        events.change("delete_account", "bluesky", identifier(did, "did"), time)
    else:
        events.notice(kind if kind in ("account", "identity", "sync", "info") else "other")


def _read_commit(did: str, time: Any, commit: Document, events: Events) -> None:
    collection = str(commit.get("collection"))
    if collection not in (_POST, _FOLLOW):
        events.notice(_PASSED_OVER.get(collection, "other"))
        return
    key = identifier(commit.get("rkey"), "rkey")
    record, deletes = child(commit, "record"), commit.get("operation") == "delete"
    uri = f"at://{did}/{collection}/{key}"
    if collection == _FOLLOW:
        followed = None if deletes else identifier(record.get("subject"), "record.subject")
        events.change("unfollow" if deletes else "follow", "bluesky", did, time, followed, key)
    elif deletes:
        events.change("delete", "bluesky", did, time, uri)
    else:
        events.post("bluesky", uri, record.get("text"), did, time, None, _targets(record))


def _targets(record: Document) -> list[Any]:
    targets = [
        feature.get("did")
        for facet in children(record, "facets")
        for feature in children(facet, "features")
        if feature.get("$type") == "app.bsky.richtext.facet#mention"
    ]
    parent = child(child(record, "reply"), "parent").get("uri")
    if type(parent) is str and parent.startswith("at://"):
        targets.append(parent.split("/", 3)[2])
    return targets
