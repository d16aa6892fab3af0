"""Confusion matrices side by side."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.lazy import lazy
from isocost.base.text import number
from isocost.display.plots.base import (
    FULL_WIDTH,
    HALF_WIDTH,
    INK,
    NORMAL,
    SMALL,
    Plot,
    label_axes,
    literal,
    short_names,
    text_at,
)
from isocost.display.plots.data import Matrix, row_shares

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 30
_KEPT_OF_MANY = 25
_MOST_WITH_COUNTS = 12
_MOST_WITH_SHARES = 5


@dataclass(frozen=True)
class _Window:
    """The part of the matrices that is drawn."""

    classes: list[str]
    actions: list[str]
    counts: list[Floats]


@dataclass(eq=False, repr=False, kw_only=True)
class ConfusionPlot(Plot):
    """`matrices` by name, shaded by each cell's share of its class. Of many classes, the worst are drawn."""

    matrices: Mapping[str, Matrix]
    explanation: str = "Each line is one actual class, shaded by the share of it that got each decision."

    def __post_init__(self) -> None:
        classes = len(next(iter(self.matrices.values())).classes)
        if classes > _MOST_SHOWN:
            self.title += f": the {_KEPT_OF_MANY} of {classes:,} classes with most mistakes"

    @lazy
    def _window(self) -> _Window:
        first = next(iter(self.matrices.values()))
        places = {action: place for place, action in enumerate(first.actions)}
        own = np.array([places.get(label, -1) for label in first.classes])
        pooled = np.sum([matrix.counts for matrix in self.matrices.values()], axis=0)
        rows = np.arange(len(own)) if first.order is None else np.array(first.order)
        if len(rows) > _MOST_SHOWN:
            # A class that wrongly takes others' rows counts as much as one that loses its own.
            hits, taken = pooled[np.arange(len(own)), own], pooled.sum(axis=0)[own]
            mistakes = pooled.sum(axis=1) + (taken - 2 * hits) * (own >= 0)
            rows = rows[np.sort(np.argsort(-mistakes[rows], kind="stable")[:_KEPT_OF_MANY])]
        named, others = own[rows][own[rows] >= 0], np.setdiff1d(np.arange(len(places)), own)
        busiest = np.argsort(-pooled[:, others].sum(axis=0), kind="stable")[: _MOST_SHOWN + 1 - len(named)]
        columns = np.concatenate([named, others[np.sort(busiest)]])
        hidden = np.setdiff1d(np.arange(len(places)), columns)
        parts = [matrix.counts[rows] for matrix in self.matrices.values()]
        width = len(columns) + bool(len(hidden))
        return _Window(
            short_names((first.classes[row] for row in rows.tolist()), 20),
            [*short_names((first.actions[column] for column in columns.tolist()), 20), "(any other)"][:width],
            [np.column_stack([part[:, columns], part[:, hidden].sum(axis=1)])[:, :width] for part in parts],
        )

    @property
    def size(self) -> tuple[float, float]:
        rows, columns = self._window.counts[0].shape
        wide = columns * len(self.matrices) > (6 if len(self.matrices) > 1 else 8)
        height = 1.7 + min(max(0.3 * rows + 1, 2.5 if len(self.matrices) > 1 else 1.8), 4.4)
        return FULL_WIDTH if wide and len(self.matrices) > 1 else 7.5 if wide else HALF_WIDTH, height

    @property
    def _headroom(self) -> float:
        return 17.0 if len(self.matrices) > 1 else 0.0

    def _draw(self, ax: Axes) -> None:
        from matplotlib.colors import PowerNorm
        from matplotlib.ticker import PercentFormatter

        window = self._window
        rows, columns = window.counts[0].shape
        starts = np.arange(len(self.matrices)) * (columns + max(0.25, columns / 20))
        side = max(rows, columns)
        for start, name, counts in zip(starts.tolist(), self.matrices, window.counts, strict=True):
            shares = row_shares(counts)
            extent = (start, start + columns, rows, 0)
            # The square root keeps rare mistakes visible beside a full diagonal.
            image = ax.imshow(shares, "Blues", PowerNorm(0.5, 0, 1.15), extent=extent, interpolation="none")
            ax.vlines(start + np.arange(columns + 1), 0, rows, "white", linewidth=min(10 / side, 2))
            if len(starts) > 1:
                place = (start + columns / 2, 1)
                text_at(ax, name, place, (0, 5), ax.get_xaxis_transform(), ha="center", size=NORMAL)
            if side <= _MOST_WITH_COUNTS:
                _write_cells(ax, start, counts, shares)
        ax.hlines(np.arange(rows + 1), 0, starts[-1] + columns, "white", linewidth=min(10 / side, 2))
        ax.set(xlim=(0, starts[-1] + columns), ylim=(rows, 0), aspect="auto")
        self._label(ax, (starts[:, None] + np.arange(columns) + 0.5).ravel())
        if side > _MOST_WITH_COUNTS:
            bar = ax.figure.colorbar(
                image, ax.inset_axes((1.015, 0, 0.015, 1)), format=PercentFormatter(1, 0)
            )
            bar.set_ticks([0, 0.01, 0.1, 0.25, 0.5, 1])
            bar.set_label("Share of the actual class", size=SMALL)
            bar.ax.set_ylim(0, 1)
            bar.ax.tick_params(labelsize=SMALL)
            bar.ax.spines[:].set_visible(False)

    def _label(self, ax: Axes, centres: Floats) -> None:
        window = self._window
        room = 0.9 * ax.bbox.width * 72 / ax.figure.dpi / len(centres)  # in points, before any layout
        crowded = max(map(len, window.actions)) * 0.62 * SMALL > max(room, SMALL)
        turned = {"rotation_mode": "anchor", "ha": "right", "va": "center"}
        style: dict[str, Any] = turned | {"rotation": 90 if room < 24 else 35} if crowded else {}
        ax.set_xticks(centres, [*map(literal, window.actions)] * len(self.matrices), **style)
        ax.set_yticks(np.arange(len(window.classes)) + 0.5, map(literal, window.classes))
        ax.tick_params(
            length=0, pad=5, labelsize=max(5, min(room * 0.8, SMALL if len(window.classes) < 20 else 7.5))
        )
        ax.spines[:].set_visible(False)
        ax.grid(visible=False)
        label_axes(ax, "Decision", "Actual class")


def _write_cells(ax: Axes, start: float, counts: Floats, shares: Floats) -> None:
    roomy = max(counts.shape) <= _MOST_WITH_SHARES
    for (row, column), count in np.ndenumerate(counts):
        text = _count_text(float(count), roomy)
        if roomy:
            text += f"\n{_percent(float(shares[row, column]))}"
        if roomy or count:
            color = "white" if shares[row, column] > 0.4 else INK
            place = start + column + 0.5, row + 0.5
            size = NORMAL if roomy else 7.5
            ax.text(*place, text, ha="center", va="center", size=size, color=color, in_layout=False)


def _count_text(count: float, roomy: bool) -> str:
    """Weighted counts need not be whole."""
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if count >= unit * (1 if unit > 1e3 else 1e3 if roomy else 10) and count < 1e12:
            return f"{count / unit:.3g}{suffix}"
    return number(round(count) if count >= 10 else float(f"{count:.2g}"))


def _percent(part: float) -> str:
    """Only nothing is 0%, and only everything 100%."""
    if 0 < part < 0.001 or 0.999 < part < 1:
        return "<0.1%" if part < 0.5 else ">99.9%"
    return f"{part:.1%}" if 0 < min(part, 1 - part) < 0.1 else f"{part:.0%}"
