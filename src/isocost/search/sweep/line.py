"""The line sweep: hold every offset but one, and find that one's best value exactly."""

from typing import NamedTuple, TypeAlias

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.roc.ordering import in_order
from isocost.rule.stages.offsets import TIE
from isocost.search.sweep import kernels
from isocost.search.sweep.landscape import Landscape

SAME_POINT = 1e-9  # switch points this close, relative to the values' scale, are never split

_FEW_ROWS = 1_000  # sorting these is quicker than bucketing them
_FINEST_BUCKET = 2.0**-14
_TIE_BREAK = 1e-14


# One action's values, offset and code, and each row's two best values and actions.
Line: TypeAlias = tuple[Floats, float, int, Floats, Floats, Ints, Ints]


class Gap(NamedTuple):
    """The best range of steps for one offset, and how it compares with staying put."""

    low: float
    high: float
    better: bool
    as_good: bool


class Sweep:
    """Offsets on a landscape. Each row's two best actions are kept, so that a sweep costs O(rows).

    An action whose offset is -inf takes no part until it is moved; its steps count from zero.
    """

    def __init__(self, landscape: Landscape, offsets: Floats) -> None:
        self.landscape, self.offsets = landscape, offsets.copy()
        self._tie_breaks = _TIE_BREAK * landscape.scale * np.arange(len(offsets))  # the first name wins
        rows = len(landscape)
        self._ranks = (np.empty(rows), np.empty(rows), np.empty(rows, np.uint16), np.empty(rows, np.uint16))
        self.reset(offsets)

    @property
    def decisions(self) -> Ints:
        return self._ranks[2]

    def margins(self, every: int = 1) -> Floats:
        """How far the best action leads the second, in one of `every` rows."""
        return self._ranks[0][::every] - self._ranks[1][::every]

    def rows_within(self, margin: float) -> Ints:
        return kernels.rows_within(*self._ranks[:2], margin)

    def reset(self, offsets: Floats) -> None:
        self.offsets = offsets.copy()
        self._size = float(np.abs(offsets[np.isfinite(offsets)]).max())
        kernels.rank_rows(self.landscape.values, self.offsets - self._tie_breaks, *self._ranks)

    def move(self, action: int, step: float) -> None:
        self.offsets[action] = self._origin(action) + step
        self._size = max(self._size, abs(self.offsets[action]))
        kernels.rerank_rows(self.landscape.values, self.offsets - self._tie_breaks, action, *self._ranks)

    def best_gap(self, action: int, target: float, low: float = -np.inf, high: float = np.inf) -> Gap:
        """The best steps between `low` and `high`; of equally good ones, those nearest the step `target`."""
        landscape = self.landscape
        line = (
            landscape.values[action],
            self._origin(action) - self._tie_breaks[action],
            action,
            *self._ranks,
        )
        search = (
            self._search_buckets if landscape.additive and len(landscape) > _FEW_ROWS else self._search_sorted
        )
        return search(action, line, target, low, high)

    def step_into(self, gap: Gap, target: float, reach: float) -> float:
        """A step inside the gap: its middle, but no further than `reach` from the end nearest `target`."""
        margin = min((gap.high - gap.low) / 2, reach * self.landscape.scale + 1e3 * self._tolerance)
        if gap.low + margin / 4 < target < gap.high - margin / 4:
            return target
        return gap.low + margin if abs(gap.low - target) < abs(gap.high - target) else gap.high - margin

    def _origin(self, action: int) -> float:
        offset = float(self.offsets[action])
        return offset if offset > -np.inf else 0.0

    @property
    def _tolerance(self) -> float:
        return SAME_POINT * self.landscape.scale + 4 * TIE * self._size

    def _search_sorted(self, action: int, line: Line, target: float, low: float, high: float) -> Gap:
        steps, others = kernels.switch_points(self.landscape.every_row, *line)
        (order, steps), rounding = in_order(steps), self.landscape.rounding
        order = order.astype(np.uint32)
        merits, shortfalls = self.landscape.running_merits(action, order, others)
        here = steps.searchsorted(0.0)
        present, nearer = merits[here], 0.0
        if shortfalls is not None:
            least = -kernels.best_gap(steps, -shortfalls, low, high, target, self._tolerance, 0.0)[2]
            merits = np.where(shortfalls <= least + 1e-13, np.maximum(merits, -1e300), -np.inf)
            nearer = shortfalls[here] - least
        low, high, merit = kernels.best_gap(steps, merits, low, high, target, self._tolerance, rounding)
        if abs(nearer) > 1e-13:
            return Gap(low, high, nearer > 0, nearer > 0)
        return Gap(low, high, merit > present + rounding, merit >= present - rounding and low < high)

    def _search_buckets(self, action: int, line: Line, target: float, low: float, high: float) -> Gap:
        """Sort only the buckets whose bound reaches the best bucket edge."""
        landscape, rounding = self.landscape, self.landscape.rounding
        assert landscape.loss is not None
        prices = (landscape.loss, landscape.loss_rows, landscape.weights)
        grid = (_FINEST_BUCKET * landscape.scale, min(7, len(landscape).bit_length() // 2 - 3))
        buckets, edges, bounds = kernels.bucket_gains(*line, *prices, *grid)
        ends, present = (
            (kernels.bucket_of(low, *grid), kernels.bucket_of(high, *grid)),
            edges[len(bounds) // 2],
        )
        merit = np.inf
        while True:  # again only if the best edge split a tie
            rows, wanted, start, below, above = kernels.promising_rows(
                buckets, edges, bounds, *ends, merit, rounding
            )
            steps, others = kernels.switch_points(rows, *line)
            order, steps = in_order(steps)
            merits = kernels.running_gains(rows.take(order), others.take(order), action, *prices, start)
            limits = (max(low, steps[0]) if below else low, min(high, steps[-1]) if above else high)
            *gap, merit = kernels.best_gap(steps, merits, *limits, target, self._tolerance, rounding)
            if merit >= wanted - rounding:
                return Gap(gap[0], gap[1], merit > present + rounding, merit >= present - rounding)
