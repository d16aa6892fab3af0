"""Meeting requirements by pricing them.

Each requirement is a sum over the rows that must not be negative. Charging a price for that sum changes the
cost matrix, and the least expected cost under the changed matrix is the best rule for calibrated scores. As
one price rises, rows change their decision one by one, so the lowest price that serves is found exactly.
"""

from collections.abc import Sequence
from math import isclose
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.costs import Costs
from isocost.goal.objectives import MeanCost, Objective
from isocost.goal.requirements import Requirement
from isocost.roc.ordering import in_order
from isocost.search.problem.problem import Problem

_HIGHEST = 1e9  # a price, relative to the costs
_FREE_CYCLES, _MOST_CYCLES = 4, 60
_FEW = 20  # requirements; with more, cycles are dear
_SETTLED = 0.005
_INTO_GAP = 0.3  # how far a price lies from the last row that it must move, towards the next
_AIMS = (1, 1 / 4, 1 / 64)  # of the share that may go against a requirement


class Price(NamedTuple):
    """What is taken off the costs for one requirement: `amount` times its slack table at the level `aim`."""

    amount: float
    aim: Requirement

    @property
    def table(self) -> Floats:
        if (lever := self.aim.measure.lever) is None:
            return self.amount * self.aim.slack_table
        table = np.zeros(self.aim.measure.part.shape)
        table[:, lever.action] = self.amount * self.aim.lever_slack
        return table


class _Switches(NamedTuple):
    """Rows that change from one decision to another when a price passes a step."""

    steps: Floats
    rows: Ints
    before: Ints
    after: Ints


