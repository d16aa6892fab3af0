"""The plots of an `Assessment`: rules on held-out rows, and thresholds on the tuning rows."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from isocost.assess.assessment import Assessment, HeldOut
from isocost.assess.views.by_class import class_change_plot, named_cells, rows_by_class
from isocost.assess.views.calibration import reliability_of, reliability_plot
from isocost.assess.views.profiles import threshold_plot
from isocost.assess.views.ranking import Ranking, is_ranked
from isocost.base.text import counted, number
from isocost.display.plots.base import DEFAULT, LEARNED, LOOKS, Look, Plot, short
from isocost.display.plots.confusion import ConfusionPlot
from isocost.display.plots.intervals import Estimate, IntervalPlot
from isocost.display.plots.roc import Mark
from isocost.display.plots.threshold import Placement
from isocost.display.view import (
    Plots,
    capitalised,
    direction,
    weighting,
)
from isocost.inputs.scores import softmax
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.rule.stages.offsets import Offsets
from isocost.search.cuts.single_threshold import best_single_threshold
from isocost.search.problem.problem import Problem

_DOTS = 450
_LOOKS = {"default rule": DEFAULT, "best single threshold": LOOKS[2], "learned rule": LEARNED}


class AssessmentPlots:
    """`problem` holds the tuning rows, if they were kept."""

    def __init__(self, result: Assessment) -> None:
        self.result, self.rule = result, result.rule
        self.problem = None if result.held_out is None else result.held_out.problem

    @property
    def _held_out(self) -> HeldOut:
        assert self.result.held_out is not None
        return self.result.held_out

    @cached_property
    def tested(self) -> Problem | None:
        """The held-out rows: all the rows, unless the first period of time only ever served to learn."""
        if self.problem is None or isinstance(self._held_out.rows, slice):
            return self.problem
        return self.problem.take(self._held_out.rows)

    @property
    def is_sample(self) -> bool:
        return self.problem is not None and len(self.problem) < self.rule.record.rows

    def _rows(self, count: int, kind: str) -> str:
        sample = "a sample of " * self.is_sample
        weighted = "" if self.problem is None else weighting(self.problem)
        return f"On {sample}{counted(count, f'{kind} row')}{weighted}"

    @property
    def held_out_rows(self) -> str:
        return self._rows(self.result.rows, "held-out")

    @property
    def tuning_rows(self) -> str:
        return self._rows(len(self._held_out.problem), "tuning")

    @cached_property
    def _tested_ranking(self) -> Ranking:
        assert self.tested is not None
        return Ranking(self.tested, self.held_out_rows)

    @cached_property
    def tuning_ranking(self) -> Ranking:
        return Ranking(self._held_out.problem, self.tuning_rows)

    @cached_property
    def has_recall(self) -> bool:
        return bool(named_cells(self.result.default.confusion).any(axis=1).all())

    def kinds(self) -> Plots:
        problem, tested, costs = self.problem, self.tested, self.rule.costs
        ranked = tested is not None and is_ranked(tested)
        by_class = partial(class_change_plot, self.result, tested, self.held_out_rows)
        has_cost = (
            costs is not None and not self.result.maximize and (tested is not None or not costs.formulas)
        )
        kinds: Plots = {"rules": self._rules_plot, "confusion": self._confusion_plot}
        if self.has_recall or has_cost:
            kinds["classes"] = partial(by_class, cost=not self.has_recall)
        if has_cost:
            kinds["class_costs"] = partial(by_class, cost=True)
        if ranked:
            kinds["roc"] = self._roc_plot
            kinds["cost"] = lambda: self._tested_ranking.cost_plot("the scores", self._marks())
        if problem is not None and (is_ranked(problem) or self.rule.thresholds):
            kinds["threshold"] = self._threshold_plot
        kinds |= self.rule.plots()
        if problem is not None and len(self.rule.classes) == 3 and isinstance(self.rule.stage, Offsets):
            kinds["triangle"] = self._triangle_plot
        if problem is not None and self._probabilities():
            kinds["reliability"] = self._reliability_plot
        return kinds

    def _rules_plot(self) -> Plot:
        lines = [
            Estimate(name, each.value, number(each.value.value), _LOOKS[name])
            for name, each in self.result.performances.items()
        ]
        return IntervalPlot(
            title=f"{capitalised(self.rule.goal.title)} of each rule",
            rows=self.held_out_rows,
            explanation="Both rules decide the same rows, so the gain can be clear even where these overlap.",
            estimates=lines,
            measure=f"With 95% interval; {direction(self.result.maximize)}",
        )

    def _confusion_plot(self) -> Plot:
        return ConfusionPlot(
            title="Decisions before and after",
            rows=self.held_out_rows,
            explanation="Each line is one actual class, shaded by the share of it that got each decision.",
            matrices={
                "Default rule": self.result.default.confusion,
                "Learned rule": self.result.learned.confusion,
            },
        )

    def _marks(self) -> list[Mark]:
        rules = {"default rule": self.result.default, "learned rule": self.result.learned}
        ranking = self._tested_ranking
        return [
            mark for name, each in rules.items() for mark in ranking.marks(name, each.confusion, _LOOKS[name])
        ]

    def _roc_plot(self) -> Plot:
        plot = self._tested_ranking.roc_plot("the scores", self._marks())
        plot.explanation += " The learned point pools each fold's own rule, so it can lie off the curve."
        return plot

    def _threshold_plot(self) -> Plot:
        problem = self._held_out.problem
        placements = [
            self._placement("default rule", problem.default_rule),
            self._placement("learned rule", self.rule),
        ]
        stage = best_single_threshold(problem).stage if problem.amounts else self.rule.stage
        assert isinstance(stage, Cuts)
        stage = stage if stage.cuts else self.tuning_ranking.open_cut
        plot = threshold_plot(problem, stage, placements, self.tuning_rows)
        if problem.amounts:
            plot.explanation += " The level lines are rules that also weigh each row's own costs."
        return plot

    def _placement(self, name: str, rule: Rule) -> Placement:
        stage, look = rule.stage, _LOOKS[name]
        value = self._held_out.problem.outcome(rule).value
        if not isinstance(stage, Cuts):
            return Placement(name, look, value)
        if not stage.cuts:
            name += f": always {short(rule.actions[stage.choices[0]], 14)}"
        return Placement(name, look, value, stage.cuts, rule.record.threshold_interval)

    def _triangle_plot(self) -> Plot:
        problem = self._held_out.problem
        rng = np.random.default_rng(problem.seed)
        samples = [
            np.sort(rng.choice(rows, min(len(rows), _DOTS // 3), False)) for rows in rows_by_class(problem)
        ]
        shown = sum(map(len, samples))
        amounts = {text: float(np.median(values)) for text, values in problem.amounts.items()}
        some = f"up to {_DOTS // 3} tuning rows of each class" if shown < len(problem) else "the tuning rows"
        return replace(
            self.rule.as_offsets.regions(self.rule, amounts),
            rows=f"The dots are {some}" + "; costs at their medians" * bool(amounts),
            default=problem.default_rule.as_offsets.merits_at(problem.default_rule, amounts),
            dots=[softmax(problem.scores.log(self.rule.floor, rows)) for rows in samples],
        )

    def _probabilities(self) -> dict[str, tuple[Look, list[Rule]]]:
        """For each version of the probabilities that there is, the rule that gives it in each fold."""
        rules = [rule for rule, _ in self._held_out.fold_rules]
        recalibrated = [rule.recalibration is not None for rule in rules]
        if self.rule.format.kind == "raw":
            return {"recalibrated": (LEARNED, rules)} if all(recalibrated) else {}
        given = {"as given": (DEFAULT, [replace(rule, recalibration=None) for rule in rules])}
        return given | {"recalibrated": (LEARNED, rules)} if any(recalibrated) else given

    def _reliability_plot(self) -> Plot:
        problem, folds = self._held_out.problem, [rows for _, rows in self._held_out.fold_rules]
        series = {
            name: reliability_of(problem, zip(rules, folds, strict=True), look)
            for name, (look, rules) in self._probabilities().items()
        }
        plot = reliability_plot(problem, series, self.held_out_rows)
        if "recalibrated" not in series:
            plot.explanation += " The learned rule leaves the probabilities as they are."
        return plot
