"""Generated rows that have several labels."""

import numpy as np
from scipy import sparse
from scipy.special import expit

NAMES = ["owl", "cat", "yak", "dog"]  # not sorted, on purpose


def tagged(rows=600, labels=4, *, seed=0, bias=0.0, rarest=0.05):
    """Flags, and probabilities that are calibrated unless there is a `bias`."""
    rng = np.random.default_rng(seed)
    log_odds = np.log(np.geomspace(0.3, rarest, labels)) - 1 + 2 * rng.normal(size=(rows, labels))
    return rng.random((rows, labels)) < expit(log_odds), expit(log_odds + bias)


def lists(flags, names=NAMES):
    return [[name for name, has in zip(names, row, strict=True) if has] for row in flags]


def cells(flags):
    return ["|".join(row) for row in lists(flags)]


def top(scores, count):
    """Each row's highest scores, as a sparse matrix."""
    return sparse.csr_array(np.where(scores >= np.sort(scores)[:, [-count]], scores, 0))
