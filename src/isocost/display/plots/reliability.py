"""Reliability: how often what was given a probability came true."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator, StrMethodFormatter

from isocost.base.arrays import Flags, Floats, Ints
from isocost.display.plots.base import FAINT, GREY, Look, Plot, add_legend, label_axes
from isocost.stats.intervals import Interval, share_intervals

_RARE = 0.03
_EVEN_EDGES = np.linspace(0.1, 0.9, 9)
_RARE_EDGES = np.append(10.0 ** np.arange(-7, -0.9, 0.5), [0.25, 0.5, 0.75])
_FEWEST_ROWS = 25
_FEWEST_EXPECTED = 3


@dataclass(frozen=True, eq=False)
class Reliability:
    """Bins of rows: each one's mean probability, the share that came true, and its weight."""

    stated: Floats
    observed: list[Interval]
    weights: Floats
    look: Look

    @classmethod
    def of(
        cls, stated: Floats, happened: Flags, weights: Floats | None, groups: Ints | None, look: Look
    ) -> "Reliability":
        rare = bool(np.average(happened, weights=weights) < _RARE)
        bins = _merged((_RARE_EDGES if rare else _EVEN_EDGES).searchsorted(stated, "right"), stated, rare)
        totals = np.bincount(bins, weights).astype(np.float64)
        sums = np.bincount(bins, stated if weights is None else stated * weights)
        observed = share_intervals(happened, bins, len(totals), weights=weights, groups=groups)
        used = totals.nonzero()[0]
        return cls(sums[used] / totals[used], [observed[place] for place in used], totals[used], look)

    @property
    def shares(self) -> Floats:
        return np.array([each.value for each in self.observed])

    @property
    def mean_gap(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.shares - self.stated), weights=self.weights))


def _merged(bins: Ints, stated: Floats, rare: bool) -> Ints:
    """Join neighbours until each has rows enough to say something. The outcomes have no say in this."""
    rows, expected = np.bincount(bins), np.bincount(bins, stated)
    fewest = min(_FEWEST_ROWS, len(bins) / 5)
    merged, start = np.zeros(len(rows), np.intp), 0
    for end in range(1, len(rows)):
        full = rows[start:end].sum() >= fewest and (not rare or expected[start:end].sum() >= _FEWEST_EXPECTED)
        if full and rows[end:].sum() >= fewest:
            merged[end:] += 1
            start = end
    return merged[bins]


@dataclass(eq=False, repr=False, kw_only=True)
class ReliabilityPlot(Plot):
    """`series` by name. For a rare class, the axes are logarithmic except near 0."""

    series: dict[str, Reliability]
    stated: str
    observed: str

    def _draw(self, ax: Axes) -> None:
        (diagonal,) = ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.9, linestyle=":")
        entries: list[tuple[Any, str]] = []
        for name, each in self.series.items():
            lows, highs = np.array([(share.low, share.high) for share in each.observed]).T
            ax.vlines(each.stated, lows, highs, each.look.color, linewidth=1.6, alpha=0.45)
            style = each.look.line() | each.look.point(6.5)
            (line,) = ax.plot(each.stated, each.shares, linewidth=1.4, clip_on=False, **style)
            entries.append((line, f"{name} (mean gap {each.mean_gap:.2g})"))
        self._scale(ax)
        ax.grid(color=FAINT, linewidth=0.6)
        label_axes(ax, self.stated, self.observed)
        add_legend(ax, [*entries, (diagonal, "perfectly reliable")], "best")

    def _scale(self, ax: Axes) -> None:
        first = next(iter(self.series.values()))
        rate = float(np.average(first.shares, weights=first.weights))
        if not 0 < rate < _RARE:
            ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            return
        even_below = 10 ** np.floor(np.log10(rate / 3))
        ax.set_xscale("symlog", linthresh=even_below, linscale=0.5)
        ax.set_yscale("symlog", linthresh=even_below, linscale=0.5)
        ax.set(xlim=(0, 1.1), ylim=(0, 1.1))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_locator(NullLocator())