class Pricing:
    """The decisions for a problem's rows under prices. `chances` has the shape (classes, rows)."""

    def __init__(self, problem: Problem, chances: Floats, costs: Costs, prices: Sequence[Price] = ()) -> None:
        self.problem, self.chances, self.prices = problem, chances, list(prices)
        self.prices = self.prices or [Price(0.0, each) for each in problem.requirements]
        charges = np.ptp(costs.constant) + sum(np.abs(values).mean() for values in problem.amounts.values())
        self.unit, self.base = float(charges) or 1.0, costs
        self._values = np.negative(self.costs.expected(chances.T, problem.amounts).T)
        self._best, self.decisions = leaders(self._values)
        self._cells = problem.codes.astype(np.intp) * problem.shape[1]
        self.settled = False
        self._pulls: dict[Requirement, Floats] = {}
        self._members: dict[int, Ints | slice] = {}

    @property
    def costs(self) -> Costs:
        return self.costs_at(self.prices)

    def costs_at(self, prices: Sequence[Price]) -> Costs:
        tables = (price.table for price in prices if price.amount)
        return self.base.with_constant(self.base.constant - sum(tables, np.zeros(self.problem.shape)))

    def solve(self, requirements: Sequence[Requirement], *, only_raise: bool = False) -> None:
        """Make each price about the lowest that meets its requirement given the others, or comes nearest.

        The prices may fail to settle, as when requirements outbid each other.
        """
        free_cycles, patience = (_FREE_CYCLES, 8) if len(requirements) <= _FEW else (1, 2)
        least, idle, out_of_reach = np.inf, 0, np.zeros(len(requirements))
        for cycle in range(free_cycles * only_raise, _MOST_CYCLES):
            missed, moved = 0.0, False
            for place, each in enumerate(requirements):
                old, excess = self.prices[place], self._shortfall(place, each) - out_of_reach[place]
                # Late cycles only raise prices, so that they settle on the feasible side.
                if excess > 1e-12 or (old.amount and cycle < free_cycles):
                    out_of_reach[place], new = self._lowest(place, each)
                    self.set(place, new)
                    missed += max(excess, 0.0)
                    moved |= excess > 1e-12 or not isclose(new.amount, old.amount, rel_tol=_SETTLED)
            if len(requirements) == 1 or not moved:
                self.settled = True
                return
            least, idle = (missed, 0) if missed < 0.8 * least or not missed else (least, idle + 1)
            if idle == patience:
                return

    def set(self, place: int, price: Price) -> None:
        old, self.prices[place], lever = self.prices[place], price, price.aim.measure.lever
        if old == price:
            return
        change = price.amount * self._pull(price.aim) - old.amount * self._pull(old.aim)
        if lever is None:
            self._values += change
            self._best, self.decisions = leaders(self._values)
        else:
            self.push(lever.action, change)

    def push(self, action: int, change: Floats) -> None:
        """Add to one action's value in each row."""
        column, led = self._values[action], (self.decisions == action).nonzero()[0]
        column += change
        self.decisions[column > self._best] = action
        np.maximum(self._best, column, out=self._best)
        self._best[led], self.decisions[led] = leaders(self._values.take(led, axis=1))

    def contest(self, action: int, rows: Ints | slice = slice(None)) -> tuple[Floats, Ints]:
        """By how much the action leads the best of the others in each row, and which that is."""
        rival, other = self._best[rows].copy(), self.decisions[rows].copy()
        led = (other == action).nonzero()[0]
        values = self._values.take(led if isinstance(rows, slice) else rows[led], axis=1)
        values[action] = -np.inf
        rival[led], other[led] = leaders(values)
        return self._values[action, rows] - rival, other

    def _pull(self, aim: Requirement) -> Floats:
        """What a price of 1 adds to each row's values: to one action's, if the measure has a lever."""
        if aim not in self._pulls:
            table = aim.slack_table.T if aim.measure.lever is None else aim.lever_slack
            self._pulls[aim] = table @ self.chances
        return self._pulls[aim]

    def _rows(self, place: int) -> Ints | slice:
        """The rows that a requirement can count."""
        if place not in self._members:
            classes = self.prices[place].aim.measure.classes
            self._members[place] = slice(None) if classes.all() else classes[self.problem.codes].nonzero()[0]
        return self._members[place]

    def _counted(self, requirement: Requirement, rows: Ints | slice, decisions: Ints) -> Floats:
        """What each row adds to the measure's part, and to its whole: (2, rows)."""
        cells = self._cells[rows] + decisions
        counted, weights = requirement.measure.flat.take(cells, axis=1), self.problem.weights
        return counted if weights is None else counted * weights[rows]

    def _sums(self, requirement: Requirement, rows: Ints | slice, decisions: Ints) -> Floats:
        sums: Floats = self._counted(requirement, rows, decisions).sum(axis=1).astype(np.float64)
        return sums

    def _shortfall(self, place: int, requirement: Requirement) -> float:
        rows = self._rows(place)
        return float(requirement.shortfall_of(*self._sums(requirement, rows, self.decisions[rows])))

    def _lowest(self, place: int, requirement: Requirement) -> tuple[float, Price]:
        """The least shortfall that a price can reach, and the lowest such price.

        No price on a precision of 90% turns down a row whose chance is 91%, so stricter aims are tried too.
        """
        found = []
        for aim in _AIMS[
            : 1 if requirement.measure.of_fixed_rows else 2 if len(self.prices) > _FEW else None
        ]:
            plain = self.problem.requirements[place]
            aimed = plain if aim == 1 else plain.stricter_by((1 - plain.good_share) * (1 - aim))
            found.append(self._along(place, requirement, aimed))
            if not found[-1][0]:
                break
        return min(found, key=lambda each: each[0])

    def _along(self, place: int, requirement: Requirement, aim: Requirement) -> tuple[float, Price]:
        rows = self._rows(place)
        trace = self._trace_all if aim.measure.lever is None else self._trace_lever
        start, (steps, moved, before, after) = trace(rows, self.prices[place], aim)
        moved = moved if isinstance(rows, slice) else rows[moved]
        changes = self._counted(requirement, moved, after) - self._counted(requirement, moved, before)
        kept = (changes.any(axis=0) & (steps < _HIGHEST * self.unit)).nonzero()[0]
        order, steps = in_order(steps[kept])
        sums = np.column_stack([self._sums(requirement, rows, start), changes.take(kept[order], axis=1)])
        part, whole = sums.cumsum(axis=1)
        shortfalls = requirement.shortfall_of(part, whole * (whole > 1e-12 * whole.max()))
        shortfalls[1:-1][steps[1:] <= steps[:-1] * (1 + 1e-9)] = np.inf  # a tie cannot be split
        count = int((shortfalls <= shortfalls.min() + 1e-13).argmax())
        if not count:
            return float(shortfalls[0]), Price(0.0, aim)
        low = float(steps[count - 1])
        high = min(float(steps[count]) if count < len(steps) else np.inf, 2 * low + 1e-3 * self.unit)
        return float(shortfalls[count]), Price(low + _INTO_GAP * (high - low), aim)

    def _trace_lever(self, rows: Ints | slice, old: Price, aim: Requirement) -> tuple[Ints, _Switches]:
        """The decisions at no price, and the switches, where the price touches one action."""
        assert aim.measure.lever is not None
        action, pull = aim.measure.lever.action, self._pull(aim)[rows]
        lead, other = self.contest(action, rows)
        lead -= old.amount * self._pull(old.aim)[rows]
        ahead = (lead > 0) | ((lead == 0) & (other > action))
        moved = np.where(ahead, pull < 0, pull > 0).nonzero()[0]
        start, end = np.where(ahead, action, other), np.where(ahead[moved], other[moved], action)
        with np.errstate(over="ignore"):
            return start, _Switches(-lead[moved] / pull[moved], moved, start[moved], end)

    def _trace_all(self, rows: Ints | slice, old: Price, aim: Requirement) -> tuple[Ints, _Switches]:
        """The same for any price: each row follows the upper envelope of its actions' lines."""
        values, pulls = (self._values - old.amount * self._pull(old.aim))[:, rows], self._pull(aim)[:, rows]
        start = leaders(values)[1]
        active, now, found = np.arange(len(start)), start, []
        while len(active):
            places = np.arange(len(active))
            gains = pulls - pulls[now, places]
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                soonest, after = leaders(
                    np.where(gains > 1e-14, (values - values[now, places]) / gains, -np.inf)
                )
            moved = (soonest > -np.inf).nonzero()[0]
            found.append((-soonest[moved], active[moved], now[moved], after[moved]))
            active, now = active[moved], after[moved]
            values, pulls = values.take(moved, axis=1), pulls.take(moved, axis=1)
        return start, _Switches(*map(np.concatenate, zip(*found, strict=True))) if found else _NONE


_NONE = _Switches(np.empty(0), *[np.empty(0, np.intp)] * 3)


def leaders(values: Floats) -> tuple[Floats, Ints]:
    """For (actions, rows) values: each row's highest, and the first action that has it."""
    best = values.max(axis=0)
    if len(values) > 32 or values.shape[1] < 500:
        return best, values.argmax(axis=0)
    countdown = np.arange(len(values) - 1, -1, -1, dtype=np.uint8)[:, None]  # several times argmax's speed
    return best, (countdown[0] - ((values == best) * countdown).max(axis=0)).astype(np.intp)


def objective_costs(objective: Objective, confusion: Floats) -> Costs:
    """The objective as a cost matrix: its own, or its slope around a confusion matrix."""
    if isinstance(objective, MeanCost) and objective.costs is not None:
        return objective.costs
    mistakes, slopes = 1.0 - objective.correct, objective.slopes(confusion)
    table = slopes.max(axis=1, keepdims=True) - slopes
    table = table if np.isfinite(table).all() and table.any() else mistakes
    # Among actions that the objective values alike, the likelier class should still win.
    return Costs(table / table.max() + 1e-6 * mistakes, objective.classes, objective.actions)
