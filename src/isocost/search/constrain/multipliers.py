"""Meeting requirements by pricing them.

Each requirement is a sum over the rows that must not be negative. Charging a price for that sum changes the
cost matrix, and the least expected cost under the changed matrix is the best rule for calibrated scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.kernels import in_threads
from isocost.goal.costs import Costs
from isocost.goal.objectives import MeanCost
from isocost.goal.requirements import Requirement
from isocost.inputs.scores import softmax
from isocost.rule.rule import Rule
from isocost.rule.stages.offsets import Offsets
from isocost.search.problem.problem import Problem

_LOWEST, _HIGHEST = 1e-4, 1e7  # prices, relative to the costs
_PRECISION = 1.002
_MOST_CYCLES = 12
_MOST_CELLS_DIFFERENCED = 1_600


class Pricing:
    """Rules for a problem's rows under any prices, on the probabilities that `free` gives them."""

    def __init__(self, problem: Problem, free: Rule, costs: Costs) -> None:
        self.problem, self.free, self.costs = problem, free, costs
        charges = np.ptp(costs.constant) + sum(np.abs(values).mean() for values in problem.amounts.values())
        self.unit = float(charges) or 1.0
        self._parts = in_threads(self._prepare, problem.parts())

    def _prepare(self, rows: slice) -> list[tuple[Floats, Floats]]:
        """For each block of rows: the probabilities, and minus the expected costs before any price."""
        part, plain = self.problem.take(rows), self.rule([], np.empty(0))
        blocks = part.scores.blocks(self.problem.shape[1])
        return [
            (softmax(plain.log_scores(part.scores, block)), plain.values(part.scores, part.amounts, block))
            for block in blocks
        ]

    def rule(self, requirements: Sequence[Requirement], prices: Floats) -> Rule:
        costs = self.costs.with_constant(self.costs.constant - self._rebate(requirements, prices))
        plain = self.problem.plain_rule(costs, self.free.recalibration)
        return replace(plain, floor=self.free.floor)

    def _rebate(self, requirements: Sequence[Requirement], prices: Floats) -> Floats:
        tables = (price * each.slack_table for each, price in zip(requirements, prices, strict=True) if price)
        return sum(tables, np.zeros(self.problem.shape))

    def confusion(self, requirements: Sequence[Requirement], prices: Floats) -> Floats:
        rebate, stage = (
            self._rebate(requirements, prices).T,
            Offsets(np.zeros(self.problem.shape[1]), self.costs),
        )

        def decide(blocks: list[tuple[Floats, Floats]]) -> Floats:
            return np.concatenate([stage.choose(values + (rebate @ odds.T).T) for odds, values in blocks])

        return self.problem.confusion(np.concatenate(in_threads(decide, self._parts)))

    def solve(self, requirements: Sequence[Requirement], start: Floats | None = None) -> Floats:
        """Prices, each about the lowest that meets its requirement given the others."""
        prices = np.zeros(len(requirements)) if start is None else start.copy()
        for cycle in range(_MOST_CYCLES):
            before = prices.copy()
            for place in range(len(prices)):
                holds = self._test(requirements, prices, place)
                guided = start is not None or cycle > 0
                # Late cycles only raise prices, so that they settle on the feasible side.
                if cycle < _MOST_CYCLES // 3 or not holds(prices[place]):
                    prices[place] = self._lowest(holds, prices[place], 1.03 if guided else 4.0)
            if len(prices) == 1 or np.array_equal(prices, before):
                break
        return prices

    def _test(
        self, requirements: Sequence[Requirement], prices: Floats, place: int
    ) -> Callable[[float], bool]:
        table = requirements[place].slack_table

        def holds(price: float) -> bool:
            confusion = self.confusion(requirements, np.where(np.arange(len(prices)) == place, price, prices))
            return bool((confusion * table).sum() >= -1e-13 * confusion.sum())

        return holds

    def _lowest(self, holds: Callable[[float], bool], guess: float, step: float) -> float:
        """Bracket the lowest price that `holds` in growing steps from `guess`, then bisect."""
        if not guess:
            if holds(0.0):
                return 0.0
            guess, step = self.unit, 4.0
        low = high = guess
        if holds(guess):
            while holds(low := high / step):
                if low < _LOWEST * self.unit:
                    return 0.0 if holds(0.0) else low
                high, step = low, min(step * step, 16.0)
        else:
            while not holds(high := low * step):
                if high > _HIGHEST * self.unit:
                    return _HIGHEST * self.unit
                low, step = high, min(step * step, 16.0)
        while high / low > _PRECISION**2:
            middle = (low * high) ** 0.5
            low, high = (low, middle) if holds(middle) else (middle, high)
        return high


def objective_costs(problem: Problem, free: Rule) -> Costs:
    """The objective as a cost matrix: its own, or its slope around the confusion matrix of `free`."""
    objective = problem.objective
    if isinstance(objective, MeanCost) and objective.costs is not None:
        return objective.costs
    mistakes = 1.0 - objective.correct
    table = objective.loss_table(problem.totals)
    if table is None:
        table = _slope(problem, problem.outcome(free).confusion)
    if table is None or not np.isfinite(table).all() or not np.ptp(table, axis=1).any():
        table = mistakes
    table = table - table.min(axis=1, keepdims=True)
    # Among actions that the objective values alike, the likelier class should still win.
    return Costs(table / table.max() + 1e-6 * mistakes, objective.classes, objective.actions)


def _slope(problem: Problem, confusion: Floats) -> Floats | None:
    objective = problem.objective
    merit = objective.merit(confusion)
    if (ratio := objective.ratio_tables(problem.totals)) is not None:
        return merit * ratio[1] - ratio[0]
    if confusion.size > _MOST_CELLS_DIFFERENCED:
        return None
    nudges = np.eye(confusion.size).reshape(-1, *confusion.shape) * 1e-3 * confusion.sum() / len(problem)
    return (merit - objective.merit(confusion + nudges)).reshape(confusion.shape)
