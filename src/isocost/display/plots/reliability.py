"""Reliability: how often what was given a probability came true."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.display.plots.base import FAINT, GREY, Look, Plot, add_legend, label_axes
from isocost.display.plots.data import Span

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RARE = 0.03


@dataclass(frozen=True, eq=False)
class Reliability:
    """Bins of rows: each one's mean probability, the share that came true, and its weight."""

    stated: Floats
    observed: Sequence[Span]
    weights: Floats
    look: Look

    @property
    def shares(self) -> Floats:
        return np.array([each.value for each in self.observed])

    @property
    def mean_gap(self) -> float:
        """The expected calibration error."""
        return float(np.average(np.abs(self.shares - self.stated), weights=self.weights))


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
        from matplotlib.ticker import NullLocator, StrMethodFormatter

        first = next(iter(self.series.values()))
        rate = float(np.average(first.shares, weights=first.weights))
        if not 0 < rate < RARE:
            ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            return
        even_below = 10 ** np.floor(np.log10(rate / 3))
        ax.set_xscale("symlog", linthresh=even_below, linscale=0.5)
        ax.set_yscale("symlog", linthresh=even_below, linscale=0.5)
        ax.set(xlim=(0, 1.1), ylim=(0, 1.1))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_locator(NullLocator())
