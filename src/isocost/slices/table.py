"""The cumulative table (slice, cut, class), from which any cuts' confusion matrices are read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from isocost.base.arrays import Array, Flags, Floats, Ints
from isocost.base.lazy import lazy
from isocost.base.records import record
from isocost.inputs.labels import code_type
from isocost.roc.ordering import in_order
from isocost.roc.tally import Tally


@record
class Edges:
    """The places where each slice can be cut, rising, with the slices end to end.

    Any cut above an edge's `below`, up to its `above`, parts the rows alike.
    """

    starts: Ints  # each slice's first edge, and then the number of edges
    below: Floats
    above: Floats

    def __len__(self) -> int:
        return len(self.above)

    @lazy
    def slices(self) -> Ints:
        """The slice of each edge."""
        return self.spread(np.arange(len(self.starts) - 1))

    def spread(self, values: Array) -> Array:
        """Each slice's value, at each of its edges."""
        return values.repeat(np.diff(self.starts), axis=0)

    def highest(self, values: Array) -> Array:
        """For each slice."""
        return np.maximum.reduceat(values, self.starts[:-1])

    def tops(self, merits: Floats) -> Flags:
        """The edges with their slice's highest merit."""
        return merits >= self.spread(self.highest(merits))

    def best(self, merits: Floats) -> Ints:
        """Each slice's edge of the highest merit; of several, the last."""
        edges = np.flatnonzero(self.tops(merits))
        return edges[edges.searchsorted(self.starts[1:]) - 1]

    def holding(self, cuts: Floats) -> Ints:
        """Each slice's first edge that leaves out all its rows below its one cut."""
        return self.starts[:-1] + np.add.reduceat(self.above < self.spread(cuts), self.starts[:-1])

    def table(self, weights: Floats) -> "CutTable":
        """`weights` is (edges, classes), with the rows between each edge and the one before it."""
        passed = weights.cumsum(axis=0)
        beyond = self.spread(passed[self.starts[1:] - 1]) - passed
        return CutTable(self.starts, self.below, self.above, beyond, beyond[self.starts[:-1]])


@record
class CutTable(Edges):
    """In place of the classes' weights, the columns may be any sums over rows."""

    beyond: Floats  # (edges, classes): the slice's rows at or above the edge
    totals: Floats  # (slices, classes), with any rows that no cut reaches

    @classmethod
    def of(cls, tally: Tally, class_factors: Floats | float = 1.0) -> Self:
        """One slice, whose edge i has i of the tally's groups below it."""
        beyond = np.zeros((len(tally) + 1, tally.counts.shape[1]))
        np.cumsum((tally.counts * class_factors)[::-1], axis=0, out=beyond[-2::-1])
        below, above = np.append(-np.inf, tally.high), np.append(tally.low, np.inf)
        return cls(np.array([0, len(beyond)]), below, above, beyond, beyond[:1])

    def weighted(self, factors: Floats) -> Self:
        """With each slice's classes times these (slices, classes) factors."""
        return replace(self, beyond=self.beyond * self.spread(factors), totals=self.totals * factors)

    def confusions(self, edges: Ints, ladder: Sequence[int], actions: int) -> Floats:
        """(..., classes, actions), if (..., cuts) rising `edges` of a slice part the actions of `ladder`."""
        totals = self.totals.take(self.starts.searchsorted(edges[..., 0], "right") - 1, axis=0)
        beyond = (self.beyond.take(edges[..., cut], axis=0) for cut in range(edges.shape[-1]))
        return confusions_of([totals, *beyond], ladder, actions)

    def sums(self, cells: Floats | Flags, edges: slice = slice(None)) -> Floats:
        """At each edge, the sum over its slice's rows of `cells`, which is (classes, below and beyond)."""
        lower, upper = 1.0 * cells.T
        sums: Floats = (self.totals @ lower)[self.slices[edges]] + self.beyond[edges] @ (upper - lower)
        return sums


def confusions_of(reaching: Sequence[Floats], ladder: Sequence[int], actions: int) -> Floats:
    """From the (..., classes) weights that get at least each action of `ladder`."""
    *shape, classes = reaching[-1].shape
    # Each cell's values lie together in memory, which makes the objectives several times as fast.
    confusions = np.zeros((classes, actions, *shape)).transpose(*range(2, len(shape) + 2), 0, 1)
    for rung, (own, further) in enumerate(zip(reaching, [*reaching[1:], np.zeros(())], strict=True)):
        column = confusions[..., ladder[rung]]
        np.subtract(own + column if ladder[rung] in ladder[:rung] else own, further, out=column)
    return confusions


@record
class BinnedRows(Edges):
    """Rows in memory, each with the first edge that it lies below."""

    bins: Ints
    examples: Ints  # a row from the middle of each bin

    @classmethod
    def of(
        cls,
        line: Floats,
        slices: Ints | None = None,
        count: int = 1,
        *,
        resolution: float = 0.0,
        wanted: Callable[[Floats, Ints], Ints] | None = None,
    ) -> Self:
        """Scores closer than `resolution` are never parted.

        To thin the edges, `wanted` picks positions, given the sorted scores and each slice's start in them.
        """
        (order, line), ends = in_order(line), np.array([0, len(line)])
        if slices is not None and count > 1:
            by_slice = slices.astype(code_type(count)).take(order).argsort(kind="stable")
            order, line = order.take(by_slice), line.take(by_slice)
            ends = np.append(0, np.bincount(slices, minlength=count).cumsum())
        parted = np.ones(len(line) + 1, bool)
        parted[1:-1] = line[1:] > (line[:-1] + resolution * (1 + abs(line[:-1])) if resolution else line[:-1])
        parted[ends] = True
        gaps = parted.nonzero()[0]
        if wanted is not None:
            after = gaps.searchsorted(positions := wanted(line, ends))
            gaps = gaps[np.union1d(after, after - (gaps[after] > positions))]  # both ends of a tie
        starts = gaps.searchsorted(ends) + np.arange(count + 1)
        own = np.repeat(np.arange(count), np.diff(starts))
        passed = gaps[np.arange(len(own)) - own]  # the rows before each edge
        below = np.where(passed > ends[own], line.take(passed - 1), -np.inf)
        above = np.where(passed < ends[own + 1], line.take(passed, mode="clip"), np.inf)
        bins, sizes = np.empty(len(line), np.intp), np.diff(passed, prepend=0)
        bins[order] = np.repeat(np.arange(len(passed)), sizes)
        return cls(starts, below, above, bins, order.take(passed - (sizes + 1) // 2, mode="clip"))

    def in_bins(self, weights: Array | None, codes: Ints | int = 0, classes: int = 1) -> Floats:
        """(edges, classes): the sum of the rows' `weights`, in the column of each one's code."""
        sums = np.bincount(
            self.bins if classes == 1 else self.bins * classes + codes, weights, len(self) * classes
        )
        return sums.astype(np.float64, copy=False).reshape(-1, classes)

    def summed(self, weights: Floats | None, codes: Ints | int = 0, classes: int = 1) -> CutTable:
        return self.table(self.in_bins(weights, codes, classes))
