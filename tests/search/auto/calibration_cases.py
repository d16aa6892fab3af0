"""Scores whose true probabilities are known."""

import numpy as np
from scipy.special import expit, softmax


def draw(probabilities, rng):
    return (probabilities.cumsum(axis=1)[:, :-1] < rng.random((len(probabilities), 1))).sum(axis=1)


def calibrated(rows, classes, seed=0):
    """Labels and their true probabilities."""
    rng = np.random.default_rng(seed)
    truth = softmax(1.5 * rng.normal(size=(rows, classes)), axis=1)
    return draw(truth, rng), truth


def distorted(truth, *, power=2.0):
    """Too sure, and biased towards the last classes."""
    return softmax(power * np.log(truth) + np.linspace(0, 3, truth.shape[1]), axis=1)


def leaking(truth):
    """Each class's score also carries some of its neighbour's."""
    return softmax(np.log(truth) + 0.6 * np.log(np.roll(truth, 1, axis=1)), axis=1)


def two_classes(rows, seed=0, *, bias=0.0):
    """Labels, scores whose log odds are too high by `bias`, and the true probabilities."""
    rng = np.random.default_rng(seed)
    log_odds = 2 * rng.normal(size=rows)
    return (rng.random(rows) < expit(log_odds)).astype(int), expit(log_odds + bias), expit(log_odds)


def regret(truth, decisions):
    """The expected accuracy lost against the best possible decisions."""
    return (truth.max(axis=1) - truth[np.arange(len(truth)), decisions]).mean()
