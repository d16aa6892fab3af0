"""Requirements where only some rows have labels.

A rate needs no labels, so it is counted on the whole pool. Any other measure is counted on the labelled rows,
weighted by their chances, and on the rows that had no chance of a label, whose labels are imputed: drawn from
the calibration carried on into their range or, for a guarantee, the worst for the requirements.
Where the labels are too few to show a miss at all, labels imputed to the whole pool have most of the say.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.requirements import Condition, Requirement
from isocost.inputs.pool import Pool
from isocost.inputs.rows import Rows
from isocost.rule.rule import Rule
from isocost.search.calibrate.recalibrate import fit_recalibration
from isocost.search.constrain.chances import chances_of
from isocost.search.problem.problem import Problem
from isocost.stats.merging import joined

_GOLDEN = (5**0.5 - 1) / 2
# A rule that just misses shows no mistake with the chance exp(-expected mistakes), which is 1 in 5 at 1.6.
_ENOUGH_MISTAKES, _SAY_OF_TOO_FEW = 1.6, 0.1


class Completed(NamedTuple):
    """The labelled rows and then the pool's, counted in two ways. With no pool, all are as `given`."""

    given: Problem
    labelled: Problem
    everyone: Problem
    is_estimate: bool = False  # whether imputed labels count

    def counting(self, condition: Condition) -> Problem:
        return self.everyone if is_label_free(condition) else self.labelled

    def decide(self, rule: Rule) -> Ints:
        """Under a capacity, the labelled rows fare as they do among the pool's."""
        decisions = self.everyone.decide(rule)
        if rule.capacity and self.everyone is not self.given:
            return np.append(self.given.decide(rule), decisions[len(self.given) :])
        return decisions

    @property
    def has_rates(self) -> bool:
        """Whether some condition is counted on the pool."""
        return self.everyone is not self.labelled


def is_label_free(condition: Condition) -> bool:
    return not isinstance(condition, Requirement) or condition.measure.is_label_free


def unseen_rows(problem: Problem) -> Ints:
    """The pool's rows that had no chance of a label."""
    chances = None if problem.pool is None else problem.pool.rows.chances
    return np.flatnonzero([] if chances is None else chances == 0)


def completed(problem: Problem) -> Completed:
    """Under `priors` even a rate is a sum over the classes, which needs the labels."""
    pool, goal, unseen = problem.pool, problem.goal, unseen_rows(problem)
    if pool is None:
        return Completed(problem, problem, problem)
    has_rates = problem.priors is None and any(map(is_label_free, goal.conditions))
    labels, trust = _imputed(problem, pool)
    if not (has_rates or len(unseen) or trust < 1):
        return Completed(problem, problem, problem)
    own, imputed = len(problem), np.full(len(pool), 1 - trust)
    imputed[unseen] = 1
    scores = replace(problem.scores, values=np.concatenate([problem.scores.values, pool.scores.values]))
    rows = joined(*map(_with_weights, (problem.rows, replace(pool.rows, labels=labels))))
    chances = np.ones(len(rows))
    chances[own + unseen] = 0  # all that is still asked of them

    def counting(labelled: float, others: Floats) -> Problem:
        factors = np.append(np.full(own, labelled), others)
        counts = (factors > 0) * (1 if rows.counts is None else rows.counts)
        weights = rows.weights * np.where(factors, factors, 1.0)
        changed = replace(rows, weights=weights, counts=counts, chances=chances)
        return replace(problem, rows=changed, scores=scores, pool=None)

    labelled = counting(trust, imputed)
    return Completed(
        problem, labelled, counting(0.0, np.ones(len(pool))) if has_rates else labelled, bool(imputed.any())
    )


def _with_weights(rows: Rows) -> Rows:
    return replace(rows, weights=np.ones(len(rows))) if rows.weights is None else rows


def _imputed(problem: Problem, pool: Pool) -> tuple[Ints, float]:
    """Labels for the pool, and the share of the say that the real labels keep beside them."""
    goal = problem.goal
    needing = [each for each in goal.bounds if not is_label_free(each)]
    smooths = needing and not goal.by and all(each in goal.requirements for each in needing)
    if (needing and goal.confidence) or not (smooths or len(unseen_rows(problem))):
        against = ((each.measure.whole & ~each.good_cells).any(axis=1) for each in needing)
        return np.full(len(pool), np.argmax(sum(against)), problem.codes.dtype), 1.0
    as_drawn = problem.with_goal(priors=None)
    rule = as_drawn.plain_rule(None, fit_recalibration(as_drawn))
    chances = chances_of(replace(problem, rows=pool.rows, scores=pool.scores), rule)
    # Evenly spread in place of random, so that any range of scores gets about its expected labels.
    spread = np.empty(len(pool))
    spread[chances[0].argsort(kind="stable")] = (np.arange(len(pool)) * _GOLDEN + 0.5) % 1
    labels = (chances[:-1].cumsum(axis=0) < spread).sum(axis=0).astype(problem.codes.dtype)
    too_few = smooths and any(_mistakes_seen(pool, each, chances) < _ENOUGH_MISTAKES for each in needing)
    return labels, _SAY_OF_TOO_FEW if too_few else 1.0


def _mistakes_seen(pool: Pool, requirement: Requirement, chances: Floats) -> float:
    """How many labels would go against a rule that just meets it, by erring on the least likely rows."""
    counted = requirement.measure.classes @ chances
    order = counted.argsort()
    expected = (counted * (1 if pool.rows.counts is None else pool.rows.counts))[order]
    missed = expected.cumsum() <= (1 - requirement.good_share) * expected.sum()
    return float(expected @ (missed * pool.is_labelled[order]))
