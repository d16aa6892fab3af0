"""Scores with a known truth: calibrated for the mix `trained`, on rows drawn from any mix."""

import numpy as np
from scipy.special import expit, logit, softmax


def draw(rng, rows, mix, *, trained=None, signal=2.5, sharpness=1.0):
    mix = np.asarray(mix, float)
    y = rng.choice(len(mix), rows, p=mix)
    noise = rng.normal(size=(rows, len(mix)))
    noise[np.arange(rows), y] += signal
    log = signal * noise + np.log(mix if trained is None else trained)
    return y, softmax(sharpness * log, axis=1)


def two(rng, rows, share, *, trained=None, signal=1.6):
    y, scores = draw(rng, rows, [1 - share, share], trained=trained and [1 - trained, trained], signal=signal)
    return y, scores[:, 1]


def by_segment(rng, rows, sizes, *, odds=1.0):
    """The class is five times as common in the south, which the scores do not know."""
    south = rng.random(rows) < sizes[1]
    y = rng.random(rows) < expit(logit(np.where(south, 0.5, 0.1)) + np.log(odds))
    scores = expit(1.5 * (rng.normal(size=rows) + 1.5 * y) - 1.125 + logit(0.3))
    return y.astype(int), scores, {"site": np.where(south, "south", "north")}
