"""Requirements where only some rows have labels."""

from contextlib import suppress

import numpy as np
import pytest
from scipy import special

import isocost

BY_AMOUNT = isocost.Costs([["-0.1 * amount", 0], ["0.6 * amount", 0]], [0, 1], ["lend", "refuse"])
FIXED = isocost.Costs([[-1, 0], [6, 0]], [0, 1], ["lend", "refuse"])
FAIR = "ratio(rate[lend], group) >= 0.85"


def applicants(rows, seed=0):
    """Outcomes are known only below a score of 0.1."""
    rng = np.random.default_rng(seed)
    data = {"group": rng.integers(2, size=rows), "shop": rng.integers(3, size=rows)}
    data["amount"] = rng.lognormal(8, 0.7, rows)
    scores = special.expit(rng.normal(-2.7, 1.1, rows) + 0.7 * data["group"])
    y = (rng.random(rows) < scores).astype(int)
    return y, np.where(scores < 0.1, y, np.nan), scores, data


def ratio(lent, data):
    shares = np.bincount(data["group"], lent) / np.bincount(data["group"])
    return shares.min() / shares.max()


@pytest.mark.parametrize(
    "options",
    [
        {"objective": BY_AMOUNT},
        {"objective": BY_AMOUNT, "confidence": 0.95},
        {"objective": BY_AMOUNT, "by": "shop", "simplify": 2},
        {"objective": FIXED},
        {"objective": FIXED, "by": "group"},
        {"objective": FIXED, "by": "group", "confidence": 0.95},
        {"objective": FIXED, "by": "shop", "method": "ascent"},
    ],
)
def test_a_ratio_counts_the_declined_applicants(options):
    _, known, scores, data = applicants(8_000)
    rule = isocost.tune(known, scores, data=data, require=FAIR, **options)
    reached = ratio(rule.predict(scores, data) == "lend", data)
    assert 0.85 <= reached < 0.93
    assert rule.record.requirements[0].value == pytest.approx(reached)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("confidence", [None, 0.9])
def test_a_rate_is_as_close_as_the_pool_allows(classes, confidence):
    rng = np.random.default_rng(1)
    logits = 2 * rng.normal(size=(10_000, classes))
    y, scores = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), special.softmax(logits, axis=1)
    known = np.where(np.arange(10_000) < 80, y, np.nan)
    rule = isocost.tune(known, scores, require="rate[1] <= 0.2", confidence=confidence)
    assert 0.18 < np.mean(rule.predict(scores) == 1) <= 0.2


def test_a_rate_and_a_recall_are_each_counted_on_their_own_rows():
    y, _, scores, _ = applicants(10_000)
    known = np.where(np.arange(10_000) < 2_000, y, np.nan)
    rule = isocost.tune(known, scores, objective="recall", require=["rate <= 0.3", "specificity >= 0.6"])
    flagged = rule.predict(scores) == 1
    rate, specificity = (each.value for each in rule.record.requirements)
    assert (rate, specificity) == pytest.approx((flagged.mean(), 1 - flagged[:2_000][y[:2_000] == 0].mean()))
    assert rate > 0.29


def test_a_ceiling_on_bad_loans_does_not_take_the_declined_for_good():
    y, known, scores, _ = applicants(30_000)
    eager = isocost.Costs([[-1, 0], [1, 0]], [0, 1])
    rule = isocost.tune(known, scores, objective=eager, require="npv >= 0.93")
    assert y[rule.predict(scores) == 0].mean() == pytest.approx(0.07, abs=0.012)
    assert "estimates, not measurements" in " ".join(rule.history())


@pytest.mark.parametrize("gain", [-1, "-amount"])
def test_a_guarantee_holds_whatever_the_rows_without_labels_are(gain):
    y, known, scores, data = applicants(10_000)
    costs = isocost.Costs([[gain, 0], [1, 0]], [0, 1])
    rule = isocost.tune(known, scores, data=data, objective=costs, require="npv >= 0.9", confidence=0.9)
    at_worst = np.where(np.isnan(known), 1, y)
    assert 0.04 < at_worst[rule.predict(scores, data) == 0].mean() <= 0.1


def test_a_gap_in_outcomes_is_not_guaranteed_where_some_scores_have_no_labels():
    _, known, scores, data = applicants(10_000)
    with pytest.raises(isocost.InfeasibleError, match="label some rows there"):
        isocost.tune(known, scores, data=data, require="gap(specificity, group) <= 0.3", confidence=0.9)


def test_a_group_without_labels_is_never_left_out():
    y, _, scores, data = applicants(6_000)
    known = np.where(data["group"] == 1, np.nan, y)
    with pytest.raises(isocost.InputError, match="cannot be measured where 'group' is 1"):
        isocost.tune(known, scores, data=data, require="recall >= 0.5 in each group")
    rule = isocost.tune(known, scores, data=data, objective=FIXED, by="group", require=FAIR)
    assert ratio(rule.predict(scores, data) == "lend", data) >= 0.85


def test_a_floor_beside_a_capacity_that_every_row_competes_for():
    y, _, scores, data = applicants(6_000)
    data["day"], labelled = np.arange(6_000) // 300, np.arange(6_000) % 5 == 0
    require = ["count[1] <= 60 per day", "recall >= 0.35"]
    rule = isocost.tune(np.where(labelled, y, np.nan), scores, data=data, objective="recall", require=require)
    flagged = rule.predict(scores, data)
    expected = np.bincount(data["day"], flagged).max(), flagged[labelled & (y == 1)].mean()
    assert [each.value for each in rule.record.requirements] == pytest.approx(expected)


def rare(rows=20_000):
    """Too sure a model, so that the rows that it all but rules out hold a tenth of the positives."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-7, 2.8, rows)
    return (rng.random(rows) < special.expit(log_odds)).astype(int), special.expit(1.5 * log_odds)


def recalls_from_chosen_labels(seeds, labels, **goal):
    y, scores = rare()
    for seed in range(seeds):
        sample = isocost.choose_rows(scores, labels, random_state=seed, **goal)
        known = np.full(len(y), np.nan)
        known[sample.rows] = y[sample.rows]
        with suppress(isocost.InfeasibleError):
            flagged = isocost.tune(known, scores, sample=sample, **goal).predict(scores)
            yield flagged[y == 1].mean(), flagged.mean()


def test_a_floor_holds_from_labels_too_few_to_show_a_miss():
    recall, rate = np.array(
        list(recalls_from_chosen_labels(16, 300, objective="precision", require="recall >= 0.9"))
    ).T
    assert len(recall) == 16
    assert np.mean(recall >= 0.9) >= 0.75
    assert np.median(rate) < 0.35
