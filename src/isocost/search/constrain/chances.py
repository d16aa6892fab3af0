"""The probabilities that prices act on."""

from dataclasses import replace

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.kernels import in_threads
from isocost.inputs.scores import softmax
from isocost.rule.rule import Rule
from isocost.search.calibrate.recalibrate import fit_recalibration
from isocost.search.methods import fit_unconstrained
from isocost.search.problem.problem import Problem
from isocost.stats.dealing import count_units
from isocost.stats.splits import Splits

_FOLDS, _MANY_ROWS = 5, 20_000


def calibrated(problem: Problem) -> Rule:
    """A rule with `auto`'s probabilities: prices work only as well as those."""
    problem = problem.unconstrained().with_search(method="auto")
    if problem.goal.by:
        return fit_unconstrained(problem)
    return problem.plain_rule(problem.objective.costs, fit_recalibration(problem))


def chances_of(problem: Problem, rule: Rule) -> Floats:
    """The rule's probabilities: (classes, rows)."""
    chances = np.empty((problem.shape[0], len(problem)))

    def fill(rows: slice) -> None:
        chances[:, rows] = softmax(rule.log_scores_of(problem.scores.take(rows), problem.rows.take(rows))).T

    in_threads(fill, problem.scores.blocks())
    return chances


def cross_fitted(problem: Problem, rule: Rule) -> Floats | None:
    """The same, for each row from a fit without it. None where the rule cannot have fitted much noise."""
    flexible = problem.shape[0] > 2 and rule.recalibration is not None and len(problem) <= _MANY_ROWS
    segments = rule.stage.row_bias(problem.rows.take(slice(1))) is not None
    if not (flexible or segments) or count_units(rows := replace(problem.rows, counts=None)) < 2:
        return None
    chances = np.empty((problem.shape[0], len(problem)))
    for train, test in Splits.dealt(rows, _FOLDS, problem.seed):
        chances[:, test.rows] = chances_of(problem.take(test.rows), calibrated(problem.take(train.rows)))
    return chances
