"""Tells the forms apart, record by record."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import orjson

from ..errors import BadRecord
from . import bluesky, limits, plain, x_v1, x_v2
from .batch import Events
from .mapping import FieldMap
from .values import Document, check_passed

Form = Callable[[Document, Events], None]
Record = bytes | Document | None

_BULKY = 1000  # bytes: a smaller record is decoded whole about as quickly


@dataclass(frozen=True)
class Reader:
    mapping: FieldMap = field(default_factory=FieldMap)
    refusal: BadRecord | None = None  # makes every record a dead letter

    def read(self, records: Iterable[Record], arrived: Iterable[float]) -> Events:
        """`arrived` is when each record reached Kafka: the time of an event that gives none."""
        events, mapping = Events(), self.mapping
        mapped = bool(mapping.fields or mapping.types)
        skims = not (mapped or mapping.kept)
        for index, (record, time) in enumerate(zip(records, arrived, strict=False)):
            events.begin(index, time)
            if self.refusal:
                events.refuse(self.refusal)
            try:
                document = record if isinstance(record, dict) else _decode(record, events, skims)
                if document is None:
                    events.notice("empty")
                    continue
                if mapping.kept:
                    _keep(mapping.keep(document), index, events)
                if mapped:
                    plain.read(mapping.apply(document), events)
                else:
                    form(document)(document, events)
            except BadRecord as error:
                events.fail(error)
        return events


def _decode(record: bytes | None, events: Events, skims: bool) -> Document | None:
    if not record:
        return None
    if len(record) > limits.RECORD_BYTES:
        too_large = BadRecord("too_large", f"the record is over {limits.RECORD_BYTES:,} bytes")
        if len(record) > limits.IDENTIFY_BYTES:
            raise too_large.detached()
        events.refuse(too_large)
    if skims and len(record) > _BULKY and b'"id_str"' in record and (tweet := x_v1.skim(record)):
        return tweet
    try:
        document = orjson.loads(record)
    except orjson.JSONDecodeError as error:
        if record.isspace():  # a stream's keep-alive
            return None
        cause = "too_deep" if "depth" in error.msg or "recursion" in error.msg else "invalid_json"
        raise BadRecord(cause, f"{error.msg} at character {error.pos}") from error
    if type(document) is not dict:
        raise BadRecord("wrong_type", "the record is not a JSON object")
    return document


def _keep(kept: Document, index: int, events: Events) -> None:
    try:
        check_passed(kept, "a kept field")
        events.kept[index] = kept
    except BadRecord as error:
        events.refuse(error)


def form(document: Document) -> Form:
    if "text" in document or "full_text" in document:
        if "id_str" in document or "full_text" in document:
            return x_v1.read_tweet
        # Tweets from before `id_str` are known by their user.
        user = document.get("user")
        tweet = type(user) is dict and "screen_name" in user and "author_id" not in document
        return x_v1.read_tweet if tweet else plain.read
    if document.get("type") in plain.CHANGES:
        return plain.read
    if "did" in document and "kind" in document:
        return bluesky.read_v1
    if document.get("$type") == "message":
        return bluesky.read_v2
    if "extended_tweet" in document or "retweeted_status" in document:
        return x_v1.read_tweet
    if "event" in document and "source" in document and "target" in document:
        return x_v1.read_activity
    if "id" in document:
        # A post without text is still reported, as unscored.
        compliance = document.get("action") in ("delete", "scrub_geo", "rehydrate")
        return x_v2.read_batch_compliance if compliance else plain.read
    if "data" in document or "errors" in document or _is_empty_page(document):
        return x_v2.read
    if len(document) == 1 and not x_v1.NOTICES.isdisjoint(document):
        return x_v1.read_notice
    raise BadRecord("unknown_form", "no known form has these fields: see --map")


def _is_empty_page(document: Document) -> bool:
    meta = document.get("meta")
    return type(meta) is dict and meta.get("result_count") == 0
