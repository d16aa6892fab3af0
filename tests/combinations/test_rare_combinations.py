"""Combinations that once failed, and that the quick draws do not reach."""

import numpy as np
import pytest
from scipy.special import softmax

import isocost
from tests.search.auto.calibration_cases import calibrated, leaking, two_classes


def three_classes(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=rows)
    return y, softmax(rng.normal(size=(rows, 3)) + 2 * np.eye(3)[y] + [1, 0, 0], axis=1)


def test_a_guarantee_goes_with_class_weights_and_a_reject_option():
    y, scores = three_classes(400)
    goal = {"require": "recall[1] >= 0.5", "confidence": 0.8, "reject": "person", "reject_cost": 0.3}
    rule = isocost.tune(y, scores, sample_weight=1.0 + y, **goal)
    assert (rule.predict(scores)[y == 1] == 1).mean() >= 0.5


@pytest.mark.parametrize("goal", [{"objective": "samples_f1"}, {"require": "recall[*] >= 1"}])
def test_no_labels_cut_lies_on_a_rows_own_score(goal):
    """An export's rounding could put such a row on the other side."""
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 4, (200, 3))
    y = rng.random((200, 3)) < scores
    y[scores.argmin(axis=0), range(3)] = True
    rule = isocost.tune(y, scores, method="ascent", **goal)
    assert np.abs(scores - rule.thresholds).min() > 1e-10


def test_without_labels_counts_equal_their_expanded_rows():
    scores, counts = three_classes(12)[1], np.arange(12) + 1
    counted = isocost.tune(None, scores, classes=[0, 1, 2], priors=[0.1, 0.1, 0.8], counts=counts)
    expanded = isocost.tune(None, scores.repeat(counts, axis=0), classes=[0, 1, 2], priors=[0.1, 0.1, 0.8])
    assert counted.predict_proba(scores) == pytest.approx(expanded.predict_proba(scores), abs=1e-5)


def test_a_fitted_matrix_is_the_same_for_counts_as_for_their_expanded_rows():
    y, truth = calibrated(500, 4)
    scores, counts = leaking(truth), np.where(truth[:, 0] > 0.3, 6, 1)
    counted = isocost.tune(y, scores, counts=counts)
    expanded = isocost.tune(y.repeat(counts), scores.repeat(counts, axis=0))
    assert counted.recalibration.matrix is not None
    assert counted.predict_proba(scores) == pytest.approx(expanded.predict_proba(scores), abs=1e-5)


def test_the_bands_of_a_simplified_rule_share_the_look_up_of_two_columns():
    """Each look-up nests portable SQL deeper, and DuckDB has a limit."""
    (y, scores, _), rng = two_classes(2_000), np.random.default_rng(1)
    shop, kind = rng.choice(["north", "south"], len(y)), rng.integers(3, size=len(y))
    data = {"sum": rng.lognormal(3, 1, len(y)), "shop": shop, "kind": kind}
    costs = isocost.Costs([[0, 20], ["sum", 0]], [0, 1])
    rule = isocost.tune(y, scores ** (1 + kind), objective=costs, data=data, by=["shop", "kind"], simplify=8)
    assert isocost.to_sql(rule).count("'north'") == 1
