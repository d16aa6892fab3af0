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
from isocost.stats.splits import Splits

_FOLDS = 5


def calibrated(problem: Problem, free: Rule) -> Rule:
    """`free`, or a rule with better probabilities: prices work only as well as those."""
    if problem.search.method == "auto":
        return free
    if problem.goal.by:
        return fit_unconstrained(problem.unconstrained().with_search(method="auto"))
    return problem.plain_rule(problem.objective.costs, fit_recalibration(problem.unconstrained()))


def chances_of(problem: Problem, rule: Rule) -> Floats:
    """The rule's probabilities: (classes, rows)."""
    chances = np.empty((problem.shape[0], len(problem)))

    def fill(rows: slice) -> None:
        chances[:, rows] = softmax(rule.log_scores_of(problem.scores.take(rows), problem.rows.take(rows))).T

    in_threads(fill, problem.scores.blocks())
    return chances


def cross_fitted(problem: Problem, rule: Rule) -> Floats | None:
    """The same, for each row from a fit without it. None where the rule cannot have fitted noise."""
    if (
        problem.shape[0] == 2
        or rule.recalibration is None
        or problem.rows.counts is not None
        or len(problem) > 20_000
    ):
        return None
    chances = np.empty((problem.shape[0], len(problem)))
    for train, test in Splits.dealt(problem.rows, _FOLDS, problem.seed):
        fitted = replace(
            rule, recalibration=fit_recalibration(problem.take(*train).unconstrained().with_goal(by=()))
        )
        chances[:, test.rows] = chances_of(problem.take(*test), fitted)
    return chances
