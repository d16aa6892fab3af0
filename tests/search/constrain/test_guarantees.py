from contextlib import suppress

import numpy as np
import pytest
from scipy import stats

import isocost
from isocost.goal.binding import bind_objective
from isocost.goal.requirements import parse_conditions
from isocost.goal.risk_control import Sums, rows_needed


def p_value(requirement, good, rows):
    return Sums.plain(good, rows).p_value(requirement)


def binary(rng, rows):
    y = (rng.random(rows) < 0.3).astype(int)
    return y, rng.normal(size=rows) + 2 * y


def true_rates(cut):
    recall, fpr = stats.norm.sf(cut - 2), stats.norm.sf(cut)
    return {"recall": recall, "fpr": fpr, "precision": 0.3 * recall / (0.3 * recall + 0.7 * fpr)}


def failure_rate(holds, runs):
    """And a limit that a true rate of 10% exceeds once in a thousand times."""
    failures = sum(not holds(np.random.default_rng(seed)) for seed in range(runs))
    return failures, stats.binom.ppf(0.999, runs, 0.1)


def test_p_values_equal_scipys_binomial_test():
    floor, ceiling = parse_conditions(["recall >= 0.9", "fpr <= 0.2"], bind_objective("accuracy", (0, 1)), 1)
    for good in (0, 20, 27, 30):
        assert p_value(floor, good, 30) == pytest.approx(stats.binomtest(good, 30, 0.9, "greater").pvalue)
        assert p_value(ceiling, good, 30) == pytest.approx(stats.binomtest(30 - good, 30, 0.2, "less").pvalue)
    assert p_value(floor, 29, 29) <= 0.05 < p_value(floor, 28, 28)
    assert rows_needed(floor, 0.05) == 29


@pytest.mark.parametrize(
    ("measure", "sign", "level"), [("recall", ">=", 0.9), ("fpr", "<=", 0.02), ("precision", ">=", 0.85)]
)
def test_a_two_class_guarantee_holds_where_the_plain_requirement_does_not(measure, sign, level):
    def holds(rng, confidence=0.9):
        options = {"require": f"{measure} {sign} {level}", "confidence": confidence, "method": "exact"}
        try:
            rule = isocost.tune(*binary(rng, 1_500), kind="raw", **options)
        except isocost.InfeasibleError:
            refusals.append(rng)
            return True
        value = true_rates(rule.threshold)[measure]
        return value >= level if sign == ">=" else value <= level

    refusals = []
    failures, limit = failure_rate(holds, 150)
    assert failures <= limit
    assert len(refusals) < 30
    assert failure_rate(lambda rng: holds(rng, None), 150)[0] > limit


