"""The figures for a set of decisions on labelled rows, with their intervals."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.goal.confusion import Confusion
from isocost.goal.objectives import Accuracy, Coverage, Kappa, Matthews, MeanCost, UserFunction
from isocost.goal.requirements import Requirement
from isocost.search.problem.problem import Problem
from isocost.stats import intervals
from isocost.stats.intervals import Interval


@dataclass(frozen=True)
class Compliance:
    """How a requirement held."""

    requirement: str
    value: Interval
    met: bool
    within_chance: bool  # whether the interval reaches the level

    def to_dict(self) -> dict[str, Any]:
        return {"requirement": self.requirement, **self.value.to_dict(), "met": self.met}


@dataclass(frozen=True)
class Performance:
    """One rule on some rows: the objective, the confusion matrix, and each requirement."""

    value: Interval
    confusion: Confusion
    requirements: tuple[Compliance, ...] = ()

    @property
    def meets_requirements(self) -> bool:
        return all(each.met for each in self.requirements)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.value.to_dict(),
            "confusion": self.confusion.to_dict(),
            "requirements": [each.to_dict() for each in self.requirements],
        }


def performance_of(problem: Problem, decisions: Ints) -> Performance:
    outcome, objective = problem.measure(decisions), problem.objective
    if (values := _row_values(problem, decisions)) is not None:
        interval = intervals.mean_interval(values, weights=problem.weights, groups=problem.groups)
    else:
        highest = np.inf if isinstance(objective, UserFunction) else 1.0
        interval = intervals.metric_interval(
            objective.value,
            problem.codes,
            decisions,
            problem.shape,
            bounds=(-highest if isinstance(objective, UserFunction | Kappa | Matthews) else 0.0, highest),
            **_sampling(problem),
        )
    order = problem.goal.order
    return Performance(
        replace(interval, value=outcome.value),
        Confusion(outcome.confusion, objective.classes, objective.actions, order),
        tuple(_compliance(problem, each, decisions, outcome.confusion) for each in problem.requirements),
    )


def gain_of(problem: Problem, before: Ints, after: Ints) -> Interval:
    """How much better the decisions `after` are: positive is better, also for costs."""
    old, new = _row_values(problem, before), _row_values(problem, after)
    if old is not None and new is not None:
        change = intervals.mean_difference_interval(old, new, weights=problem.weights, groups=problem.groups)
    else:
        change = intervals.metric_difference_interval(
            problem.objective.value, problem.codes, before, after, problem.shape, **_sampling(problem)
        )
    return change if problem.objective.maximize else -change


def _sampling(problem: Problem) -> dict[str, Any]:
    return {"weights": problem.weights, "groups": problem.groups, "random_state": problem.seed}


def _row_values(problem: Problem, decisions: Ints) -> Floats | None:
    """Each row's value, if the objective is the mean of those."""
    objective = problem.objective
    if problem.row_costs is not None:
        return problem.paid(decisions)
    loss = objective.loss_table(problem.totals)
    if loss is None or not isinstance(objective, Accuracy | Coverage | MeanCost):
        return None
    return _cells(loss == 0 if objective.maximize else loss, problem, decisions)


def _cells(table: Array, problem: Problem, decisions: Ints) -> Array:
    return np.ravel(table).take(problem.codes.astype(np.uint32) * np.uint32(problem.shape[1]) + decisions)


def _compliance(problem: Problem, requirement: Requirement, decisions: Ints, confusion: Floats) -> Compliance:
    measure = requirement.measure
    part, whole = (_cells(cells, problem, decisions) for cells in (measure.part, measure.whole))
    shares = intervals.share_intervals(
        part, whole.view(np.uint8), 2, weights=problem.weights, groups=problem.groups
    )
    reaches = not requirement.shortfall_at(np.array([shares[1].low, shares[1].high])).all()
    return Compliance(str(requirement), shares[1], not requirement.shortfall(confusion), reaches)
