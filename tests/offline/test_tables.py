import csv
import io
import tracemalloc

import orjson
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modstream.features.errors import DataError
from modstream.offline.tables import Columns, Skipped, read_table

ROWS = [("hello, you", "ok"), ('a "quoted"\nword', "bad"), ("naïve; café", "ok")]


def saved(rows, header=("text", "label"), **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows([header, *rows])
    return file.getvalue()


def read(path, content=None, columns=None, labelled=True):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    skipped = Skipped()
    return pl.concat(read_table(path, skipped, columns, labelled), how="diagonal"), skipped


OBJECTS = [{"Message": text, "class": label} for text, label in ROWS]
FORMS = {
    "plain.csv": saved(ROWS),
    "excel.csv": "\ufeffsep=;\r\n" + saved(ROWS, delimiter=";"),
    "tabs.tsv": saved(ROWS, delimiter="\t"),
    "tabs.txt": saved(ROWS, delimiter="\t"),
    "titled.csv": "Comments\nExported by hand\n\n" + saved(ROWS, (" Comment Text ", "LABEL")),
    "gaps.csv": saved([ROWS[0], ("", ""), (), *ROWS[1:], ("", "")]),
    "trailing.csv": saved([(*row, "") for row in ROWS]),
    "lines.jsonl": b"\n\n".join(map(orjson.dumps, OBJECTS)),
    "array.json": orjson.dumps(OBJECTS, option=orjson.OPT_INDENT_2),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    table, skipped = read(tmp_path / name, FORMS[name])
    assert table.select("text", "label").rows() == ROWS
    assert not skipped


def test_parquet_keeps_its_numbers_and_its_nested_metadata(tmp_path):
    rows = {"id": [2**60], "text": ["hi"], "label": [1], "followers": [float("nan")]}
    pl.DataFrame(rows | {"metadata": [{"reports": 2}]}).write_parquet(tmp_path / "[a].parquet")
    table, _ = read(tmp_path / "[a].parquet")
    wanted = table.select("id", "label", "followers", "metadata.reports")
    assert wanted.rows() == [(str(2**60), "1", None, "2")]


@settings(max_examples=60)
@given(
    st.lists(st.text('ab ,;\t|"\n\u2028é🙂', min_size=1), min_size=1, max_size=5),
    st.sampled_from(",;"),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, texts, separator):
    rows = [(text, "ok") for text in texts]
    table, _ = read(tmp_path_factory.getbasetemp() / "any.csv", saved(rows, delimiter=separator))
    assert table["text"].to_list() == texts


def test_quotes_in_a_raw_tab_separated_dump_are_text(tmp_path):
    texts = ['"never closed', "in between", 'closed here"', '"hi" she said']
    for count in (3, 4):
        content = "text\tlabel\n" + "".join(f"{text}\tok\n" for text in texts[:count])
        assert read(tmp_path / "raw.tsv", content)[0]["text"].to_list() == texts[:count]


def test_plain_lines_are_posts_numbered_by_line(tmp_path):
    content = 'first, with a comma\r\n\n"third\nthanks, text\n'
    table, _ = read(tmp_path / "posts.txt", content, labelled=False)
    assert table.select("id", "text").rows() == [
        ("1", "first, with a comma"),
        ("2", ""),
        ("3", '"third'),
        ("4", "thanks, text"),
    ]


def test_a_single_column_keeps_its_commas(tmp_path):
    table, _ = read(tmp_path / "one.csv", 'text\nwell, yes\n"no, thanks"\n', labelled=False)
    assert table["text"].to_list() == ["well, yes", "no, thanks"]


def test_unusable_rows_are_counted_and_placed(tmp_path):
    content = (
        'text,label,weight\ngood,ok,"0,5"\nstray, comma,ok,1\nbig,ok,"1,234"\n"open,ok,1\nx,y,1\n'
    )
    table, skipped = read(tmp_path / "bad.csv", content)
    assert table.select("text", "weight").rows() == [("good", 0.5)]
    assert sorted(skipped.places.values()) == [[3], [4], [5, 6]]
    assert len(skipped) == 4


def test_a_broken_json_line_costs_only_itself(tmp_path):
    content = '{"text": "a", "label": true}\n{bad\n{"text": "b", "metadata": {"level": 3}}\n'
    table, skipped = read(tmp_path / "rows.jsonl", content)
    assert table.select("label", "metadata.level").rows() == [("True", None), (None, "3")]
    assert skipped.messages() == ["skipped 1 row: not a JSON object (line 2)"]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("words;kind\nhi, you, there;ok\n", None, "--text-column. Its columns: 'words', 'kind'"),
        ("text,kind\nhi,ok\n", None, "--label-column. Its columns: 'text', 'kind'"),
        ("text,label\nhi,ok\n", Columns(text="post"), "no column 'post'"),
        ("text,label\ncafé,ok\n".encode("cp1252"), None, "not UTF-8"),
        ("text,label\nhi,ok\n".encode("utf-16"), None, "not UTF-8"),
        ("text,label\n", None, "no usable rows"),
        ("\n", None, "is empty"),
        (b"PK\x03\x04", None, "workbook"),
        (b"PAR1 cut short", None, "damaged Parquet"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, columns, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path / "rows.csv", content, columns)


def test_named_columns_win_over_usual_ones(tmp_path):
    columns = Columns(text="my post", label="text", metadata=["Level"])
    table, _ = read(tmp_path / "rows.csv", "text,My Post,level\nok,hi,3\n", columns)
    assert table.select("text", "label", "metadata.Level").rows() == [("hi", "ok", "3")]


def test_a_models_own_metadata_is_found_under_its_bare_name(tmp_path):
    columns = Columns(wanted=["urls", "metadata.level", "metadata.absent"])
    table, _ = read(tmp_path / "rows.csv", "text,label,Level,urls\nhi,ok,3,1\n", columns)
    assert set(table.columns[1:]) == {"id", "text", "label", "metadata.level"}


def test_rows_above_the_header_are_not_lost_in_silence(tmp_path):
    _, skipped = read(tmp_path / "rows.csv", "My export\nearly,ok\ntext,label\nlate,ok\n")
    assert skipped.messages() == ["skipped 1 row: above the header (line 2)"]


def test_memory_does_not_grow_with_the_file(tmp_path):
    def peak(rows):
        (tmp_path / "long.csv").write_text("id,text\n" + "7,some words in a post\n" * rows)
        tracemalloc.start()
        assert sum(map(len, read_table(tmp_path / "long.csv", Skipped()))) == rows
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(75_000) < 1.2 * peak(25_000)
