"""The ROC curve with its hull and iso-cost lines, and its dual, the cost curve."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.text import number
from isocost.display.plots.base import (
    FAINT,
    GREY,
    INK,
    LOOKS,
    SMALL,
    Look,
    Plot,
    add_legend,
    label_axes,
    short_names,
)
from isocost.display.plots.data import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_SILVER = "#c3cad2"
_STEPS_DRAWN = 600
_CROWDED = 0.08  # nearer than this to an end of an axis, that end is enlarged
_FEWEST_POINTS = 40
_RATIO_TICKS = 10.0 ** np.arange(-8, 9)


@dataclass(frozen=True)
class Mark:
    """A rule's point in ROC space, and the slope of its iso-cost line, if it has one."""

    name: str
    fpr: float
    tpr: float
    look: Look
    slope: float | None = None


def spread_along(distances: Floats, steps: int) -> Ints:
    """Positions that keep the shape of a path: those on either side of each of some even steps along it."""
    if len(distances) <= 2 * steps:
        return np.arange(len(distances))
    after = distances.searchsorted(np.linspace(distances[0], distances[-1], steps))
    return np.unique(np.concatenate([after - 1, after, [len(distances) - 1]]).clip(0, len(distances) - 1))


@dataclass(eq=False, repr=False, kw_only=True)
class _CurvesPlot(Plot):
    curves: Mapping[str, Curve]
    marks: list[Mark] = field(default_factory=list)

    @property
    def _series(self) -> list[tuple[str, Curve, Look]]:
        """A lone curve is drawn in ink, which leaves the colours to the rules on it."""
        looks = [Look(INK, "", "-")] if len(self.curves) == 1 else LOOKS
        return list(zip(short_names(self.curves), self.curves.values(), looks, strict=False))

    @property
    def _first(self) -> Curve:
        return next(iter(self.curves.values()))

    @property
    def _names(self) -> list[str]:
        """The negative class and the positive one."""
        return short_names(self._first.format.classes[code] for code in self._first.format.ladder)


@dataclass(eq=False, repr=False, kw_only=True)
class RocPlot(_CurvesPlot):
    """`curves` by name, and the `marks` of rules. A lone curve also gets its convex hull.

    `hull` is the false- and true-positive rates of the corners of several curves' joint hull.
    """

    hull: tuple[Floats, Floats] | None = None

    def _draw(self, ax: Axes) -> None:
        right = self._right_edge()
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
        entries: list[tuple[Any, str]] = []
        for name, curve, look in self._series:
            (line,) = ax.plot(*_outline(curve, right), linewidth=1.5, zorder=3, **look.line())
            entries.append((line, f"{name} (AUC {curve.auc:.3f})"))
        if len(self.curves) == 1:
            (hull,) = ax.plot(*_outline(self._first.hull(), right), color=_SILVER, linewidth=4, zorder=2)
            entries.append((hull, "convex hull"))
        elif self.hull is not None:
            (hull,) = ax.plot(*self.hull, color=_SILVER, linewidth=4, zorder=2)
            entries.append((hull, "the best of them all (convex hull)"))
        entries += [(self._draw_mark(ax, mark), mark.name) for mark in self.marks]
        negative, positive = self._names
        zoomed = "" if right == 1 else "; left end only"
        label_axes(ax, f"False-positive rate (of {negative}){zoomed}", f"True-positive rate (of {positive})")
        ax.set(xlim=(-0.025 * right, 1.01 * right), ylim=(-0.02, 1.03))
        ax.grid(color=FAINT, linewidth=0.6)
        add_legend(ax, entries, "lower right")

    def _right_edge(self) -> float:
        """With a rare class, the rules stand too near the left edge to be told apart on the whole curve."""
        rates = [mark.fpr for mark in self.marks if mark.fpr > 0]
        if not rates or min(rates) > _CROWDED / 4 or max(rates) > 1.5 * _CROWDED:
            return 1.0
        return min(max(3 * max(rates), _FEWEST_POINTS / len(self._first.fpr)), 1.0)

    def _draw_mark(self, ax: Axes, mark: Mark) -> Line2D:
        from matplotlib.lines import Line2D

        size = 9 if mark.look == LOOKS[0] else 11  # a point that hides another leaves its rim in view
        layer = 6 if mark.look == LOOKS[0] else 5
        ax.plot(mark.fpr, mark.tpr, clip_on=False, zorder=layer, **mark.look.point(size))
        if mark.slope is not None:
            ends = [mark.tpr - mark.slope * mark.fpr, mark.tpr + mark.slope * (1 - mark.fpr)]
            ax.plot([0, 1], ends, linewidth=1.3, zorder=4, **mark.look.line())
        dashes: Any = "none" if mark.slope is None else mark.look.linestyle
        return Line2D([], [], linestyle=dashes, linewidth=1.3, **mark.look.point())


