"""What a `Comparison` shows: all the models together, then the best one more closely."""

from dataclasses import replace

from isocost.assess.views.calibration import reliability_plot
from isocost.assess.views.ranking import Ranking
from isocost.base.text import number
from isocost.display.markup import html_table
from isocost.display.plots.base import LEARNED, LOOKS, Plot, short
from isocost.display.plots.intervals import MOST_LINES, UNCLEAR, Estimate, IntervalPlot, gain_look
from isocost.display.view import (
    Plots,
    Section,
    Tile,
    View,
    advice_on,
    capitalised,
    direction,
    interval_tile,
    span,
)
from isocost.study.comparison import WITH_RULE, Comparison
from isocost.study.difference import Difference
from isocost.study.result import figure_cells
from isocost.study.views.evaluation import EvaluationView

_MOST_CURVES = 4
_MOST_DETAILED = 12
_CHANCE = "A grey dot is a difference that could be chance."
_CORRECTED = " The p-values allow for making many comparisons; the intervals do not."


class ComparisonView(View):
    title = "Models compared"

    def __init__(self, result: Comparison) -> None:
        self.result, self.verdict = result, result.verdict
        self.views = {name: EvaluationView(result[name]) for name in result.ranking}
        self.best, *self.others = self.views
        self.leader = self.views[self.best]
        self.objective = self.leader.result.objective
        clear = all(result.difference(self.best, name).significant for name in self.others)
        self.tone = "doubt" if self.best == result.baseline else "good" if clear else "plain"
        self.advice = self._advice()

    def _scored(self) -> dict[str, EvaluationView]:
        """The leading models that have scores of their own: a rule does not reorder its model's scores."""
        names = dict.fromkeys(
            plain if (plain := name.removesuffix(WITH_RULE)) in self.views else name for name in self.views
        )
        kept = [
            name for name in names if name != self.result.baseline and self.views[name].problem is not None
        ]
        return {name: self.views[name] for name in kept[:_MOST_CURVES]}

    def plots(self) -> Plots:
        kinds: Plots = {"models": self._models_plot}
        if self.others:
            kinds["differences"] = self._differences_plot
        if self.result.rule_gains:
            kinds["rules"] = self._rules_plot
        rankings = {name: view.ranking for name, view in self._scored().items() if view.ranking is not None}
        if rankings:
            kinds["roc"] = lambda: _curves_plot(rankings, "roc")
            kinds["cost"] = lambda: _curves_plot(rankings, "cost")
        if any(view.has_probabilities for view in self._scored().values()):
            kinds["reliability"] = self._reliability_plot
        return kinds

    def _rows(self, lines: int) -> str:
        return self.leader.rows + f"; the first {MOST_LINES} of {lines}" * (lines > MOST_LINES)

    def _models_plot(self) -> Plot:
        looks = {self.result.baseline: replace(UNCLEAR, marker="s")}
        return IntervalPlot(
            title=f"{capitalised(self.objective)} of each model",
            rows=self._rows(len(self.views)),
            explanation="All decide the same rows, so a difference can be clear even where these overlap.",
            estimates=[
                Estimate(name, view.figure.pooled, number(view.result.value), looks.get(name, LEARNED))
                for name, view in self.views.items()
            ],
            measure=f"With {self.leader.interval}; {direction(self.objective.maximize)}",
        )

    def _differences_plot(self) -> Plot:
        gaps = {name: self.result.difference(name, self.best) for name in self.others}
        return self._gains_plot(f"Against {short(self.best)}", gaps)

    def _rules_plot(self) -> Plot:
        return self._gains_plot("What a learned rule adds", self.result.rule_gains)

    def _gains_plot(self, title: str, gains: dict[str, Difference]) -> Plot:
        measure = f"Gain in {self.objective}" if self.objective.maximize else "Cost saved per row"
        return IntervalPlot(
            title=title,
            rows=self._rows(len(gains)),
            explanation=_CHANCE + _CORRECTED * bool(self.result.correction),
            estimates=[
                Estimate(name, each.gain, _p_text(each), gain_look(each.gain.value, each.significant))
                for name, each in gains.items()
            ],
            measure=f"{measure}, with {self.leader.interval}",
            reference=0.0,
        )

    def _reliability_plot(self) -> Plot:
        views = zip(self._scored().items(), LOOKS, strict=False)
        series = {
            short(name): view.reliability(look) for (name, view), look in views if view.has_probabilities
        }
        problem = next(iter(self._scored().values())).problem
        assert problem is not None
        return reliability_plot(problem, series, self.leader.rows)

    def tiles(self) -> list[Tile]:
        names = dict.fromkeys([*list(self.views)[:2], self.result.baseline or self.best])
        tiles = [
            interval_tile(f"{short(name)}: {self.objective}", self.views[name].figure.pooled)
            for name in names
        ]
        return [*tiles, self.leader.tiles()[-1]]

    def _model_table(self) -> str:
        heading = ["model", self.objective, self.leader.interval, "mean of splits", "on its training rows"]
        tests = {name: _p_text(self.result.difference(self.best, name)) for name in self.others}
        lines = [[name, *figure_cells(view.figure), tests.get(name, "")] for name, view in self.views.items()]
        return html_table([[*heading, "against the best"], *lines], self.leader.rows)

    def sections(self) -> list[Section]:
        scores = self.made("roc", "cost", "reliability")
        sliders: list[Section] = []
        for name, view in list(self._scored().items())[:1]:
            scores += [replace(each, rows=f"{short(name)}. {each.rows}") for each in view.made("threshold")]
            sliders = view.explorer(f"Try another threshold for {name}")
        details = {
            f"{name} in figures": [view.figure_table(), view.result.confusion.html(view.rows)]
            for name, view in list(self.views.items())[:_MOST_DETAILED]
        }
        decisions = self.leader.made("confusion", "classes")
        return [
            Section(
                "The models", [], [self._model_table()], self.made("models", "differences", "rules"), details
            ),
            Section(f"The decisions of {self.best}", plots=decisions, folded=self.leader.class_tables()),
            Section("The scores of the leading models", plots=scores),
            *sliders,
            self.leader.rule_section(f"The rule of {self.best}"),
            Section("Method", self.result.notes, facts=self._facts()),
        ]

    def _facts(self) -> dict[str, object]:
        choices = {
            f"{name}: {what.lower()}": text
            for name, view in self.views.items()
            for what, text in view.choices().items()
        }
        return self.leader.facts({"Test": " ".join(self.result.method.splitlines()), **choices})

    def _advice(self) -> str:
        """Whether the leading model is the better for its learned rule."""
        name = self.best.removesuffix(WITH_RULE)
        if (found := self.result.rule_gains.get(name)) is None:
            return ""
        advice = advice_on(found.gain.value, clear=found.significant)
        gain = f"{number(found.gain.value)} ({self.leader.interval} {span(found.gain)}; {_p_text(found)})"
        return f"For {name}, {advice}. The gain is {gain}."

    def summary(self) -> Section:
        lines = [[name, each.gain, _p_text(each)] for name, each in self.result.rule_gains.items()]
        gains = [html_table([["model", "gain from its rule", ""], *lines])] if lines else []
        return Section(
            "", [*self.result.method.splitlines(), *self.result.notes], [self._model_table(), *gains]
        )


def _curves_plot(rankings: dict[str, Ranking], kind: str) -> Plot:
    name, first = next(iter(rankings.items()))
    plot = first.roc_plot(name, []) if kind == "roc" else first.cost_plot(name, [])
    return replace(plot, curves={name: ranking.curve for name, ranking in rankings.items()})


def _p_text(difference: Difference) -> str:
    return "p < 0.001" if difference.p_value < 0.001 else f"p = {difference.p_value:.3f}"
