from dataclasses import replace
from html.parser import HTMLParser

import pytest

from modstream.model import Classifier
from modstream.model.decision import Thresholds
from modstream.offline.evaluation.baselines import BASELINES, run_baseline
from modstream.offline.evaluation.comparison import compare
from modstream.offline.evaluation.layout import notes
from modstream.offline.evaluation.metrics import summary
from modstream.offline.evaluation.report import render
from modstream.offline.evaluation.results import describe, judge
from tests.offline.made_up import by_word, table
from tests.tiny import tiny_bundle

TEXTS = ["you idiot", "you are dumb", "have a nice day", "you moron", "good game", "สวัสดีครับ ทุกคน"]
LABELS = ["offensive", "offensive", "offensive", "ok", "ok", "offensive"]


@pytest.fixture(scope="module")
def classifier():
    return Classifier(tiny_bundle())


def test_results_name_the_mistakes_and_count_unscored_rows_as_missed(classifier):
    results = describe(judge(classifier, table(TEXTS, LABELS)))
    assert list(results["classes"]) == ["ok", "offensive", "hate"]
    assert results["unscored"] == 1
    assert [point["recall"] for point in results["actions"].values()] == [0.5, 0.25]
    assert [row["text"] for row in results["mistakes"]["false_alarms"]] == ["you moron"]
    assert {row["id"] for row in results["mistakes"]["misses"]} == {"3", "6"}


def test_figures_from_a_handful_of_rows_come_with_a_warning(classifier):
    results = describe(judge(classifier, table(TEXTS * 3, LABELS * 3)))
    assert notes(results)[0] == "Too few rows to trust the figures of 'ok' (6), 'hate' (0)."


def test_data_of_other_classes_is_judged_as_benign_or_not(classifier):
    data = table(["you idiot", "you vermin", "good game"], ["sexism", "racism", "none"])
    results = describe(judge(classifier, data))
    assert list(results["classes"]) == ["none", "not none"]
    assert results["accuracy"] == 1


def test_a_comparison_says_what_got_worse(classifier):
    data = table(TEXTS, LABELS)
    stricter = Classifier(replace(tiny_bundle(), thresholds=Thresholds(0.9, 0.9)))
    comparison = compare(judge(classifier, data), judge(stricter, data))
    assert [change.name for change in comparison.changes if change.worse] == ["recall at review"]
    assert [row["text"] for row in comparison.broken] == ["you are dumb"]


def test_the_report_keeps_users_text_as_text_and_loads_nothing(classifier):
    markup = '</td><script>alert("$x")</script><img src=x>'
    data = replace(table([f"idiot {markup}", "good game"], ["ok", markup]), name="<img src=y>")
    judged, tags, words = judge(classifier, data), [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = words.append
    parser.feed(render(describe(judged), judged.predictions))
    assert f"idiot {markup}" in words
    assert [tag for tag, _ in tags].count("svg") == 3
    assert not [tag for tag, given in tags if tag == "script" or {"src", "href"} & set(given)]


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_finds_the_telling_word(name):
    assert summary(run_baseline(name, by_word(900), by_word(90, seed=1)))["auc"] > 0.95
