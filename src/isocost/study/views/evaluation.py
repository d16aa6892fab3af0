"""What an `Evaluation` shows. Every picture is of held-out rows."""

from collections import Counter
from functools import cached_property

import numpy as np

from isocost.assess.views.calibration import reliability_of, reliability_plot
from isocost.assess.views.explorer import Explorer
from isocost.assess.views.profiles import threshold_plot
from isocost.assess.views.ranking import Ranking, is_ranked
from isocost.base.text import counted, listing, number
from isocost.base.version import VERSION
from isocost.display.markup import html_table
from isocost.display.plots.base import LEARNED, Look, Plot
from isocost.display.plots.confusion import ConfusionPlot
from isocost.display.plots.intervals import MOST_LINES, Estimate, IntervalPlot
from isocost.display.plots.reliability import Reliability
from isocost.display.plots.roc import Mark
from isocost.display.plots.threshold import Placement
from isocost.display.view import (
    Plots,
    Section,
    Tile,
    View,
    capitalised,
    direction,
    interval_name,
    interval_tile,
    long_table,
    span,
)
from isocost.goal.goal import Goal
from isocost.goal.search import Search
from isocost.inputs.rows import Rows
from isocost.inputs.scores import ScoreFormat, Scores
from isocost.rule.markup import rule_html
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import least_cost_cuts
from isocost.search.problem.problem import Problem
from isocost.study.result import Evaluation, figure_cells, setting_text

_SHOWN_SETTINGS = 6


