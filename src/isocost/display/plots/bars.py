"""The picture of a rule without rows: a bar for each decision, class, segment or label."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from isocost.base.arrays import Floats
from isocost.display.plots.base import BLUE, FAINT, Plot, label_axes, literal, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 20

_FAR = 1e150


@dataclass(eq=False, repr=False, kw_only=True)
class BarsPlot(Plot):
    """Each of `names` has a bar from its place in `starts` to that in `ends`."""

    names: Sequence[str]
    starts: Floats
    ends: Floats
    x_label: str
    y_label: str = "decision"
    rows: str = "For every possible score; no rows are shown"

    @classmethod
    def of_bands(cls, names: Sequence[str], bands: Floats, *, probability: bool, **text: str) -> BarsPlot:
        """Each of `bands` is a start and an end. One that is infinite goes to the edge of the picture."""
        cuts = bands[np.isfinite(bands)].clip(-_FAR, _FAR) if np.isfinite(bands).any() else np.zeros(1)
        room = max(np.ptp(cuts), np.abs(cuts).max()) / 2 or 1.0
        starts, ends = bands.clip(*((0, 1) if probability else (cuts.min() - room, cuts.max() + room))).T
        return cls(names=names, starts=starts, ends=ends, **text)

    def _draw(self, ax: Axes) -> None:
        places = np.arange(len(self.names))
        ax.barh(places, self.ends - self.starts, 0.6, self.starts, color=BLUE, zorder=2)
        ax.set_yticks(places, [literal(name) for name in short_names(self.names, 20)])
        ax.invert_yaxis()
        ax.grid(axis="x", color=FAINT, linewidth=0.6)
        label_axes(ax, self.x_label, self.y_label)
