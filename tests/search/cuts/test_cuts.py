import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix_at_thresholds

import isocost
from tests import twins

seeds = st.integers(0, 10**6)
TRIAGE = ["approve", "review", "decline"]


@pytest.mark.twin
@given(seeds, st.sampled_from(twins.OBJECTIVES), st.sampled_from(["paper", "ascent", "exact"]), st.booleans())
def test_the_cut_is_the_best_there_is(seed, name, method, ties):
    rng = np.random.default_rng(seed)
    y, scores = twins.binary_rows(rng, rng.integers(2, 40), ties=ties)
    weights, (objective, merit) = twins.maybe_weights(rng, len(y)), twins.objective_for(name, 2, rng)
    rule = isocost.tune(y, scores, objective=objective, method=method, sample_weight=weights)
    reached = merit(twins.count(y, rule.predict(scores), (2, 2), weights))
    ladders = [[0, 1], [1, 0]] if name == "costs" else [[0, 1]]
    if name == "costs":  # the action that suits positives goes on top
        ladders = [ladders[int(np.diff(objective.constant[1] - objective.constant[0])[0] > 0)]]
    best = max(merit(twins.count(y, d, (2, 2), weights)) for d in twins.every_banding(scores, ladders[0]))
    assert reached == pytest.approx(best)
    assert rule.value == pytest.approx(-reached if name == "costs" else reached)


def awkward_scores(rng, rows, shape):
    y = (rng.random(rows) < rng.choice([0.01, 0.3, 0.5])).astype(int)
    signal = rng.normal(size=rows) + y * rng.choice([0, 1, 3])
    if shape == "infinite":
        return y, np.where(np.abs(signal) > 1.5, np.copysign(np.inf, signal), signal)
    return y, {
        "plain": signal,
        "ties": signal.round(1),
        "heavy tails": np.sinh(signal * 30),
        "float32": signal.astype(np.float32),
        "one spike": np.where(rng.random(rows) < 0.995, 0.5, signal),
    }[shape]


