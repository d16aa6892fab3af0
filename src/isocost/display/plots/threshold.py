"""The objective against the threshold, with its uncertainty."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.text import number
from isocost.display.plots.base import FAINT, GREY, INK, RED, Look, Plot, add_legend, label_axes

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

_MOST_TICKS = 6


@dataclass(frozen=True, eq=False)
class Profile:
    """The objective and its 95% band as one cut moves, and where every requirement is met."""

    thresholds: Floats
    values: Floats
    low: Floats
    high: Floats
    meets: Flags


@dataclass(frozen=True)
class Placement:
    """The `value` that a rule reaches, and where it cuts, if it does."""

    name: str
    look: Look
    value: float
    thresholds: tuple[float, ...] = ()
    interval: tuple[float, float] | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class ThresholdPlot(Plot):
    """One of `profiles` for each cut, as it moves between its neighbours, and the rules' `placements`.

    Where probabilities near 0 or 1 matter, `log_odds` is true, and every threshold is held as its log odds.
    """

    profiles: list[Profile]
    placements: list[Placement] = field(default_factory=list)
    score: str
    measure: str
    maximize: bool
    log_odds: bool = False

    def _draw(self, ax: Axes) -> None:
        bottom, top = self._value_range()
        for each in self.profiles:
            low, high = each.low.clip(bottom, None), each.high.clip(None, top)
            band = ax.fill_between(each.thresholds, low, high, color=GREY, alpha=0.2, linewidth=0)
            (line,) = ax.plot(each.thresholds, each.values, color=INK, linewidth=1.5)
        entries: list[tuple[Any, str]] = [((band, line), "each threshold, with 95% band")]
        if not all(each.meets.all() for each in self.profiles):
            entries.append((self._draw_requirements(ax), "a requirement is missed"))
        entries += [self._draw_placement(ax, each) for each in self.placements]
        ends = self.profiles[0].thresholds[0], self.profiles[-1].thresholds[-1]
        ax.set(xlim=sorted(ends), ylim=(bottom, top))
        if self.log_odds:
            ticks = _round_log_odds(*ax.get_xlim())
            ax.set_xticks(ticks, map(self._text, ticks))
        ax.grid(color=FAINT, linewidth=0.6)
        label_axes(ax, f"Threshold on {self.score}{' (log-odds scale)' * self.log_odds}", self.measure)
        add_legend(ax, entries, "best")

    def _text(self, threshold: float) -> str:
        if not self.log_odds:
            return number(threshold)
        rest = 1 / (1 + math.exp(threshold))
        return f"1 − {number(rest)}" if rest < 0.0009 else number(1 / (1 + math.exp(-threshold)))

    def _draw_requirements(self, ax: Axes) -> Artist:
        for each in self.profiles:
            values = np.where(each.meets, np.nan, each.values)
            ax.plot(each.thresholds, values, color="white", linewidth=2)
            (missed,) = ax.plot(each.thresholds, values, color=RED, linewidth=1.5, linestyle=(0, (1, 1)))
        return missed

    def _draw_placement(self, ax: Axes, rule: Placement) -> tuple[Any, str]:
        style = {"linewidth": 1.5 if len(rule.thresholds) < 6 else 0.7, "zorder": 1.8, **rule.look.line()}
        if not rule.thresholds:
            return ax.axhline(rule.value, **style), f"{rule.name} (reaches {number(rule.value)})"
        lines = [ax.axvline(threshold, **style) for threshold in rule.thresholds]
        label = f"{rule.name}, at {self._text(rule.thresholds[0])}" if len(lines) == 1 else rule.name
        if rule.interval is None:
            return lines[0], label
        band = ax.axvspan(*rule.interval, color=rule.look.color, alpha=0.12, linewidth=0)
        return (band, lines[0]), f"{label}, with 95% interval"

    def _value_range(self) -> tuple[float, float]:
        """Far worse thresholds and rules would flatten the part that matters, so they are cut off."""
        sign = -1 if self.maximize else 1
        losses = sign * np.concatenate([each.values for each in self.profiles])
        ends = sign * np.concatenate([end for each in self.profiles for end in (each.low, each.high)])
        known = np.append(losses, ends)
        if not np.isfinite(losses).any():
            return 0.0, 1.0
        best, known = float(losses[np.isfinite(losses)].min()), known[np.isfinite(known)]
        near, far = float(known.min()), float(known.max())
        rules = [loss for each in self.placements if (loss := sign * each.value) <= far + (far - near)]
        reach = max(1.5 * abs(best), 8 * (best - near), *(1.5 * (loss - best) for loss in rules))
        near, far = min([near, *rules]), max([min(far, best + reach if best else far), *rules])
        margin = 0.05 * (far - near or abs(best) or 1.0)
        bottom, top = sorted([sign * (near - margin), sign * (far + margin)])
        return bottom, top


def _round_log_odds(low: float, high: float) -> list[float]:
    """The log odds of a few round probabilities in a range, such as 0.001, 0.5 and 0.999."""
    first, last = int(np.ceil(low / np.log(10))), int(np.floor(high / np.log(10)))
    step = max(1, -(-(last - first + 1) // _MOST_TICKS))
    powers = [power for power in range(first, last + 1) if power % step == 0]
    ticks = [math.copysign(math.log(10.0 ** abs(power) - 1), power) if power else 0.0 for power in powers]
    return [tick for tick in ticks if low <= tick <= high]
