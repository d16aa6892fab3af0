"""Folds and samples of the rows of a score table."""

import numpy as np

from isocost.base.arrays import Ints
from isocost.goal.objectives import share
from isocost.search.problem.problem import Problem
from isocost.stats.dealing import Part


def assign_folds(codes: Ints, groups: Ints | None, folds: int, seed: int) -> Ints:
    """Each row's fold. Classes are spread evenly, and a group stays whole.

    There are fewer than `folds` folds only if there are fewer rows or groups.
    """
    rng = np.random.default_rng(seed)
    if groups is None:
        return _deal(codes, folds, rng)
    present = np.bincount(groups) > 0
    groups = (np.cumsum(present) - 1)[groups]
    # A group is dealt as its rarest class, which is the one that the folds could run short of.
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable")).astype(np.uint16)
    rarest = np.full(np.count_nonzero(present), len(rarity), dtype=np.uint16)
    np.minimum.at(rarest, groups, rarity[codes])
    return _deal(rarest, folds, rng).take(groups)


def class_sample(problem: Problem, rows: int) -> Problem:
    """About `rows` observations, with rare classes kept whole and the others weighted back to their size."""
    counts, rng = problem.rows.counts, np.random.default_rng(problem.seed)
    sizes = np.bincount(problem.codes, counts, problem.shape[0])
    chances = np.minimum(np.maximum(rows / 2 / sizes.sum(), rows / 2 / len(sizes) / np.maximum(sizes, 1)), 1)
    if counts is None:
        sample = problem.take(
            (rng.random(len(problem), np.float32) < chances.take(problem.codes)).nonzero()[0]
        )
    else:
        sample = problem.take(
            *Part.of(np.arange(len(problem)), rng.binomial(counts, chances.take(problem.codes)))
        )
    factors = share(problem.sample_totals, sample.sample_totals)[sample.codes]
    return sample.with_rows(weights=factors if sample.rows.weights is None else factors * sample.rows.weights)


def _deal(strata: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """Deal the items out like cards, stratum by stratum, in a random order within each."""
    folds = min(folds, len(strata))
    turns = np.resize(np.arange(folds, dtype=np.min_scalar_type(folds)), len(strata))
    start = 0
    for size in np.bincount(strata).tolist():
        rng.shuffle(turns[start : start + size])
        start += size
    assigned = np.empty_like(turns)
    assigned[np.argsort(strata, kind="stable")] = turns
    return assigned
