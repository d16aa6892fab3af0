import numpy as np
import pytest
from scipy.special import expit, logit


@pytest.fixture
def scored():
    """Labels of two classes, and probabilities that are right but for a `shift` in log odds."""

    def make(rows=2_000, share=0.3, shift=0.0, seed=0):
        rng = np.random.default_rng(seed)
        y = (rng.random(rows) < share).astype(int)
        return y, expit(2 * (rng.normal(size=rows) + 2 * y) - 2 + logit(share) + shift)

    return make