@pytest.mark.parametrize("shape", ["plain", "ties", "heavy tails", "float32", "infinite", "one spike"])
@pytest.mark.parametrize("seed", range(8))
def test_buckets_find_what_a_full_sort_finds(shape, seed):
    rng = np.random.default_rng(seed)
    y, scores = awkward_scores(rng, 250_000 if seed == 0 else 20_000, shape)
    weights = twins.maybe_weights(rng, len(y))
    ranks = np.unique(scores, return_inverse=True)[1]
    tn, fp, fn, tp, _ = confusion_matrix_at_thresholds(y, ranks, sample_weight=weights)
    accuracy, recall, total = (tp + tn) / (tp + tn + fp + fn), tp / (tp + fn), tn[0] + fp[0] + fn[0] + tp[0]
    mcc = (tp * tn - fp * fn) / np.sqrt(np.maximum((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1e-3))
    expected = {
        ("accuracy", ()): max(accuracy.max(), (tn[0] + fp[0]) / total),
        ("f1", ()): (2 * tp / (2 * tp + fp + fn)).max(),
        ("mcc", ()): mcc.max(),
        ("accuracy", "recall >= 0.9"): accuracy[recall >= 0.9].max(),
    }
    for (objective, require), best in expected.items():
        options = {"objective": objective, "require": require, "sample_weight": weights}
        assert isocost.tune(y, scores, kind="raw", method="exact", **options).value == pytest.approx(
            best, abs=1e-9
        )


@pytest.mark.twin
def test_buckets_on_few_rows_equal_brute_force():
    y, scores = twins.binary_rows(np.random.default_rng(0), 2_100)
    best = max(((scores >= cut) == y).mean() for cut in scores)
    assert isocost.tune(y, scores, method="exact").value == pytest.approx(best)


def triage_costs(rng):
    table = np.array([[0, rng.uniform(0.5, 2), 6], [rng.uniform(6, 12), rng.uniform(0.5, 2), 0]])
    return table, isocost.Costs(table, [0, 1], TRIAGE)


REQUIREMENTS = {
    "rate[review] <= 0.15": lambda m: m[:, 1].sum() / m.sum() <= 0.15 + 1e-12,
    "rate[approve | 1] <= 0.1": lambda m: m[1, 0] / m[1].sum() <= 0.1 + 1e-12,
    "precision[1 | decline] >= 0.8": lambda m: m[:, 2].sum() > 0 and m[1, 2] / m[:, 2].sum() >= 0.8 - 1e-12,
}


@given(seeds, st.lists(st.sampled_from(list(REQUIREMENTS)), unique=True), st.booleans())
def test_three_actions_equal_brute_force(seed, require, ties):
    rng = np.random.default_rng(seed)
    y, scores = twins.binary_rows(rng, rng.integers(4, 40), ties=ties)
    (table, costs), weights = triage_costs(rng), twins.maybe_weights(rng, len(y))
    matrices = (twins.count(y, d, (2, 3), weights) for d in twins.every_banding(scores, [0, 1, 2]))
    feasible = [(m * table).sum() / m.sum() for m in matrices if all(REQUIREMENTS[r](m) for r in require)]
    options = {"objective": costs, "require": require, "sample_weight": weights, "method": "exact"}
    if feasible:
        assert isocost.tune(y, scores, **options).value == pytest.approx(min(feasible))
    else:
        with pytest.raises(isocost.InfeasibleError) as refusal:
            isocost.tune(y, scores, **options)
        assert refusal.value.proven


@pytest.mark.parametrize("seed", range(6))
def test_a_review_budget_on_bucketed_rows_equals_a_full_scan(seed):
    rng = np.random.default_rng(seed)
    y, scores = twins.binary_rows(rng, 30_000)
    table, costs = triage_costs(rng)
    below = np.vstack([np.zeros(3), table[y[np.argsort(scores)]].cumsum(axis=0)])
    upper = np.lib.stride_tricks.sliding_window_view(np.pad(below[:, 1] - below[:, 2], (0, 300), "edge"), 301)
    best = (below[:, 0] - below[:, 1] + upper.min(axis=1)).min() + below[-1, 2]
    rule = isocost.tune(y, scores, objective=costs, require="rate[review] <= 1%", method="exact")
    assert rule.value == pytest.approx(best / len(y), rel=1e-10)
    assert rule.certificate.optimal


@given(seeds, st.sampled_from(["coverage", "accuracy"]))
def test_the_reject_option_is_exact_for_two_classes(seed, objective):
    y, scores = twins.binary_rows(np.random.default_rng(seed), 25)
    pairs = [
        ((d != 2).mean(), (d == y).sum() / (d != 2).sum())
        for d in twins.every_banding(scores, [0, 2, 1])
        if (d != 2).any()
    ]
    if objective == "coverage":
        require, best = "accuracy >= 0.8", [covered for covered, right in pairs if right >= 0.8]
    else:
        require, best = "coverage >= 0.6", [right for covered, right in pairs if covered >= 0.6]
    if best:
        rule = isocost.tune(y, scores, objective=objective, reject="person", require=require, method="exact")
        assert rule.value == pytest.approx(max(best))


@given(seeds, st.sampled_from(["accuracy", "quadratic_kappa", "macro_f1"]), st.integers(3, 4))
def test_ordered_classes_get_the_best_cut_points(seed, name, classes):
    rng = np.random.default_rng(seed)
    y = np.append(np.arange(classes), rng.integers(0, classes, 10))
    scores, steps = (y + rng.normal(size=len(y))).round(1), np.subtract.outer(*[np.arange(classes)] * 2) ** 2

    def merit(decided):
        matrix = twins.count(y, decided, (classes, classes))
        chance = (np.outer(matrix.sum(axis=1), matrix.sum(axis=0)) * steps).sum() / len(y)
        return (
            1 - (matrix * steps).sum() / chance if name == "quadratic_kappa" else twins.metric(name, matrix)
        )

    rule = isocost.tune(y, scores, kind="raw", objective=name, method="exact")
    assert merit(rule.predict(scores)) == pytest.approx(
        max(map(merit, twins.every_banding(scores, range(classes))))
    )


def test_text_grades_follow_the_declared_order():
    y, scores = ["low", "low", "mid", "high", "mid", "high"], [1, 2, 5, 9, 6, 8]
    rule = isocost.tune(y, scores, classes=["low", "mid", "high"], kind="raw", objective="quadratic_kappa")
    assert rule.thresholds == (4.0, 7.0)
    assert rule.predict([-50, 4, 50]).tolist() == ["low", "mid", "high"]
    with pytest.raises(ValueError, match="in order"):
        isocost.tune(y, scores, kind="raw")


def test_macro_f1_on_many_rows_of_grades_improves_on_the_most_accurate_cuts():
    rng = np.random.default_rng(0)
    y = rng.choice(4, 3_000, p=[0.7, 0.2, 0.07, 0.03])
    scores = y + rng.normal(size=len(y))
    accurate = isocost.tune(y, scores, kind="raw").predict(scores)
    rule = isocost.tune(y, scores, kind="raw", objective="macro_f1")
    assert rule.value > twins.sklearn_metric("macro_f1", y, accurate)
    assert rule.certificate is None


def test_equally_good_cuts_resolve_to_the_one_nearest_the_default():
    y, scores = [0, 1, 0, 1, 0, 1], [0.05, 0.1, 0.2, 0.3, 0.4, 0.9]
    assert isocost.tune(y, scores, method="exact").threshold == pytest.approx(0.5)


def test_the_papers_cut_is_the_geometric_mean_of_the_odds():
    odds = np.sqrt((0.1 / 0.9) * (0.6 / 0.4))
    assert isocost.tune([0, 1], [0.1, 0.6], method="paper").threshold == round(odds / (1 + odds), 2)


def test_two_columns_keep_their_order_where_one_has_rounded_to_1():
    scores = [[1e-20, 1.0], [1e-25, 1.0], [1e-40, 1.0], [0.0, 1.0]]
    assert isocost.tune([0, 0, 1, 1], scores, method="exact").predict(scores).tolist() == [0, 0, 1, 1]
