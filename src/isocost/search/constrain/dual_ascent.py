"""Dual coordinate ascent: each Lagrange multiplier in turn is set to meet its limits, given the others.

A multiplier belongs to a requirement and a slice. Groups have their own only where the rule may read their
column. As decisions are discrete, there may be a duality gap, so nothing here is proven best.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.lazy import lazy
from isocost.goal.costs import Costs
from isocost.goal.objectives import Coverage, MeanCost, Objective, OneSided
from isocost.rule.record import Record
from isocost.rule.rule import Rule
from isocost.rule.stages.by_segment import SegmentOffsets
from isocost.rule.stages.offsets import Offsets
from isocost.search.constrain.chances import Chances, chances_of
from isocost.search.constrain.columns.choosing import Chooser
from isocost.search.constrain.columns.limits import SlicedRequirement
from isocost.search.constrain.columns.menu import Menu
from isocost.search.constrain.lagrangian import Lagrangian, Multiplier
from isocost.search.constrain.segments import as_cuts, examples, segment_facts
from isocost.search.constrain.solvers import UNCHANGED, Solution, Solver
from isocost.search.problem.problem import Outcome, Problem, best_of
from isocost.search.sweep.ascent import ascend, ascend_from_starts
from isocost.search.sweep.landscape import Landscape, has_many_requirements
from isocost.slices.algorithms import dinkelbach

_FREE_CYCLES, _MOST_CYCLES, _PATIENCE, _MOST_SWEEPS = 4, 60, 8, 3
_FEW = 20  # limits; with more, cycles are dear
_SETTLED = 0.005
_FAR, _RESOLUTION = 1e7, 1e-9  # relative to the costs
_FEW_CELLS, _RESTARTS_ON_FEW_CELLS = 3_000, 12
_RAISES = 1.3 ** np.arange(1, 40) - 1


class LagrangianSolver(Solver):
    """For any classes and costs. A margin is judged on cross-fitted probabilities."""

    def __init__(self, problem: Problem, free: Rule, chances: Chances | None = None) -> None:
        super().__init__(problem, free)
        self.chances = chances or Chances(problem, free)

    def solve(self, z: float) -> Solution:
        problem, limits, own = self.problem, self.limits(z), self._own
        dual = self._linearised(limits, self._held_out if z else own)
        if self.free_serves(limits) and not (z and dual.active):
            rule = self.free.recording(UNCHANGED)
        else:
            rule = self._rule(dual)
            if dual.chances is not own and not self.meets(self.limits(0), problem.decide(rule)):
                repaired = Lagrangian(problem, own, dual.costs, dual.multipliers)
                rule = self._rule(self._ascended(repaired, limits, only_raise=True))
            if not (
                z
                or problem.goal.by
                or problem.goal.over_columns
                or problem.goal.weighted
                or self.completed.has_rates
            ):
                rule = self._swept(rule)
        found = self.judged(rule, limits, None if dual.chances is own else dual.decisions)
        nearest = found.nearest and (dual.settled or bool(problem.goal.over_columns))
        return found._replace(nearest=nearest, safer=partial(self._past_clean_sheets, dual))

    @lazy
    def _own(self) -> Floats:
        return self.chances.own if self.problem is self.given else chances_of(self.problem, self.chances.rule)

    @lazy
    def _held_out(self) -> Floats:
        """The pool's rows come last, and taught the rule nothing."""
        held_out = self.chances.held_out
        return (
            self._own
            if held_out is self.chances.own
            else np.hstack([held_out, self._own[:, len(self.given) :]])
        )

    def rule_for(self, costs: Costs, multipliers: Sequence[Multiplier] = ()) -> Rule:
        """The least expected cost, less the multipliers' rewards."""
        problem, by, differs = self.problem, self.problem.goal.by, any(each.column for each in multipliers)
        rows = examples(self.segments(by)) if differs else np.empty(0, np.intp)
        rewards = np.zeros((len(rows) + 1, *problem.shape))  # in each segment, and last in new ones
        for each in multipliers:
            amounts, own = each.amounts[np.append(each.slices[rows], -1)], np.zeros_like(rewards)
            own[..., each.actions] = np.multiply.outer(amounts, each.table)
            if each.weighted_by:
                costs = costs.plus_column(each.weighted_by, -own[-1])
            else:
                rewards += own
        shared = Offsets(np.zeros(problem.shape[1]), costs.with_constant(costs.constant - rewards[-1]))
        rule = replace(self.chances.rule, stage=shared, record=Record())
        if by:
            keys, facts = self.segments(by).keys, segment_facts(self.segments(by), self.chances.rule)
            extra = rewards[-1] - rewards[:-1] if differs else None
            rule = replace(rule, stage=SegmentOffsets(by, keys, shared, None, extra, **facts))
        if not problem.takes_cuts or costs.formulas or problem.shape[0] > 2:
            return rule
        cuts = as_cuts(problem, rule)  # which may differ where the scores are 0 or 1
        return cuts if np.array_equal(problem.decide(cuts), problem.decide(rule)) else rule

    def _rule(self, dual: Lagrangian) -> Rule:
        note = "The costs are adjusted just enough to meet the requirements."
        return self.rule_for(dual.costs, dual.active).recording(note)

    def _linearised(self, limits: list[SlicedRequirement], chances: Floats) -> Lagrangian:
        """An objective such as precision has quite another slope at the answer, so that is taken again."""
        problem, objective = self.problem, self.problem.objective

        def around(decisions: Ints) -> Lagrangian:
            costs = objective_costs(objective, problem.confusion(decisions))
            if isinstance(objective, Coverage) and problem.goal.over_columns:
                costs = objective.costs or costs  # coverage alone cannot say which rows to leave first
            costs = self._with_pooled_amounts(costs, chances)
            return self._ascended(Lagrangian(problem, chances, costs, self._multipliers), limits)

        def merit(dual: Lagrangian) -> tuple[bool, float]:
            return self.meets(limits, dual.decisions), problem.measure(dual.decisions).merit

        first = around(self.free_decisions)
        bends = isinstance(objective, OneSided) and objective.loss_table(problem.totals) is None
        return dinkelbach(first, lambda dual: around(dual.decisions), merit) if bends else first

    def _with_pooled_amounts(self, costs: Costs, chances: Floats) -> Costs:
        """A group's multiplier cannot read an amount, so a weighted level in each first gets one for all."""
        for asked in (each.in_group for each in self.problem.goal.weighted if each.form == "each"):
            start, table = Multiplier.overall([], asked, self.one_slice), np.zeros(self.problem.shape)
            pooled = SlicedRequirement(asked, self.one_slice, np.array([True]))
            found = Lagrangian(self.problem, chances, costs, [start]).lowest(start, pooled)
            table[:, found.actions] = found.amounts[0] * found.table
            costs = costs.plus_column(found.weighted_by, -table)
        return costs

    @lazy
    def _multipliers(self) -> list[Multiplier]:
        """All of nothing yet. Limits over a column share one for each action, and some of those serve none.

        There, a measure of several actions, such as accuracy, is steered by the cost of leaving a row.
        """
        problem, overall, shared = self.problem, [], dict[tuple[str, int], Multiplier]()
        for place, limit in enumerate(self.limits(0)):
            asked, affected = limit.requirement, limit.requirement.measure.affected_action
            if not asked.column:
                overall.append(Multiplier.overall([place], asked, limit.groups))
            column, slices, count = "", self.one_slice, 1
            if asked.column in problem.goal.by:
                column, slices, count = asked.column, limit.groups, len(limit.present)
            undecided = (~problem.objective.decided[0]).nonzero()[0][:1]
            for action in range(problem.shape[1]) if problem.goal.over_columns else ():
                spare = Multiplier([], action, np.ones(problem.shape[0]), slices, np.zeros(count), column)
                own = shared.setdefault((column, action), spare)
                if asked.column and action in (undecided if affected is None else affected[:1]):
                    # A price on every class moves the cut alike for small amounts and large.
                    priced = asked.measure.classes | bool(asked.measure.weighted_by)
                    own.table[:] = np.maximum(own.table * bool(own.serves), priced)
                    own.serves.append(place)
        return overall + sorted(shared.values(), key=lambda each: not each.serves)

    @lazy
    def _overall(self) -> int:
        """How many of the limits, and of the multipliers, are about all the rows together."""
        return sum(not each.requirement.column for each in self.limits(0))

    def _ascended(
        self, dual: Lagrangian, limits: list[SlicedRequirement], *, only_raise: bool = False
    ) -> Lagrangian:
        """The multipliers may fail to settle, as when requirements outbid each other."""
        free_cycles, patience = (_FREE_CYCLES, _PATIENCE) if len(limits) <= _FEW else (1, 2)
        least, idle = np.inf, 0
        for cycle in range(free_cycles * only_raise, _MOST_CYCLES):
            missed, dual.settled = 0.0, True
            for place, old in enumerate(dual.multipliers):
                served = [limits[at] for at in old.serves]
                excess = self.shortfall(served, dual.decisions)
                # Late cycles only mend what is missed, so that they settle on the feasible side.
                if not excess and (cycle >= free_cycles or not old.amounts.any()):
                    continue
                overall = place < self._overall
                dual.set(place, new := dual.lowest(old, *served) if overall else _by_group(dual, old, served))
                missed += excess
                moved = excess or (abs(new.amounts - old.amounts) > _SETTLED * abs(old.amounts)).any()
                dual.settled &= len(limits) == 1 or not moved
            least, idle = (missed, 0) if missed < 0.8 * least or not missed else (least, idle + 1)
            if dual.settled or idle == patience:
                break
        return self._under_all(dual, limits) if self.problem.goal.over_columns else dual

    def _under_all(self, dual: Lagrangian, limits: list[SlicedRequirement]) -> Lagrangian:
        """Move each under all the limits at once: until they are met or, but for `auto`, while that pays."""
        standing, by_labels = self.standing(limits, dual.decisions), self.problem.search.method != "auto"
        for _ in range(_MOST_SWEEPS):
            before = standing
            for place, old in list(enumerate(dual.multipliers))[self._overall :]:
                if standing.shortfall or (by_labels and old.serves):
                    dual.set(place, _by_group(dual, old, limits, by_labels=by_labels))
                    if (result := self.standing(limits, dual.decisions)).beats(standing):
                        standing = result
                    else:
                        dual.set(place, old)
            if standing is before:
                break
        return dual

    def _past_clean_sheets(self, dual: Lagrangian) -> list[Rule]:
        """No margin can ask for more than a clean sheet, but a higher multiplier is safer still."""
        clean = [
            each._replace(amounts=each.amounts.clip(0.1 * dual.scale))
            for each, limit in zip(dual.multipliers, self.limits(0)[: self._overall], strict=False)
            for part, whole in [limit.sums(self.problem, dual.decisions)]
            if limit.requirement.measure.of_fixed_rows and part == whole * limit.requirement.at_least
        ]
        raises = ([each._replace(amounts=each.amounts * times) for each in clean] for times in _RAISES)
        return [self.rule_for(dual.costs, dual.active + more) for more in raises if more]

    def _swept(self, relaxed: Rule) -> Rule:
        """Line sweeps that first close the shortfall and then improve the objective, from several starts."""
        problem, is_auto = self.problem, self.problem.search.method == "auto"
        if is_auto and not problem.outcome(relaxed).shortfall:
            return relaxed
        few = len(problem) * problem.shape[1] <= _FEW_CELLS
        restarts = max(problem.search.restarts, _RESTARTS_ON_FEW_CELLS * few)
        plain = [] if problem.format.is_ordered else problem.plain_rules()  # they need each class's score
        starts = [relaxed, self.free, relaxed, *plain]  # from the third on, with restarts
        found: list[tuple[Rule, Outcome]] = []
        for turn, rule in enumerate(starts[:1] if has_many_requirements(problem) else starts):
            if any(not outcome.shortfall for _, outcome in found) and (
                is_auto or (turn > 1 and not restarts)
            ):
                break
            landscape = Landscape.of(problem, rule)
            offsets, outcome = (
                ascend_from_starts(landscape, restarts)
                if turn > 1
                else ascend(landscape, rule.as_offsets.offsets)
            )
            found.append((replace(rule.with_offsets(offsets), record=Record()), outcome))
        unproven = ["Under requirements, only rules made of thresholds are proven best."]
        return found[best_of([outcome for _, outcome in found])][0].recording(
            "Offsets were searched under the requirements.", *unproven[: problem.search.method == "exact"]
        )


