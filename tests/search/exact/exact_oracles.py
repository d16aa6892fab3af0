"""Slow, obvious ways to find the least loss that any offsets reach."""

import numpy as np

_STRICT = 1e-3  # far below one level, and far above rounding


def labellings(levels, hopeless=lambda begun: False):
    """Every labelling that offsets can give rows whose values are whole numbers. Ties go to the first."""
    rows, actions = levels.shape

    def extend(begun, region):
        if len(begun) == rows:
            yield begun
            return
        for winner in range(actions):
            if hopeless([*begun, winner]):
                continue
            row = levels[len(begun)]
            to_winner = (region + row[winner] - row - _STRICT * (np.arange(actions) < winner)).min(axis=1)
            if to_winner[winner] > -_STRICT / 2:
                yield from extend([*begun, winner], np.minimum(region, to_winner[:, None] + region[winner]))

    return extend([], np.where(np.eye(actions), 0, np.inf))


def least_loss_by_labellings(levels, losses):
    floor, regrets = losses.min(axis=1).sum(), (losses - losses.min(axis=1, keepdims=True)).tolist()
    best = np.inf

    def regret(labelling):
        return sum(row[winner] for row, winner in zip(regrets, labelling, strict=False))

    def hopeless(begun):
        return regret(begun) >= best

    for labelling in labellings(levels, hopeless):
        best = regret(labelling)
    return floor + best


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
