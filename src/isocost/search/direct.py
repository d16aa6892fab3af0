"""Searching the decisions directly, which wins where the recalibration's form misses something."""

from dataclasses import replace

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.decision.confusion import count_confusion
from isocost.decision.rule import Rule
from isocost.decision.stages import Offsets
from isocost.search.ascent import ascend
from isocost.search.cuts import fit_cuts
from isocost.search.folds import assign_folds, splits
from isocost.search.landscape import Landscape
from isocost.search.plan import decision_sample
from isocost.search.problem import Problem

_BATCHES = 64
# In standard errors. A threshold is judged on the rows that chose it, so it has more to clear.
_THRESHOLD_BAR, _OFFSETS_BAR = 2.5, 2.0
_LEAST_ROWS_PER_ACTION = 200


def searched_cuts(problem: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """The best cuts on the tuning rows, if they beat those of a `trusted` rule by more than chance allows."""
    if trusted and len(problem) < _LEAST_ROWS_PER_ACTION:
        return None
    searched = replace(rule, stage=fit_cuts(problem).stage)
    lead = standardised_gain(problem, problem.decide(rule), problem.decide(searched))
    return searched if lead > (_THRESHOLD_BAR if trusted else 0.0) else None


def searched_offsets(problem: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """`rule` with searched offsets, if those from one half of a sample clearly help on the other half."""
    sample = decision_sample(problem)
    if trusted and len(sample) < _LEAST_ROWS_PER_ACTION * problem.shape[1]:
        return None
    assert isinstance(rule.stage, Offsets)
    start = rule.stage.offsets
    first, second = map(sample.take, next(splits(assign_folds(sample.codes, sample.groups, 2, problem.seed))))
    if not (first.totals.any() and second.totals.any()):
        return None
    searched = rule.with_offsets(ascend(Landscape.of(first, rule), start)[0])
    lead = standardised_gain(second, second.decide(rule), second.decide(searched))
    if lead <= (_OFFSETS_BAR if trusted else 0.0):
        return None
    return rule.with_offsets(ascend(Landscape.of(problem, rule), start)[0])


def standardised_gain(problem: Problem, before: Ints, after: Ints) -> float:
    """The gain from changing the decisions, in standard errors. Rows of one group count together."""
    rows = (before != after).nonzero()[0]
    changed = problem.take(rows)
    batches = np.arange(len(rows)) if changed.groups is None else changed.groups
    weights = problem.class_factors[changed.codes]
    weights = weights if changed.sample_weight is None else weights * changed.sample_weight
    if changed.row_costs is not None:
        saved = changed.paid(before[rows]) - changed.paid(after[rows])
    elif (losses := problem.objective.loss_table(problem.totals)) is not None:
        saved = losses[changed.codes, before[rows]] - losses[changed.codes, after[rows]]
    else:
        classes, actions = problem.shape
        cells = batches.astype(np.intp) % _BATCHES * classes + changed.codes
        old, new = (
            count_confusion(cells, each[rows], weights, (_BATCHES * classes, actions))
            for each in (before, after)
        )
        return _metric_gain(problem, problem.confusion(before), (new - old).reshape(-1, classes, actions))
    gains = np.bincount(batches, weights * saved)
    return float(gains.sum() / np.linalg.norm(gains)) if gains.any() else 0.0


def _metric_gain(problem: Problem, old: Floats, moves: Floats) -> float:
    """The same for a metric that is no sum over rows: its error comes from undoing each batch of moves."""
    merit, new = problem.objective.merit, np.maximum(old + moves.sum(axis=0), 0)
    gain = float(merit(new)) - float(merit(old))
    if not 0 < gain < np.inf:
        return gain if gain > 0 else 0.0
    effects = np.nan_to_num(merit(new) - merit(np.maximum(new - moves, 0)), posinf=0)
    return gain / max(float(np.linalg.norm(effects)), gain / _BATCHES**0.5)
