"""Scores that are read the wrong way are refused, with a fix that works; merely poor ones are not."""

import numpy as np
import polars as pl
import pytest
from scipy.special import logit
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut

import isocost
from tests.search.auto.calibration_cases import calibrated, distorted, two_classes


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize("fix", [{"direction": "lower"}, {"positive": 0}])
def test_a_score_against_the_labels_is_refused_and_the_advice_works(fix, method):
    y, scores, _ = two_classes(200)
    with pytest.raises(isocost.InputError, match=r'AUC 0\.\d\d.*direction="lower".*positive=0'):
        isocost.tune(y, 1 - scores, method=method)
    assert (isocost.tune(y, 1 - scores, method=method, **fix).predict(1 - scores) == y).mean() > 0.7


def test_a_marker_where_small_is_bad_reads_that_way():
    y, scores, _ = two_classes(2_000)
    marker, labels = pl.DataFrame({"T3": (10 - logit(scores)).round(2)}), np.where(y, "ill", "well")
    rule = isocost.tune(labels, marker, positive="ill", direction="lower")
    low, high = rule.threshold_interval
    assert f"Decide ill when T3 <= {rule.threshold:g};" in str(rule)
    assert 9.7 < low < rule.threshold < high < 10.3
    with pytest.raises(isocost.InputError, match='direction="higher"'):
        isocost.tune(labels, logit(scores), positive="ill", direction="lower")


def test_a_rare_class_in_many_rows_is_not_missed():
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.0003
    with pytest.raises(isocost.InputError, match="against the labels"):
        isocost.tune(y, rng.normal(size=len(y)) - 2 * y, kind="raw")


def test_counts_are_evidence():
    y, ratings = np.repeat([0, 1], 5), np.tile(np.arange(5, 0, -1), 2)
    with pytest.raises(isocost.InputError, match="against the labels"):
        isocost.tune(y, ratings, kind="raw", counts=[33, 6, 6, 11, 2, 3, 2, 2, 11, 33])


def test_ordered_classes_against_the_score():
    y = np.arange(300) % 4
    with pytest.raises(isocost.InputError, match='direction="lower"'):
        isocost.tune(y, np.random.default_rng(0).normal(size=300) - y, kind="raw", classes=range(4))


@pytest.mark.parametrize("order", [[1, 0], [1, 0, 2], [1, 2, 0], [0, 3, 2, 1, 4], [3, 4, 0, 1, 2]])
def test_columns_in_another_order_are_refused_with_the_order_that_fits(order):
    y, truth = calibrated(400, len(order))
    scores = distorted(truth)[:, order]
    with pytest.raises(isocost.InputError) as refusal:
        isocost.tune(y, scores)
    assert f"classes={order}" in str(refusal.value)
    assert isocost.tune(y, scores, classes=order).value > 0.5


def test_misnamed_columns_of_a_frame():
    y, truth = calibrated(400, 3)
    with pytest.raises(isocost.InputError, match="p_a fits b, p_b fits a"):
        isocost.tune(np.array([*"abc"])[y], pl.DataFrame(truth, schema=["p_b", "p_a", "p_c"]))


@pytest.mark.parametrize("classes", [2, 3, 12])
@pytest.mark.parametrize("copies", [1, 20])
def test_noise_is_not_refused(classes, copies):
    for seed in range(15):
        groups = np.arange(60).repeat(copies)
        y, scores = calibrated(60, classes, seed)[0][groups], calibrated(60, classes, 99 + seed)[1][groups]
        assert isocost.tune(y, scores, range(classes), groups=groups).value < 0.8


def test_a_row_or_two_among_tied_scores_prove_nothing():
    y, votes = np.append([1, 1, 2], np.zeros(500, int)), np.tile([1.0, 0, 0], (503, 1))
    votes[:3] = [[0.6, 0, 0.4], [0.7, 0, 0.3], [0.6, 0.4, 0]]
    assert isocost.tune(y, votes).value > 0.99
    assert isocost.tune(y > 0, votes[:, 0], kind="raw").value > 0.99


@pytest.mark.parametrize("classes", [2, 3])
def test_the_artefact_of_leaving_one_out_is_not_refused(classes):
    y = np.arange(300) % classes
    shares_without_the_row = (np.bincount(y) - np.eye(classes)[y]) / 299
    assert isocost.tune(y, shares_without_the_row).record.default_value == 0


def test_an_estimator_is_never_taken_to_be_misread():
    y = np.arange(60) % 2
    model = isocost.TunedClassifier(DummyClassifier(strategy="most_frequent"), cv=LeaveOneOut())
    assert model.fit(y[:, None], y).rule_.value == 0.5


def test_the_winners_score_is_named_and_gets_no_rule_against_its_own_probabilities():
    y, scores, _ = two_classes(1_200)
    kept = (y == 0) | (np.arange(len(y)) % 2 == 0)
    y, winning = y[kept], np.maximum(scores, 1 - scores)[kept]
    rule = isocost.tune(y, winning)
    assert "predicted class's score" in str(rule)
    assert not rule.predict(winning).any()


def test_a_winners_score_that_clearly_runs_against_the_labels_is_refused_as_such():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.4, 4, 3_000)
    with pytest.raises(isocost.InputError, match="predicted class's score"):
        isocost.tune(rng.random(3_000) < scores, np.maximum(scores, 1 - scores))
