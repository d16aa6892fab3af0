"""Searching the decisions directly, which wins where the recalibration's form misses something."""

from dataclasses import replace

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.totals import count_confusion
from isocost.rule.rule import Rule
from isocost.rule.stages.offsets import Offsets
from isocost.search.auto.plan import decision_sample
from isocost.search.cuts.best import fit_cuts
from isocost.search.problem.folds import assign_folds
from isocost.search.problem.problem import Problem
from isocost.search.sweep.ascent import ascend, ascend_from_starts
from isocost.search.sweep.landscape import Landscape

_BATCHES = 64
# In standard errors. A threshold is judged on the rows that chose it, so it has more to clear.
_THRESHOLD_BAR, _OFFSETS_BAR = 2.5, 1.5
_LEAST_ROWS_PER_ACTION = 200


def searched_cuts(problem: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """The best cuts on the tuning rows, if they beat those of a `trusted` rule by more than chance allows."""
    if trusted and _too_few(problem):
        return None
    searched = replace(rule, stage=fit_cuts(problem).stage)
    lead = standardised_gain(problem, problem.decide(rule), problem.decide(searched))
    return searched if lead > (_THRESHOLD_BAR if trusted else 0.0) else None


def searched_offsets(problem: Problem, rule: Rule, trusted: bool) -> Rule | None:
    """Offsets on top of `rule` or on the scores as given, if those from half a sample help the other half.

    Against a rule that is not `trusted`, they need only do no harm there.
    """
    if trusted and _too_few(problem):
        return None
    sample = decision_sample(problem, 2 * _LEAST_ROWS_PER_ACTION)
    folds = assign_folds(sample.codes, sample.groups, 2, problem.seed)
    first, second = (sample.take((folds == half).nonzero()[0]) for half in range(2))
    if not (first.totals.any() and second.totals.any()):
        return None
    before = second.decide(rule)
    bases = [rule, *(plain for plain in problem.plain_rules() if not _same_values(plain, rule))]
    leads = [standardised_gain(second, before, second.decide(_ascended(first, base))) for base in bases]
    if max(leads) < (_OFFSETS_BAR if trusted else 0.0):
        return None
    base = bases[int(np.argmax(leads))]
    searched = base.with_offsets(ascend_from_starts(Landscape.of(problem, base))[0])
    return searched if problem.outcome(searched).beats(problem.outcome(rule)) else None


def _too_few(problem: Problem) -> bool:
    """With fewer rows, a search has next to no chance of showing that it is better."""
    return len(problem) < _LEAST_ROWS_PER_ACTION * problem.shape[1]


def _same_values(one: Rule, other: Rule) -> bool:
    assert isinstance(one.stage, Offsets)
    assert isinstance(other.stage, Offsets)
    return one.stage.costs is other.stage.costs and one.recalibration == other.recalibration


def _ascended(problem: Problem, rule: Rule) -> Rule:
    assert isinstance(rule.stage, Offsets)
    return rule.with_offsets(ascend(Landscape.of(problem, rule), rule.stage.offsets)[0])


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
    if gain == 0 or not np.isfinite(gain):
        return float(np.nan_to_num(gain))
    effects = np.nan_to_num(merit(new) - merit(np.maximum(new - moves, 0)), posinf=0)
    return gain / max(float(np.linalg.norm(effects)), abs(gain) / _BATCHES**0.5)
