import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import isocost
from isocost.base import sizes
from isocost.search.problem.reading import read_problem
from isocost.search.sweep.landscape import Landscape
from isocost.search.sweep.line import LineSweep
from tests import twins

seeds = st.integers(0, 10**6)
objectives = st.sampled_from(twins.OBJECTIVES)


class Case:
    def __init__(self, seed, name, rows, ties, classes=None):
        self.rng = rng = np.random.default_rng(seed)
        self.classes = classes or int(rng.integers(3, 6))
        self.y, self.scores = twins.class_rows(rng, rows, self.classes, ties=ties)
        self.weights = twins.maybe_weights(rng, rows)
        objective, self._merit = twins.objective_for(name, self.classes, rng)
        self.options = {"objective": objective, "sample_weight": self.weights, "positive": 1}

    def merit(self, decided):
        return self._merit(twins.count(self.y, decided, (self.classes,) * 2, self.weights))

    def tune(self, **options):
        return isocost.tune(self.y, self.scores, **self.options, **options)

    def landscape(self):
        problem = read_problem(self.y, self.scores, **self.options)
        return Landscape.of(problem, problem.plain_rules()[0])

    def best_on_line(self, values, offsets, action):
        steps = twins.line_steps(values, offsets, action)
        moved = (np.where(np.arange(self.classes) == action, step, offsets) for step in steps)
        return max(self.merit(twins.winners(values, each)) for each in moved)


def check_a_sweep(case):
    landscape = case.landscape()
    values, offsets = landscape.values.T, case.rng.normal(size=case.classes) * case.rng.integers(2)
    sweep, action = LineSweep(landscape, offsets), int(case.rng.integers(case.classes))
    before, best = case.merit(twins.winners(values, offsets)), case.best_on_line(values, offsets, action)
    gap = sweep.best_gap(action, 0.0)
    assert gap.better == (best > before + 1e-10)
    sweep.move(action, sweep.step_into(gap, 0.0, 1.0))
    assert case.merit(twins.winners(values, sweep.offsets)) == pytest.approx(best)


@pytest.mark.twin
@given(seeds, objectives, st.booleans())
def test_a_sweep_finds_the_best_offset_on_its_line(seed, name, ties):
    check_a_sweep(Case(seed, name, 30, ties))


@pytest.mark.twin
@settings(max_examples=25)
@given(seeds, st.sampled_from(["accuracy", "costs", "balanced_accuracy"]), st.booleans())
@example(1024, "costs", True)  # the floor under scores of 0 parts two tied actions by 2e-14
def test_a_bucketed_sweep_does_too(seed, name, ties):
    check_a_sweep(Case(seed, name, 1_100, ties, classes=3))


def test_rounding_never_makes_a_bucketed_sweep_leave_the_best_gap(monkeypatch):
    """One tiny amount puts the allowance for rounding below the error of the sums."""
    monkeypatch.setattr(sizes, "LARGE", 0)
    costs = isocost.Costs(np.where(np.eye(3), "0", "amount").tolist(), [0, 1, 2])
    for seed in range(10):
        case = Case(seed, "accuracy", 300, ties=False, classes=3)
        amounts = {"amount": np.append(1e-9, case.rng.lognormal(size=299))}
        problem = read_problem(case.y, case.scores, objective=costs, data=amounts)
        sweep = LineSweep(Landscape.of(problem, problem.plain_rules()[-1]), np.zeros(3))
        sweep.move(0, sweep.step_into(sweep.best_gap(0, 0.0), 0.0, 1.0))
        assert not sweep.best_gap(0, 0.0).better


@pytest.mark.twin
@given(seeds, st.booleans())
def test_the_two_best_actions_stay_right_as_offsets_move(seed, ties):
    case = Case(seed, "accuracy", 40, ties)
    landscape = case.landscape()
    sweep = LineSweep(landscape, np.zeros(case.classes))
    for _ in range(8):
        sweep.move(int(case.rng.integers(case.classes)), case.rng.normal())
        ranked = np.sort(landscape.values.T + sweep.offsets, axis=1)
        assert (sweep.decisions == twins.winners(landscape.values.T, sweep.offsets)).all()
        assert sweep.margins() == pytest.approx(ranked[:, -1] - ranked[:, -2], abs=1e-10)


def papers_weights(case, order):
    """Tables 2 and 3, on probabilities, with the end points."""
    scores, weights = case.scores, np.zeros(case.classes)
    weights[order[0]] = 1
    for new in order[1:]:
        rivals, predicted = (scores * weights).max(axis=1), (scores * weights).argmax(axis=1)
        ratios = scores[:, new] / rivals
        points = np.unique(ratios)
        ends = np.concatenate([[0], points, [np.inf]])
        cuts = np.concatenate([[points[0] / np.e], np.sqrt(points[1:] * points[:-1]), [points[-1] * np.e]])
        merits = np.array([case.merit(np.where(ratios > cut, new, predicted)) for cut in cuts])
        with np.errstate(divide="ignore"):
            distance = np.maximum(np.maximum(np.log(ends[:-1]), -np.log(ends[1:])), 0)
        best = np.lexsort((distance, merits < merits.max() - 1e-11))[0]
        if best in (0, len(cuts) - 1):
            return None  # how far past the last row to go is our choice, not the paper's
        weights[new] = 1 / cuts[best]
    return weights / weights.max()


