"""The probabilities of three or more ordered classes, from one raw score.

Among the rows that reach a grade, passing it is a yes or a no. So the classes make one logistic regression,
in which all the grades share a curve, and each departs from it as far as the rows show.
"""

import numpy as np

from isocost.base.arrays import Floats
from isocost.inputs.scores import expit
from isocost.search.calibrate.evidence import posterior
from isocost.search.calibrate.logistic import weigh_accounts
from isocost.search.calibrate.table import LineTable

MOST_GRADES = 32  # the time grows with the cube

# Each line is an account: its weight beforehand; its standard deviation for the shared slope over the
# standardised score, its arcsinh, the ranks, and three shapes that level off; and that for each grade's own
# shift, slope and bend.
_ACCOUNTS = np.array(
    [
        [0.15, 0, 0, 0, 0, 0, 0, 1.0, 0, 0],  # the score says nothing
        [0.30, 0, 0, 0, 4, 3, 2, 1.5, 0, 0],  # no score makes a grade impossible
        [0.25, 4, 2, 4, 1, 1, 1, 1.5, 0, 0],
        [0.20, 4, 2, 4, 1, 1, 1, 1.5, 1, 1],
        [0.10, 30, 15, 30, 8, 8, 8, 4.0, 8, 4],  # the grades hardly overlap
    ]
)
_SHARED = 6


def graded_chances(table: LineTable) -> Floats:
    """(classes from low to high, points)."""
    grades, points = len(table.counts) - 1, len(table.points)
    stopped, passed = table.counts[:-1], table.counts[::-1].cumsum(axis=0)[::-1][1:]
    design = _design(table).reshape(grades * points, -1)
    doubts = np.hstack([_ACCOUNTS[:, 1 : 1 + _SHARED], _ACCOUNTS[:, 1 + _SHARED :].repeat(grades, axis=1)])
    centres = np.zeros_like(doubts)
    centres[0, _SHARED : _SHARED + grades] = np.log((passed.sum(axis=1) + 0.5) / (stopped.sum(axis=1) + 0.5))
    counts = np.array([stopped.ravel(), passed.ravel()])
    seen = counts.any(axis=0)
    accounts, evidence = weigh_accounts(design[seen], counts[:, seen], _ACCOUNTS[:, 0], centres, doubts)
    # No account is exactly right, and a slight misfit among the rows says little about the tails.
    weights = posterior(evidence / 4 + np.log(_ACCOUNTS[:, 0]))
    chances = np.zeros((grades + 1, points))
    for place in np.flatnonzero(accounts.weights > 1e-30):  # each account holds for all the grades at once
        log_odds = accounts.log_odds(design, slice(place, place + 1)).reshape(grades, points)
        reached = np.vstack([np.ones(points), expit(log_odds)]).cumprod(axis=0)
        chances += weights[place] * reached * np.vstack([expit(-log_odds), np.ones(points)])
    return chances


def _design(table: LineTable) -> Floats:
    """(grades, points, shapes). Each grade's shapes are zero at the cut that would get its share right."""
    below = table.counts.sum(axis=1).cumsum()[:-1]
    at_points = table.counts.sum(axis=0)
    cuts = np.interp(below, at_points.cumsum() - at_points / 2, table.points)

    def smooth(places: Floats) -> Floats:
        units = table.units(places)
        return np.column_stack([units.clip(-10, 10), np.arcsinh(units), table.ranks(places)])

    shared = smooth(table.points) - smooth(cuts)[:, None]
    shared = np.concatenate([shared, np.tanh(shared[..., :1] * [1.5, 3, 6])], axis=2)
    own = [np.ones(shared.shape[:2]), shared[..., 0], np.sqrt(shared[..., 1] ** 2 + 0.1)]
    return np.concatenate([shared, *(each[..., None] * np.eye(len(cuts))[:, None] for each in own)], axis=2)
