import pytest

from modstream.features.errors import DataError
from modstream.offline.feedback.decisions import Decision, DecisionReader

TEN = 1798884000.0  # 2027-01-02 10:00 UTC


def read(tmp_path, content, name="decisions.csv", **options):
    (tmp_path / name).write_text(content, newline="")
    reader = DecisionReader(**options)
    return list(reader.file(tmp_path / name)), reader.skipped.messages()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,label,decided_at,removed\n7,hate,2027-01-02T10:00:00Z,true\n"),
        (
            "a.csv",
            "\ufeffWeek 1\r\n\r\nPost ID;Decision;Reviewed at;Removed\r\n;;;\r\n"
            "7.0; HATE ;2027-01-02 11:00+01:00;Yes\r\n",
        ),
        ("a.txt", "label\tid\tremoved\ttimestamp\nHate\t7\t1\t1798884000000\n"),
        ("a.jsonl", '{"id": 7, "label": "hate", "decided_at": 1798884000, "removed": true}\n'),
        ("a.json", '[{"id": "7", "label": "hate", "time": "2027-01-02T10:00", "removed": 1}]'),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, name, content):
    assert read(tmp_path, content, name) == ([Decision("7", "hate", None, TEN, True)], [])


def test_a_row_that_cannot_be_used_is_counted_with_its_line(tmp_path):
    content = "id,label,platform\n1,\n1.79E+18,hate\n2,hate,myspace\n3,None,X\n"
    decisions, messages = read(tmp_path, content)
    assert decisions == [Decision("3", "none", "x")]
    for message, cause, line in zip(
        messages, ("no label", "rounded", "platform"), "234", strict=True
    ):
        assert cause in message
        assert message.endswith(f"(line {line})")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label,date\n1,hate,01/02/2027\n", "line 2: the time .* two ways"),
        ("id,label,date\n1,hate,46389.5\n", "line 2: the time .* cannot be read"),
        ("id,label,removed\n1,hate,maybe\n", "line 2: `removed` must be"),
        ("id,post_id,label\n1,2,hate\n", "--id-column"),
        ("id,label,decision\n1,hate,normal\n", "--label-column"),
        ("id,outcome\n1,hate\n", "--label-column. Its columns: 'id', 'outcome'"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_fix(tmp_path, content, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, content)


def test_columns_and_labels_can_be_a_teams_own(tmp_path):
    options = {"id_column": "item", "label_column": "Outcome", "removing": ["Take down"]}
    renamed = {"OK": "normal", "take down": "offensive"}
    content = "id,item,label,outcome\n1,a,hate,ok\n2,b,hate,Take Down\n"
    decisions, _ = read(tmp_path, content, renamed=renamed, **options)
    assert decisions == [Decision("a", "normal"), Decision("b", "offensive", removed=True)]
