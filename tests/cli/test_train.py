import signal
import subprocess
import sys

import orjson
import pytest

from modstream.cli.main import main
from modstream.model import Bundle, Classifier
from tests.offline.made_up import by_word, noise
from tests.tiny import tiny_bundle


@pytest.fixture
def modstream(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds train.csv and test.csv."""
    monkeypatch.chdir(tmp_path)
    for name, count in (("train", 300), ("test", 60)):
        rows = by_word(count, count, other="offensive", followers=noise(count)).rows
        rows.select("followers", Message="text", Label="label").write_csv(
            f"{name}.csv", separator=";"
        )

    def run(command):
        monkeypatch.setattr(sys, "argv", ["modstream", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


def test_train_then_evaluate_needs_no_options(modstream, tmp_path):
    with (tmp_path / "train.csv").open("a") as file:
        file.write("1;a post without a label;\n")
    code, _, log = modstream("train train.csv --out mine --epochs 6")
    assert code == 0
    assert "skipped 1 row: no label (line 302)" in log
    assert Bundle.load("mine").info["base"] == Bundle.load().name
    labels = [result.label for result in Classifier.load("mine").score(["red zork", "red tree"])]
    assert labels == ["offensive", "normal"]

    code, table, _ = modstream("evaluate test.csv --model mine")
    results = orjson.loads((tmp_path / "evaluation/results.json").read_bytes())
    assert results["auc"] > 0.95
    assert f"{results['auc']:.3f}" in table
    assert results["model"] in (tmp_path / "evaluation/report.html").read_text()


def test_training_from_a_model_keeps_its_classes_and_compares_with_it(modstream):
    tiny_bundle().save("old")
    code, report, _ = modstream("train train.csv --from old --out new --holdout 0.2 --epochs 2")
    assert code == 0
    assert Bundle.load("new").classes == tiny_bundle().classes
    assert "Measured on the held-out 60 rows" in report
    assert "Got worse:" in report


def test_a_killed_run_resumes_to_the_same_model(modstream, tmp_path):
    command = "train train.csv --from-scratch --epochs 8 --patience 8 --out"
    arguments = [sys.executable, "-m", "modstream.cli", *command.split(), "a/model"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "epoch 1:" in line)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "resuming after epoch" in modstream(f"{command} a/model")[2]
    modstream(f"{command} b/model")
    assert Bundle.load("a/model").name == Bundle.load("b/model").name
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["model"]


def test_training_from_a_table_needs_no_server_client(modstream):
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['redis', 'faust', 'confluent_kafka']));"
        "from modstream.cli.main import main; main()"
    )
    command = ["train", "train.csv", "--out", "mine", "--epochs", "1"]
    subprocess.run([sys.executable, "-c", code, *command], check=True)
    assert "followers" in Bundle.load("mine").metadata.active


def test_cross_validation_judges_every_row_beside_a_baseline(modstream, tmp_path):
    tiny_bundle().save("old")
    assert modstream("evaluate test.csv --model old --folds 2 --baseline svm")[0] == 0
    results = orjson.loads((tmp_path / "evaluation/results.json").read_bytes())
    assert results["rows"] == 60
    assert results["baselines"]["svm"]["auc"] > 0.9


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train train.csv --out m --label-column kind", "Its columns: 'followers', 'Message'"),
        ("train train.csv --out m --from nowhere", "no model in nowhere"),
        ("train train.csv --out m --device tpu", "no device 'tpu'"),
        ("train train.csv --out test.csv", "is a file"),
        ("train davidson --out m --data-dir .", "has no davidson/labeled_data.csv"),
        ("evaluate test.csv --baseline svm", "needs --folds"),
        ("reproduce nothing", "no table 'nothing'"),
    ],
)
def test_a_mistake_gets_one_line_before_any_training(modstream, command, cause):
    code, _, log = modstream(command)
    assert code == 1
    assert cause in log.splitlines()[-1]
    assert "epoch" not in log
