import json

import numpy as np
import pytest

import isocost
from isocost import Status
from tests import twins


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "macro_f1"},
        {"objective": "quadratic_kappa", "classes": [2, 0, 1]},
        {"objective": isocost.Costs([[0, 1, 5], [2, 0, 1], [9, 1, 0]], [0, 1, 2])},
        {"reject": "person", "reject_cost": 0.3},
        {"objective": "coverage", "require": "accuracy >= 0.85"},
    ],
)
def test_a_saved_rule_checked_on_its_own_rows_gives_its_own_figures(options, tmp_path):
    y, scores = twins.class_rows(np.random.default_rng(0), 500, 3)
    scores = scores[:, options.get("classes", [0, 1, 2])]
    isocost.tune(y, scores, **options).save(tmp_path / "rule.json")
    rule = isocost.load(tmp_path / "rule.json")
    result = isocost.check(rule, y, scores)
    assert (result.learned.value.value, result.default.value.value) == pytest.approx(
        (rule.value, rule.record.default_value)
    )
    assert str(result).startswith("PASS")
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_shifted_site_fails():
    y, scores = twins.binary_rows(np.random.default_rng(1), 3_000)
    required = isocost.tune(y, scores, require="recall >= 0.9")
    assert isocost.check(required, y, scores**2).verdict.startswith("FAIL: recall[1] >= 0.9 does not hold")
    assert not isocost.check(isocost.tune(y, scores**4), y, scores).passed


def test_a_rule_is_checked_at_the_class_mix_that_it_was_tuned_for(scored):
    y, scores = scored(share=0.5)
    rule = isocost.tune(y, scores, priors=[0.98, 0.02], objective="balanced_accuracy")
    stated, observed = (
        isocost.check(rule, y, scores, require="precision >= 0.7", priors=p) for p in (None, "observed")
    )
    flagged = rule.predict(scores)
    hits, alarms = 0.02 * flagged[y == 1].mean(), 0.98 * flagged[y == 0].mean()
    assert stated.learned.requirements[0].value.value == pytest.approx(hits / (hits + alarms))
    assert (stated.passed, observed.passed) == (False, True)
    with pytest.raises(isocost.InputError, match="no row has that class"):
        isocost.check(rule, y[y == 0], scores[y == 0])


@pytest.mark.parametrize("options", [{"trained_priors": [0.5, 0.5]}, {"kind": "raw"}])
def test_the_default_rule_does_not_see_the_checked_labels(scored, options):
    y, scores = scored(share=0.1)
    rule = isocost.tune(y, scores, **options)
    results = [isocost.check(rule, labels, scores) for labels in (y, 1 - y)]
    assert np.array_equal(*(each.default.confusion.counts.sum(axis=0) for each in results))
    assert results[0].default.value.value == pytest.approx(rule.record.default_value)


def test_a_cost_that_has_risen_since_tuning_is_shown(scored):
    rule = isocost.tune(*scored(share=0.05, shift=2), objective=isocost.Costs([[0, 1], [5, 0]], [0, 1]))
    y, scores = scored(share=0.05, shift=2, seed=1)
    assert isocost.check(rule, y, scores).status == Status.PASS
    blurred = np.where((y == 1) & (np.arange(2_000) % 4 > 0), 0.01, scores)
    result = isocost.check(rule, y, blurred)
    assert (result.status, result.passed) == (Status.DECLINED, True)
    assert 0 < result.since_tuning.low < result.since_tuning.value
    assert result.since_tuning.value == pytest.approx(result.learned.value.value - rule.value)


def test_three_cases_confirm_nothing():
    rule = isocost.Rule.from_threshold(0.5, require="recall >= 0.95")
    few, many = (isocost.check(rule, [0] * 200 + [1] * n, [0.1] * 200 + [0.9] * n) for n in (3, 100))
    assert (few.status, few.learned.requirements[0].cases) == (Status.TOO_FEW, 3)
    assert (many.status, many.learned.requirements[0].confirmed) == (Status.PASS, True)


def test_counts_give_the_check_of_the_expanded_rows(scored):
    (y, scores), counts = scored(200), np.arange(200) % 5
    rule = isocost.Rule.from_threshold(0.3, objective="f1", require="precision >= 0.5")
    assert str(isocost.check(rule, y, scores, counts=counts)) == str(
        isocost.check(rule, y.repeat(counts), scores.repeat(counts))
    )


def test_a_check_on_the_tuning_rows_says_so(scored):
    y, scores = scored(shift=2)
    rule = isocost.tune(y, scores)
    assert "look like the tuning rows" in str(isocost.check(rule, y, scores))
    assert "look like the tuning rows" not in str(isocost.check(rule, y[1:], scores[1:]))
