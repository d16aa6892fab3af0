"""Exact binomial evidence that a requirement holds on new rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from isocost.base.arrays import Floats
from isocost.base.errors import InfeasibleError
from isocost.base.text import counted
from isocost.goal.objectives import share
from isocost.goal.requirements import Requirement
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Problem
from isocost.stats.dealing import Part, count_units, deal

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


def split_off(problem: Problem, share: float) -> tuple[Problem, Problem]:
    """About this share of the observations or groups, and the others."""
    units = count_units(problem.rows)
    if units < 2:
        raise InfeasibleError(
            "A guarantee needs rows, or groups, to test on. Add more, or drop the confidence."
        )
    held = min(max(round(share * units), 1), units - 1)
    first, second = deal(problem.rows, 2, np.random.default_rng([problem.seed, _STREAM, 1]), held)
    return problem.take(*first), problem.take(*second)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows that count as independent draws for one requirement."""

    requirement: Requirement
    rows: Problem
    unit: str

    @classmethod
    def of(cls, problem: Problem, requirement: Requirement) -> "Evidence":
        """One random observation for each group. Unequal weights become chances of being kept."""
        rng = np.random.default_rng([problem.seed, _STREAM])
        rows = np.flatnonzero(requirement.measure.classes.take(problem.codes))
        drawn, weights = problem.take(rows), problem.rows.weights
        counts = np.ones(len(rows), np.int64) if drawn.rows.counts is None else drawn.rows.counts
        if weights is not None or problem.priors is not None:
            chances = problem.class_factors[drawn.codes] * (1.0 if weights is None else weights[rows])
            counts = rng.binomial(counts, share(chances, chances.max(initial=0.0)))
        if drawn.groups is not None:  # the first to ring of clocks that run as fast as the rows are many
            order = np.argsort(share(rng.exponential(size=len(rows)), counts, np.inf))
            chosen = order[np.unique(drawn.groups[order], return_index=True)[1]]
            counts = np.bincount(chosen, minlength=len(rows)) * (counts > 0)
        plain = drawn.take(*Part.of(np.arange(len(rows)), counts)).with_rows(weights=None)
        return cls(
            requirement,
            plain.with_goal(priors=None).unconstrained(),
            "row" if drawn.groups is None else "group",
        )

    def passes(self, rule: Rule, error: float) -> bool:
        counts = self.requirement.good_and_all(self.rows.outcome(rule).confusion)
        return bool(p_value(self.requirement, *counts) <= error)

    def check_enough(self, error: float, *, share: float = 1.0, already_held_out: bool = True) -> None:
        """Refuse if even a clean sheet would not do. Only `share` of all the rows can serve as evidence."""
        requirement, needed = self.requirement, rows_needed(self.requirement, error)
        usable = int(self.rows.rows.observations * (1.0 if already_held_out else share))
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
