"""Without a confidence, `auto`'s requirements hold on most sets of new rows, and at no needless price."""

import numpy as np
import pytest
from scipy import special, stats

import isocost

SHIFT = 2.0


def marker(seed, rows, share=0.3):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return y, rng.normal(size=rows) + SHIFT * y


def true_rates(cut, share=0.3):
    recall, fpr = stats.norm.sf(cut - SHIFT), stats.norm.sf(cut)
    flagged = share * recall + (1 - share) * fpr
    npv = (1 - share) * (1 - fpr) / (1 - flagged)
    return {"recall": recall, "specificity": 1 - fpr, "precision": share * recall / flagged, "npv": npv}


@pytest.mark.parametrize(
    ("objective", "measure", "level", "share"),
    [
        ("accuracy", "recall", 0.9, None),
        ("recall", "precision", 0.8, None),
        ("precision", "recall", 0.6, None),
        ("specificity", "npv", 0.97, None),
        ("recall", "precision", 0.4, 0.05),
    ],
)
def test_two_classes(objective, measure, level, share):
    options = {"objective": objective, "require": f"{measure} >= {level}", "priors": share and {1: share}}

    def reached(method):
        cuts = [
            isocost.tune(*marker(seed, 1_000), kind="raw", method=method, **options).threshold
            for seed in range(60)
        ]
        return true_rates(np.array(cuts), share or 0.3)[measure]

    with_margin, without = reached("auto"), reached("exact")
    assert np.mean(with_margin >= level) >= 0.75 > np.mean(without >= level)
    assert with_margin.mean() - level < 2 * with_margin.std()


def test_counts_give_the_margin_of_the_rows_that_they_stand_for():
    y, scores = marker(0, 4_000)
    (labels, values), counts = np.unique([y, scores.round(1)], axis=1, return_counts=True)
    options = {"kind": "raw", "require": "recall >= 0.9"}
    table = isocost.tune(labels.astype(int), values, counts=counts, **options)
    rows = isocost.tune(y, scores.round(1), **options)
    assert table.record.requirements == rows.record.requirements


def test_a_rule_out_and_rule_in_zone():
    options = {
        "objective": "coverage",
        "reject": "grey",
        "require": ["sensitivity >= 0.95", "specificity >= 0.95"],
    }
    rules = [isocost.tune(*marker(seed, 1_000), kind="raw", **options) for seed in range(40)]
    assert rules[0].predict([-3, 1, 5]).tolist() == [0, "grey", 1]
    low, high = np.array([rule.thresholds for rule in rules]).T
    sensitivity, specificity = true_rates(low)["recall"], true_rates(high)["specificity"]
    assert np.mean((sensitivity >= 0.95) & (specificity >= 0.95)) >= 0.7
    assert max(sensitivity.mean(), specificity.mean()) < 0.972


def many_classes(seed, rows, classes=20):
    """A model whose scores need much correcting, so that a recalibration fits noise too."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    evidence = rng.normal(size=(rows, classes)) + 3 * np.eye(classes)[y]
    mixing = np.eye(classes) + 0.12 * fixed.normal(size=(classes, classes))
    return y, special.softmax(2 * evidence @ mixing, axis=1), {"site": rng.integers(2, size=rows)}


@pytest.mark.parametrize(
    "options",
    [
        {"require": "accuracy >= 0.95"},
        {"require": "accuracy >= 0.95", "confidence": 0.9},
        {"require": "accuracy >= 0.95 in each site", "by": "site"},
    ],
)
def test_an_accuracy_floor_holds_where_much_is_learned(options):
    y, scores, data = many_classes(99, 20_000)
    right, covered = [], []
    for seed in range(8):
        *rows, columns = many_classes(seed, 1_500)
        decided = isocost.tune(*rows, objective="coverage", data=columns, **options).predict(scores, data)
        right.append(np.mean((decided == y)[decided != "reject"]))
        covered.append(np.mean(decided != "reject"))
    assert np.median(right) >= 0.95  # eight runs cannot pin the share down; the benchmark does
    assert min(right) > 0.93
    assert np.mean(covered) > 0.35


def test_a_margin_that_cannot_be_had_is_said():
    y, scores = marker(0, 40)
    assert "do not allow the usual margin" in str(
        isocost.tune(y, scores, kind="raw", require="recall >= 0.99")
    )
    assert "four times in five" in str(isocost.tune(y, scores, kind="raw", require="recall >= 0.5"))


def test_the_most_recall_at_a_precision_is_near_the_best_possible():
    y, scores = marker(0, 20_000, 0.05)
    rule = isocost.tune(y, scores, kind="raw", objective="recall", require="precision >= 0.3")
    rates = true_rates(np.linspace(0, 4, 4_001), 0.05)
    assert rule.value == pytest.approx(rates["recall"][rates["precision"] >= 0.3].max(), abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"require": "coverage >= 0.9"}, "coverage is always 1"),
        ({"require": "coverage >= 0.9", "confidence": 0.9}, "coverage is always 1"),
        ({"objective": "recall"}, "alone is best"),
        ({"objective": "precision", "require": "precision >= 0.5"}, "alone is best"),
    ],
)
def test_an_empty_goal_is_refused(options, message):
    with pytest.raises(isocost.InputError, match=message):
        isocost.tune(*marker(0, 100), kind="raw", **options)


def test_npv_and_youden_in_a_trade_off_table():
    y, scores = marker(0, 500)
    table = isocost.tradeoff(y, scores, kind="raw", metrics=["npv", "youden"], thresholds=[1.0])
    flagged = scores >= 1
    assert table.row(0)[1:] == pytest.approx(
        (1 - y[~flagged].mean(), flagged[y == 1].mean() - flagged[y == 0].mean())
    )