@pytest.mark.twin
@given(
    seeds,
    st.sampled_from(["accuracy", "costs", "macro_f1"]),
    st.sampled_from(["largest", "smallest", "list"]),
)
def test_paper_follows_the_papers_tables(seed, name, class_order):
    case = Case(seed, name, 60, ties=False)
    sizes = np.bincount(case.y, case.weights)
    order = np.argsort(
        {"largest": -sizes, "smallest": sizes}.get(class_order, case.rng.random(len(sizes))), kind="stable"
    )
    rule = case.tune(method="paper", class_order=order.tolist() if class_order == "list" else class_order)
    if (expected := papers_weights(case, order)) is not None:
        assert list(rule.weights.values()) == pytest.approx(expected)


@given(seeds, objectives, st.booleans())
def test_ascent_ends_where_no_line_improves_and_beats_both_starts(seed, name, ties):
    case = Case(seed, name, 40, ties)
    rule = case.tune(method="ascent")
    reached = case.merit(rule.predict(case.scores))
    assert abs(rule.value) == pytest.approx(abs(reached))
    assert reached >= case.merit(case.tune(method="paper").predict(case.scores)) - 1e-10
    assert reached >= rule.record.default_value * (-1 if name == "costs" else 1) - 1e-10
    values = Landscape.of(read_problem(case.y, case.scores, **case.options), rule).values.T
    for action in range(case.classes):
        assert case.best_on_line(values, rule.stage.offsets, action) <= reached + 1e-10


@pytest.mark.parametrize("name", ["accuracy", "costs", "macro_f1", "kappa"])
@pytest.mark.parametrize("ties", [False, True])
def test_on_large_inputs_the_shortcuts_are_confirmed_on_all_rows(name, ties):
    case = Case(3, name, 60_000, ties, classes=4)
    rule = case.tune(method="ascent")
    reached = case.merit(rule.predict(case.scores))
    assert reached >= case.merit(case.tune(method="paper").predict(case.scores))
    sweep = LineSweep(
        Landscape.of(read_problem(case.y, case.scores, **case.options), rule), rule.stage.offsets
    )
    assert not any(sweep.best_gap(action, 0.0).better for action in range(4))
    assert case.tune(method="ascent").offsets == rule.offsets


def test_restarts_are_seeded_and_can_only_help():
    gains = []
    for seed in range(15):
        case = Case(seed, "accuracy", 80, ties=False, classes=5)
        restarted = case.tune(method="ascent", restarts=8, random_state=1)
        assert restarted.offsets == case.tune(method="ascent", restarts=8, random_state=1).offsets
        gains.append(restarted.value - case.tune(method="ascent").value)
    assert min(gains) >= -1e-12
    assert max(gains) > 0


@given(seeds, st.sampled_from(["paper", "ascent"]), st.sampled_from(["accuracy", "macro_f1"]), st.booleans())
def test_row_and_column_order_do_not_matter(seed, method, objective, ties):
    rng = np.random.default_rng(seed)
    y, scores = twins.class_rows(rng, 50, 4, ties=ties)
    rows, columns = rng.permutation(50), rng.permutation(4)
    options = {"method": method, "objective": objective}
    shuffled = isocost.tune(y[rows], scores[rows][:, columns], classes=columns, **options)
    assert shuffled.offsets == pytest.approx(isocost.tune(y, scores, **options).offsets)


@given(seeds, st.sampled_from(["paper", "ascent"]))
def test_a_weight_is_the_same_as_repeating_the_row(seed, method):
    rng = np.random.default_rng(seed)
    y, scores = twins.class_rows(rng, 40, 3)
    weights = np.append([1, 1, 1], rng.integers(0, 4, 37))
    repeated = isocost.tune(y.repeat(weights), scores.repeat(weights, axis=0), method=method)
    assert isocost.tune(y, scores, method=method, sample_weight=weights).offsets == pytest.approx(
        repeated.offsets
    )


def test_a_class_with_no_rows_gets_the_row_weighted_mean_offset():
    y, scores = twins.class_rows(np.random.default_rng(1), 400, 4)
    y, scores = y[y < 3], scores[y < 3]
    for method in ("paper", "ascent"):
        offsets = isocost.tune(y, scores, method=method).stage.offsets
        assert offsets[3] == pytest.approx(np.average(offsets[:3], weights=np.bincount(y)), abs=1e-12)
        assert np.ptp(offsets) > 0


def test_costs_by_row_are_what_the_sweep_minimises():
    rng = np.random.default_rng(0)
    y, scores = twins.class_rows(rng, 2_000, 3)
    amount = rng.lognormal(2, 1, len(y))
    costs = isocost.Costs([[0, 1, 1], ["amount", 0, 2], [3, "0.5 * amount", 0]], [0, 1, 2])
    rule = isocost.tune(y, scores, objective=costs, data={"amount": amount}, method="ascent")
    decided = rule.predict(scores, {"amount": amount})
    paid = [[[0, 1, 1], [a, 0, 2], [3, a / 2, 0]][c][d] for c, d, a in zip(y, decided, amount, strict=True)]
    assert rule.value == pytest.approx(np.mean(paid))
    assert rule.value < rule.record.default_value


def test_class_order_may_leave_out_the_actions_that_are_no_class():
    y, scores = twins.class_rows(np.random.default_rng(0), 200, 3)
    costs = isocost.Costs(np.c_[1 - np.eye(3), [0.3] * 3], [0, 1, 2], actions=[0, 1, 2, 9])

    def offsets(order):
        return isocost.tune(y, scores, objective=costs, method="paper", class_order=order).as_offsets.offsets

    assert (offsets([2, 0, 1]) == offsets([2, 0, 1, 9])).all()
    assert (offsets([2, 0, 1]) != offsets([9, 1, 0, 2])).any()
    with pytest.raises(isocost.InputError, match="must list each of 0, 1, 2 once"):
        offsets([2, 0, 9])
