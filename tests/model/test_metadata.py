import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from modstream.features import catalogue
from modstream.features.catalogue import COLUMN, NAMES
from modstream.model import Classifier
from modstream.model.metadata import MetadataEncoder
from tests.model.random_bundles import random_bundle


def training_features():
    features = catalogue.unknown(4)
    features[:, COLUMN["followers"]] = 0, 10, 1000, np.nan
    features[:, COLUMN["posts"]] = 1, 2, 3, 4
    features[:, COLUMN["verified"]] = 0
    return features


def test_only_what_varied_in_training_is_an_input():
    encoder = MetadataEncoder.fit(training_features())
    assert encoder.inputs == ("followers", "followers is missing", "posts")


def test_a_feature_that_training_could_not_teach_has_no_effect():
    encoder = MetadataEncoder.fit(training_features())
    model = Classifier(random_bundle(inputs=encoder))
    for name in NAMES[catalogue.TWEET.stop :]:
        features = catalogue.unknown(2)
        features[1, COLUMN[name]] = 1e6
        without, given_it = model.probabilities(["you", "you"], features)
        assert np.array_equal(without, given_it) == (name not in encoder.active), name


def test_unknown_is_not_zero():
    zero, *_, unknown = MetadataEncoder.fit(training_features()).encode(training_features())
    assert zero[0] < 0 and zero[1] == 0
    assert unknown[:2].tolist() == [0, 1]


def test_a_platforms_numbers_and_categories():
    seen = [{"reports": row, "client": ("web", "app")[row % 2], "same": "x"} for row in range(20)]
    seen[0]["reports"] = "n/a"
    encoder = MetadataEncoder.fit(catalogue.unknown(20), seen)
    assert encoder.active == ("metadata.reports", "metadata.client")
    rows = [{"reports": "3", "client": " WEB"}, {"reports": 3, "client": "web", "new": 1}]
    odd = [None, {"reports": [1], "client": "fax"}, {"reports": 10**400, "client": {}}]
    inputs = encoder.encode(catalogue.unknown(5), rows + odd).tolist()
    assert inputs[0] == inputs[1] and inputs[0][1:] == [0, 1, 0]
    assert inputs[2:] == [[0, 1, 0, 0]] * 3


@pytest.fixture(scope="module")
def bounded():
    bundle = random_bundle(metadata_bound=1.0)
    bundle.weights["head.weight"][:, bundle.config.hidden :] *= 100
    return Classifier(bundle)


@given(arrays(np.float32, (2, len(NAMES))))
def test_no_features_move_a_log_odds_past_the_bound(bounded, features):
    reading = bounded.read(["you idiot", "good day"])
    shifts = np.log(bounded.fuse(reading, features)) - reading.text_logits
    assert np.ptp(shifts, axis=1).max() <= 1.0 / bounded.bundle.calibration.temperature + 1e-4
