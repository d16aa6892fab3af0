"""What a rule shows without any rows."""

from dataclasses import replace

import numpy as np

from isocost.display.plots.triangle import TrianglePlot
from isocost.rule.rule import Rule
from isocost.rule.stages.offsets import Offsets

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
        default=plain if rule.goal.trained_priors is None else None,
    )
