"""A producer's own field names, mapped onto the plain form."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ..errors import ModstreamError
from . import plain
from .values import Document

Steps = tuple[str, ...]


@dataclass(frozen=True)
class FieldMap:
    fields: dict[str, Steps] = field(default_factory=dict)  # plain field: path in the record
    types: dict[str, str] = field(default_factory=dict)  # the producer's type: the plain one
    kept: dict[str, Steps] = field(default_factory=dict)

    @classmethod
    def parse(cls, rules: Iterable[str] = (), keep: Iterable[str] = ()) -> Self:
        """Each rule is `field=path`, `type.PLAIN=THEIRS`, or the name of a file of such lines."""
        mapping = cls(kept={path: tuple(path.split(".")) for path in keep})
        for rule in rules:
            for line in [rule] if "=" in rule else _lines(Path(rule)):
                mapping._add(line)
        return mapping

    def _add(self, rule: str) -> None:
        name, _, source = (part.strip() for part in rule.partition("="))
        group, _, member = name.partition(".")
        group = group.lower()
        if not source:
            raise ModstreamError(f"the mapping {rule!r} is not of the form field=path")
        if group == "type" and member.lower() in plain.CHANGES:
            self.types[source] = member.lower()
        elif group == "metadata" and member:
            self.fields[f"metadata.{member}"] = tuple(source.split("."))
        elif name.lower() in plain.FIELDS:
            self.fields[name.lower()] = tuple(source.split("."))
        else:
            known = ", ".join((*plain.FIELDS, "metadata.NAME"))
            raise ModstreamError(f"cannot map onto {name!r}: the plain form has {known}")

    def apply(self, record: Document) -> Document:
        """The record in the plain form. A field without a rule is read under its plain name."""
        event = dict(record)
        for name, steps in self.fields.items():
            value = find(record, steps)
            group, _, member = name.partition(".")
            if member:
                siblings = event.get(group)
                event[group] = {**(siblings if type(siblings) is dict else {}), member: value}
            elif value is not None:
                event[name] = [value] if name == "mentions" and type(value) is not list else value
            elif name == "id" and event.get("type") not in plain.CHANGES:
                event.pop(name, None)  # the envelope's own id is not the post's
        if self.types and (kind := self.types.get(str(event.get("type")))):
            event["type"] = kind
        return event

    def keep(self, record: Document) -> Document:
        return {path: find(record, steps) for path, steps in self.kept.items()}


def find(value: Any, steps: Steps) -> Any:
    """The value at a path. A number indexes a list, and a name is taken from each of its items."""
    for depth, step in enumerate(steps):
        if type(value) is dict:
            # A table's flattened column, "payload.body", is found as a nested field would be.
            if step not in value:
                return value.get(".".join(steps[depth:]))
            value = value[step]
        elif type(value) is not list:
            return None
        elif step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return [find(item, steps[depth:]) for item in value if type(item) is dict]
    return value


def _lines(path: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except FileNotFoundError:
        raise ModstreamError(
            f"the mapping {str(path)!r} is neither field=path nor a file"
        ) from None
    except UnicodeDecodeError:
        raise ModstreamError(f"{path} is not UTF-8 text") from None
    return [line for line in lines if line and not line.startswith("#")]
