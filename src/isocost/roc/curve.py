"""The ROC curve, its convex hull, and iso-cost lines."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError
from isocost.base.kernels import kernel
from isocost.base.text import counted, json_number, listing, number, printable
from isocost.goal.costs import Costs
from isocost.goal.objectives import share
from isocost.inputs.frames import to_frame
from isocost.inputs.labels import Label
from isocost.inputs.mixes import read_mix
from isocost.inputs.scores import ScoreFormat
from isocost.roc.auc import class_columns, read_ranked
from isocost.roc.tally import Line, Tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from isocost.display.plots.base import Plot


@dataclass(frozen=True)
class OperatingPoint:
    """A point of the curve, with its iso-cost line ``tpr = slope * fpr + intercept``.

    Rows at or above `threshold` are flagged; inf flags none. `cost` is the mean over rows.
    """

    fpr: float
    tpr: float
    threshold: float
    cost: float
    slope: float
    intercept: float

    def to_dict(self) -> dict[str, float | None]:
        return {name: json_number(value) for name, value in asdict(self).items()}


@dataclass(frozen=True, eq=False)
class RocCurve:
    """One point for each distinct score, from (0, 0) to (1, 1). Tied rows make one diagonal segment.

    Attributes
    ----------
    false_positives, true_positives : ndarray
        The weight of the negative and of the positive rows at or above each threshold.
    thresholds : ndarray
        Falling, from inf.
    """

    false_positives: Floats
    true_positives: Floats
    thresholds: Floats
    format: ScoreFormat

    @classmethod
    def of(cls, tally: Tally, format: ScoreFormat) -> "RocCurve":
        sums = np.zeros((2, len(tally) + 1))
        for total, code in zip(sums, format.ladder, strict=True):
            np.cumsum(tally.counts[::-1, code], out=total[1:])
        return cls(sums[0], sums[1], np.append(np.inf, tally.low[::-1]), format)

    @property
    def positive(self) -> Label:
        return self.format.classes[self.format.ladder[1]]

    @property
    def fpr(self) -> Floats:
        return self.false_positives / float(self.false_positives[-1])

    @property
    def tpr(self) -> Floats:
        return self.true_positives / float(self.true_positives[-1])

    @property
    def auc(self) -> float:
        return float(np.trapezoid(self.tpr, self.fpr))

    def hull(self) -> "RocCurve":
        """The corners of the convex hull: the only points that are ever best for some costs."""
        corners = _upper_hull(self.false_positives, self.true_positives)
        kept = {
            name: getattr(self, name)[corners] for name in ("false_positives", "true_positives", "thresholds")
        }
        return replace(self, format=self.format, **kept)

    def best_point(self, costs: Costs | None = None, priors: Any = None) -> OperatingPoint:
        """The point of least cost. By default every mistake costs 1, at the rows' own class mix."""
        hull = self.hull()
        _, miss, alarm = self._prices(costs, priors)
        best = int(np.argmin(alarm * hull.fpr - miss * hull.tpr))
        return self.point(
            float(hull.fpr[best]), float(hull.tpr[best]), float(hull.thresholds[best]), costs, priors
        )

    def point_at(self, threshold: float, costs: Costs | None = None, priors: Any = None) -> OperatingPoint:
        """The point that flags the rows at or above `threshold`."""
        place = int(np.count_nonzero(self.thresholds[1:] >= threshold))
        return self.point(float(self.fpr[place]), float(self.tpr[place]), threshold, costs, priors)

    def point(
        self, fpr: float, tpr: float, threshold: float, costs: Costs | None = None, priors: Any = None
    ) -> OperatingPoint:
        """The cost of any pair of rates, and the iso-cost line through it."""
        base, miss, alarm = self._prices(costs, priors)
        slope = alarm / miss if miss else np.inf
        intercept = tpr - slope * fpr if miss else np.nan
        return OperatingPoint(fpr, tpr, threshold, base + alarm * fpr - miss * tpr, slope, intercept)

    def cost_ranges(self, priors: Any = None, backend: str = "polars") -> Any:
        """A frame of the hull's corners, each with the (miss ÷ false alarm) costs where it is best."""
        hull, (_, miss, alarm) = self.hull(), self._prices(None, priors)
        ratios = share(alarm * np.diff(hull.fpr), miss * np.diff(hull.tpr), undefined=np.inf)
        ranges = {"min_cost_ratio": np.append(0.0, ratios), "max_cost_ratio": np.append(ratios, np.inf)}
        return to_frame(hull._columns() | ranges, backend)

    def frame(self, backend: str = "polars") -> Any:
        return to_frame(self._columns(), backend)

    def plot(
        self,
        kind: str | None = None,
        ax: "Axes | None" = None,
        *,
        costs: Costs | None = None,
        priors: Any = None,
        threshold: float | None = None,
    ) -> "Plot":
        """Draw the "roc" curve or the "cost" curves, with `best_point` and any `threshold` marked."""
        from isocost.display.view import chosen
        from isocost.roc.view import curve_plots

        return chosen(curve_plots(self, costs, priors, threshold), kind).draw(ax)

    def _repr_html_(self) -> str:
        from isocost.display.page import picture_view
        from isocost.roc.view import curve_plots

        return picture_view(curve_plots(self)["roc"]())

    def _columns(self) -> dict[str, Floats]:
        return {"threshold": self.thresholds, "fpr": self.fpr, "tpr": self.tpr}

    def _prices(self, costs: Costs | None, priors: Any) -> tuple[float, float, float]:
        """The cost of flagging nothing, what flagging the positives saves, and the negatives add."""
        ladder = list(self.format.ladder)
        table: Floats = 1 - np.eye(2)
        if costs is not None:
            costs = costs.aligned(self.format.classes)
            if costs.actions != costs.classes or costs.formulas:
                raise InputError(
                    "An iso-cost line needs constant costs, with the two classes as the decisions."
                )
            table = costs.constant[np.ix_(ladder, ladder)]
        mix = read_mix(priors, "priors", self.format, ordered=True)
        totals = np.array([self.false_positives[-1], self.true_positives[-1]]) if mix is None else mix[ladder]
        (right, alarm), (miss, hit) = (table * totals[:, None] / totals.sum()).tolist()
        return right + miss, miss - hit, alarm - right

    def __repr__(self) -> str:
        points = counted(len(self.thresholds), "point")
        return printable(f"ROC curve for {self.positive}: {points}, AUC {number(self.auc)}")


