"""Evidence that a requirement holds on new rows: exact binomial tests, and their like for weighted rows."""

import math
from dataclasses import replace

import numpy as np

from isocost.base.arrays import Array, Flags, Floats, Ints
from isocost.base.errors import InfeasibleError
from isocost.base.records import record
from isocost.base.text import counted
from isocost.goal.objectives import share
from isocost.goal.requirements import Requirement
from isocost.goal.risk_control import Sums, groups_agree, rows_needed
from isocost.inputs.rows import Rows
from isocost.roc.ordering import in_order
from isocost.rule.rule import Rule
from isocost.search.constrain.pool import completed, is_label_free
from isocost.search.problem.problem import Problem
from isocost.stats.folds import Part, count_units, stratified_folds

_STREAM = 0x5A17  # keeps the draws apart from those of data that was simulated with the same seed
_SOME = 10  # rows


def split_off(problem: Problem, share: float) -> tuple[Problem, Problem]:
    """About this share of the observations or groups, and the others. A pool is divided too."""
    rng, pool = np.random.default_rng([*problem.test_seed, _STREAM, 1]), problem.pool

    def parts(rows: Rows) -> list[Part]:
        if (units := count_units(rows)) < 2:
            raise InfeasibleError(
                "A guarantee needs rows, or groups, to test on. Add more, or drop the confidence."
            )
        return stratified_folds(rows, 2, rng, min(max(round(share * units), 1), units - 1))

    first, second = (problem.take(*each) for each in parts(problem.rows))
    if pool is None:
        return first, second
    one, other = (pool.take(*each) for each in parts(pool.rows))
    return replace(first, pool=one), replace(second, pool=other)


def evidence_in(problem: Problem) -> list["Evidence"]:
    both = completed(problem)
    return [Evidence.of(both.counting(each).without_weightless_rows(), each) for each in problem.goal.bounds]


def _could_weigh(problem: Problem, classes: Flags) -> Floats:
    """For each row, what one of these classes could weigh in its place, at the class mix in use.

    Where rows were drawn by anything but their class, the heaviest of a class are the likeliest to be
    missing, and only the other classes' rows show how heavy they would be.
    """
    weights, factors = problem.rows.weights, problem.class_factors * classes
    if weights is None:
        return np.full(len(problem), factors.max())
    by_class = np.zeros(problem.shape[0])
    by_class[problem.codes] = weights
    if (by_class[problem.codes] == weights).all() and not _classes_are_apart(problem):
        return np.full(len(problem), (by_class * factors).max())
    return weights * float(factors.max())


def _unknown(problem: Problem, requirement: Requirement) -> Flags | bool:
    """The rows whose labels would matter, but that had no chance of one."""
    chances = problem.rows.chances
    return chances is not None and not is_label_free(requirement) and chances == 0


def _classes_are_apart(problem: Problem) -> bool:
    """Then rows that were drawn by their score look like rows that were drawn by their class."""
    if not problem.format.takes_cuts:
        return bool((problem.scores.log(problem.scores.floor).argmax(axis=1) == problem.codes).all())
    line, top = problem.scores.line(problem.scores.axis), problem.codes == problem.format.ladder[-1]
    return bool(line[~top].max(initial=-np.inf) < line[top].min(initial=np.inf))


