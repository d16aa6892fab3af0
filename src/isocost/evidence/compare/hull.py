"""Several scores in ROC space: their joint convex hull, and which is best for which costs and class mixes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.text import number, percent
from isocost.display.document import Table
from isocost.display.plots.base import Plot, Plots
from isocost.evidence.views.ranking import Ranking
from isocost.goal.objectives import share
from isocost.roc.curve import RocCurve, upper_hull


@dataclass(frozen=True)
class Reign:
    """A range of slopes of the iso-cost line over which one score is best. None stands for a constant."""

    name: str | None
    steepest: float
    flattest: float


@dataclass(frozen=True, eq=False)
class JointHull:
    """The corners, from (0, 0) to (1, 1), each with the score that reaches it: of several, the first."""

    fpr: Floats
    tpr: Floats
    names: list[str | None]

    @classmethod
    def of(cls, curves: Mapping[str, RocCurve]) -> "JointHull":
        owners: dict[tuple[float, float], str | None] = {(0.0, 0.0): None, (1.0, 1.0): None}
        for name, curve in curves.items():
            hull = curve.hull()
            for point in zip(hull.fpr.round(12).tolist(), hull.tpr.round(12).tolist(), strict=True):
                owners.setdefault(point, name)
        points = sorted(owners)
        fpr, tpr = np.array(points).T.copy()
        corners = upper_hull(fpr, tpr)
        return cls(fpr[corners], tpr[corners], [owners[points[corner]] for corner in corners])

    def reigns(self) -> list[Reign]:
        """From where false alarms matter most to where misses do."""
        slopes = [np.inf, *share(np.diff(self.tpr), np.diff(self.fpr), np.inf).tolist(), 0.0]
        corners = [place for place in range(len(self.names)) if slopes[place] > slopes[place + 1]]
        runs = ((name, list(run)) for name, run in groupby(corners, self.names.__getitem__))
        return [Reign(name, slopes[run[0]], slopes[run[-1] + 1]) for name, run in runs]


@dataclass(frozen=True)
class Range:
    """A `Reign` in terms that people can state: see `ScoreComparison.cost_ranges`."""

    score: str | None
    min_cost_ratio: float
    max_cost_ratio: float
    min_prevalence: float
    max_prevalence: float


def ranges_of(rankings: Mapping[str, Ranking]) -> list[Range]:
    first = next(iter(rankings.values()))
    (negatives, positives), (alarm, miss) = first.totals.tolist(), first.prices or (1.0, 1.0)

    def ratio(slope: float) -> float:
        return negatives / positives / slope if slope else np.inf

    def prevalence(slope: float) -> float:
        return alarm / (alarm + miss * slope)

    return [
        Range(e.name, ratio(e.steepest), ratio(e.flattest), prevalence(e.steepest), prevalence(e.flattest))
        for e in JointHull.of({name: each.curve for name, each in rankings.items()}).reigns()
    ]


def ranges_table(ranges: list[Range]) -> Table:
    def between(low: float, high: float) -> str:
        if high == np.inf:
            return f"above {number(low)}" if low else "any"
        return f"{number(low)} to {number(high)}" if low else f"below {number(high)}"

    lines = [
        [
            "(a constant decision)" if each.score is None else each.score,
            between(each.min_cost_ratio, each.max_cost_ratio),
            f"{percent(each.min_prevalence)} to {percent(each.max_prevalence)}",
        ]
        for each in ranges
    ]
    heading = ["best score", "cost of a miss, in false alarms", "or share of positives"]
    caption = "Which is best if the costs, or else the class mix, were different; in hindsight"
    return Table(heading, lines, caption, brief=12, most=60)


def curve_plots(rankings: Mapping[str, Ranking]) -> Plots:
    name, first = next(iter(rankings.items()))

    def roc_plot() -> Plot:
        curves = {name: each.curve for name, each in rankings.items()}
        hull = JointHull.of(curves)
        return replace(first.roc_plot(name, []), curves=curves, hull=(hull.fpr, hull.tpr))

    return {
        "roc": roc_plot,
        "cost": lambda: replace(
            first.cost_plot(name, []), curves={n: each.curve for n, each in rankings.items()}
        ),
    }
