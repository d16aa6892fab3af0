"""What a `RocCurve` shows."""

from typing import Any

import numpy as np

from isocost.base.text import number
from isocost.display.plots.base import DEFAULT, LEARNED, Plot, short
from isocost.display.plots.roc import CostPlot, Mark, RocPlot
from isocost.display.view import Plots
from isocost.goal.costs import Costs
from isocost.inputs.mixes import read_mix
from isocost.roc.curve import OperatingPoint, RocCurve

_ROWS = "On the rows given; the best point is picked in hindsight"


def curve_plots(
    curve: RocCurve, costs: Costs | None = None, priors: Any = None, threshold: float | None = None
) -> Plots:
    best = curve.best_point(costs, priors)
    marks = [_mark(f"least cost: {_flags(best)}", best, LEARNED)]
    if threshold is not None:
        given = curve.point_at(threshold, costs, priors)
        marks.insert(0, _mark(_flags(given), given, DEFAULT))
    shared: dict[str, Any] = {"rows": _ROWS, "curves": {"the scores": curve}, "marks": marks}

    def cost_plot() -> Plot:
        mix = read_mix(priors, "priors", curve.format, ordered=True)
        totals = curve.false_positives[-1], curve.true_positives[-1]
        negative, positive = totals if mix is None else mix[list(curve.format.ladder)]
        ratio = float(negative / positive / best.slope) if 0 < best.slope < np.inf else None
        part = float(positive / (negative + positive))
        return CostPlot(title="Cost curves", positive_share=part, cost_ratio=ratio, **shared)

    return {
        "roc": lambda: RocPlot(title=f"ROC curve for {short(curve.positive)}", **shared),
        "cost": cost_plot,
    }


def _mark(name: str, point: OperatingPoint, look: Any) -> Mark:
    return Mark(name, point.fpr, point.tpr, look, point.slope if np.isfinite(point.slope) else None)


def _flags(point: OperatingPoint) -> str:
    return "flag nothing" if point.threshold == np.inf else f"score ≥ {number(point.threshold)}"
