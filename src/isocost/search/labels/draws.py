"""Rows with weights or groups, as the independent draws of equal weight that a binomial test needs.

This is rejection sampling. An observation, or a group, is kept with a chance in proportion to its weight, and
a group then gives one of its rows, again by weight. So a share has the same true value on the draws as on all
the rows, however large the groups are. It assumes that new ones weigh no more than the heaviest here.
"""

from dataclasses import replace

import numpy as np

from isocost.goal.objectives import share
from isocost.inputs.rows import Rows
from isocost.search.problem.problem import Problem

_STREAM = 0x1ABE  # keeps the draws apart from those of data that was simulated with the same seed


def needs_draws(problem: Problem) -> bool:
    rows = problem.rows
    return problem.goal.confidence is not None and (rows.weights is not None or rows.groups is not None)


def independent_draws(rows: Rows, seed: tuple[int, int]) -> Rows:
    """The same rows, each with the number of times that it is drawn as its count."""
    rng = np.random.default_rng([*seed, _STREAM])
    if rows.groups is None:
        if rows.weights is None:
            return rows
        counts = rng.binomial(1 if rows.counts is None else rows.counts, rows.weights / rows.weights.max())
    else:
        mass = np.ones(len(rows)) if rows.mass is None else rows.mass
        order = np.argsort(share(rng.exponential(size=len(rows)), mass, np.inf))
        first = order[np.unique(rows.groups[order], return_index=True)[1]]
        totals = np.bincount(rows.groups, mass)[rows.groups[first]]
        counts = np.bincount(first[rng.random(len(first)) < totals / totals.max()], minlength=len(rows))
    return replace(rows, weights=None, counts=np.asarray(counts), groups=None)
