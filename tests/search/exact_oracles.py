"""Slow, obvious ways to find the least loss that any offsets reach."""

import numpy as np

_STRICT = 1e-3  # far below one level, and far above rounding


def least_loss_by_labellings(levels, losses):
    """Try every labelling of rows whose values are whole numbers. A tie goes to the first action."""
    rows, actions = levels.shape
    floors = np.append(np.cumsum(losses.min(axis=1)[::-1])[::-1], 0)
    best = np.inf

    def extend(row, region, loss):
        nonlocal best
        if row == rows:
            best = loss
            return
        for winner in np.argsort(losses[row]):
            if loss + losses[row, winner] + floors[row + 1] >= best:
                break
            lead = levels[row, winner] - levels[row] - _STRICT * (np.arange(actions) < winner)
            to_winner = (region + lead).min(axis=1)
            if to_winner[winner] > -_STRICT / 2:
                narrower = np.minimum(region, to_winner[:, None] + region[winner])
                extend(row + 1, narrower, loss + losses[row, winner])

    extend(0, np.where(np.eye(actions), 0, np.inf), 0.0)
    return best


def tied_problem(seed, rows=7):
    """Whole-number levels, the same as values whose ties differ by rounding, and losses."""
    rng = np.random.default_rng(seed)
    actions, rows = rng.integers(2, 6), rng.integers(1, rows + 1)
    levels = rng.integers(0, rng.choice([2, 4, 50]), (rows, actions))
    levels[rng.random(levels.shape) < rng.choice([0, 0.3])] = -40  # a probability of zero
    levels = levels[rng.integers(0, rows, rows)] if seed % 5 == 0 else levels
    values = levels * np.log(1.1) - rng.random((rows, 1)) * (seed % 2)
    table = 1.0 - np.eye(actions) if seed % 3 == 0 else rng.integers(-2, 6, (actions, actions))
    weights = rng.random((rows, 1)) if seed % 4 == 0 else np.ones((rows, 1))
    return levels, values, table[rng.integers(0, actions, rows)] * weights
