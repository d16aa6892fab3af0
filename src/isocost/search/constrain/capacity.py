"""A rule with a capacity. The inner rule says which rows claim a place, and the capacity shares them out."""

from dataclasses import replace

import numpy as np

from isocost.base.text import counted
from isocost.goal.objectives import Accuracy, OneSided
from isocost.goal.requirements import Capacity
from isocost.rule.rule import Rule
from isocost.rule.stages.capacity import Capacity as CapacityStage
from isocost.search.constrain.fit import fit_constrained
from isocost.search.constrain.multipliers import objective_costs
from isocost.search.constrain.refusal import readings_of
from isocost.search.constrain.solvers import PriceSolver
from isocost.search.problem.problem import Problem

_MOST_TIGHTENINGS = 8


def fit_rationed(problem: Problem, free: Rule) -> Rule:
    """What the other requirements lose when claims are turned down is asked of the inner rule on top."""
    goal, tried = problem.goal, []
    if len(goal.conditions) == 1:
        return _noted(problem, _rationed(problem, _claiming(problem, free)))
    asked, lost = problem, np.zeros(len(goal.conditions))
    for _ in range(_MOST_TIGHTENINGS):
        inner = replace(fit_constrained(asked, free), goal=goal)
        rule = _rationed(problem, inner)
        before, after = readings_of(problem, inner), readings_of(problem, rule)
        tried.append((missed := sum(each.shortfall for each in after), rule))
        signs = [0 if each is goal.capacity else 1 if each.at_least else -1 for each in goal.conditions]
        losses = (
            np.nan_to_num([old.value - new.value for old, new in zip(before, after, strict=True)]) * signs
        )
        if not missed and (losses <= 1.1 * lost).all():
            break
        lost = np.maximum(lost, losses * (1.25 if missed else 1.0))
        pairs = zip(goal.conditions, lost.tolist(), strict=True)
        stricter = goal.changed(
            require=[str(e if isinstance(e, Capacity) else e.stricter_by(x)) for e, x in pairs]
        )
        asked = replace(problem, goal=stricter, requirements=stricter.requirements)
    return _noted(problem, min(reversed(tried), key=lambda each: each[0])[1])


def _claiming(problem: Problem, free: Rule) -> Rule:
    """If only the capacity holds the objective back, every row claims a place."""
    objective = problem.objective
    if isinstance(objective, OneSided):
        return PriceSolver(problem, free).priced_rule(
            objective_costs(objective, problem.outcome(free).confusion)
        )
    if isinstance(objective, Accuracy) and objective.costs is not None:
        free_to_leave = objective.costs.with_constant(objective.costs.constant * objective.decided)
        return PriceSolver(problem, free).priced_rule(free_to_leave)
    return free


def _rationed(problem: Problem, inner: Rule) -> Rule:
    limit = problem.goal.capacity
    assert limit is not None
    stage = CapacityStage(inner.stage, limit.action, limit.limit, limit.column)
    return replace(inner, stage=stage).recording(certificate=None)


def _noted(problem: Problem, rule: Rule) -> Rule:
    limit, rows = rule.capacity, problem.rows
    assert limit is not None
    periods, claims = (
        limit.periods(rows).codes,
        problem.decide(replace(rule, stage=limit.inner)) == limit.action,
    )
    wanted = np.bincount(periods, claims if rows.counts is None else claims * rows.counts)
    full, seen = np.count_nonzero(wanted > limit.limit), int(np.count_nonzero(np.bincount(periods)))
    return rule.recording(f"On the tuning rows, the places ran out in {full:,} of {counted(seen, 'period')}.")
