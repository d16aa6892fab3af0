"""What an `Assessment` shows: rules on held-out rows, and thresholds on the tuning rows."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from isocost.decision.markup import html_table
from isocost.decision.objectives import share
from isocost.decision.rule import Rule
from isocost.decision.rule_markup import rule_html
from isocost.decision.scores import softmax
from isocost.decision.stages import Cuts
from isocost.decision.text import counted, listing, number
from isocost.evaluation.assessment import Assessment, HeldOut
from isocost.report.by_class import class_change_plot, class_table, named_cells, rows_by_class
from isocost.report.calibration import reliability_of, reliability_plot
from isocost.report.explorer import Explorer
from isocost.report.plots.base import DEFAULT, LEARNED, LOOKS, Look, Plot, short
from isocost.report.plots.confusion import ConfusionPlot
from isocost.report.plots.intervals import Estimate, IntervalPlot
from isocost.report.plots.roc import Mark
from isocost.report.plots.threshold import Placement
from isocost.report.profiles import threshold_plot
from isocost.report.ranking import Ranking, is_ranked
from isocost.report.rule_view import has_triangle, triangle_plot
from isocost.report.view import (
    Plots,
    Section,
    Tile,
    View,
    capitalised,
    direction,
    interval_tile,
    span,
    weighting,
)
from isocost.search.problem import Problem
from isocost.search.single_threshold import best_single_threshold

_DOTS = 450
_LOOKS = {"default rule": DEFAULT, "best single threshold": LOOKS[2], "learned rule": LEARNED}


class AssessmentView(View):
    title = "Decision rule"

    def __init__(self, result: Assessment) -> None:
        self.result, self.rule, self.verdict = result, result.rule, result.verdict
        self.tone = "good" if self.verdict.startswith("Use") else "plain"
        if not result.learned.meets_requirements:
            self.tone = "doubt"
        if self.verdict.startswith("No clear difference"):
            self.advice = "Nothing here shows that the learned rule is better, so you can keep the default."
        self.measure = result.rule.record.objective_title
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
    def _is_sample(self) -> bool:
        return self.problem is not None and len(self.problem) < self.rule.record.rows

    def _rows(self, count: int, kind: str) -> str:
        sample = "a sample of " * self._is_sample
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
    def _tuning_ranking(self) -> Ranking:
        return Ranking(self._held_out.problem, self.tuning_rows)

    @cached_property
    def _has_recall(self) -> bool:
        return bool(named_cells(self.result.default.confusion).any(axis=1).all())

    def plots(self) -> Plots:
        problem, tested, costs = self.problem, self.tested, self.rule.costs
        ranked = tested is not None and is_ranked(tested)
        by_class = partial(class_change_plot, self.result, tested, self.held_out_rows)
        has_cost = (
            costs is not None and not self.result.maximize and (tested is not None or not costs.formulas)
        )
        kinds: Plots = {"rules": self._rules_plot, "confusion": self._confusion_plot}
        if self._has_recall or has_cost:
            kinds["classes"] = partial(by_class, cost=not self._has_recall)
        if has_cost:
            kinds["class_costs"] = partial(by_class, cost=True)
        if ranked:
            kinds["roc"] = self._roc_plot
            kinds["cost"] = lambda: self._tested_ranking.cost_plot("the scores", self._marks())
        if problem is not None and (is_ranked(problem) or self.rule.thresholds):
            kinds["threshold"] = self._threshold_plot
        if has_triangle(self.rule, with_rows=problem is not None):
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
            title=f"{capitalised(self.measure)} of each rule",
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
        stage = stage if stage.cuts else self._tuning_ranking.open_cut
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
        problem = self.problem
        if problem is None:
            return triangle_plot(self.rule)
        rng = np.random.default_rng(problem.seed)
        samples = [
            np.sort(rng.choice(rows, min(len(rows), _DOTS // 3), False)) for rows in rows_by_class(problem)
        ]
        shown = sum(map(len, samples))
        amounts = {text: float(np.median(values)) for text, values in problem.amounts.items()}
        some = f"up to {_DOTS // 3} tuning rows of each class" if shown < len(problem) else "the tuning rows"
        return replace(
            triangle_plot(self.rule),
            rows=f"The dots are {some}" + "; costs at their medians" * bool(amounts),
            default=problem.default_rule,
            dots=[softmax(problem.scores.log(self.rule.floor, rows)) for rows in samples],
            amounts=amounts,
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

    def _explorer(self) -> list[Section]:
        if self.problem is None or not is_ranked(self.problem):
            return []
        ranking = self._tuning_ranking
        rules = {"Default rule": self.problem.default_rule, "Learned rule": self.rule}
        cuts = {name: ranking.only_cut(rule.stage) for name, rule in rules.items()}
        presets = {name: cut for name, cut in cuts.items() if cut is not None}
        caveat = (
            "These are the rows that the rule was learned on, so the figures differ from the held-out ones."
        )
        if not ranking.is_one_cut:
            caveat += (
                " The sliders show a single threshold at fixed costs, which is simpler than the learned rule."
            )
        return [Section("Try another threshold", [caveat], explorer=Explorer(ranking, presets))]

    def tiles(self) -> list[Tile]:
        result, gain = self.result, self.result.gain
        tiles = [
            interval_tile(f"{capitalised(name)}: {self.measure}", each.value)
            for name, each in result.performances.items()
        ]
        label, before = "Gain" if result.maximize else "Saving per row", result.default.value.value
        if not result.maximize and before > 0 and gain.value:
            label += f" ({float(share(gain.value, before)):.0%} of the cost)"
        return [*tiles, interval_tile(label, gain), Tile("Held-out rows", f"{result.rows:,}", result.scheme)]

    def key_tables(self) -> list[str]:
        figures = self.result.performances
        lines = [
            [
                each[0].requirement,
                *(
                    f"{'✓ met' if r.met else '✗ missed'}: {number(r.value.value)} ({span(r.value)})"
                    for r in each
                ),
            ]
            for each in zip(*(one.requirements for one in figures.values()), strict=True)
        ]
        return [
            html_table([["requirement", *figures], *lines], f"{self.held_out_rows}, with 95% intervals")
        ] * bool(lines)

    def sections(self) -> list[Section]:
        two_by_class = self._has_recall and "class_costs" in self.plots()
        changes = self.made("confusion", "classes", "class_costs" if two_by_class else "rules")
        scores = self.made("roc", "cost", "threshold", "triangle", "reliability")
        if len(scores) == 1:  # too little for a section of its own
            changes.append(scores.pop())
        unkept = ["The rows were not kept, so there are no curves or sliders."] * (self.problem is None)
        figures = [class_table(self.result, self.held_out_rows)] if self._has_recall else []
        return [
            Section(
                "What the learned rule changes",
                [self._how_tested(), *unkept],
                plots=changes,
                folded={"Each class in figures": figures},
            ),
            Section("The scores behind it", plots=scores),
            *self._explorer(),
            Section("The rule", tables=rule_html(self.rule)),
            Section("Method", self.result.notes, facts=self._facts()),
        ]

    def summary(self) -> Section:
        matrices = [
            self.result.default.confusion.html("Default rule, held out"),
            self.result.learned.confusion.html("Learned rule, held out"),
        ]
        return Section("", self.result.notes, [*matrices, *rule_html(self.rule)])

    def _how_tested(self) -> str:
        default = "takes the most probable class"
        if self.rule.format.kind == "raw":
            default = "gives every row the one decision that does best"
        elif self.rule.costs is not None:
            default = "takes the decision with the least expected cost"
        if self.rule.record.trained_priors is not None and self.rule.format.kind != "raw":
            default += ", after correcting the scores for the class mix"
        return (
            f"The default rule {default}. A held-out row is decided by a rule that was learned without it, "
            "so these figures are what to expect on new rows of the same kind."
        )

    def _facts(self) -> dict[str, object]:
        record, classes = self.rule.record, self.rule.format.classes
        mixes = {"Class mix in use": record.priors, "Class mix in training": record.trained_priors}
        sample = f", from a sample of the {record.rows:,}" * self._is_sample
        return {
            "Objective": f"{self.measure}; {direction(self.result.maximize)}",
            "Classes": listing(self.rule.classes),
            "Search": f"{record.method}, on {counted(record.rows, 'tuning row')}",
            "Test": f"{self.result.scheme}, {counted(self.result.rows, 'held-out row')}{sample}. "
            "The whole search is repeated for each fold.",
            **{
                name: ", ".join(f"{label} {number(part)}" for label, part in zip(classes, mix, strict=True))
                for name, mix in mixes.items()
                if mix is not None
            },
            "Seed": record.seed,
            "Version": f"isocost {record.isocost_version}",
        }
