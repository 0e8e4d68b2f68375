import pytest

from modstream.features.errors import ModstreamError
from modstream.features.events import FieldMap, Reader

RECORD = {
    "id": "envelope",
    "kind": "comment",
    "payload": {"ref": 5, "body": "hi", "to": [{"id": 9}, {"id": 8}], "reports": 2},
    "by": {"id": 7, "fans": 3},
}
RULES = [
    "id=payload.ref", "text=payload.body", "author_id=by.id", "author.followers=by.fans",
    "mentions=payload.to.id", "metadata.reports=payload.reports", "type=kind", "type.delete=erased",
]  # fmt: skip


def read(rules, *records, keep=()):
    return Reader(FieldMap.parse(rules, keep)).read(records, [0.0] * len(records))


def test_nested_fields_map_onto_the_plain_form():
    events = read(RULES, RECORD, keep=["kind", "payload.to.0"])
    posts = events.posts
    assert (posts.id, posts.text, posts.author, posts.targets) == (
        ("5",),
        ("hi",),
        ("7",),
        (("9", "8"),),
    )
    assert (posts.profile[0][0], posts.metadata) == (3, ({"reports": 2},))
    assert events.kept == {0: {"kind": "comment", "payload.to.0": {"id": 9}}}


def test_a_producers_own_type_names_map_too():
    (change,) = read(RULES, {**RECORD, "kind": "erased"}).changes
    assert (change.kind, change.subject) == ("delete", "5")


def test_a_missing_mapped_id_is_not_replaced_by_the_envelopes():
    assert read(RULES, {**RECORD, "payload": {"body": "hi"}}).errors[0].cause == "missing_field"


def test_a_file_of_rules_is_read_as_people_save_it(tmp_path):
    lines = ["# ours", "", *(rule.replace("=", " = ").replace("text", "Text") for rule in RULES)]
    (tmp_path / "map").write_text("\r\n".join(lines), "utf-8-sig")
    assert FieldMap.parse([str(tmp_path / "map")]) == FieldMap.parse(RULES)


@pytest.mark.parametrize(("rule", "message"), [("txt=a", "plain form has"), ("text", "nor a file")])
def test_a_wrong_rule_is_named(rule, message):
    with pytest.raises(ModstreamError, match=message):
        FieldMap.parse([rule])
