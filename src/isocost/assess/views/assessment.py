"""What an `Assessment` shows on the page and in a notebook."""

from isocost.assess.assessment import Assessment
from isocost.assess.figures import Compliance
from isocost.assess.views.by_class import class_table
from isocost.assess.views.explorer import Explorer
from isocost.assess.views.plots import AssessmentPlots
from isocost.assess.views.ranking import is_ranked
from isocost.base.text import counted, listing, number
from isocost.display.markup import html_table
from isocost.display.view import (
    Plots,
    Section,
    Tile,
    View,
    capitalised,
    direction,
    interval_tile,
)
from isocost.rule.markup import rule_html


class AssessmentView(View):
    title = "Decision rule"

    def __init__(self, result: Assessment) -> None:
        self.result, self.rule, self.verdict = result, result.rule, result.verdict
        self.tone = "good" if self.verdict.startswith("Use") else "plain"
        if not result.learned.meets_requirements:
            self.tone = "doubt"
        self.measure = result.rule.goal.title
        self._pictures = AssessmentPlots(result)
        self.problem = self._pictures.problem

    def plots(self) -> Plots:
        return self._pictures.kinds()

    def _explorer(self) -> list[Section]:
        if self.problem is None or not is_ranked(self.problem):
            return []
        ranking = self._pictures.tuning_ranking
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
        if not result.maximize and before > 0 and abs(gain.value) >= before / 100:
            label += f" ({gain.value / before:.0%} of the cost)"
        return [*tiles, interval_tile(label, gain), Tile("Held-out rows", f"{result.rows:,}", result.scheme)]

    def key_tables(self) -> list[str]:
        figures = self.result.performances
        results = zip(*(each.requirements for each in figures.values()), strict=True)
        lines = [[each[0].requirement, *map(_compliance_text, each)] for each in results]
        caption = f"{self._pictures.held_out_rows}, with 95% intervals"
        return [html_table([["requirement", *figures], *lines], caption)] if lines else []

    def sections(self) -> list[Section]:
        two_by_class = self._pictures.has_recall and "class_costs" in self.plots()
        changes = self.made("confusion", "classes", "class_costs" if two_by_class else "rules")
        scores = self.made("roc", "cost", "threshold", "triangle", "reliability")
        if len(scores) == 1:  # too little for a section of its own
            changes.append(scores.pop())
        unkept = ["The rows were not kept, so there are no curves or sliders."] * (self.problem is None)
        figures = (
            [class_table(self.result, self._pictures.held_out_rows)] if self._pictures.has_recall else []
        )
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
        if self.rule.goal.trained_priors is not None and self.rule.format.kind != "raw":
            default += ", after correcting the scores for the class mix"
        return (
            f"The default rule {default}. A held-out row is decided by a rule that was learned without it, "
            "so these figures are what to expect on new rows of the same kind."
        )

    def _facts(self) -> dict[str, object]:
        record, classes = self.rule.record, self.rule.format.classes
        mixes = {
            "Class mix in use": self.rule.goal.priors,
            "Class mix in training": self.rule.goal.trained_priors,
        }
        sample = f", from a sample of the {record.rows:,}" * self._pictures.is_sample
        return {
            "Objective": f"{self.measure}; {direction(self.result.maximize)}",
            "Classes": listing(self.rule.classes),
            "Search": f"{self.rule.search.method}, on {counted(record.rows, 'tuning row')}",
            "Test": f"{self.result.scheme}, {counted(self.result.rows, 'held-out row')}{sample}. "
            "The whole search is repeated for each fold.",
            **{
                name: ", ".join(f"{label} {number(part)}" for label, part in zip(classes, mix, strict=True))
                for name, mix in mixes.items()
                if mix is not None
            },
            "Seed": self.rule.search.random_state,
            "Version": f"isocost {record.isocost_version}",
        }


def _compliance_text(found: Compliance) -> str:
    return f"{'✓ met' if found.met else '✗ missed'}: {found.value}"
