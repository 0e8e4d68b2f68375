import json
import random
import string
import subprocess
import sys

import pytest

from modstream.features.catalogue import unpack
from tests.features.store.contents import contents
from tests.pipeline import MODSTREAM, modstream

PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=-3, check=True); "
    "print(resource.getrusage(-1).ru_maxrss / 1024)"
)


@pytest.fixture
def score(tiny_model):
    def score(*arguments, **options):
        result = modstream("score", "--model", tiny_model, *arguments, **options)
        result.events = [json.loads(line) for line in result.stdout.split("\n") if line]
        return result

    return score


def brief(result):
    return [(event["id"], event["action"]) for event in result.events]


def test_it_needs_no_server_and_nothing_in_the_home_folder(tmp_path):
    unreachable = {"HOME": str(tmp_path), "XDG_CACHE_HOME": "", "HF_HUB_OFFLINE": "1"}
    result = modstream("score", "--text", "thanks, see you soon", variables=unreachable)
    assert json.loads(result.stdout)["action"] == "allow"
    assert not list(tmp_path.iterdir())


def test_a_bad_line_is_named_and_the_others_are_judged_in_order(score):
    lines = b'\xef\xbb\xbf{"id": "a", "text": "idiot"}\r\n\n{bad\n{"comment": "hello"}'
    result = score(stdin=lines, check=False)
    assert brief(result) == [("a", "flag"), ("4", "allow")]
    assert (result.returncode, result.stderr[:31]) == (1, "modstream: line 3: invalid_json")


@pytest.mark.parametrize(
    ("file", "content", "flags"),
    [
        ("a.csv", "Report\n\nID;Comment\n1;hello\n2;idiot\n", []),
        ("a.csv", "ref,said,at\n1,hello,x\n2,idiot,y\n", ["--map", "text=said", "--map", "id=ref"]),
        ("a.txt", "hello\nidiot\n", []),
        ("a.json", '[\n {"id": 1, "text": "hello"},\n {"id_str": "2", "full_text": "idiot"}]', []),
        ("a.jsonl", '{"said": "hello"}\n{"said": "idiot"}\n', ["--text-column", "said"]),
        ("a.jsonl", '{"a": {"b": "hello"}}\n{"a": {"b": "idiot"}}\n', ["--map", "text=a.b"]),
    ],
)
def test_files_of_every_kind_give_the_same_verdicts(score, tmp_path, file, content, flags):
    (tmp_path / file).write_text(content)
    assert brief(score(tmp_path / file, *flags)) == [("1", "allow"), ("2", "flag")]


def test_a_table_brings_its_features_and_kept_columns(score, tmp_path):
    (tmp_path / "a.csv").write_text("text,followers,room,metadata.reports\nhello,12,lobby,3\n")
    (event,) = score(tmp_path / "a.csv", "--keep", "room").events
    assert (event["kept"], event["metadata"]) == ({"room": "lobby"}, {"reports": "3"})
    assert unpack(event["features"])["followers"] == 12


def test_it_reads_a_workers_state_and_writes_none(score, pipeline):
    event = {"id": "1", "text": "idiot", "author_id": "7"}
    pipeline.send([event])
    pipeline.start("--graph-refresh", 0)
    pipeline.drained()
    before = contents(pipeline.redis_url, pipeline.name)
    later = json.dumps({**event, "id": "2"}).encode()
    (verdict,) = score(stdin=later, variables=pipeline.variables).events
    assert unpack(verdict["features"])["history_score"] > 0.5
    assert contents(pipeline.redis_url, pipeline.name) == before


def test_a_model_cut_in_half_is_one_clear_line(tiny_model, tmp_path):
    for file in tiny_model.iterdir():
        content = file.read_bytes()
        cut = len(content) // 2 if file.suffix == ".safetensors" else None
        (tmp_path / file.name).write_bytes(content[:cut])
    result = modstream("score", "--text", "hi", "--model", tmp_path, check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "damaged" in result.stderr


def long_word(number):
    return f"{number}{''.join(random.Random(0).choices(string.ascii_lowercase, k=10)) * 1000}"


@pytest.mark.parametrize(
    ("text", "few", "many"),
    [("line number {}".format, 100_000, 1_000_000), (long_word, 2000, 50_000)],
    ids=["a million lines", "50,000 distinct 10 KB words"],
)
def test_memory_is_flat(tiny_model, tmp_path, text, few, many):
    def megabytes(count):
        with (tmp_path / "a.jsonl").open("w") as file:
            file.writelines(f'{{"text": "{text(number)}"}}\n' for number in range(count))
        command = [*MODSTREAM, "score", "--model", tiny_model, tmp_path / "a.jsonl"]
        return float(subprocess.check_output([sys.executable, "-c", PEAK, *command]))

    try:
        assert megabytes(few) + 25 > megabytes(many)
    finally:
        (tmp_path / "a.jsonl").unlink()
