"""What a rule shows without any rows."""

from dataclasses import replace

import numpy as np

from isocost.decision.costs import Costs
from isocost.decision.rule import Rule
from isocost.decision.stages import Offsets
from isocost.report.markup import WIDEST_TABLE, html_table, text_block
from isocost.report.plots.triangle import TrianglePlot

_READING = (
    "Each point is one set of three probabilities; the nearer a corner, the more probable that class. The "
    "colours are the decisions of the rule learned on all the rows."
)


def has_triangle(rule: Rule, *, with_rows: bool) -> bool:
    """Costs that vary by row take rows, whose medians stand in for them."""
    three = len(rule.classes) == 3 and isinstance(rule.stage, Offsets)
    return three and (with_rows or not (rule.costs and rule.costs.formulas))


def triangle_plot(rule: Rule) -> TrianglePlot:
    # With a correction for the class mix, the default rule depends on rows that are not here.
    plain = replace(rule, stage=Offsets(np.zeros(len(rule.actions)), rule.costs), recalibration=None)
    return TrianglePlot(
        title="Where each decision is taken",
        rows="For every possible score; no rows are shown",
        explanation=_READING,
        rule=rule,
        default=plain if rule.record.trained_priors is None else None,
    )


def rule_tables(rule: Rule) -> list[str]:
    return [text_block(rule.summary()), *([] if rule.costs is None else [_costs_table(rule.costs)])]


def _costs_table(costs: Costs) -> str:
    if max(costs.constant.shape) > WIDEST_TABLE:
        return text_block(str(costs))
    lines = [
        [label, *(costs.cell(row, column) for column in range(len(costs.actions)))]
        for row, label in enumerate(costs.classes)
    ]
    return html_table([["actual \\ decided", *costs.actions], *lines], "What each decision costs")
