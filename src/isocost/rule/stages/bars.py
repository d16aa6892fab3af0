"""The picture of a rule without rows: a bar for each decision."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from isocost.base.arrays import Floats
from isocost.display.plots.base import BLUE, FAINT, Plot, label_axes, literal, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 20


@dataclass(eq=False, repr=False, kw_only=True)
class BarsPlot(Plot):
    """Each of `names` has a bar from its place in `starts` to that in `ends`."""

    names: Sequence[str]
    starts: Floats
    ends: Floats
    x_label: str
    rows: str = "For every possible score; no rows are shown"

    def _draw(self, ax: Axes) -> None:
        places = np.arange(len(self.names))
        ax.barh(places, self.ends - self.starts, 0.6, self.starts, color=BLUE, zorder=2)
        ax.set_yticks(places, [literal(short(name, 20)) for name in self.names])
        ax.invert_yaxis()
        ax.grid(axis="x", color=FAINT, linewidth=0.6)
        label_axes(ax, self.x_label, "decision")