def _by_group(
    dual: Lagrangian, old: Multiplier, limits: list[SlicedRequirement], *, by_labels: bool = False
) -> Multiplier:
    """The best amounts for one action: a cut in each slice, on the line of what its rows would pay."""
    problem, (lead, other) = dual.problem, dual.contest(old, np.arange(len(dual.problem)))
    with np.errstate(all="ignore"):
        line = lead / (dual.gradient(old) * dual.scale)
    moves = (abs(line) < _FAR) & (old.slices < len(old.amounts) - bool(old.column))
    lower, upper = (np.where(moves, each, dual.decisions) for each in (other, np.array(old.actions)))
    line, cuts = np.where(moves, line, 0.0), -old.amounts / dual.scale
    menu = Menu(problem, line, (lower, upper), old.slices, cuts, complete=False, resolution=_RESOLUTION)
    gains = menu.observed_gains(problem.confusion(dual.decisions)) if by_labels else menu.gains(lead * moves)
    choice = Chooser(menu, limits, gains).choose()[0]
    below, above = menu.below[choice], menu.above[choice]
    inset = np.minimum((above - below) / 2, 0.05)
    amounts = -dual.scale * np.clip(0.0, below + inset, above - inset)  # as near to nothing as is safe
    if old.column:  # a new group has to reach a level too, so it gets the amount of the typical row
        sizes = np.bincount(old.slices, problem.weights, len(amounts))[:-1]
        typical = np.quantile(amounts[:-1], 0.5, weights=sizes, method="inverted_cdf")
        amounts[-1] = typical * any(each.is_level and menu.follows(each) for each in limits)
    return old._replace(amounts=amounts)


def objective_costs(objective: Objective, confusion: Floats) -> Costs:
    """The objective as a cost matrix: its own, or its slope around a confusion matrix."""
    if isinstance(objective, MeanCost) and objective.costs is not None:
        return objective.costs
    mistakes, slopes = 1.0 - objective.correct, objective.slopes(confusion)
    table = slopes.max(axis=1, keepdims=True) - slopes
    table = table if np.isfinite(table).all() and table.any() else mistakes
    # Among actions that the objective values alike, the likelier class should still win.
    return Costs(table / table.max() + 1e-6 * mistakes, objective.classes, objective.actions)
