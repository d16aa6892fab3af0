"""Slow, obvious versions of the metrics and searches, and small random problems to try them on."""

from itertools import combinations_with_replacement

import numpy as np
from sklearn import metrics

import isocost

OBJECTIVES = ["accuracy", "balanced_accuracy", "costs", "f1", "f2", "macro_f1", "mcc", "kappa", "function"]


def worst_recall(matrix):
    present = matrix.sum(axis=1) > 0
    return (matrix.diagonal()[present] / matrix.sum(axis=1)[present]).min()


def objective_for(name, classes, rng):
    """What to pass to `tune`, and the merit of a confusion matrix (higher is better)."""
    if name == "costs":
        table = rng.integers(-2, 9, (classes, classes)).astype(float)
        return isocost.Costs(table, list(range(classes))), lambda m: -(m * table).sum() / m.sum()
    return (worst_recall, worst_recall) if name == "function" else (name, lambda m: metric(name, m))


def metric(name, matrix):
    hits, actual, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    total, used = matrix.sum(), actual + predicted > 0
    agreement = hits.sum() * total - actual @ predicted
    spread = (total**2 - predicted @ predicted) * (total**2 - actual @ actual)
    part, whole = {
        "accuracy": (hits.sum(), total),
        "balanced_accuracy": ((hits[actual > 0] / actual[actual > 0]).sum(), (actual > 0).sum()),
        "f1": (2 * hits[1], actual[1] + predicted[1]),
        "f2": (5 * hits[1], 4 * actual[1] + predicted[1]),
        "macro_f1": ((2 * hits[used] / (actual + predicted)[used]).sum(), used.sum()),
        "mcc": (agreement, np.sqrt(max(spread, 0))),
        "kappa": (agreement, total**2 - actual @ predicted),
    }[name]
    return part / whole if whole > 1e-6 else 0.0


def sklearn_metric(name, y, decided, weights=None):
    function, options = {
        "accuracy": (metrics.accuracy_score, {}),
        "balanced_accuracy": (metrics.balanced_accuracy_score, {}),
        "f1": (metrics.f1_score, {"labels": [1], "average": "macro", "zero_division": 0}),
        "f2": (metrics.fbeta_score, {"beta": 2, "labels": [1], "average": "macro", "zero_division": 0}),
        "macro_f1": (metrics.f1_score, {"average": "macro", "zero_division": 0}),
        "weighted_f1": (metrics.f1_score, {"average": "weighted", "zero_division": 0}),
        "youden": (metrics.balanced_accuracy_score, {"adjusted": True}),
        "mcc": (metrics.matthews_corrcoef, {}),
        "kappa": (metrics.cohen_kappa_score, {}),
        "quadratic_kappa": (metrics.cohen_kappa_score, {"weights": "quadratic"}),
    }[name]
    return function(y, decided, sample_weight=weights, **options)


def count(y, decided, shape, weights=None):
    matrix = np.zeros(shape)
    np.add.at(matrix, (y, decided), 1 if weights is None else weights)
    return matrix


def every_banding(scores, ladder):
    """The decisions of every way to give rising scores the actions of `ladder` in order."""
    places = np.append(np.unique(scores), np.inf)
    for cuts in combinations_with_replacement(places, len(ladder) - 1):
        yield np.array(ladder)[np.searchsorted(cuts, scores, side="right")]


def line_steps(values, offsets, action):
    """An offset for `action` inside every gap between its switch points."""
    others = np.delete(values + offsets, action, axis=1).max(axis=1)
    points = np.unique((others - values[:, action]).round(8))
    return np.concatenate([[points[0] - 1], (points[1:] + points[:-1]) / 2, [points[-1] + 1]])


def winners(values, offsets):
    return (values + offsets).round(10).argmax(axis=1)


def binary_rows(rng, rows, *, ties=False):
    y = rng.integers(0, 2, rows)
    y[:2] = 0, 1
    scores = 1 / (1 + np.exp(-rng.normal(y * rng.uniform(0, 2) - 0.5)))
    return y, scores.round(1) if ties else scores


def class_rows(rng, rows, classes, *, ties=False):
    """With `ties`, the scores are a forest's votes: few values, and exact zeros."""
    y = rng.integers(0, classes, rows)
    y[:classes] = np.arange(classes)
    scores = np.exp(rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y] + rng.normal(size=classes))
    scores /= scores.sum(axis=1, keepdims=True)
    return y, rng.multinomial(8, scores) / 8 if ties else scores


def maybe_weights(rng, rows):
    return rng.uniform(0.2, 3, rows) if rng.random() < 0.5 else None


def every_weighting(scores):
    """The decisions of all weights for three classes: those around each crossing of two boundaries."""
    log = np.log(scores)
    a, b, c = log[:, 0] - log[:, 1], log[:, 0] - log[:, 2], log[:, 1] - log[:, 2]
    crossings = (
        [(p, q) for p in a for q in b]
        + [(p, p + r) for p in a for r in c]
        + [(q - r, q) for q in b for r in c]
    )
    around = 1e-7 * np.array([[2, 1], [1, 2], [-1, 1], [-2, -1], [-1, -2], [1, -1]])
    offsets = np.pad((np.array(crossings)[:, None] + around).reshape(-1, 2), ((0, 0), (1, 0)))
    return np.unique((log + offsets[:, None]).argmax(axis=2), axis=0)
