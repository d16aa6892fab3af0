import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isocost
from isocost.goal.binding import bind_objective
from tests import twins

NAMES = ["accuracy", "balanced_accuracy", "f1", "f2", "macro_f1", "mcc", "kappa", "quadratic_kappa"]
NAMES += ["weighted_f1", "youden"]


@given(st.integers(0, 10**6), st.sampled_from(NAMES), st.integers(2, 5))
def test_metrics_equal_scikit_learns_and_their_own_tables(seed, name, classes):
    rng = np.random.default_rng(seed)
    y, decided = np.arange(40) % classes, rng.integers(0, rng.integers(1, classes + 1), 40)
    weights = twins.maybe_weights(rng, 40)
    counts = isocost.confusion(y, decided, sample_weight=weights)
    value = counts.metric(name, positive=1)
    assert value == pytest.approx(twins.sklearn_metric(name, y, decided, weights), abs=1e-7)

    objective, matrix = bind_objective(name, counts.classes, positive=1), counts.counts
    assert objective.value(np.stack([matrix, matrix * 3])) == pytest.approx([value, value])
    if (loss := objective.loss_table(matrix.sum(axis=1))) is not None:
        assert 1 - (loss * matrix).sum() / matrix.sum() == pytest.approx(value)
    if (ratio := objective.ratio_tables(matrix.sum(axis=1))) is not None:
        assert (ratio[0] * matrix).sum() / (ratio[1] * matrix).sum() == pytest.approx(value)


@pytest.mark.parametrize("name", NAMES)
def test_slopes_are_those_of_the_metric(name):
    matrix = np.random.default_rng(0).integers(5, 50, (3, 3)) + 60.0 * np.eye(3)
    objective = bind_objective(name, (0, 1, 2), positive=1)
    moves = np.eye(9).reshape(3, 3, 3, 3)
    moves = 1e-4 * (moves - moves[:, :1])  # from each class's first cell
    measured, slopes = objective.value(matrix + moves) - objective.value(matrix), objective.slopes(matrix)
    slopes = slopes - slopes[:, :1]
    assert slopes / abs(slopes).max() == pytest.approx(measured / abs(measured).max(), abs=1e-4)


@pytest.mark.parametrize("name", ["weighted_f1", "youden"])
def test_no_single_weight_improves_what_ascent_finds(name):
    y, scores = twins.class_rows(np.random.default_rng(0), 200, 3)
    rule = isocost.tune(y, scores, objective=name, method="ascent")
    weights = np.array(list(rule.weights.values()))
    assert rule.value == pytest.approx(twins.sklearn_metric(name, y, rule.predict(scores)))
    for code in range(3):
        for factor in np.geomspace(0.2, 5, 15):
            decided = (scores * weights * np.where(np.arange(3) == code, factor, 1)).argmax(axis=1)
            assert twins.sklearn_metric(name, y, decided) <= rule.value + 1e-12


def test_measures_of_one_class_or_action():
    counts = isocost.confusion(list("aaaabbbbbb"), [*"aaab", *"abbb", "person", "person"])
    expected = {
        "recall[a]": 3 / 4,
        "precision[b]": 3 / 4,
        "fpr[a]": 1 / 6,
        "specificity[a]": 5 / 6,
        "npv[a]": 5 / 6,
        "rate[person]": 2 / 10,
        "rate[person | b]": 2 / 6,
        "precision[b | person]": 1,
    }
    assert {name: counts.metric(name) for name in expected} == pytest.approx(expected)


def test_a_function_sees_the_classes_in_the_declared_order():
    seen = []
    isocost.tune(
        list("zzza"),
        [0.1, 0.2, 0.3, 0.9],
        positive="a",
        objective=lambda m: seen.append(m) or m.trace(),
        method="exact",
    )
    assert all(matrix.sum(axis=1).tolist() == [3, 1] for matrix in seen)
    assert seen


def test_a_large_confusion_matrix_is_shown_by_its_commonest_mistakes():
    y = np.arange(80).repeat(3)
    text = str(isocost.confusion(y, np.where(y == 7, 9, y)))
    assert text.splitlines()[2].split()[:3] == ["7", "9", "3"]
    assert len(text.splitlines()) == 3
