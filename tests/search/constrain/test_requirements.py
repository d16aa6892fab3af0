import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import isocost
from tests import twins

seeds = st.integers(0, 10**6)
REQUIREMENTS = {
    "recall[0] >= 0.9": lambda y, d: (d[y == 0] == 0).mean() >= 0.9,
    "precision[1] >= 0.8": lambda y, d: (d == 1).any() and (y[d == 1] == 1).mean() >= 0.8,
    "fpr[2] <= 0.05": lambda y, d: (d[y != 2] == 2).mean() <= 0.05,
    "rate[0] <= 0.6": lambda y, d: (d == 0).mean() <= 0.6,
}


@settings(max_examples=40)
@given(
    seeds,
    st.lists(st.sampled_from(list(REQUIREMENTS)), unique=True, min_size=1, max_size=3),
    st.sampled_from(["auto", "ascent"]),
    st.sampled_from(["accuracy", "costs", "macro_f1", "kappa", "function"]),
    st.booleans(),
)
def test_a_returned_rule_meets_its_requirements(seed, require, method, name, ties):
    rng = np.random.default_rng(seed)
    y, scores = twins.class_rows(rng, 60, 3, ties=ties)
    try:
        rule = isocost.tune(
            y, scores, objective=twins.objective_for(name, 3, rng)[0], require=require, method=method
        )
    except isocost.InfeasibleError as refusal:
        nearest = refusal.nearest
    else:
        nearest = {result.requirement: result.value for result in rule.record.requirements}
        assert all(REQUIREMENTS[text](y, rule.predict(scores)) for text in require)
        assert rule.record.unconstrained_value is not None
    assert list(nearest) == require


def test_ascent_comes_close_to_brute_force_over_class_weights():
    gaps = []
    for seed in range(25):
        y, scores = twins.class_rows(np.random.default_rng(seed), 30, 3)
        feasible = [d for d in twins.every_weighting(scores) if REQUIREMENTS["recall[0] >= 0.9"](y, d)]
        rule = isocost.tune(y, scores, require="recall[0] >= 0.9", method="ascent")
        gaps.append(max((d == y).mean() for d in feasible) - rule.value)
    assert np.mean(np.maximum(gaps, 0)) < 0.005


@pytest.mark.parametrize("method", ["auto", "ascent"])
def test_many_rows_spend_the_budget_but_no_more(method):
    y, scores = twins.class_rows(np.random.default_rng(0), 50_000, 4)
    decided = isocost.tune(
        y, scores, require=["recall[0] >= 0.95", "rate[1] <= 0.05"], method=method
    ).predict(scores)
    assert 0.95 <= (decided[y == 0] == 0).mean() < 0.955
    assert 0.048 < (decided == 1).mean() <= 0.05


def test_contradictory_requirements_are_proven_impossible():
    y, scores = twins.class_rows(np.random.default_rng(0), 300, 3)
    with pytest.raises(isocost.InfeasibleError, match="This is proven") as refusal:
        isocost.tune(y, scores, require=["recall[0] >= 0.9", "rate[0] <= 0.05"])
    assert refusal.value.proven
    with pytest.raises(isocost.InfeasibleError, match="not proven") as refusal:
        isocost.tune(y, scores, require="accuracy >= 0.99")
    assert not refusal.value.proven
    assert refusal.value.nearest["accuracy >= 0.99"] >= (scores.argmax(axis=1) == y).mean()


@pytest.mark.parametrize("method", ["auto", "ascent"])
def test_deciding_as_many_rows_as_possible_at_a_given_accuracy(method):
    y, scores = twins.class_rows(np.random.default_rng(2), 5_000, 5)
    options = {"objective": "coverage", "reject": "person", "require": "accuracy >= 0.9", "method": method}
    decided = isocost.tune(y, scores, **options).predict(scores)
    kept = decided != "person"
    assert (decided[kept] == y[kept]).mean() >= 0.9
    by_confidence = (scores.argmax(axis=1) == y)[np.argsort(-scores.max(axis=1))]
    simple = np.flatnonzero(by_confidence.cumsum() / np.arange(1, len(y) + 1) >= 0.9).max(initial=0) + 1
    assert kept.sum() > simple


def test_a_reject_cost_gives_chows_rule_on_calibrated_scores():
    rule = isocost.tune([0, 1, 2], np.eye(3) * 0.97 + 0.01, reject="person", reject_cost=0.2)
    assert rule.predict([[0.85, 0.1, 0.05], [0.75, 0.2, 0.05]]).tolist() == [0, "person"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reject": "person"}, "Nothing limits"),
        ({"objective": "coverage"}, "Nothing limits"),
        ({"reject": 1, "reject_cost": 0.1}, "twice"),
        ({"objective": "mcc", "reject": "person"}, "no meaning"),
        ({"confidence": 0.95}, "applies to requirements"),
        ({"require": "recall[0] >= 0.5", "confidence": 95}, "such as 0.95"),
        ({"require": "recall[0] >= 0.5", "method": "paper"}, "no way to meet"),
        ({"require": "recall[9] >= 0.5"}, "only 0, 1, 2"),
        ({"require": "recall >= 0.5"}, "which class"),
        ({"require": "recall[0] >= 95"}, "95%"),
        ({"require": "recall[0] = 0.5"}, ">= or <="),
        ({"method": "best"}, "'auto', 'paper'"),
    ],
)
def test_options_that_cannot_work_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        isocost.tune([0, 1, 2], np.eye(3), **options)


def test_requirements_and_a_reject_cost_may_come_from_numpy():
    y, scores, texts = [0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], ["recall[1] >= 0.5", "precision[1] >= 0.5"]
    given = isocost.tune(y, scores, method="exact", require=np.array(texts), reject_cost=np.float32(0.25))
    plain = isocost.tune(y, scores, method="exact", require=texts, reject_cost=0.25)
    assert given.to_dict() == plain.to_dict()


def test_simplify_is_not_blamed_for_requirements_that_no_rule_meets():
    rng = np.random.default_rng(0)
    scores, data = rng.random(400), {"amount": rng.lognormal(3, 1, 400)}
    y, costs = 1 * (rng.random(400) < scores), isocost.Costs({0: {0: 0, 1: 5}, 1: {0: "amount", 1: 5}})
    with pytest.raises(isocost.InfeasibleError, match="No rule meets"):
        isocost.tune(
            y, scores, objective=costs, data=data, simplify=3, require=["recall >= 0.9", "rate <= 0.1"]
        )
