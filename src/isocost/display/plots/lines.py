"""Lines with bands: decision curves, trade-offs, and figures over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.display.plots.base import FAINT, GREY, LOOKS, Look, Plot, add_legend, label_axes, literal, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKERS = 30
_MOST_NAMED_TICKS = 5


@dataclass(frozen=True, eq=False)
class Line:
    """One series; NaN leaves a gap. With `low` and `high` it has a band, and unless `joined` only points."""

    name: str
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    look: Look | None = None  # by default, the next of `LOOKS`
    joined: bool = True


@dataclass(eq=False, repr=False, kw_only=True)
class LinePlot(Plot):
    """`lines` over one axis.

    Attributes
    ----------
    levels : dict
        Named heights, such as a requirement's level, each drawn right across.
    x_names : list of str
        Where x is 0, 1, 2 and so on, what each place stands for, such as a period.
    """

    lines: Sequence[Line]
    x_label: str
    y_label: str
    levels: Mapping[str, float] = field(default_factory=dict)
    x_names: Sequence[str] = ()
    y_range: tuple[float, float] | None = None
    log_x: bool = False
    log_y: bool = False

    def _draw(self, ax: Axes) -> None:
        looks = zip(self.lines, cycle(LOOKS))
        entries = [(_draw_line(ax, line, line.look or look), line.name) for line, look in looks]
        for (name, level), dashes in zip(self.levels.items(), cycle(("--", ":", "-."))):
            entries.append((ax.axhline(level, color=GREY, linewidth=1.1, linestyle=dashes), name))
        ax.set(xscale="log" if self.log_x else "linear", yscale="log" if self.log_y else "linear")
        for axis, is_log in ((ax.xaxis, self.log_x), (ax.yaxis, self.log_y)):
            if is_log:
                axis.set_major_formatter("{x:,g}")
        if self.y_range is not None:
            ax.set_ylim(self.y_range)
        if len(self.x_names):
            places = range(0, len(self.x_names), -(-len(self.x_names) // _MOST_NAMED_TICKS))
            ax.set_xticks(places, [literal(short(self.x_names[place], 11)) for place in places])
        ax.grid(color=FAINT, linewidth=0.6)
        label_axes(ax, self.x_label, self.y_label)
        add_legend(ax, entries, "best")


def _draw_line(ax: Axes, line: Line, look: Look) -> Any:
    """Returns its handle for the legend."""
    style = look.line() | (look.point(5.5) if len(line.x) <= _MOST_MARKERS else {})
    if not line.joined:
        style = look.point() | {"linestyle": "none", "zorder": 3}
    (drawn,) = ax.plot(line.x, line.y, linewidth=1.6, **style)
    if line.low is None or line.high is None:
        return drawn
    if not line.joined or np.isfinite(line.y).sum() < 2:
        ax.vlines(line.x, line.low, line.high, look.color, linewidth=1.6, alpha=0.5)
        return drawn
    return ax.fill_between(line.x, line.low, line.high, color=look.color, alpha=0.15, linewidth=0), drawn
