"""Scores with a known truth: calibrated for the mix `trained`, on rows drawn from any mix."""

import numpy as np
from scipy.special import softmax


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
