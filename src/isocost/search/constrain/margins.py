"""How far inside a requirement the tuning rows must be, for it to hold on new rows too."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.goal.objectives import share
from isocost.goal.requirements import Requirement
from isocost.search.problem.problem import Problem

# In standard errors, for one requirement that binds, for two, and for more. The first gives 86% on endless
# new rows and 78% on as many as were tuned on, less a little where the search can pick a lucky cut.
ERRORS = (1.1, 1.35, 1.5)

_CONTINUITY = 0.3  # rows; between the binomial's exact tail, at 0.5, and its mid-point


@dataclass(frozen=True, eq=False)
class Margined(Requirement):
    """A requirement that must be cleared by some standard errors."""

    errors: float
    unit: float = 1.0  # the weight that counts as one independent row

    @classmethod
    def of(cls, requirement: Requirement, errors: float, unit: float = 1.0) -> Requirement:
        if not errors or not requirement.good_share:
            return requirement
        return cls(requirement.measure, requirement.at_least, requirement.level, errors, unit)

    def allowance(self, whole: Floats) -> Floats:
        return allowance(self, whole, self.errors, self.unit)


def allowance(requirement: Requirement, whole: Floats, errors: float, unit: float | Floats) -> Floats:
    """The slack that a margin asks for. A fixed set of rows is asked for a clean sheet at most."""
    level = requirement.good_share
    spread = np.sqrt(np.maximum(whole, 0) * (unit * level * (1 - level)))
    wanted: Floats = errors * spread + min(errors, 1) * _CONTINUITY * unit * (level > 0)
    return np.minimum(wanted, whole * (1 - level)) if requirement.measure.of_fixed_rows else wanted


def errors_cleared(requirement: Requirement, confusion: Floats, unit: float | Floats) -> Floats:
    """By how many standard errors the requirement holds."""
    good, whole = requirement.good_and_all(confusion)
    level = requirement.good_share
    slack = good - level * whole - _CONTINUITY * unit
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(level > 0, slack / np.sqrt(whole * unit * level * (1 - level)), np.inf)


def has_plain_rows(problem: Problem) -> bool:
    """Whether every observation is one independent row, whatever is decided."""
    return problem.rows.weights is None and problem.priors is None and problem.groups is None


def evidence_units(
    problem: Problem, requirement: Requirement, decisions: Ints, slices: Ints | None = None, count: int = 1
) -> Floats:
    """In each slice of the rows, the weight that says as much of the measure as one independent row.

    It is the measure's variance at its level, over that of a binomial share.
    """
    if has_plain_rows(problem):
        return np.ones(count)
    rows, measure, level = problem.rows, requirement.measure, requirement.good_share
    slices = np.zeros(len(problem), np.intp) if slices is None else slices.astype(np.intp)
    weights = problem.class_factors[rows.codes] * (1.0 if rows.weights is None else rows.weights)
    mass = weights if rows.counts is None else weights * rows.counts

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(slices, values, count)[:count], np.float64)

    def typical_weight(cells: Flags) -> Floats:
        """Of the rows in these cells or, if there are none, of those that could be."""
        there, could = cells[rows.codes, decisions], np.take(cells.any(axis=1), rows.codes)
        expected = share(total(mass * weights * could), total(mass * could), 1.0)
        return np.where(
            total(mass * there) > 0, share(total(mass * weights * there), total(mass * there)), expected
        )

    good = requirement.good_cells
    units = (1 - level) * typical_weight(good) + level * typical_weight(measure.whole & ~good)
    if rows.groups is None:
        return units
    counted, is_good = measure.whole[rows.codes, decisions], good[rows.codes, decisions]
    means = np.append(share(total(mass * is_good), total(mass * counted)), 0.0)
    residuals = is_good - means[slices] * counted
    width = int(rows.groups.max()) + 1
    clusters, cluster_of_row = np.unique(slices * width + rows.groups, return_inverse=True)

    def squared_by_cluster(values: Floats) -> Floats:
        squares = np.bincount(cluster_of_row, values) ** 2
        return np.asarray(np.bincount(clusters // width, squares, count)[:count], np.float64)

    apart = total(mass * weights * residuals**2)
    # A clean sheet cannot show how alike a group's rows are, so they are taken to be the same.
    alike = share(squared_by_cluster(mass * counted), total(mass * weights * counted), 1.0)
    effect = np.where(apart > 0, share(squared_by_cluster(mass * residuals), apart), alike)
    return units * np.maximum(effect, 1.0)
