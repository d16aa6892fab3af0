import json

import numpy as np
import pytest
from sklearn.model_selection import KFold, RepeatedStratifiedKFold

import isocost
from benchmarks.rules.verdicts import SETTINGS, measure
from isocost import Advice


def setting(name):
    return next(each for each in SETTINGS if name in each.name)


@pytest.mark.parametrize("name", ["Right scores: 1% positives", "Right scores: a miss costs a lognormal"])
def test_right_scores_get_no_false_claim_and_an_interval_that_covers(name):
    (coverage, false, *_), _ = measure(setting(name), 25)
    assert (coverage >= 0.92, false) == (True, 0)


def test_a_real_gain_in_heavy_tailed_costs_is_found():
    (coverage, _, found, _), _ = measure(setting("against a threshold of 0.7"), 15)
    assert min(coverage, found) >= 0.9


def test_a_saved_rule_that_changes_nothing_gets_no_credit_for_what_the_folds_did():
    y, scores = [0, 0, 0, 0, 1, 1, 1, 1], [0.1, 0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 0.9]
    result = isocost.assess(y, scores, method="exact", cv=4, require="rate <= 0.5")
    assert (result.advice, result.gain.value) == (Advice.SAME, 0)
    assert result.verdict.startswith("Keep the default")
    assert result.decisions.tolist() == y


def test_the_verdict_is_a_value_and_a_sentence(scored):
    result = isocost.assess(*scored(shift=2))
    assert (result.advice, result.advice.use, result.helps) == (Advice.BETTER, True, True)
    assert result.verdict.startswith("Use the learned rule")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["advice"] == "better"
    assert isocost.assess(*scored(), require="recall >= 0.95").advice.use


def test_a_constant_has_a_balanced_accuracy_of_a_half_on_few_weighted_rows():
    y, ratings, weights = (
        np.repeat([0, 1], 5),
        np.tile(np.arange(1, 6), 2),
        [30, 7, 5, 12, 3, 2, 3, 4, 10, 35],
    )
    result = isocost.assess(y, ratings, kind="raw", objective="balanced_accuracy", sample_weight=weights)
    assert result.default.value == isocost.Interval(0.5, 0.5, 0.5)


@pytest.mark.parametrize("options", [{"objective": "balanced_accuracy"}, {"require": "recall >= 0.8"}])
def test_counts_give_the_assessment_of_the_expanded_rows(options):
    y, ratings = np.repeat([0, 1], 5), np.tile(np.arange(1, 6), 2)
    counts, options = (
        np.array([30, 7, 5, 12, 3, 2, 3, 4, 10, 35]),
        options | {"kind": "raw", "method": "exact"},
    )
    short = isocost.assess(y, ratings, counts=counts, **options)
    long = isocost.assess(y.repeat(counts), ratings.repeat(counts), **options)
    assert (short.rows, short.verdict) == (111, long.verdict)
    assert short.frame().equals(long.frame())


def test_testing_rows_again_adds_no_evidence(scored):
    once = isocost.assess(*scored(300, shift=2), method="exact")
    often = isocost.assess(*scored(300, shift=2), method="exact", cv=RepeatedStratifiedKFold(random_state=0))
    assert often.rows == often.learned.confusion.counts.sum().round() == 300
    assert often.gain.high - often.gain.low == pytest.approx(once.gain.high - once.gain.low, rel=0.1)


@pytest.mark.parametrize("cv", [None, "holdout", "time", list(KFold(3).split(range(60))), "loo"])
def test_every_meaning_of_cv_is_taken(scored, cv):
    result = isocost.assess(*scored(60, shift=2), method="exact", cv=cv)
    assert result.rows == len(result.decisions) == {"holdout": 20, "time": 50}.get(str(cv), 60)


def test_days_whose_only_labels_are_the_frauds_are_named(scored):
    y, scores = scored(6_000, share=0.05)
    days = np.datetime64("2026-03-01") + np.arange(6_000) // 200
    known = (days < np.datetime64("2026-03-28")) | (y == 1)
    rule = isocost.assess(y, scores, time=days).rule
    for call in (isocost.tune, isocost.assess, lambda *rows, **time: isocost.check(rule, *rows, **time)):
        with pytest.raises(isocost.InputError, match=r"from 2026-03-28 to 2026-03-30 are all 1.*Leave out"):
            call(y[known], scores[known], time=days[known])


def test_what_simplifying_costs_is_measured_on_held_out_rows(scored):
    (y, scores), amount = scored(3_000, share=0.1, shift=2), np.random.default_rng(0).lognormal(3, 1.5, 3_000)
    options = {"objective": isocost.Costs([[0, 5], ["amount", 0]], [0, 1]), "data": {"amount": amount}}
    simple, full = (isocost.assess(y, scores, simplify=bands, **options) for bands in (2, 0))
    assert simple.tested["full"].value == full.learned.value
    assert simple.gain_over("full").value == pytest.approx(
        full.learned.value.value - simple.learned.value.value
    )
    assert simple.gain_over("full").value < 0
    assert "Simplifying costs" in str(simple)


def test_rules_that_agree_on_these_rows_only_may_differ_on_the_next():
    y, scores = [0, 0, 1, 1] * 5, [0.1, 0.2, 0.8, 0.9] * 5
    same, near = (
        isocost.check(isocost.Rule.from_threshold(0.4), y, scores, baseline=cut) for cut in (0.4, 0.7)
    )
    assert (same.gain, near.gain) == (isocost.Interval(0, 0, 0), isocost.Interval(0, -0.05, 0.05))


def test_a_gain_in_f1_at_a_rare_mix_doubts_a_sample_without_false_alarms():
    rows = {"y": [0, 0, 1, 1], "scores": [0.1, 0.6, 0.6, 0.9], "priors": {1: 0.005}, "baseline": 0.5}
    rule = isocost.Rule.from_threshold(0.8, objective="f1")
    none = isocost.check(rule, **rows, counts=[480, 20, 340, 160])
    rows |= {"y": [*rows["y"], 0], "scores": [*rows["scores"], 0.9]}
    assert none.gain.low < isocost.check(rule, **rows, counts=[480, 19, 340, 160, 1]).gain.value


def test_a_heavy_row_that_both_rules_decide_alike_still_casts_doubt_on_the_gain():
    rows = {"y": [1] * 30 + [0] * 70, "scores": [0.6] * 30 + [0.1] * 70, "baseline": 0.7}
    rule = isocost.Rule.from_threshold(0.5)
    even, uneven = (isocost.check(rule, **rows, sample_weight=[1] * 99 + [last]).gain for last in (1, 40))
    assert even.low > 0.15 > 0.05 > uneven.low


@pytest.mark.parametrize("objective", ["balanced_accuracy", "youden", "mcc", "kappa"])
def test_a_constant_score_gains_nothing(objective):
    for seed in range(8):
        weights = np.random.default_rng(seed).integers(1, 10, 10)
        result = isocost.assess([0, 1] * 5, [0.5] * 10, sample_weight=weights, objective=objective)
        assert result.learned.value.value == pytest.approx(result.default.value.value)
        assert result.advice in ("same", "unclear")
