"""The ways to turn scores into decisions that the quality benchmark compares.

Each takes a `Split` and a goal, which is a cost matrix or a metric's name, and decides the test rows.
"""

import warnings
from functools import lru_cache

import numpy as np
from scipy.optimize import minimize
from sklearn.isotonic import IsotonicRegression

import isocost


def metric(name, y, decisions):
    """Macro-F1 or balanced accuracy, as scikit-learn defines them but fast enough for a search."""
    size = max(y.max(), decisions.max()) + 1
    hits, actual, decided = (
        np.bincount(codes, minlength=size) for codes in (y[y == decisions], y, decisions)
    )
    if name == "balanced_accuracy":
        return (hits[actual > 0] / actual[actual > 0]).mean()
    return (2 * hits[actual + decided > 0] / (actual + decided)[actual + decided > 0]).mean()


def default(split, goal):
    return (split.test_scores if isinstance(goal, str) else -split.test_scores @ goal).argmax(axis=1)


def tuned(method, split, goal):
    classes = list(range(split.scores.shape[1]))
    if not isinstance(goal, str):
        goal = "accuracy" if np.array_equal(goal, 1 - np.eye(len(goal))) else isocost.Costs(goal, classes)
    return isocost.tune(split.y, split.scores, classes, objective=goal, method=method).predict(
        split.test_scores
    )


def isotonic(split, costs):
    """One class against the rest, as in `CalibratedClassifierCV`; then the least expected cost."""
    columns = [
        IsotonicRegression(out_of_bounds="clip")
        .fit(scores, split.y == code)
        .predict(split.test_scores[:, code])
        for code, scores in enumerate(split.scores.T)
    ]
    return ((np.column_stack(columns) + 1e-12) @ costs).argmin(axis=1)


def probmetrics(split, costs):
    """Its structured matrix scaling; then the least expected cost."""
    return (_matrix_scaled(split) @ costs).argmin(axis=1)


@lru_cache(maxsize=16)
def _matrix_scaled(split):
    from probmetrics.calibrators import get_calibrator

    with warnings.catch_warnings(action="ignore"):
        return get_calibrator("sms").fit(split.scores, split.y).predict_proba(split.test_scores)


def divide_by_priors(split, goal):
    sizes = np.bincount(split.y, minlength=split.scores.shape[1])
    return (split.test_scores / np.where(sizes > 0, sizes, np.inf)).argmax(axis=1)


def powell(split, goal):
    log, test_log = (np.log(scores + 1e-300) for scores in (split.scores, split.test_scores))
    found = minimize(
        lambda offsets: -metric(goal, split.y, (log + offsets).argmax(axis=1)),
        np.zeros(log.shape[1]),
        method="Powell",
    )
    return (test_log + found.x).argmax(axis=1)


def optimal_cutoffs(split, goal):
    """The package has no balanced accuracy, so its rule for F1 stands for both metrics."""
    return _optimal_f1(split)


@lru_cache(maxsize=16)
def _optimal_f1(split):
    from optimal_cutoffs import Task, optimize_thresholds

    if split.scores.shape[1] == 2:
        rare = np.bincount(split.y, minlength=2).argmin()
        found = optimize_thresholds(split.y == rare, split.scores[:, rare], metric="f1")
        return np.where(found.predict(split.test_scores[:, rare]), rare, 1 - rare)
    present, y = np.unique(split.y, return_inverse=True)  # it needs rows of every class
    scores, test_scores = (each[:, present] + 1e-12 for each in (split.scores, split.test_scores))
    with warnings.catch_warnings(action="ignore"):
        found = optimize_thresholds(
            y, scores / scores.sum(axis=1, keepdims=True), metric="f1", task=Task.MULTICLASS
        )
        return present[found.predict(test_scores / test_scores.sum(axis=1, keepdims=True))]
