"""The triangle of all probabilities of three classes, divided as the rules divide it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from isocost.base.arrays import Floats
from isocost.display.plots.base import GREY, INK, LOOKS, NORMAL, Plot, add_legend, short_names, text_at

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Merits: TypeAlias = Callable[[Floats], Floats]

_CORNERS = np.array([[0.0, 0.0], [1.0, 0.0], [0.5, 0.75**0.5]])
_GRID = 140


@dataclass(eq=False, repr=False, kw_only=True)
class RegionsPlot(Plot):
    """The regions of `rule`, the boundaries of `default`, and some rows.

    Attributes
    ----------
    rule, default : callable
        From probabilities (rows, sorted classes) to each action's merit (rows, actions). The highest wins.
    dots : list of ndarray
        For each of the sorted classes, the probabilities of some of its rows.
    """

    classes: Sequence[object]
    actions: Sequence[object]
    rule: Merits
    default: Merits | None = None
    dots: list[Floats] = field(default_factory=list)

    @staticmethod
    def leads(rule: Merits, probabilities: Floats) -> Floats:
        """How far each action is ahead of the best other one: (rows, actions). The winner's is positive."""
        merits = rule(probabilities)
        second, best = np.sort(merits, axis=1)[:, -2:].T[:, :, None]
        leads: Floats = merits - np.where(merits == best, second, best)
        return leads

    def _draw(self, ax: Axes) -> None:
        from matplotlib.lines import Line2D
        from matplotlib.patches import Patch

        grid = _grid()
        places = (grid @ _CORNERS).T.reshape(2, _GRID, _GRID)
        entries: list[tuple[Any, str]] = []
        actions = short_names(self.actions, 14)
        for action, lead in self._winners(self.rule, grid):
            fill = self._fill(action)
            ax.contourf(*places, lead, [0, lead.max()], colors=[fill["facecolor"]], alpha=fill["alpha"])
            entries.append((Patch(**fill), f"decide {actions[action]}"))
        rules: dict[str, tuple[Merits | None, str, Any]] = {
            "learned rule": (self.rule, INK, "-"),
            "default rule": (self.default, GREY, "--"),
        }
        for name, (rule, color, dashes) in rules.items():
            if rule is not None:
                self._draw_boundaries(ax, places, self._winners(rule, grid), color, dashes)
                entries.append((Line2D([], [], color=color, linestyle=dashes), name))
        ax.plot(*_CORNERS[[0, 1, 2, 0]].T, color=GREY, linewidth=0.8)
        self._draw_classes(ax)
        ax.set(xlim=(-0.14, 1.14), ylim=(-0.08, 0.95), aspect="equal", anchor="W")
        ax.set_axis_off()
        add_legend(ax, entries, "upper right", framealpha=0, handlelength=1.8, borderaxespad=0, borderpad=0)

    def _winners(self, rule: Merits, grid: Floats) -> list[tuple[int, Floats]]:
        leads = self.leads(rule, grid).T.reshape(-1, _GRID, _GRID)
        return [(action, lead) for action, lead in enumerate(leads) if lead.max() > 0]

    def _fill(self, action: int) -> dict[str, Any]:
        """A class's own action has the colour of its dots."""
        classes = self.classes
        names = [*classes, *(name for name in self.actions if name not in classes)]
        place = names.index(self.actions[action])
        color = (
            LOOKS[place].color if place < 3 else (GREY, *(look.color for look in LOOKS[3:]))[(place - 3) % 4]
        )
        return {"facecolor": color, "alpha": 0.2}

    def _draw_boundaries(
        self, ax: Axes, places: Floats, winners: list[tuple[int, Floats]], color: str, dashes: str
    ) -> None:
        """Each boundary is drawn once, by the first of its two actions, or dashes would fill each other."""
        drawn = np.full((_GRID, _GRID), -np.inf)
        for _, lead in winners[:-1]:
            fresh = np.ma.masked_where(drawn >= 0, lead)
            if fresh.min() < 0 < fresh.max():
                ax.contour(*places, fresh, [0], colors=color, linestyles=dashes, linewidths=1.5, zorder=4)
            drawn = np.maximum(drawn, lead)

    def _draw_classes(self, ax: Axes) -> None:
        entries, classes = [], self.classes
        for code, name in enumerate(short_names(classes, 20)):
            offset, side = (((-12, -15), "left"), ((12, -15), "right"), ((0, 7), "center"))[code]
            text_at(ax, name, tuple(_CORNERS[code]), offset, "data", ha=side, size=NORMAL)
            if self.dots:
                style: dict[str, Any] = LOOKS[code].point(4.2) | {
                    "markeredgewidth": 0.3,
                    "linestyle": "none",
                    "alpha": 0.8,
                }
                (dots,) = ax.plot(*(self.dots[code] @ _CORNERS).T, zorder=3, **style)
                entries.append((dots, f"really {short_names(classes, 14)[code]}"))
        add_legend(ax, entries, "upper left", framealpha=0, handlelength=1, markerscale=1.6, borderpad=0)
        if legend := ax.get_legend():
            ax.add_artist(legend)  # so that the next legend does not replace it


def _grid() -> Floats:
    """Probabilities that cover the triangle, more densely near its edges, where rules bend most."""
    steps = (1 - np.cos(np.linspace(0.002, np.pi - 0.002, _GRID))) / 2
    across, up = (each.ravel() for each in np.meshgrid(steps, steps))
    return np.column_stack([(1 - up) * (1 - across), (1 - up) * across, up])
