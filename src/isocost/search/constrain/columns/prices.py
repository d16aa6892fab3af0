"""Requirements over a column, for any classes and costs: a price on an action in each group.

A group's price is added to the action's value, times the chance that the measure counts the row. For
calibrated scores that is the form of the best rule. If the rule may not read the column, all pay one price.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.objectives import Coverage
from isocost.rule.rule import Rule
from isocost.search.constrain.columns.choosing import Chooser
from isocost.search.constrain.columns.limits import Limit
from isocost.search.constrain.columns.menu import Menu
from isocost.search.constrain.columns.solver import ColumnSolver
from isocost.search.constrain.multipliers import Pricing
from isocost.search.constrain.segments import examples
from isocost.search.constrain.solvers import PriceSolver
from isocost.search.problem.problem import Standing

_FREE_CYCLES, _MOST_CYCLES, _PATIENCE, _MOST_SWEEPS = 4, 40, 8, 3
_FAR, _RESOLUTION = 1e7, 1e-9  # relative to the costs


class _Handle(NamedTuple):
    """An action, and the column by whose groups its price differs, if any."""

    action: int
    column: str | None


@dataclass(eq=False)
class _Prices:
    classes: Floats  # 1 for each class whose chance the prices are multiplied by
    units: Ints
    amounts: Floats  # with a column, the last is for new and blank groups
    limits: list[int]  # the places of those that they serve


class GroupPriceSolver(ColumnSolver, PriceSolver):
    def search(self, limits: list[Limit], errors: float) -> Rule:
        """Prices from cross-fitted probabilities are kept if they also serve the rule's own."""
        note = "The costs are adjusted to meet the requirements."
        if errors and self.chances.are_cross_fitted:
            rule = self._searched(limits, errors, self.chances.held_out)
            if self.meets(self.limits(0.0), self.problem.decide(rule)):
                return rule.recording(note)
        return self._searched(limits, errors, self.chances.own).recording(note)

    def free_serves(self, limits: list[Limit]) -> bool:
        if not super().free_serves(limits):
            return False
        fitted_noise = any(each.errors for each in limits) and self.chances.are_cross_fitted
        return not fitted_noise or self.meets(limits, self.priced((), self.chances.held_out).decisions)

    def _searched(self, limits: list[Limit], errors: float, chances: Floats) -> Rule:
        objective, prices = self.problem.objective, self._prices(limits)
        if isinstance(objective, Coverage) and objective.costs is not None:
            # Coverage alone cannot say which rows to leave first.
            pricing = Pricing(self.problem, chances, objective.costs)
            pricing.solve(self.margined(errors))
        else:
            pricing = self.priced(self.margined(errors), chances)
        self._cycle(pricing, prices, limits, errors)
        standing, to_labels = self.standing(limits, pricing.decisions), self.problem.search.method != "auto"
        for _ in range(_MOST_SWEEPS):
            before = standing
            for handle in self._spare(prices, limits) if standing.shortfall else list(prices) * to_labels:
                standing = self._sweep(pricing, handle, prices[handle], limits, standing)
                if not standing.shortfall and not to_labels:
                    break
            if standing is before:
                break
        return self._rule(pricing, prices)

    def _prices(self, limits: list[Limit]) -> dict[_Handle, _Prices]:
        """A measure of several actions, such as accuracy, is steered by the price of leaving a row."""
        goal, prices = self.problem.goal, dict[_Handle, _Prices]()
        undecided = (~goal.objective.decided[0]).nonzero()[0].tolist()
        for place, limit in enumerate(limits[: len(goal.over_columns)]):
            measure, column = limit.requirement.measure, limit.requirement.column
            for action in undecided[:1] if measure.lever is None else [measure.lever.action]:
                handle = _Handle(action, column if column in goal.by else None)
                own = prices.setdefault(handle, self._none(handle, 0.0))
                own.classes = np.maximum(own.classes, measure.classes)
                own.limits.append(place)
        return prices

    def _none(self, handle: _Handle, classes: float) -> _Prices:
        weights = np.full(self.problem.shape[0], classes)
        if handle.column is None:
            return _Prices(weights, np.zeros(len(self.problem), np.intp), np.zeros(1), [])
        groups = self.segments((handle.column,))
        return _Prices(weights, groups.places, np.zeros(len(groups.keys) + 1), [])

    def _spare(self, prices: dict[_Handle, _Prices], limits: list[Limit]) -> list[_Handle]:
        """All the handles, with new ones for the actions that no requirement has priced."""
        by = self.problem.goal.by
        for column in dict.fromkeys(
            e.requirement.column if e.requirement.column in by else None for e in limits
        ):
            for handle in (_Handle(action, column) for action in range(self.problem.shape[1])):
                prices.setdefault(handle, self._none(handle, 1.0))
        return list(prices)

    def _cycle(
        self, pricing: Pricing, prices: dict[_Handle, _Prices], limits: list[Limit], errors: float
    ) -> None:
        """Set each handle's prices given the others'. What stays short is asked for again, on top."""
        problem, asked, extra = self.problem, self.margined(errors), np.zeros(len(limits))
        alone, least, idle = len(prices) + len(asked) <= 1, np.inf, 0
        for cycle in range(1 if alone else _MOST_CYCLES):
            late, more = cycle >= _FREE_CYCLES, extra[len(limits) - len(asked) :].tolist()
            if cycle and asked:
                pricing.solve([e.stricter_by(x) for e, x in zip(asked, more, strict=True)], only_raise=late)
            for handle, own in prices.items():
                served = [replace(limits[place], squeeze=extra[place]) for place in own.limits]
                menu, lead = self._menu(pricing, handle, own)
                self._set(pricing, handle, own, menu, Chooser(menu, served, menu.gains(lead)).choose()[0])
                if handle.column is not None and any(each.is_level for each in served):
                    self._share(pricing, handle, own)
            missed = np.array([each.missed_by(problem, pricing.decisions) for each in limits])
            least, idle = (missed.sum(), 0) if missed.sum() < 0.8 * least else (least, idle + 1)
            if (not missed.any() and cycle >= _FREE_CYCLES - 1) or idle == _PATIENCE:
                return
            extra += np.minimum(missed, 0.01) * (cycle >= _FREE_CYCLES - 1)

    def _sweep(
        self, pricing: Pricing, handle: _Handle, own: _Prices, limits: list[Limit], standing: Standing
    ) -> Standing:
        """Move one handle under all the limits at once, if that does better on the tuning rows."""
        menu, lead = self._menu(pricing, handle, own)
        auto, confusion = self.problem.search.method == "auto", self.problem.confusion(pricing.decisions)
        choice, _ = Chooser(
            menu, limits, menu.gains(lead) if auto else menu.observed_gains(confusion)
        ).choose()
        result = self.standing(limits, menu.decided(choice))
        if not result.beats(standing):
            return standing
        self._set(pricing, handle, own, menu, choice)
        return result

    def _menu(self, pricing: Pricing, handle: _Handle, own: _Prices) -> tuple[Menu, Floats]:
        """On the line of the prices that the rows would pay; and the action's lead in each, at no price."""
        pull, (lead, other) = own.classes @ pricing.chances, pricing.contest(handle.action)
        lead = lead - own.amounts.take(own.units) * pull
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            line = lead / (pull * pricing.unit)
        fixed = ~(abs(line) < _FAR)
        if handle.column is not None:
            fixed |= own.units == len(own.amounts) - 1
        decisions = (
            np.where(fixed, pricing.decisions, other),
            np.where(fixed, pricing.decisions, handle.action),
        )
        line, cuts = np.where(fixed, 0.0, line), -own.amounts / pricing.unit
        menu = Menu(self.problem, line, decisions, own.units, cuts, complete=False, resolution=_RESOLUTION)
        return menu, np.where(fixed, 0.0, lead)

    def _set(self, pricing: Pricing, handle: _Handle, own: _Prices, menu: Menu, choice: Ints) -> None:
        """Each price goes inside its gap, as near to nothing as is safe."""
        below, above = menu.below[choice], menu.above[choice]
        inset = np.minimum((above - below) / 2, 0.05)
        amounts = -pricing.unit * np.clip(0.0, below + inset, above - inset)
        if handle.column is not None:
            amounts[-1] = own.amounts[-1]
        self._charge(pricing, handle, own, amounts)

    def _share(self, pricing: Pricing, handle: _Handle, own: _Prices) -> None:
        """A new group has to reach the level too, so it gets the price of the typical row."""
        sizes = np.bincount(own.units, self.problem.weights, len(own.amounts))[:-1]
        typical = np.quantile(own.amounts[:-1], 0.5, weights=sizes, method="inverted_cdf")
        self._charge(pricing, handle, own, np.append(own.amounts[:-1], typical))

    def _charge(self, pricing: Pricing, handle: _Handle, own: _Prices, amounts: Floats) -> None:
        pricing.push(handle.action, (amounts - own.amounts).take(own.units) * (own.classes @ pricing.chances))
        own.amounts = amounts

    def _rule(self, pricing: Pricing, prices: dict[_Handle, _Prices]) -> Rule:
        by, costs = self.problem.goal.by, pricing.costs
        shared, extra = costs.constant.copy(), None
        for (action, column), own in prices.items():
            shared[:, action] -= own.amounts[-1] * own.classes
            if column is not None:
                amounts = own.amounts[own.units[examples(self.segments(by))]] - own.amounts[-1]
                extra = np.zeros((len(amounts), *shared.shape)) if extra is None else extra
                extra[:, :, action] -= np.outer(amounts, own.classes)
        return self.priced_rule(costs.with_constant(shared), extra)
