import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import isocost
from isocost.goal.objectives import bind_objective
from tests import twins

NAMES = ["accuracy", "balanced_accuracy", "f1", "f2", "macro_f1", "mcc", "kappa", "quadratic_kappa"]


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


def test_measures_of_one_class_or_action():
    counts = isocost.confusion(list("aaaabbbbbb"), [*"aaab", *"abbb", "person", "person"])
    expected = {
        "recall[a]": 3 / 4,
        "precision[b]": 3 / 4,
        "fpr[a]": 1 / 6,
        "specificity[a]": 5 / 6,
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
    assert text.splitlines()[2].split() == ["7", "9", "3"]
    assert len(text.splitlines()) == 3