def test_each_group_counts_once():
    def holds(rng):
        y, scores = (column.repeat(6) for column in binary(rng, 300))
        options = {"require": "recall >= 0.9", "confidence": 0.9, "groups": np.arange(300).repeat(6)}
        return (
            true_rates(isocost.tune(y, scores, kind="raw", method="exact", **options).threshold)["recall"]
            >= 0.9
        )

    failures, limit = failure_rate(holds, 150)
    assert failures <= limit
    y = np.repeat([0, 1], 200)
    with pytest.raises(isocost.InfeasibleError, match="20 groups"):
        isocost.tune(y, y, require="recall >= 0.95", confidence=0.95, groups=np.arange(400) // 10)


def three_classes(rng, rows):
    y = rng.choice(3, rows, p=[0.6, 0.25, 0.15])
    return y, rng.normal(size=(rows, 3)) + 1.8 * np.eye(3)[y]


def test_a_many_class_guarantee_holds_and_gives_up_little():
    y_new, new = three_classes(np.random.default_rng(10**6), 20_000)
    recalls = []

    def holds(rng):
        rule = isocost.tune(
            *three_classes(rng, 2_000), kind="logit", require="recall[2] >= 0.9", confidence=0.9
        )
        recalls.append((rule.predict(new)[y_new == 2] == 2).mean())
        return recalls[-1] >= 0.9

    failures, limit = failure_rate(holds, 40)
    assert failures <= limit
    assert np.mean(recalls) < 0.96


def test_three_actions_can_be_guaranteed():
    y, scores = binary(np.random.default_rng(0), 20_000)
    costs = isocost.Costs([[0, 1, 8], [12, 1, 0]], [0, 1], ["approve", "review", "decline"])
    rule = isocost.tune(
        y, scores, kind="raw", objective=costs, require="rate[review] <= 0.1", confidence=0.95
    )
    low, high = rule.thresholds
    reviewed = sum(
        share * np.diff(stats.norm.cdf([low, high], mean))[0] for share, mean in ((0.7, 0), (0.3, 2))
    )
    assert 0.085 < reviewed <= 0.1


def test_the_error_rate_is_split_and_the_rows_needed_are_named():
    y = np.repeat([0, 1], [500, 60])
    with pytest.raises(isocost.InfeasibleError, match="72 are needed"):
        isocost.tune(y, y, require=["recall >= 0.95", "fpr <= 0.1"], confidence=0.95)
    with pytest.raises(isocost.InfeasibleError, match=r"59 are needed \(about 74 in all"):
        isocost.tune(
            *three_classes(np.random.default_rng(0), 200),
            kind="logit",
            require="recall[2] >= 0.95",
            confidence=0.95,
        )
    with pytest.raises(isocost.InfeasibleError, match="No number of rows"):
        isocost.tune(y, y, require="recall >= 1", confidence=0.95)


def test_a_guarantee_is_the_same_when_only_the_other_class_has_rounded_probabilities():
    y, scores = binary(np.random.default_rng(0), 2_000)
    p = 1 / (1 + np.exp(-scores))
    columns = np.column_stack([1 - p, p])
    columns[y.argmin()] = 1e-30, 1.0  # so the cut goes on the odds
    options = {"require": "recall >= 0.9", "confidence": 0.95, "method": "exact"}
    on_odds, on_score = (isocost.tune(y, given, **options) for given in (columns, columns[:, 1]))
    assert on_odds.stage.axis == "odds"
    assert on_odds.threshold == pytest.approx(on_score.threshold, abs=1e-4)


def drawn(rng, rows, chance):
    """A sample of `binary` rows, and weights of one over each one's chance."""
    y, scores = binary(rng, rows)
    chances = chance(y, scores)
    kept = rng.random(rows) < chances
    return y[kept], scores[kept], 1 / chances[kept]


def by_score(y, scores):
    return np.where(scores > 1, 1, 0.01)  # a sixth of the positives are below 1


@pytest.mark.parametrize(
    ("measure", "chance", "rows", "least_given"),
    [
        ("recall", by_score, 1_500, 0),  # the heavy positives are often all missing
        ("recall", by_score, 20_000, 30),
        ("precision", by_score, 3_000, 30),
        ("recall", lambda y, scores: np.where(y, 1, 0.02), 600, 50),
        ("precision", lambda y, scores: np.where(y, 1, 0.002 + 0.002 * (scores % 0.1 > 0.05)), 3_000, 0),
    ],
)
def test_a_guarantee_holds_on_a_weighted_sample_and_is_given_where_it_can_be(
    measure, chance, rows, least_given
):
    def holds(rng):
        y, scores, weights = drawn(rng, rows, chance)
        options = {"require": f"{measure} >= 0.9", "confidence": 0.9, "method": "exact"}
        with suppress(isocost.InfeasibleError):
            given.append(isocost.tune(y, scores, kind="raw", sample_weight=weights, **options).threshold)
            return given[-1] is None or true_rates(given[-1])[measure] >= 0.9
        return True

    given = []
    failures, limit = failure_rate(holds, 50)
    assert failures <= limit
    assert len(given) >= least_given


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"priors": {1: 0.1}},
        {"groups": np.arange(1_000) // 2},
        {"by": "g"},
        {"require": "recall >= 0.9 in each g"},
        {"require": "gap(recall, g) <= 0.1"},
        {"require": "ratio(recall, g) >= 0.9"},
    ],
)
def test_no_guarantee_overlooks_positives_as_heavy_as_the_low_scored_negatives(options):
    y, scores = np.repeat([0, 0, 1], [10, 90, 900]), np.repeat([0.1, 0.6, 0.7], [10, 90, 900])
    options = {"require": "recall >= 0.9", "confidence": 0.9, "data": {"g": np.arange(1_000) % 2}} | options
    isocost.tune(y, scores, sample_weight=np.full(1_000, 7.0), **options)
    with pytest.raises(isocost.InfeasibleError):
        isocost.tune(y, scores, sample_weight=np.where(scores < 0.5, 500, 1), **options)


def test_weights_that_follow_both_the_class_and_the_score_are_taken_to_follow_the_score():
    y = np.repeat([0, 1], [20, 100])
    with pytest.raises(isocost.InfeasibleError, match="as heavy as 50"):
        isocost.tune(y, 0.2 + 0.6 * y, require="recall >= 0.9", confidence=0.9, sample_weight=50 - 49 * y)
