"""A requirement on a problem's rows: the slice that each row is in, and what decisions come to there."""

from dataclasses import replace

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.records import record
from isocost.goal.requirements import Requirement, Spans
from isocost.search.problem.problem import Problem


@record
class SlicedRequirement:
    """Overall, there is one group. Over a column, a last one has the rows that are in none."""

    requirement: Requirement
    groups: Ints  # each row's
    present: Flags  # the groups with a row that the measure could count
    on: Problem | None = None  # the same rows as it counts them, where there is a pool

    @classmethod
    def over(
        cls, problem: Problem, requirement: Requirement, groups: Ints, count: int
    ) -> "SlicedRequirement":
        counted = requirement.measure.classes & (problem.totals > 0)
        worth = counted.take(problem.codes) * requirement.measure.worth(problem.rows)
        present = (
            np.bincount(
                groups, worth * (1 if problem.rows.counts is None else problem.rows.counts), count + 1
            )
            > 0
        )
        present[-1] = False
        return cls(requirement, groups, present)

    @property
    def is_level(self) -> bool:
        return self.requirement.is_level

    def counted(self, problem: Problem, decisions: Ints, rows: Ints | slice = slice(None)) -> Floats:
        """What each of these rows adds to the measure's part, and to its whole: (2, rows)."""
        cells, mass = self._cells(problem, decisions, rows)
        counted = self.requirement.measure.flat.take(cells, axis=1)
        return counted if mass is None else counted * mass

    def sums(self, problem: Problem, decisions: Ints) -> Floats:
        """(2, groups)"""
        cells, mass = self._cells(problem, decisions, slice(None))
        places = self.requirement.measure.flat.sum(axis=0).take(cells)  # 1 in the whole only, 2 in the part
        places += 3 * self.groups
        sums = np.bincount(places, mass, 3 * len(self.present)).reshape(-1, 3)
        return sums.T[:0:-1].cumsum(axis=0, dtype=float)  # the part, and then the rest of the whole added

    def _cells(self, problem: Problem, decisions: Ints, rows: Ints | slice) -> tuple[Ints, Floats | None]:
        """Each row's place in a flattened confusion matrix, and what it weighs there."""
        problem, column = self.on or problem, self.requirement.measure.weighted_by
        mass = None if problem.weights is None else problem.weights[rows]
        if column:
            mass = problem.rows.numbers[column][rows] * (1.0 if mass is None else mass)
        return problem.codes[rows].astype(np.intp) * problem.shape[1] + decisions, mass

    def within(self, groups: Ints | Flags | slice) -> Requirement:
        """The requirement for arrays that have these groups."""
        unit = self.requirement.unit
        return (
            replace(self.requirement, unit=unit[groups]) if isinstance(unit, np.ndarray) else self.requirement
        )

    def spans(self, sums: Floats, groups: Ints | slice = slice(None)) -> Spans:
        (needs, has), present = self.within(groups).spans(*sums), self.present[groups]
        return Spans(np.where(present, needs, -np.inf), np.where(present, has, np.inf))

    def shortfall(self, spans: Spans) -> Floats:
        """The groups are on the last axis."""
        needs, has = spans
        if self.is_level:
            return np.asarray((needs - has).clip(0.0).sum(axis=-1))
        return np.asarray((needs.max(axis=-1) - has.min(axis=-1)).clip(0.0))

    def missed_by(self, problem: Problem, decisions: Ints) -> float:
        sums = self.sums(problem, decisions)
        if self.requirement.column:
            return float(self.shortfall(self.spans(sums)))
        return float(self.requirement.shortfall_of(*sums[:, 0]))