@record
class Evidence:
    """The rows as independent draws for one requirement."""

    requirement: Requirement
    rows: Problem
    counts: Ints  # the observations of each row that count
    weights: Floats  # of each of those
    could_weigh: Floats

    @classmethod
    def of(cls, problem: Problem, requirement: Requirement) -> "Evidence":
        """With groups, or a class mix that rests on weights, weights become chances of being kept."""
        rows, classes = problem.rows, requirement.measure.classes
        counts = (classes.take(rows.codes) | _unknown(problem, requirement)) * (
            1 if rows.counts is None else rows.counts
        )
        weights = problem.class_factors[rows.codes] * (1.0 if rows.weights is None else rows.weights)
        could_weigh, worth = _could_weigh(problem, classes), np.ones(len(rows))
        worth *= requirement.measure.worth(rows)
        counts = counts * (worth > 0)
        # Any row shows what amounts get its decision, but only those that count show how large theirs can be.
        could_be_worth = worth.clip(max=worth[counts > 0].max(initial=0.0) or 1.0)
        if rows.groups is None and (rows.weights is None or problem.priors is None):
            return cls(requirement, problem, counts, weights * worth, could_weigh * could_be_worth)
        rng = np.random.default_rng([*problem.test_seed, _STREAM])
        counts = rng.binomial(counts, share(weights, could_weigh.max()).clip(max=1))
        if rows.groups is not None:  # one of each: the first to ring of clocks as fast as the rows are many
            order = np.argsort(share(rng.exponential(size=len(rows)), counts, np.inf))
            chosen = order[np.unique(rows.groups[order], return_index=True)[1]]
            counts = np.bincount(chosen, minlength=len(rows)) * (counts > 0)
        return cls(requirement, problem, counts, worth, could_be_worth)

    def passes(self, rule: Rule, error: float) -> bool:
        """Every group, or pair of groups, must pass, so each test can have the whole error rate."""
        requirement, terms = self.requirement, self._terms(self.rows.decide(rule))
        if not requirement.column:
            sums = self._sums([each.sum() for each in terms[:-1]], terms[-1].max())
            return bool(sums.p_value(requirement) <= error)
        key = self.rows.rows.keys[requirement.column]
        heaviest = np.zeros(len(key.names) + 1)
        np.maximum.at(heaviest, key.codes, self.could_weigh)
        totals = np.array([np.bincount(key.codes, each, len(heaviest)) for each in terms[:4]], float)
        groups = Sums._make([*totals[:, :-1], heaviest[:-1]])
        if requirement.form != "each":  # rows without labels could widen it either way
            part = groups if requirement.at_least else groups.opposite
            return not np.any(_unknown(self.rows, requirement)) and groups_agree(
                requirement, part, error=error
            )
        return bool((groups.p_value(self.requirement) <= error).all())

    def at_cuts(self, scores: Floats, lower: Ints | int, upper: Ints | int, cuts: Floats) -> Sums:
        """For each cut, where rows get the decision `lower` below it and `upper` from it on."""
        order, scores = in_order(scores)
        edges = scores.searchsorted(cuts)

        def reached(decisions: Ints | int, rows: Ints, places: Ints) -> list[Floats]:
            steps = zip([np.add] * 5 + [np.maximum], self._terms(decisions), strict=True)
            return [np.append(0.0, step.accumulate(each[rows]))[places] for step, each in steps]

        below, above = reached(lower, order, edges), reached(upper, order[::-1], len(scores) - edges)
        return self._sums(list(map(np.add, below[:-1], above)), np.maximum(below[-1], above[-1]))

    def _terms(self, decisions: Ints | int) -> list[Array]:
        """For each row: four of the `Sums`, the observations against, and what one against could weigh.

        A row that had no chance of a label counts against the requirement whenever it could.
        """
        cells = self.requirement.good_cells
        against = self.requirement.measure.whole & ~cells
        unknown, could = _unknown(self.rows, self.requirement), np.take(against.any(axis=0), decisions)
        good = np.where(unknown, False, cells[self.rows.codes, decisions]) * self.counts
        bad = np.where(unknown, could, against[self.rows.codes, decisions]) * self.counts
        weighted = [side * power for power in (self.weights, self.weights**2) for side in (good, bad)]
        return [*weighted, bad, self.could_weigh * could]

    def _sums(self, totals: list[Floats], heaviest: Floats) -> Sums:
        """Once some rows against are seen, only rows with their decision need say how heavy others are."""
        return Sums._make([*totals[:4], np.where(totals[4] >= _SOME, heaviest, self.could_weigh.max())])

    @property
    def size(self) -> int:
        """The rows that count; over a column, those of its smallest group."""
        if not self.requirement.column:
            return int(self.counts.sum())
        key = self.rows.rows.keys[self.requirement.column]
        return int(np.bincount(key.codes, self.counts, len(key.names) + 1)[:-1].min())

    def check_enough(self, error: float, *, share: float = 1.0, already_held_out: bool = True) -> None:
        """Refuse if even a clean sheet would not do. Only `share` of all the rows can serve as evidence.

        To bound a gap, a group's share must be known as closely.
        """
        requirement, needed = self.requirement, rows_needed(self.requirement, error)
        usable = int(self.size * (1.0 if already_held_out else share))
        where = " in the smallest group" * bool(requirement.column)
        if usable >= needed:
            return
        if needed == math.inf:
            raise InfeasibleError(
                f"No number of rows can guarantee {requirement}. Relax it, or drop the confidence."
            )
        bound = error ** (1 / usable) if usable else 0.0
        bound = bound if requirement.at_least else 1 - bound
        unit = "row" if self.rows.groups is None else "group"
        in_all = (
            ""
            if share == 1
            else f" (about {math.ceil(needed / share):,} in all, as the search needs its own)"
        )
        raise InfeasibleError(
            f"Too few rows to guarantee {requirement}: a perfect result on the {counted(usable, unit)} "
            f"counted{where} gives the exact bound {bound:.3f}. At least {needed:,} are needed{in_all}. "
            "Add rows, relax the requirement, or lower the confidence.",
            nearest={str(requirement): bound},
        )
