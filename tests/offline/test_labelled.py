import numpy as np
import pytest

from modstream.features import catalogue
from modstream.features.errors import DataError
from modstream.offline.labelled import read_labelled


@pytest.fixture
def read(tmp_path):
    def read(*lines, header="text,label", **options):
        (tmp_path / "rows.csv").write_text("\n".join([header, *lines]))
        return read_labelled(tmp_path / "rows.csv", **options)

    return read


def test_labels_that_differ_in_case_or_spaces_are_one_class(read):
    data = read("a, Hate  Speech", "b,hatespeech", "c,None", "d,NONE ", "e,hate speech")
    assert data.classes == ("none", "hate speech")
    assert data.labels().tolist() == [1, 1, 0, 0, 1]


@pytest.mark.parametrize(
    ("labels", "benign"),
    [
        (["toxic", "non-toxic"], "non-toxic"),
        (["1.0", "0", "1"], "0"),
        (["TRUE", "FALSE"], "false"),
        (["OFF", "NOT"], "not"),
        (["abusive", "Neither", "spam"], "neither"),
    ],
)
def test_the_benign_class_is_known_by_its_usual_names(read, labels, benign):
    assert read(*(f"post,{label}" for label in labels)).benign == benign


@pytest.mark.parametrize("labels", [["0", "1", "2"], ["cats", "dogs"], ["ok", "normal", "bad"]])
def test_a_doubtful_benign_class_is_asked_for(read, labels):
    lines = [f"post,{label}" for label in labels]
    with pytest.raises(DataError, match="--benign"):
        read(*lines)
    assert read(*lines, benign=labels[1].upper()).benign == labels[1]
    with pytest.raises(DataError, match="not among the labels"):
        read(*lines, benign="fish")


def test_rows_that_teach_nothing_are_counted_and_named(read):
    data = read("a,ok,2", "b,,1", " ,bad,1", "c,bad,-1", "d,bad,", header="text,label,weight")
    assert data.weights().tolist() == [2, 1]
    assert data.skipped.messages() == [
        "skipped 1 row: no label (line 3)",
        "skipped 1 row: no text (line 4)",
        "skipped 1 row: the weight is not a positive number (line 5)",
    ]


def test_features_are_read_by_name_and_unknown_is_not_zero(read):
    data = read("a,ok,0,TRUE,9", "b,bad,,no,9", header="text,label,Followers,verified,hashtags")
    columns = [catalogue.COLUMN[name] for name in ("followers", "verified", "hashtags")]
    np.testing.assert_equal(data.features()[:, columns], [[0, 1, np.nan], [np.nan, 0, np.nan]])


def test_metadata_is_numeric_or_categorical_by_its_values(read):
    header = "text,label,metadata.reports,metadata.room"
    data = read("a,ok,2,lobby", "b,bad,,7", header=header)
    assert data.metadata() == [{"reports": 2.0, "room": "lobby"}, {"reports": None, "room": "7"}]
    with pytest.raises(DataError, match="line 22 has 'many'"):
        read(*["a,ok,2,x"] * 20, "b,bad,many,x", header=header)


def test_a_column_of_free_text_is_refused_as_labels(read):
    with pytest.raises(DataError, match="101 different labels"):
        read(*(f"post,reason {number}" for number in range(101)))


@pytest.mark.parametrize("cell", ["-1,500.5", "-1.500,5", "-1\u202f500,5", "\u22121500.5"])
def test_a_spreadsheets_number_stays_a_number(read, cell):
    data = read(f'a,ok,"{cell}"', "b,bad,2", header="text,label,metadata.level")
    assert data.metadata() == [{"level": -1500.5}, {"level": 2}]


@pytest.mark.parametrize("cell", ["1,500", "(2)", "2-"])
def test_a_doubtful_number_does_not_turn_its_column_into_categories(read, cell):
    with pytest.raises(DataError, match="line 2 has"):
        read(f'a,ok,"{cell}"', "b,bad,2", header="text,label,metadata.level")
