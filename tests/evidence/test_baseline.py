import numpy as np
import pytest

import isocost
from isocost import Advice
from tests import twins

COSTS = isocost.Costs([[0, 1], [4, 0]], [0, 1])


def test_a_threshold_a_rule_and_a_column_are_one_baseline(scored):
    y, scores = scored(shift=2)
    today, two = (scores >= 0.7).astype(int), np.column_stack([1 - scores, scores])
    rule = isocost.Rule.from_threshold(0.7)
    cases = [(scores, 0.7), (scores, rule), (scores, today), (scores, "today"), (two, 0.7), (two, rule)]
    paid = np.where(today, 1 - y, 4 * y)
    for given, baseline in cases:
        result = isocost.assess(y, given, objective=COSTS, baseline=baseline, data={"today": today})
        saved = paid - np.where(result.decisions, 1 - y, 4 * y)
        assert (result.baseline.total, result.total_gain.value) == pytest.approx((paid.sum(), saved.sum()))
        assert result.changed == (result.decisions != today).sum() == result.changes()["rows"].sum()
        assert not result.advice.use
        assert result.gain_over("default").low > 0


def test_a_baseline_that_is_the_learned_rule_is_kept(scored):
    y, scores = scored(shift=2)
    assert isocost.assess(y, scores, baseline=isocost.tune(y, scores)).advice == Advice.SAME


def test_a_threshold_is_in_the_users_direction_and_picks_the_actions_that_suit(scored):
    y, scores = scored()
    costs = isocost.Costs([[1, 0], [0, 4]], [0, 1], actions=["act", "wait"])
    result = isocost.assess(y, 10 - scores, kind="raw", direction="lower", objective=costs, baseline=9.25)
    assert result.baseline.total == pytest.approx(np.where(10 - scores <= 9.25, 1 - y, 4 * y).sum())


def test_check_fails_a_rule_that_is_worse_than_what_runs_today(scored):
    y, scores = scored(shift=2)
    rule = isocost.Rule.from_threshold(0.5)
    assert isocost.check(rule, y, scores).passed
    assert isocost.check(rule, y, scores, baseline=0.88).status == isocost.Status.WORSE


def test_for_many_classes_the_moved_decisions_are_counted():
    y, scores = twins.class_rows(np.random.default_rng(0), 900, 4)
    result = isocost.assess(y, scores, method="ascent")
    for before, after, rows in result.changes().rows():
        assert rows == ((scores.argmax(axis=1) == int(before)) & (result.decisions == int(after))).sum()
    assert result.changed == (scores.argmax(axis=1) != result.decisions).sum() > 0


@pytest.mark.parametrize(
    ("baseline", "message"),
    [
        (80, "not on the scale"),
        ([0, 1], "2 "),
        ([0] * 99 + [2], "Row 99.*is 2, which is not one of 0, 1"),
        ([None] + [0] * 99, "Row 0.*is blank"),
        ("today", "'today'"),
        (lambda: isocost.Rule.from_threshold(0.5, ["no", "yes"]), "is for the classes"),
        (lambda: isocost.Rule.from_threshold(0.5, kind="logit"), "takes logit scores"),
        (lambda: isocost.Rule.from_threshold(0.5, [1, 0]), "another class"),
    ],
)
def test_a_baseline_that_does_not_fit_is_refused(scored, baseline, message):
    with pytest.raises(isocost.InputError, match=message):
        isocost.assess(*scored(100), baseline=baseline() if callable(baseline) else baseline)


@pytest.mark.parametrize(
    ("options", "today", "drawn"),
    [
        ({"objective": isocost.Costs([[1, 0], [0, 4]], [0, 1], ["block", "pass"])}, [0.7], (0.7,)),
        ({"objective": COSTS}, [0.3, [1, 0]], ()),
    ],
)
def test_the_threshold_plot_judges_the_baseline_as_the_figures_do(scored, options, today, drawn):
    y, scores = scored(shift=2)
    rule, two = isocost.Rule.from_threshold(*today), np.column_stack([1 - scores, scores])
    result = isocost.assess(y, two, baseline=rule, positive=1, **options)
    placement = result.plots()["threshold"]().placements[1]
    assert placement.value == pytest.approx(result.baseline.value.value)
    assert len(placement.thresholds) == len(drawn)
