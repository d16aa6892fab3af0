"""What the solvers for requirements over a column share."""

from abc import abstractmethod
from dataclasses import replace

from isocost.base.arrays import Ints
from isocost.base.lazy import lazy
from isocost.goal.compliance import Audit, who_gains
from isocost.goal.objectives import OneSided
from isocost.rule.rule import Rule
from isocost.search.constrain.columns.limits import Limit
from isocost.search.constrain.solvers import UNCHANGED, Found, Solver
from isocost.search.problem.problem import Standing

_SAFEST = 2.0  # in standard errors. Only a guarantee asks for more, and may then have no gap at all.


class ColumnSolver(Solver):
    def solve(self, errors: float) -> Found:
        problem, limits = self.problem, self.limits(errors)
        if self.free_serves(limits):
            rule, decisions = self.free.recording(UNCHANGED), self.free_decisions
        else:
            rule = self.search(limits, errors)
            decisions = problem.decide(rule)
            rule = rule.recording(*self._who_gains(decisions))
        cleared = [not each.missed_by(problem, decisions) for each in limits]
        met = all(cleared) or self.meets(self.limits(0.0), decisions)
        margins = zip(self._margins if errors else [(e, False) for e in self._plain], cleared, strict=False)
        narrow = tuple(str(each.requirement) for (each, enough), clear in margins if not (enough and clear))
        return Found(rule, all(cleared), problem.confusion(decisions), met, narrow)

    @abstractmethod
    def search(self, limits: list[Limit], errors: float) -> Rule: ...

    def free_serves(self, limits: list[Limit]) -> bool:
        proven = self.free.certificate is not None and not isinstance(self.problem.objective, OneSided)
        return (self.trusts_free or proven) and self.meets(limits, self.free_decisions)

    def meets(self, limits: list[Limit], decisions: Ints) -> bool:
        return not any(each.missed_by(self.problem, decisions) for each in limits)

    def limits(self, errors: float) -> list[Limit]:
        """Those over a column, and then the others."""
        problem = self.problem
        units = self.units if errors else [1.0] * len(problem.requirements)
        pairs = zip(problem.requirements, units, strict=True)
        overall = [Limit.overall(problem, each, errors, unit) for each, unit in pairs]
        if not errors:
            return self._plain + overall
        room = 0.5 if errors > _SAFEST else Limit.most_of_room
        return [
            replace(each, errors=each.errors * errors, most_of_room=room) for each, _ in self._margins
        ] + overall

    def standing(self, limits: list[Limit], decisions: Ints) -> Standing:
        missed = sum(each.missed_by(self.problem, decisions) for each in limits)
        return Standing(self.problem.measure(decisions).merit, missed)

    def _who_gains(self, decisions: Ints) -> list[str]:
        """Nothing where these are not the rule's final decisions, or `free` has another objective."""
        goal, rows = self.problem.goal, self.problem.rows
        if goal.capacity or goal.confidence or isinstance(goal.objective, OneSided):
            return []
        words = who_gains(goal, Audit.of(goal, rows, self.free_decisions), Audit.of(goal, rows, decisions))
        return [f"{words} These figures are for the tuning rows."] if words else []

    @lazy
    def free_decisions(self) -> Ints:
        return self.problem.decide(self.free)

    @lazy
    def _plain(self) -> list[Limit]:
        found = ((each, self.segments((each.column,))) for each in self.problem.goal.over_columns)
        return [Limit.of(self.problem, each, groups.places, len(groups.keys)) for each, groups in found]

    @lazy
    def _margins(self) -> list[tuple[Limit, bool]]:
        """Groups that the rule can tell apart move only as far as each must; others move all together."""
        problem, goal = self.problem, self.problem.goal
        apart = all(each.column in goal.by for each in goal.over_columns)
        decisions = self.free_decisions if apart else problem.decide(self.without_margin.rule)
        return [each.with_margin(problem, decisions) for each in self._plain]
