"""Several cuts on one score: bands for ordered classes, or for actions such as approve, review, decline."""

from dataclasses import dataclass, replace

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.lazy import lazy
from isocost.goal.requirements import total_shortfall
from isocost.roc.tally import Tally, TallySource, Zoom
from isocost.search.cuts.cut import ROUNDING, CutGoal
from isocost.search.problem.problem import Standing

_BATCH_CELLS = 1 << 20
_MOST_BOX_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Bands:
    """The ways to give a tally's groups the actions of `ladder`, in order. A way is a list of edges."""

    tally: Tally
    goal: CutGoal
    ladder: list[int]

    @lazy
    def below(self) -> Floats:
        """Each class's weight below each edge."""
        weighted = self.tally.counts * self.goal.class_factors
        return np.vstack([np.zeros(weighted.shape[1]), weighted.cumsum(axis=0)])

    @lazy
    def believed(self) -> "Bands":
        """The bands that the objective is judged on."""
        goal = self.goal
        return (
            self
            if goal.forecast is None
            else Bands(goal.believed(self.tally), replace(goal, forecast=None), self.ladder)
        )

    def confusions(self, ways: Ints) -> Floats:
        edges = np.column_stack([np.zeros(len(ways), np.intp), ways, np.full(len(ways), len(self.tally))])
        in_bands = np.diff(self.below.take(edges, axis=0), axis=1).transpose(0, 2, 1)
        return in_bands.take(np.argsort(self.ladder), axis=2)

    def best_of(self, ways: Ints) -> tuple[Ints, Standing]:
        """The first of the best of `ways`."""
        step = max(1, _BATCH_CELLS // (len(self.ladder) * self.below.shape[1]))
        shortfalls, merits = np.empty(len(ways)), np.empty(len(ways))
        for start in range(0, len(ways), step):
            confusions = self.confusions(ways[start : start + step])
            shortfalls[start : start + step] = total_shortfall(self.goal.requirements, confusions)
            judged = (
                confusions if self.believed is self else self.believed.confusions(ways[start : start + step])
            )
            merits[start : start + step] = self.goal.objective.merit(judged)
        nearest = np.flatnonzero(shortfalls <= shortfalls.min() + ROUNDING)
        best = nearest[merits[nearest].argmax()]
        return ways[best], Standing(float(merits[best]), float(shortfalls[best]))

    def gain_table(self, merit: float) -> Floats | None:
        """A table whose sum over the rows is positive exactly for the ways that beat `merit`."""
        objective, totals = self.goal.objective, self.below[-1]
        if (ratio := objective.ratio_tables(totals)) is not None:
            return ratio[0] - merit * ratio[1]
        if (loss := objective.loss_table(totals)) is None:
            return None
        lowest = self.confusions(np.zeros((1, len(self.ladder) - 1), dtype=np.intp))[0]
        return float((lowest * loss).sum() / totals.sum() + objective.merit(lowest) - merit) - loss

    def maximize(self, table: Floats) -> Ints:
        """The way with the highest sum of `table`, by dynamic programming."""
        totals = [np.zeros(len(self.below))]
        for lower, upper in zip(self.ladder, self.ladder[1:], strict=False):
            totals.append(
                np.maximum.accumulate(totals[-1]) + self.below @ (table[:, lower] - table[:, upper])
            )
        edges = [len(self.tally)]
        for total in totals[:0:-1]:
            edges.append(int(total[: edges[-1] + 1].argmax()))
        return np.array(edges[:0:-1])

    def polish(self, way: Ints) -> tuple[Ints, Standing]:
        """Move one edge at a time to its best place, pushing its neighbours along, until none improves."""
        way, standing = self.best_of(way[None])
        places, moved, edge = np.arange(len(self.tally) + 1)[:, None], 0, 0
        while edge < moved + len(way):
            before = np.arange(len(way)) - edge % len(way)
            ways = np.clip(
                way, np.where(before < 0, 0, places), np.where(before > 0, len(self.tally), places)
            )
            tried, result = self.best_of(ways)
            if result.beats(standing):
                way, standing, moved = tried, result, edge
            edge += 1
        return way, standing

    def highest(self, table: Floats, low: Ints, high: Ints) -> Floats:
        """An upper bound on the sum of `table`, for boxes in which each cut lies between two edges."""
        steps = (table[:, self.ladder[:-1]] - table[:, self.ladder[1:]]).T
        bound = np.full(len(low), self.below[-1] @ table[:, self.ladder[-1]])
        for cut, step in enumerate(steps):
            bound += self.below.take(high[:, cut], axis=0) @ np.maximum(step, 0)
            bound += self.below.take(low[:, cut], axis=0) @ np.minimum(step, 0)
        return bound


def best_bands(source: TallySource, goal: CutGoal, ladder: list[int]) -> tuple[Tally, Ints, bool]:
    """A tally, the best edges in it, and whether they are proven best."""
    zoom = Zoom(source)
    bands = Bands(zoom.tally, goal, ladder)
    bounded = bands.gain_table(0.0) is not None
    if bounded and goal.requirements:
        return _meet_requirements(zoom, bands)
    bands = Bands(source.distinct(), goal, ladder)
    way = _unconstrained(bands)
    if bounded:
        return bands.tally, way, True
    if (len(bands.tally) + 1) ** len(way) > _BATCH_CELLS:
        return bands.tally, bands.polish(way)[0], False
    ways = np.indices((len(bands.tally) + 1,) * len(way)).reshape(len(way), -1).T
    return bands.tally, bands.best_of(ways[(np.diff(ways, axis=1) >= 0).all(axis=1)])[0], True


def _unconstrained(bands: Bands) -> Ints:
    """Exact for sums and, by Dinkelbach's iteration, for ratios of sums. Otherwise the most accurate way."""
    objective = bands.goal.objective
    first = objective.loss_table(bands.below[-1])
    way, standing = bands.best_of(bands.maximize(1.0 * objective.correct if first is None else -first)[None])
    while first is None and (table := bands.gain_table(standing.merit)) is not None:
        tried, result = bands.best_of(bands.maximize(table)[None])
        if result.merit <= standing.merit + ROUNDING:
            break
        way, standing = tried, result
    return way


def _meet_requirements(zoom: Zoom, bands: Bands) -> tuple[Tally, Ints, bool]:
    """Branch and bound over the tally, which is refined wherever a better way may lie inside a group."""
    way = _unconstrained(bands)
    while True:
        way, groups, proven = _search_boxes(bands, way, zoom.open)
        if not groups.size:
            settled = proven and not bands.best_of(way[None])[1].shortfall
            return bands.tally, way if settled else bands.polish(way)[0], proven
        starts = np.append(bands.tally.low, np.nan)[way]  # NaN sorts last
        zoom.look_into(groups)
        bands, way = Bands(zoom.tally, bands.goal, bands.ladder), zoom.tally.low.searchsorted(starts)


def _search_boxes(bands: Bands, way: Ints, open_groups: Flags) -> tuple[Ints, Ints, bool]:
    """The best way, the groups that may hide a better one, and whether no box had to be dropped.

    A box gives each cut a range of positions: 2i is edge i, and 2i + 1 is the inside of group i.
    """
    way, standing = bands.best_of(way[None])
    low: Ints = np.zeros((1, len(way)), np.intp)
    high: Ints = low + 2 * len(bands.tally)
    points, proven = [], True
    most = _MOST_BOX_CELLS // (len(way) * bands.below.shape[1])
    while len(low):
        tried, result = bands.best_of(np.maximum.accumulate((low + high + 1) // 4, axis=1))
        if result.beats(standing):
            way, standing = tried, result
        kept = np.flatnonzero(_promising(bands, standing, low, high))
        if len(kept) > most:
            kept, proven = kept[np.argsort(np.abs(low[kept] - 2 * way).sum(axis=1))[: most // 8]], False
        low, high = low[kept], high[kept]
        single = (low == high).all(axis=1)
        points.append(low[single])
        low, high = _halve(low[~single], high[~single])
    left = np.concatenate(points)
    mixed = np.append(open_groups, False)
    left = left[_promising(bands, standing, left, left) & (mixed[left // 2] | (left % 2 == 0)).all(axis=1)]
    return way, left[left % 2 == 1] // 2, proven


def _promising(bands: Bands, standing: Standing, low: Ints, high: Ints) -> Flags:
    """The boxes that may hold a way that meets the requirements and beats `standing`."""
    low, high, total = low // 2, (high + 1) // 2, bands.below[-1].sum()
    promising = np.ones(len(low), dtype=bool)
    for requirement in bands.goal.requirements:
        whole = 1.0 * requirement.measure.whole
        allowance = requirement.allowance(-bands.highest(-whole, low, high))
        promising &= bands.highest(requirement.slack_table, low, high) >= allowance - 1e-12 * total
        promising &= bands.highest(whole, low, high) > 0
    if not standing.shortfall and (table := bands.believed.gain_table(standing.merit)) is not None:
        promising &= bands.believed.highest(table, low, high) > ROUNDING * total * np.abs(table).max()
    return promising


def _halve(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Split each box across its widest side, and keep the cuts in order."""
    widest = np.arange(low.shape[1]) == (high - low).argmax(axis=1)[:, None]
    middle = (low + high) // 2
    low, high = (
        np.vstack([low, np.where(widest, middle + 1, low)]),
        np.vstack([np.where(widest, middle, high), high]),
    )
    low, high = np.maximum.accumulate(low, axis=1), np.minimum.accumulate(high[:, ::-1], axis=1)[:, ::-1]
    possible = (low <= high).all(axis=1)
    return low[possible], high[possible]
