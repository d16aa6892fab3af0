import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from isocost.stats import intervals as iv


def accuracy(matrices):
    return np.trace(matrices, axis1=-2, axis2=-1) / matrices.sum(axis=(-2, -1))


def macro_f1(matrices):
    hits = np.diagonal(matrices, axis1=-2, axis2=-1)
    return np.nanmean(2 * hits / (matrices.sum(axis=-1) + matrices.sum(axis=-2)), axis=-1)


def guesses(rng, actual, classes, skill):
    return np.where(rng.random(len(actual)) < skill, actual, rng.integers(classes, size=len(actual)))


def ends(interval):
    return interval.low, interval.high


def test_wilson_interval_of_the_spam_table():
    interval = iv.wilson_interval(580 + 290, 1000)
    assert (interval.value, *ends(interval)) == pytest.approx((0.87, 0.848, 0.889), abs=5e-4)


@pytest.mark.parametrize(("hits", "rows"), [(0, 1), (0, 9), (3, 9), (9, 9), (512, 2000)])
def test_share_intervals_equal_scipys(hits, rows):
    test = stats.binomtest(hits, rows)
    assert ends(iv.wilson_interval(hits, rows, 0.9)) == pytest.approx(test.proportion_ci(0.9, "wilson"))
    assert ends(iv.exact_interval(hits, rows, 0.9)) == pytest.approx(test.proportion_ci(0.9, "exact"))


def test_bad_shares_and_confidences_are_refused():
    with pytest.raises(ValueError, match="between 0 and the number of rows"):
        iv.wilson_interval(5, 4)
    with pytest.raises(ValueError, match=r"such as 0\.95; got 95"):
        iv.wilson_interval(1, 4, 95)


def test_no_rows_give_an_undefined_share_that_is_valid_json():
    interval = iv.wilson_interval(0, 0)
    assert str(interval) == "undefined"
    assert json.loads(json.dumps(interval.to_dict(), allow_nan=False))["low"] is None


@pytest.mark.parametrize(("classes", "rows"), [(2, 400), (10, 400), (60, 5000)])
def test_resampled_accuracy_agrees_with_wilson(classes, rows):
    rng = np.random.default_rng(classes)
    actual = rng.integers(classes, size=rows)
    decided = guesses(rng, actual, classes, 0.7)
    found = iv.metric_interval(accuracy, actual, decided, (classes, classes))
    expected = iv.mean_interval(actual == decided)
    assert ends(found) == pytest.approx(ends(expected), abs=0.12 * (expected.high - expected.low))


def test_a_perfect_small_sample_leaves_doubt():
    actual = np.arange(20) % 2
    interval = iv.metric_interval(macro_f1, actual, actual, (2, 2), bounds=(0, 1))
    assert interval.high == 1
    assert 0.75 < interval.low < 0.9


@pytest.mark.parametrize(("fixed", "proven"), [(3, False), (4, False), (9, True)])
def test_a_few_lucky_rows_prove_no_gain(fixed, proven):
    actual = np.arange(200) % 2
    before = np.where(np.arange(200) < fixed, 1 - actual, actual)
    assert (iv.metric_difference_interval(accuracy, actual, before, actual, (2, 2)).low > 0) == proven
    assert (iv.mean_difference_interval(before != actual, actual != actual).high < 0) == proven


def test_equal_decisions_differ_by_exactly_nothing():
    actual, decided = np.array([0, 1, 1]), np.array([0, 1, 0])
    assert iv.metric_difference_interval(accuracy, actual, decided, decided, (2, 2)) == iv.Interval(0, 0, 0)
    assert iv.mean_difference_interval(decided, decided) == iv.Interval(0, 0, 0)


def all_intervals(actual, before, after, **options):
    costs = np.array([[0, 1, 4], [1, 0, 1], [4, 1, 0]])
    return [
        iv.mean_interval(actual == after, **options),
        iv.mean_interval(costs[actual, after], **options),
        iv.mean_difference_interval(costs[actual, before], costs[actual, after], **options),
        iv.metric_interval(macro_f1, actual, after, (3, 3), **options),
        iv.metric_difference_interval(macro_f1, actual, before, after, (3, 3), **options),
    ]


@pytest.fixture
def decisions():
    rng = np.random.default_rng(1)
    actual = rng.integers(3, size=200)
    return actual, guesses(rng, actual, 3, 0.5), guesses(rng, actual, 3, 0.7)


def test_copies_within_a_group_add_no_evidence(decisions):
    copied = all_intervals(*(np.repeat(part, 25) for part in decisions), groups=np.repeat(np.arange(200), 25))
    for found, expected in zip(copied, all_intervals(*decisions), strict=True):
        assert ends(found) == pytest.approx(ends(expected), abs=0.1 * (expected.high - expected.low))


def test_the_scale_of_weights_and_rows_without_weight_change_nothing(decisions):
    weights = np.repeat([1000.0, 0.0], 200)
    doubled = (np.concatenate([part, part[::-1] * place % 3]) for place, part in enumerate(decisions))
    for found, expected in zip(
        all_intervals(*doubled, weights=weights), all_intervals(*decisions), strict=True
    ):
        assert ends(found) == pytest.approx(ends(expected))


def test_one_group_bounds_nothing(decisions):
    found = all_intervals(*decisions, groups=np.zeros(200, int))
    assert found[0].high - found[0].low > 0.75
    assert all(ends(interval) == (-np.inf, np.inf) for interval in found[1:])


def test_intervals_cover_the_truth_with_uneven_weights_and_groups():
    def sample(rng, groups):
        group = np.repeat(np.arange(groups), 6)
        actual, skill = rng.integers(3, size=len(group)), rng.beta(2, 1, groups)[group]
        decided = guesses(rng, actual, 3, 0.5), guesses(rng, actual, 3, skill)
        return all_intervals(actual, *decided, groups=group, weights=rng.exponential(size=len(group)))

    rng = np.random.default_rng(2)
    truths = [interval.value for interval in sample(rng, 50_000)]
    covered = [
        [found.low <= truth <= found.high for found, truth in zip(sample(rng, 30), truths, strict=True)]
        for _ in range(120)
    ]
    assert (np.mean(covered, axis=0) >= 0.91).all()


def test_more_actions_than_classes():
    costs = np.array([[0, 1, 5], [20, 1, 0]])
    rng = np.random.default_rng(3)
    actual, before, after = rng.integers(2, size=3000), *rng.integers(3, size=(2, 3000))
    found = iv.metric_difference_interval(
        lambda matrices: (matrices * costs).sum(axis=(-2, -1)) / 3000, actual, before, after, (2, 3)
    )
    expected = iv.mean_difference_interval(costs[actual, before], costs[actual, after])
    assert ends(found) == pytest.approx(ends(expected), abs=0.06)


def test_importing_loads_neither_scikit_learn_nor_scipy_stats():
    code = "import sys, isocost.stats.significance; print({'sklearn', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