class EvaluationView(View):
    title = "Model evaluation"
    tone = "plain"

    def __init__(self, result: Evaluation) -> None:
        self.result = result
        self.figure = result.figures[result.objective.name]
        self.interval = interval_name(self.figure.pooled)
        self.verdict = (
            f"{result.name} has {result.objective} {number(result.value)} on held-out rows "
            f"({self.interval} {span(self.figure.pooled)})."
        )

    @cached_property
    def rows(self) -> str:
        outcomes, plan = self.result.outcomes, self.result.plan
        distinct = int(np.count_nonzero(np.bincount(plan.tested)))
        repeats = f", tested {len(plan.tested):,} times in all" * (len(plan.tested) > distinct)
        return (
            f"On {counted(distinct, 'held-out row')}{repeats}{', weighted' * (outcomes.weights is not None)}"
        )

    @cached_property
    def problem(self) -> Problem | None:
        """The held-out scores, if the model gives any."""
        result, found = self.result, self.result.held_out.predicted
        if found.scores is None:
            return None
        outcomes, codes = result.outcomes, tuple(range(len(result.classes)))
        kind = "probability" if found.kind == "probability" else "logit"
        format = ScoreFormat(result.classes, codes, kind, False, outcomes.positive, None)  # type: ignore[arg-type]
        rows = Rows(len(outcomes.actual), outcomes.actual, outcomes.weights, groups=outcomes.units)
        goal = Goal(format, result.objective.name, result.objective)
        return Problem(rows, Scores(format, found.scores, codes), goal, Search(random_state=result.seed))

    @cached_property
    def ranking(self) -> Ranking | None:
        return (
            Ranking(self.problem, self.rows) if self.problem is not None and is_ranked(self.problem) else None
        )

    @property
    def has_probabilities(self) -> bool:
        return self.problem is not None and self.problem.format.kind == "probability"

    def plots(self) -> Plots:
        kinds: Plots = {"metrics": self._metrics_plot, "confusion": self._confusion_plot}
        if self.result.per_class:
            kinds["classes"] = self._classes_plot
        if (ranking := self.ranking) is not None:
            kinds["roc"] = lambda: ranking.roc_plot(self.result.name, self._marks(ranking))
            kinds["cost"] = lambda: ranking.cost_plot(self.result.name, self._marks(ranking))
            if ranking.is_one_cut:
                kinds["threshold"] = lambda: self._threshold_plot(ranking)
        if (problem := self.problem) is not None and self.has_probabilities:
            kinds["reliability"] = lambda: reliability_plot(
                problem, {"as given": self.reliability(LEARNED)}, self.rows
            )
        return kinds

    def reliability(self, look: Look) -> Reliability:
        assert self.problem is not None
        return reliability_of(
            self.problem, [(self.problem.plain_rule(None), np.arange(len(self.problem)))], look
        )

    def _marks(self, ranking: Ranking) -> list[Mark]:
        """Without each row's costs, nothing says in which order other actions than the classes stand."""
        goal = self.result.objective
        if goal.costs and goal.costs.formulas:
            return []
        return ranking.marks("its decisions", self.result.confusion, LEARNED)

    @cached_property
    def _own_cut(self) -> float | None:
        """The threshold behind the model's decisions, if it took the likelier class or the cheaper action."""
        ranking, costs = self.ranking, self.result.objective.costs
        if ranking is None or not ranking.is_one_cut:
            return None
        scores = ranking.problem.scores
        for table in (1 - np.eye(2), *([] if costs is None else [costs.constant])):
            stage = least_cost_cuts(scores.format, scores.axis, table)
            if np.array_equal(stage.choose(scores.line(scores.axis)), self.result.outcomes.decided):
                return ranking.only_cut(stage)
        return None

    def _threshold_plot(self, ranking: Ranking) -> Plot:
        cut = self._own_cut
        cuts = (cut,) if cut is not None and np.isfinite(cut) else ()
        own = Placement("its decisions", LEARNED, self.result.value, cuts)
        return threshold_plot(ranking.problem, ranking.open_cut, [own], self.rows)

    def _metrics_plot(self) -> Plot:
        """A cost is on another scale than the shares, so it is drawn alone."""
        figures = list(self.result.figures.values()) if self.result.objective.maximize else [self.figure]
        return IntervalPlot(
            title="How well it does",
            rows=self.rows,
            estimates=[Estimate(each.title, each.pooled, number(each.pooled.value)) for each in figures],
            measure=f"With {self.interval}; {direction(self.result.objective.maximize)}",
        )

    def _confusion_plot(self) -> Plot:
        return ConfusionPlot(
            title="Decisions",
            rows=self.rows,
            explanation="Each line is one actual class, shaded by the share of it that got each decision.",
            matrices={self.result.name: self.result.confusion},
        )

    def _classes_plot(self) -> Plot:
        recalls = {label: each["recall"] for label, each in self.result.per_class.items()}
        lines = [
            Estimate(label, each, f"{each.value:.3f}") for label, each in recalls.items() if each.value >= 0
        ]
        return IntervalPlot(
            title="Recall of each class",
            rows=self.rows + f"; the lowest {MOST_LINES} of {len(lines):,}" * (len(lines) > MOST_LINES),
            explanation="The share of each class's rows that were given that class, lowest first.",
            estimates=sorted(lines, key=lambda line: line.interval.value),
            measure=f"Recall, with {self.interval}",
        )

    def explorer(self, heading: str) -> list[Section]:
        if self.ranking is None:
            return []
        caveat = "A threshold picked here is picked in hindsight: expect a little less of it on new rows."
        if not self.ranking.is_one_cut:
            caveat += " The sliders show a single threshold at fixed costs."
        presets = {} if self._own_cut is None else {"Its own decisions": self._own_cut}
        return [Section(heading, [caveat], explorer=Explorer(self.ranking, presets))]

    def tiles(self) -> list[Tile]:
        result = self.result
        tiles = [interval_tile(capitalised(each.title), each.pooled) for each in result.figures.values()][:3]
        auc = (
            [] if np.isnan(result.auc) else [Tile("AUC", number(result.auc), "of the pooled held-out scores")]
        )
        return [*tiles, *auc, Tile("Rows", f"{result.plan.rows:,}", result.plan.description)]

    def figure_table(self) -> str:
        lines = [[each.title, *figure_cells(each)] for each in self.result.figures.values()]
        return html_table([["", "held out", self.interval, "mean of splits", "on its training rows"], *lines])

    def class_tables(self) -> dict[str, list[str]]:
        sizes = np.bincount(self.result.outcomes.actual, minlength=len(self.result.classes)).tolist()
        lines: list[list[object]] = [
            [label, f"{size:,}", *figures.values()]
            for (label, figures), size in zip(self.result.per_class.items(), sizes, strict=False)
        ]
        heading: list[object] = ["class", "rows", "recall", "precision", "F1"]
        table = long_table([heading, *lines], f"{self.rows}, with {self.interval}s")
        return {"Each class in figures": [table]} if lines else {}

    def sections(self) -> list[Section]:
        decisions = self.made("confusion", "classes")
        scores = self.made("roc", "cost", "threshold", "reliability")
        if len(scores) == 1:  # too little for a section of its own
            decisions.append(scores.pop())
        facts = {"Model": self.result.name, **self.facts(self.choices())}
        return [
            Section("Its decisions", [], [self.figure_table()], decisions, self.class_tables()),
            Section("Its scores", plots=scores),
            *self.explorer("Try another threshold"),
            self.rule_section("The rule"),
            Section("Method", self.result.notes, facts=facts),
        ]

    def rule_section(self, heading: str) -> Section:
        """Empty unless the final model has learned a rule."""
        rule = getattr(self.result.model, "rule_", None)
        return Section(heading, tables=rule_html(rule) if isinstance(rule, Rule) else [])

    def summary(self) -> Section:
        tables = [self.figure_table(), self.result.confusion.html(self.rows)]
        return Section("", self.result.notes, tables, folded=self.class_tables(), facts=self.choices())

    def choices(self) -> dict[str, object]:
        counts = Counter(setting_text(setting) for setting in self.result.split_params if setting)
        chosen = "; ".join(f"{text} in {count}" for text, count in counts.most_common(_SHOWN_SETTINGS))
        facts = {"The splits chose": chosen, "The final model has": setting_text(self.result.best_params)}
        return {name: text for name, text in facts.items() if text}

    def facts(self, others: dict[str, object]) -> dict[str, object]:
        result = self.result
        return {
            "Objective": f"{result.objective}; {direction(result.objective.maximize)}",
            "Classes": listing(result.classes),
            "Test": f"{result.scheme}. Nothing that is learned sees the rows that test it.",
            **others,
            "Seed": result.seed,
            "Version": f"isocost {VERSION}",
        }
