"""Searching the decisions directly, which wins where the recalibration's form misses something."""

from dataclasses import replace

import numpy as np

from isocost.decision.arrays import Ints
from isocost.decision.confusion import count_confusion
from isocost.decision.rule import Rule
from isocost.search.ascent import ascend
from isocost.search.cuts import fit_cuts
from isocost.search.folds import assign_folds, splits
from isocost.search.landscape import Landscape
from isocost.search.problem import Problem

_BATCHES = 64
# In standard errors. A threshold is judged on the rows that chose it, so it has more to clear.
_THRESHOLD_BAR, _OFFSETS_BAR = 2.5, 2.0
_LEAST_ROWS_PER_ACTION = 200


def searched_cuts(problem: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """The best cuts on the tuning rows, if they beat those of a `trusted` rule by more than chance allows."""
    searched = replace(rule, stage=fit_cuts(problem).stage)
    lead = standardised_gain(problem, problem.decide(rule), problem.decide(searched))
    return searched if lead > _THRESHOLD_BAR * trusted else None


def searched_offsets(problem: Problem, sample: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """`rule` with searched offsets, if those from one half of `sample` clearly help on the other half."""
    if trusted and len(sample) < _LEAST_ROWS_PER_ACTION * problem.shape[1]:
        return None
    start = np.array(list((rule.offsets or {}).values()))
    first, second = map(sample.take, next(splits(assign_folds(sample.codes, sample.groups, 2, problem.seed))))
    if not (first.totals.any() and second.totals.any()):
        return None
    searched = rule.with_offsets(ascend(Landscape.of(first, rule), start)[0])
    if standardised_gain(second, second.decide(rule), second.decide(searched)) <= _OFFSETS_BAR * trusted:
        return None
    return rule.with_offsets(ascend(Landscape.of(problem, rule), start)[0])


def standardised_gain(problem: Problem, before: Ints, after: Ints) -> float:
    """The gain from changing the decisions, in standard errors. Rows of one group count together."""
    rows = (before != after).nonzero()[0]
    if not len(rows):
        return 0.0
    changed = problem.take(rows)
    batches = (np.arange(len(rows)) if changed.groups is None else changed.groups) % _BATCHES
    weights = problem.class_factors[changed.codes]
    weights = weights if changed.sample_weight is None else weights * changed.sample_weight
    losses = problem.objective.loss_table(problem.totals)
    if changed.row_costs is not None:
        gains = np.bincount(batches, weights * (changed.paid(before[rows]) - changed.paid(after[rows])))
    elif losses is not None:
        saved = losses[changed.codes, before[rows]] - losses[changed.codes, after[rows]]
        gains = np.bincount(batches, weights * saved)
    else:
        classes, actions = problem.shape
        cells, shape = batches * classes + changed.codes, (_BATCHES * classes, actions)
        moves = count_confusion(cells, after[rows], weights, shape) - count_confusion(
            cells, before[rows], weights, shape
        )
        old, merit = problem.confusion(before), problem.objective.merit
        moves = moves.reshape(_BATCHES, classes, actions)
        new = old + moves.sum(axis=0)
        if not (gain := float(merit(new)) - float(merit(old))) > 0:
            return 0.0
        spread = np.linalg.norm(np.nan_to_num(merit(new) - merit(np.maximum(new - moves, 0)), posinf=0))
        return gain / max(float(spread), gain / np.sqrt(_BATCHES)) if gain < np.inf else gain
    return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else 0.0
