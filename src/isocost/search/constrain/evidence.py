"""Exact binomial evidence that a requirement holds on new rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from isocost.base.arrays import Floats
from isocost.base.errors import InfeasibleError
from isocost.base.text import counted
from isocost.goal.requirements import Requirement
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Problem

_STREAM = 0x5A17  # keeps the draws apart from those of data that was simulated with the same seed


def p_value(requirement: Requirement, good: Any, rows: Any) -> Floats:
    """The chance of this many `good` rows or more, if the requirement only just fails."""
    if not requirement.good_share:
        return np.where(good + rows > 0, 0.0, 1.0)
    tail = special.betainc(np.maximum(good, 1), np.maximum(rows - good + 1, 1), requirement.good_share)
    return np.where(good > rows, 0.0, np.where(good > 0, tail, 1.0))


def rows_needed(requirement: Requirement, error: float) -> float:
    """The fewest rows that can show the requirement, if none of them goes against it."""
    if requirement.good_share == 1:
        return math.inf
    return math.ceil(math.log(error) / math.log(requirement.good_share)) if requirement.good_share else 1


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows that count as independent draws for one requirement."""

    requirement: Requirement
    rows: Problem
    unit: str

    @classmethod
    def of(cls, problem: Problem, requirement: Requirement) -> "Evidence":
        """One random row for each group. Unequal weights become chances of being kept."""
        rng = np.random.default_rng([problem.seed, _STREAM])
        rows = np.flatnonzero(requirement.measure.whole.any(axis=1).take(problem.codes))
        if problem.weights is not None:
            weights = problem.weights[rows]
            rows = rows[rng.random(len(rows)) * weights.max(initial=0.0) < weights]
        if problem.groups is not None:
            rows = rng.permutation(rows)
            rows = rows[np.unique(problem.groups[rows], return_index=True)[1]]
        plain = problem.take(rows).with_rows(weights=None).with_goal(priors=None).unconstrained()
        return cls(requirement, plain, "row" if problem.groups is None else "group")

    def p_value(self, rule: Rule) -> float:
        return float(p_value(self.requirement, *self._counts(rule)))

    def standard_error(self, rule: Rule) -> float:
        """Of the measure, were it at its level."""
        level = self.requirement.level
        return math.sqrt(level * (1 - level) / max(float(self._counts(rule)[1]), 1.0))

    def _counts(self, rule: Rule) -> tuple[Floats, Floats]:
        return self.requirement.good_and_all(self.rows.confusion(self.rows.decide(rule)))

    def check_enough(self, error: float, *, share: float = 1.0, already_held_out: bool = True) -> None:
        """Refuse if even a clean sheet would not do. Only `share` of all the rows can serve as evidence."""
        requirement, needed = self.requirement, rows_needed(self.requirement, error)
        usable = len(self.rows) if already_held_out else int(len(self.rows) * share)
        if usable >= needed:
            return
        if needed == math.inf:
            raise InfeasibleError(
                f"No number of rows can guarantee {requirement}. Relax it, or drop the confidence."
            )
        bound = error ** (1 / usable) if usable else 0.0
        bound = bound if requirement.at_least else 1 - bound
        in_all = (
            ""
            if share == 1
            else f" (about {math.ceil(needed / share):,} in all, as the search needs its own)"
        )
        raise InfeasibleError(
            f"Too few rows to guarantee {requirement}: a perfect result on the {counted(usable, self.unit)} "
            f"that count gives the exact bound {bound:.3f}. At least {needed:,} are needed{in_all}. "
            "Add rows, relax the requirement, or lower the confidence.",
            nearest={str(requirement): bound},
        )
