"""Exact binomial evidence that a requirement holds on new rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from isocost.base.arrays import Floats
from isocost.base.errors import InfeasibleError
from isocost.base.text import counted
from isocost.goal.compliance import by_group
from isocost.goal.objectives import share
from isocost.goal.requirements import ColumnRequirement, Requirement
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


def groups_agree(requirement: ColumnRequirement, part: Floats, whole: Floats, *, error: float) -> bool:
    """Whether a gap or a ratio is shown for every pair of groups.

    Each group has Clopper and Pearson's exact bounds, and a pair's distances to theirs add in squares.
    """
    if not whole.all():
        return False
    value, rest = part / whole, whole - part
    down = value - np.where(part > 0, special.betaincinv(np.maximum(part, 1), rest + 1, error), 0.0)
    up = np.where(rest > 0, special.betaincinv(part + 1, np.maximum(rest, 1), 1 - error), 1.0) - value
    factor, allowed = (1.0, requirement.level) if requirement.form == "gap" else (requirement.level, 0.0)
    excess = factor * value[:, None] - value + np.hypot(factor * up[:, None], down)
    return bool((excess[~np.eye(len(value), dtype=bool)] <= allowed).all())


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

    requirement: Requirement | ColumnRequirement
    rows: Problem
    unit: str

    @classmethod
    def of(cls, problem: Problem, requirement: Requirement | ColumnRequirement) -> "Evidence":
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
        """Every group, or pair of groups, must pass, so each test can have the whole error rate."""
        requirement, rows = self.requirement, self.rows
        if isinstance(requirement, Requirement):
            return bool(
                p_value(requirement, *requirement.good_and_all(rows.outcome(rule).confusion)) <= error
            )
        groups = by_group(rows.rows.keys[requirement.column], rows.rows, rows.decide(rule), rows.shape)
        if requirement.form != "each":
            return groups_agree(requirement, *requirement.measure.counts(groups), error=error)
        level = requirement.in_group
        return bool((p_value(level, *level.good_and_all(groups)) <= error).all())

    @property
    def size(self) -> int:
        """The rows that count; over a column, those of its smallest group."""
        rows = self.rows.rows
        if isinstance(self.requirement, Requirement):
            return rows.observations
        key = rows.keys[self.requirement.column]
        return int(np.bincount(key.codes, rows.counts, len(key.names) + 1)[:-1].min())

    def needed(self, error: float) -> float:
        """The fewest rows that could pass. To bound a gap, a group's share must be known as closely."""
        requirement = self.requirement
        return rows_needed(
            requirement if isinstance(requirement, Requirement) else requirement.in_group, error
        )

    def check_enough(self, error: float, *, share: float = 1.0, already_held_out: bool = True) -> None:
        """Refuse if even a clean sheet would not do. Only `share` of all the rows can serve as evidence."""
        requirement, needed = self.requirement, self.needed(error)
        usable = int(self.size * (1.0 if already_held_out else share))
        where = "" if isinstance(requirement, Requirement) else " in the smallest group"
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
            f"that count{where} gives the exact bound {bound:.3f}. At least {needed:,} are needed{in_all}. "
            "Add rows, relax the requirement, or lower the confidence.",
            nearest={str(requirement): bound},
        )