def roc_curve(
    y: Any,
    scores: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    kind: str | None = None,
    sample_weight: Any = None,
) -> RocCurve:
    """The ROC curve of two classes or, given `positive`, of one class against the rest.

    The parameters are those of `isocost.roc_auc`. Thresholds are on the scale of `Rule.thresholds`. Two
    columns of probabilities are ranked by their ratio if need be, so points can share the threshold 1.

    Examples
    --------
    >>> curve = roc_curve([1, 1, 0, 0], [0.9, 0.6, 0.6, 0.2])
    >>> curve.fpr.tolist(), curve.tpr.tolist()
    ([0.0, 0.0, 0.5, 1.0], [0.0, 0.5, 1.0, 1.0])
    >>> curve.best_point(Costs([[0, 1], [4, 0]], classes=[0, 1])).threshold
    0.6
    """
    codes, checked, weights = read_ranked(y, scores, classes, positive, kind, sample_weight)
    format = checked.format
    if format.takes_cuts:
        curve = RocCurve.of(Line(checked.line(checked.axis), codes, weights, 2).distinct(), format)
        if checked.axis == "odds":  # the odds order the rows, but thresholds are probabilities, as a rule's
            odds = np.minimum(curve.thresholds[1:], 1e300)
            return replace(curve, thresholds=np.append(np.inf, odds / (1 + odds)))
        return curve
    if format.positive is None:
        raise InputError(
            f"A curve sets one class against the rest: set positive to one of {listing(format.classes)}."
        )
    name = str(format.classes[format.positive])
    labels = np.where(codes == format.positive, name, f"not {name}")
    return roc_curve(labels, class_columns(checked)[format.positive], positive=name, sample_weight=weights)


@kernel
def _upper_hull(x: Floats, y: Floats) -> Ints:
    """The positions of the upper hull's corners, by Andrew's monotone chain."""
    corners, count = np.empty(len(x), np.int64), 0
    for point in range(len(x)):
        while count > 1:
            first, last = corners[count - 2], corners[count - 1]
            if (y[last] - y[first]) * (x[point] - x[first]) > (y[point] - y[first]) * (x[last] - x[first]):
                break
            count -= 1
        corners[count] = point
        count += 1
    return corners[:count]
