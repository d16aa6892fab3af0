"""Ordered classes on one raw score, with a reject option between any two grades."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

import isocost

PERSON = 99


def drawn(grades, size, seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(grades, size=size)
    return y, y + rng.normal(0, 0.4, size)


@pytest.mark.parametrize("grades", [3, 6])
@pytest.mark.parametrize(
    "goal",
    [
        {"require": "coverage >= 0.8"},
        {"objective": "coverage", "require": "accuracy >= 0.9"},
        {"reject_cost": 0.3},
    ],
)
def test_the_rows_between_grades_are_left(grades, goal):
    rule = isocost.tune(*drawn(grades, 2000, 0), kind="raw", reject=PERSON, **goal)
    y, score = drawn(grades, 20_000, 1)
    decisions, nearest = rule.predict(score), score.round().clip(0, grades - 1)
    decided, doubt = decisions != PERSON, np.abs(score.clip(0, grades - 1) - nearest)
    surest = doubt <= np.quantile(doubt, decided.mean())
    assert 0.6 < decided.mean() < 0.9
    assert np.mean((decisions == y)[decided]) > np.mean((nearest == y)[surest]) - 0.015


@pytest.mark.parametrize("seed", range(3))
def test_three_grades_get_the_best_cuts_of_all(seed):
    y, score = drawn(3, 16, seed)
    y[:3] = y[3:6] = 2, 1, 0
    ladder, places, best = np.array([0, PERSON, 1, PERSON, 2]), score.argsort().argsort(), 0.0
    for edges in combinations_with_replacement(range(17), 4):
        decisions = ladder[np.searchsorted(edges, places, "right")]
        if (decided := np.sum(decisions != PERSON)) >= 12:
            best = max(best, np.sum(decisions == y) / decided)
    rule = isocost.tune(y, score, kind="raw", reject=PERSON, require="coverage >= 0.75", method="exact")
    decisions = rule.predict(score)
    assert np.sum(decisions != PERSON) >= 12
    assert np.sum(decisions == y) / np.sum(decisions != PERSON) == pytest.approx(best)


def test_an_impossible_requirement_beside_costs_by_row_is_refused():
    y, scores = drawn(3, 60, 0)
    costs = isocost.Costs([[0, 2, 3], [1, 0, "amount"], [2, 1, 0]], [0, 1, 2])
    options = {"objective": costs, "data": {"amount": np.arange(60)}, "classes": [0, 1, 2]}
    with pytest.raises(isocost.InfeasibleError, match="nearest"):
        isocost.tune(y, scores, kind="raw", require=["rate[0] >= 0.6", "rate[1] >= 0.6"], **options)
