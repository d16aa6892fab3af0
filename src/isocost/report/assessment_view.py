"""What an `Assessment` shows. Its pictures of rules use held-out rows; those of thresholds, the tuning rows."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from isocost.decision.objectives import share
from isocost.decision.rule import Rule
from isocost.decision.scores import softmax
from isocost.decision.stages import Cuts
from isocost.decision.text import counted, listing, number
from isocost.evaluation.assessment import Assessment, HeldOut
from isocost.report.by_class import class_change_plot, class_table, named_cells, rows_by_class
from isocost.report.calibration import reliability_of, reliability_plot
from isocost.report.explorer import Explorer
from isocost.report.markup import confusion_html, html_table, text_block
from isocost.report.plots.base import DEFAULT, LEARNED, LOOKS, Look, Plot
from isocost.report.plots.confusion import ConfusionPlot
from isocost.report.plots.intervals import Estimate, IntervalPlot
from isocost.report.plots.roc import Mark
from isocost.report.plots.threshold import Placement
from isocost.report.profiles import threshold_plot
from isocost.report.ranking import Ranking, is_ranked
from isocost.report.rule_view import has_triangle, rule_tables, triangle_plot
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
        return f"On {sample}{counted(count, f'{kind} row')}{'' if self.problem is None else weighting(self.problem)}"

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

    def plots(self) -> Plots:
        problem, tested, costs = self.problem, self.tested, self.rule.costs
        ranked = tested is not None and is_ranked(tested)
        by_class = partial(class_change_plot, self.result, tested, self.held_out_rows)
        has_recall = named_cells(self.result.default.confusion).any(axis=1).all()
        has_cost = (
            costs is not None and not self.result.maximize and (tested is not None or not costs.formulas)
        )
        kinds: Plots = {"rules": self._rules_plot, "confusion": self._confusion_plot}
        if has_recall or has_cost:
            kinds["classes"] = partial(by_class, cost=not has_recall)
        if has_cost:
            kinds["class_costs"] = partial(by_class, cost=True)
        if ranked:
            kinds["roc"] = lambda: self._tested_ranking.roc_plot("the scores", self._marks())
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

    def _threshold_plot(self) -> Plot:
        problem = self._held_out.problem
        placements = [
            self._placement("default rule", problem.default_rule),
            self._placement("learned rule", self.rule),
        ]
        stage = best_single_threshold(problem).stage if problem.amounts else self.rule.stage
        assert isinstance(stage, Cuts)
        if not stage.cuts:
            ladder = self._tuning_ranking.ladder
            stage = Cuts(stage.axis, (np.inf,), (ladder[0], ladder[-1]))
        plot = threshold_plot(problem, stage, placements, self.tuning_rows)
        if problem.amounts:
            plot.explanation += " The level lines are rules that also weigh each row's own costs."
        return plot

    def _placement(self, name: str, rule: Rule) -> Placement:
        stage, look = rule.stage, _LOOKS[name]
        value = self._held_out.problem.outcome(rule).value
        if not isinstance(stage, Cuts):
            return Placement(name, look, value=value)
        if not stage.cuts:
            return Placement(f"{name}: always {rule.actions[stage.choices[0]]}", look, value=value)
        return Placement(name, look, stage.cuts, value, rule.record.threshold_interval)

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

    def _explorer(self) -> Section | None:
        if self.problem is None or not is_ranked(self.problem):
            return None
        ranking = self._tuning_ranking
        rules = {"Default rule": self.problem.default_rule, "Learned rule": self.rule}
        presets = {name: cut for name, rule in rules.items() if (cut := _only_cut(rule, ranking)) is not None}
        caveat = (
            "These are the rows that the rule was learned on, so the figures differ from the held-out ones."
        )
        if not ranking.is_one_cut:
            caveat += (
                " The sliders show a single threshold at fixed costs, which is simpler than the learned rule."
            )
        return Section("Try another threshold", [caveat], explorer=Explorer(ranking, presets))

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

    def _requirement_tables(self) -> list[str]:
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
        plots = self.plots()
        has_recall = named_cells(self.result.default.confusion).any(axis=1).all()
        changes = self.made("confusion", "classes", *["class_costs"] * bool(has_recall), "rules")
        unkept = ["The rows were not kept, so there are no curves or sliders."] * (self.problem is None)
        sections = [
            Section(
                "What the learned rule changes",
                [self._how_tested(), *unkept],
                self._requirement_tables(),
                changes,
                {"Each class in figures": [class_table(self.result, self.held_out_rows)]}
                if has_recall
                else {},
            ),
            Section("Why", plots=self.made("roc", "threshold", "triangle", "cost", "reliability"))
            if plots
            else None,
            self._explorer(),
            Section("The rule", tables=rule_tables(self.rule)),
            Section("Method", self.result.notes, facts=self._facts()),
        ]
        return [each for each in sections if each is not None and (each.heading != "Why" or each.plots)]

    def summary(self) -> Section:
        matrices = [
            confusion_html(self.result.default.confusion, "Default rule, held out"),
            confusion_html(self.result.learned.confusion, "Learned rule, held out"),
        ]
        rule = text_block(f"The rule, learned on all rows:\n{self.rule}")
        return Section("", self.result.notes, [*self._requirement_tables(), *matrices, rule])

    def _how_tested(self) -> str:
        default = "takes the most probable class"
        if self.rule.format.kind == "raw":
            default = "gives every row the one decision that does best"
        elif self.rule.costs is not None:
            default = "takes the decision with the least expected cost, trusting the scores as they are"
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


def _only_cut(rule: Rule, ranking: Ranking) -> float | None:
    """The threshold that decides as the rule does, if there is one. Infinite ones stand for never and always."""
    stage, ends = rule.stage, (ranking.ladder[0], ranking.ladder[-1])
    if not isinstance(stage, Cuts):
        return None
    cuts = {ends[:1]: np.inf, ends[1:]: -np.inf, **({ends: stage.cuts[0]} if stage.cuts else {})}
    return cuts.get(stage.choices)
