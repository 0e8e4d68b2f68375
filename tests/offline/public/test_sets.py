import hashlib

import pytest

from modstream.features.errors import DataError
from modstream.offline.public import SETS, Files, load, load_set, official_split
from modstream.offline.public.files import sources
from tests.public_data import DATA, needs_data


def test_detox_takes_a_strict_majority_and_restores_line_breaks(tmp_path):
    (tmp_path / "detox").mkdir()
    (tmp_path / "detox/attack_annotated_comments.tsv").write_text(
        "rev_id\tcomment\tyear\tlogged_in\tns\tsample\tsplit\n"
        "1\tgoNEWLINE_TOKENawayTAB_TOKEN!\t2006\tFalse\tuser\trandom\ttrain\n"
        "2\t`hm`\t2006\tTrue\tuser\trandom\ttest\n"
    )
    votes = [(1, 1.0), (1, 1.0), (1, 0.0), (2, 1.0), (2, 0.0)]
    (tmp_path / "detox/attack_annotations.tsv").write_text(
        "rev_id\tworker_id\tattack\n" + "".join(f"{rev}\t9\t{vote}\n" for rev, vote in votes)
    )
    train, test = official_split(load_set("detox", Files(tmp_path)))
    assert train.rows.select("text", "label", "anonymous").rows() == [("go\naway\t!", "attack", 1)]
    assert test.rows.select("label", "anonymous").rows() == [("normal", 0)]


def test_other_files_under_a_sets_name_give_one_line(tmp_path):
    (tmp_path / "davidson").mkdir()
    (tmp_path / "davidson/labeled_data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(DataError, match="not the published ones"):
        load_set("davidson", Files(tmp_path))


def test_an_unknown_name_lists_the_sets():
    with pytest.raises(DataError, match=r"neither a file nor a public set.*davidson"):
        load("davidsson", Files())


@needs_data
def test_every_set_loads_from_files_that_match_their_pins():
    class Pinned(Files):
        def __call__(self, name):
            path = super().__call__(name)
            assert hashlib.sha256(path.read_bytes()).hexdigest() == sources()[name]["sha256"]
            return path

    sets = {name: load_set(name, Pinned(DATA)) for name in SETS.keys() - {"detox"}}
    assert all(len(set(data.labels())) == len(data.classes) > 1 for data in sets.values())
    published = {"davidson": 24_783, "waseem": 16_202, "waseem_profiles": 14_396, "ziems": 5537}
    assert {name: len(sets[name]) for name in published} == published
    assert sets["formspring"].labels().sum() == 776
    assert sets["reddit_misogyny"].labels().sum() == 515