def _outline(curve: Curve, right: float) -> tuple[Floats, Floats]:
    fpr, tpr = curve.fpr, curve.tpr
    kept = spread_along(tpr + fpr + np.minimum(fpr / right, 1), _STEPS_DRAWN)
    return fpr[kept], tpr[kept]


@dataclass(eq=False, repr=False, kw_only=True)
class CostPlot(_CurvesPlot):
    """Drummond and Holte's cost curves. Each point of ROC space is a line here, and the hull their envelope.

    Attributes
    ----------
    positive_share : float
        At the class mix in use.
    cost_ratio : float or None
        The cost of a miss over that of a false alarm, if there are such costs.
    """

    positive_share: float
    cost_ratio: float | None = None

    @staticmethod
    def envelope(curve: Curve) -> tuple[Floats, Floats]:
        """The corners of a curve's lower envelope: the probability cost and the normalised cost."""
        hull = curve.hull()
        across, up = np.diff(hull.fpr), np.diff(hull.tpr)
        stakes = np.append(np.append(0.0, across / np.maximum(across + up, 1e-300)), 1.0)
        fpr, tpr = np.append(hull.fpr, 1.0), np.append(hull.tpr, 1.0)
        return stakes, stakes * (1 - tpr) + (1 - stakes) * fpr

    @property
    def _headroom(self) -> float:
        return 26.0

    def _stake(self, ratio: Any) -> Any:
        return ratio * self.positive_share / (ratio * self.positive_share + 1 - self.positive_share)

    def _span(self) -> tuple[float, float]:
        """All of the axis, or the end of it at which the ratio in use lies."""
        stake = 0.5 if self.cost_ratio is None else self._stake(self.cost_ratio)
        if 0 < stake < _CROWDED:
            return 0.0, 4 * stake
        return (1 - 4 * (1 - stake), 1.0) if 0 < 1 - stake < _CROWDED else (0.0, 1.0)

    def _draw(self, ax: Axes) -> None:
        left, right = self._span()
        entries: list[tuple[Any, str]] = []
        highest = 0.0
        for label, curve, look in self._series:
            stakes, costs = self.envelope(curve)
            kept = spread_along(stakes.clip(left, right), _STEPS_DRAWN)
            (line,) = ax.plot(stakes[kept], costs[kept], linewidth=2, zorder=4, **look.line())
            entries.append((line, "best threshold" if len(self.curves) == 1 else label))
            highest = max(highest, float(np.interp(np.linspace(left, right), stakes, costs).max()))
        stake = 0.5 if self.cost_ratio is None else self._stake(self.cost_ratio)
        for mark in self.marks:
            (line,) = ax.plot([0, 1], [mark.fpr, 1 - mark.tpr], linewidth=1.4, **mark.look.line())
            entries.append((line, mark.name))
            highest = max(highest, 0.7 * (stake * (1 - mark.tpr) + (1 - stake) * mark.fpr))
        (trivial,) = ax.plot([0, 0.5, 1], [0, 0.5, 0], color=GREY, linewidth=0.9, linestyle=":")
        entries.append((trivial, "without the scores"))
        if self.cost_ratio is not None:
            here = ax.axvline(stake, color=_SILVER, linewidth=4, zorder=1)
            entries.append((here, f"the ratio in use, {number(self.cost_ratio)}"))
        ax.set(xlim=(left, right), ylim=(0, min(max(2 * highest, 0.02 * (right - left)), 0.8)))
        ax.grid(axis="y", color=FAINT, linewidth=0.6)
        zoomed = "; one end only" * (right - left < 1)
        label_axes(ax, f"Share of the stakes on {self._names[1]}{zoomed}", "Normalised cost")
        self._draw_ratios(ax, left, right)
        add_legend(ax, entries, "upper center", ncols=2, columnspacing=1.2)

    def _draw_ratios(self, ax: Axes, left: float, right: float) -> None:
        """The same axis in terms that people can state."""
        ratios = np.sort(np.concatenate([_RATIO_TICKS, 3 * _RATIO_TICKS]))
        ratios = ratios[np.abs((self._stake(ratios) - left) / (right - left) - 0.5) < 0.46]
        top = ax.secondary_xaxis("top")
        top.set_xticks(self._stake(ratios), map(number, ratios))
        top.set_xlabel("Cost of a miss, in false alarms", size=SMALL, labelpad=3)
        top.tick_params(labelsize=SMALL, color=GREY, length=3, pad=1)
        top.spines["top"].set_color(GREY)
