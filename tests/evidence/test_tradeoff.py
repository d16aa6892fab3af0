import numpy as np
import pytest
from sklearn import metrics

import isocost
from tests import twins


def test_metrics_against_the_threshold_equal_scikit_learns():
    y, scores = twins.binary_rows(np.random.default_rng(0), 300, ties=True)
    costs = isocost.Costs([[0, 1], [4, 0]], [0, 1])
    table = isocost.tradeoff(
        y, scores, metrics=["f1", "precision", costs], thresholds=[0.25, 0.5], backend="pandas"
    )
    for threshold, f1, precision, cost in table.itertuples(index=False):
        flagged = scores >= threshold
        assert (f1, precision) == pytest.approx(
            (metrics.f1_score(y, flagged), metrics.precision_score(y, flagged))
        )
        assert cost == pytest.approx(np.where(flagged, 1 - y, 4 * y).mean())
    usual = isocost.tradeoff(y, scores, thresholds=5)
    assert usual.equals(isocost.tradeoff(y, scores, thresholds=np.int64(5)))
    assert usual.columns == ["threshold", "accuracy", "recall[1]", "precision[1]", "fpr[1]", "rate[1]"]
    assert usual["rate[1]"][[0, -1]].to_list() == [1, 0]


def test_levels_of_a_requirement():
    y, scores = twins.class_rows(np.random.default_rng(0), 600, 3)
    options = {"vary": "recall[0] >=", "levels": [0.8, 0.9, 1.0], "require": "rate[0] <= 0.7"}
    table = isocost.tradeoff(y, scores, cv=None, **options)
    assert table["feasible"].to_list() == [True, True, False]
    require = ["rate[0] <= 0.7", "recall[0] >= 0.9"]
    assert table["accuracy"][1] == isocost.tune(y, scores, require=require).value
    held_out = isocost.tradeoff(y, scores, **options)
    assert held_out["accuracy"][1] == isocost.assess(y, scores, require=require).learned.value.value
    with pytest.raises(ValueError, match="Vary a requirement"):
        isocost.tradeoff(y, scores)


def test_thresholds_of_a_marker_where_small_is_bad_are_its_own_values():
    y, marker = [1, 1, 0, 1, 0], np.array([0.5, 1.0, 1.5, 2.0, 3.0])
    options = {"kind": "raw", "direction": "lower", "metrics": "rate"}
    for thresholds in (None, [1.0, 2.5]):
        table = isocost.tradeoff(y, marker, thresholds=thresholds, **options)
        assert table["rate"].to_list() == [(marker <= cut).mean() for cut in table["threshold"]]
