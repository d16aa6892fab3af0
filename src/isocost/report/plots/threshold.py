"""The objective against the threshold, with its uncertainty."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from isocost.decision.arrays import Flags, Floats
from isocost.decision.text import number
from isocost.report.plots.base import FAINT, GREY, INK, RED, Look, Plot, add_legend, label_axes

_TAILS = 10.0 ** -np.arange(1, 13)
_ODDS_TICKS = np.concatenate([_TAILS[::-1], [0.5], 1 - _TAILS])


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
    """Where a rule cuts or, if it does not, the `value` that it reaches."""

    name: str
    look: Look
    thresholds: tuple[float, ...] = ()
    value: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class ThresholdPlot(Plot):
    """One of `profiles` for each cut, as it moves between its neighbours, and the rules' `placements`."""

    profiles: list[Profile]
    placements: list[Placement] = field(default_factory=list)
    score: str
    measure: str
    maximize: bool
    log_odds: bool = False

    def _draw(self, ax: Axes) -> None:
        if self.log_odds:
            ax.set_xscale("logit")
            ax.xaxis.set(
                major_locator=FixedLocator(_ODDS_TICKS.tolist(), nbins=7), minor_locator=NullLocator()
            )
            ax.xaxis.set_major_formatter(StrMethodFormatter("{x:.12g}"))
        bottom, top = self._value_range()
        for each in self.profiles:
            low, high = each.low.clip(bottom, None), each.high.clip(None, top)
            band = ax.fill_between(each.thresholds, low, high, color=GREY, alpha=0.2, linewidth=0)
            (line,) = ax.plot(each.thresholds, each.values, color=INK, linewidth=1.5)
        entries: list[tuple[Any, str]] = [((band, line), "with its 95% band")]
        if not all(each.meets.all() for each in self.profiles):
            for each in self.profiles:
                values = np.where(each.meets, np.nan, each.values)
                (missed,) = ax.plot(each.thresholds, values, color="white", linewidth=2)
                (missed,) = ax.plot(each.thresholds, values, color=RED, linewidth=1.5, linestyle=(0, (1, 1)))
            entries.append((missed, "a requirement is missed"))
        entries += [self._draw_placement(ax, each) for each in self.placements]
        ax.set(xlim=(self.profiles[0].thresholds[0], self.profiles[-1].thresholds[-1]), ylim=(bottom, top))
        ax.grid(color=FAINT, linewidth=0.6)
        label_axes(ax, f"Threshold on {self.score}{' (log-odds scale)' * self.log_odds}", self.measure)
        add_legend(ax, entries, "best")

    def _draw_placement(self, ax: Axes, rule: Placement) -> tuple[Any, str]:
        style = {"linewidth": 1.5 if len(rule.thresholds) < 6 else 0.7, "zorder": 1.8, **rule.look.line()}
        if not rule.thresholds:
            return ax.axhline(np.nan if rule.value is None else rule.value, **style), rule.name
        lines: Any = [ax.axvline(threshold, **style) for threshold in rule.thresholds][0]
        label = f"{rule.name}: {number(rule.thresholds[0])}" if len(rule.thresholds) == 1 else rule.name
        if rule.interval is not None:
            lines = (ax.axvspan(*rule.interval, color=rule.look.color, alpha=0.12, linewidth=0), lines)
            label += ", with its 95% interval"
        return lines, label

    def _value_range(self) -> tuple[float, float]:
        """Far thresholds can be so bad that showing them would flatten the part that matters."""
        sign = -1 if self.maximize else 1
        losses = sign * np.concatenate([each.values for each in self.profiles])
        ends = sign * np.concatenate([end for each in self.profiles for end in (each.low, each.high)])
        known = np.concatenate([losses, ends, [sign * each.value for each in self.placements if each.value]])
        known = known[np.isfinite(known)]
        if not np.isfinite(losses).any():
            return 0.0, 1.0
        best = float(np.nanmin(losses))
        rules = [sign * each.value - best for each in self.placements if each.value is not None]
        reach = max(2 * abs(best), 8 * (best - known.min()), *(1.5 * gap for gap in rules if gap == gap))
        near, far = float(known.min()), float(min(known.max(), best + (reach or np.inf)))
        margin = 0.05 * (far - near or abs(best) or 1.0)
        bottom, top = sorted([sign * (near - margin), sign * (far + margin)])
        return bottom, top
