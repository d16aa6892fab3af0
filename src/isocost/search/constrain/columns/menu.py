"""The places where each unit of rows could be cut on one line, and what each place comes to."""

from collections.abc import Iterator

import numpy as np

from isocost.base.arrays import Array, Flags, Floats, Ints
from isocost.inputs.labels import code_type
from isocost.roc.ordering import in_order
from isocost.search.constrain.columns.limits import Limit
from isocost.search.problem.problem import Problem

_FEW_ROWS = 500
_PLACES_PER_ROOT = 12  # spaced evenly in angle, these lie a quarter of a standard error apart


class Menu:
    """Rows below their unit's cut get the decision `lower`, and the others `upper`.

    A unit is a segment, or all the rows. Its options are the gaps between its rows, from the lowest cut to
    the highest, and those of all the units lie in one array. Unless the menu is `complete`, gaps too near to
    each other to matter on new rows are left out.
    """

    def __init__(
        self,
        problem: Problem,
        line: Floats,
        decisions: tuple[Ints, Ints],
        units: Ints,
        cuts: Floats,
        *,
        complete: bool,
        resolution: float = 0.0,
    ) -> None:
        """`cuts` has each unit's present cut. Points closer than `resolution` are never split."""
        self.problem, self.decisions, self.units, self.cuts = problem, decisions, units, cuts
        order, line = in_order(line)
        if len(cuts) > 1:
            by_unit = units.astype(code_type(len(cuts))).take(order).argsort(kind="stable")
            order, line = order.take(by_unit), line.take(by_unit)
        sizes = np.bincount(units, minlength=len(cuts))
        ends = np.append(0, sizes.cumsum())
        opens = np.ones(len(line) + 1, bool)
        opens[1:-1] = line[1:] > (line[:-1] + resolution * (1 + abs(line[:-1])) if resolution else line[:-1])
        opens[ends] = True
        edges = opens.nonzero()[0]
        if not complete:
            wanted = np.concatenate(list(_spaced(line, ends, cuts)))
            after = edges.searchsorted(wanted)
            edges = edges[np.union1d(after, after - (edges[after] > wanted))]  # both ends of a tie
        self.firsts = edges.searchsorted(ends) + np.arange(len(ends))  # where each unit's options begin
        self.unit = np.repeat(np.arange(len(cuts)), np.diff(self.firsts))
        places = edges[np.arange(len(self.unit)) - self.unit]  # how many rows lie before each option
        self.below = np.where(places > ends[self.unit], line.take(places - 1), -np.inf)
        self.above = np.where(places < ends[self.unit + 1], line.take(places, mode="clip"), np.inf)
        passed = np.bincount(self.unit, self.above < cuts[self.unit]).astype(np.intp)
        self.present = self.firsts[:-1] + passed
        self._bins = np.empty(len(line), np.intp)  # the first option under which each row is below the cut
        counts = np.diff(places, prepend=0)
        self._bins[order] = np.repeat(np.arange(len(places)), counts)
        self.examples = order.take(places - (counts + 1) // 2, mode="clip")  # a row from each bin's middle
        self._sums: dict[object, Floats] = {}

    def __len__(self) -> int:
        return len(self.unit)

    def total(self, lower: Floats | Flags, upper: Floats | Flags, limit: Limit | None = None) -> Floats:
        """For each option, the sum over its unit's rows of one value or the other; with `limit`, by group."""
        width = 1 if limit is None else len(limit.present)
        bins = self._bins if limit is None else self._bins * width + limit.groups
        below, passed = (
            np.bincount(bins, each, len(self) * width).reshape(-1, width).cumsum(axis=0)
            for each in (lower, upper)
        )
        first, last = self.firsts[self.unit], self.firsts[self.unit + 1] - 1
        total: Floats = (below - below[first]) + (passed[last] - passed)
        return total[:, 0] if limit is None else total

    def follows(self, limit: Limit) -> bool:
        """Whether the units are the limit's groups."""
        return limit.groups is self.units

    def sums(self, limit: Limit) -> Floats:
        """The measure's part and whole: (2, options), or (2, options, groups) unless it `follows`."""
        key = limit.requirement.measure, limit.requirement.column
        if key not in self._sums:
            lower, upper = (limit.counted(self.problem, each) for each in self.decisions)
            by = None if self.follows(limit) else limit
            self._sums[key] = np.array([self.total(*pair, by) for pair in zip(lower, upper, strict=True)])
        return self._sums[key]

    def gains(self, values: Floats) -> Floats:
        """`values` has what each row gains by the upper decision."""
        weights = self.problem.weights
        return self._given_up(
            np.bincount(self._bins, values if weights is None else values * weights, len(self))
        )

    def smooth_gains(self, values: Floats) -> Floats:
        """The same, from values for the `examples` alone."""
        return self._given_up(values * np.bincount(self._bins, self.problem.weights, len(self)))

    def _given_up(self, by_bin: Array) -> Floats:
        passed = by_bin.cumsum()
        gains: Floats = passed[self.firsts[self.unit]] - passed
        return gains

    def observed_gains(self, confusion: Floats) -> Floats:
        """By the labels. An objective that is no sum over rows is taken at its slopes around `confusion`."""
        problem, (lower, upper) = self.problem, self.decisions
        if problem.row_costs is not None:
            return self.gains(problem.paid(lower) - problem.paid(upper))
        slopes = problem.objective.slopes(confusion)
        return self.gains(slopes[problem.codes, upper] - slopes[problem.codes, lower])

    def decided(self, choice: Ints) -> Ints:
        return np.where(self._bins <= choice.take(self.units), *self.decisions)

    def keeps(self, choice: Ints) -> Flags:
        """The units whose present cut lies in the chosen gap."""
        return (self.below[choice] < self.cuts) & (self.cuts <= self.above[choice])


def _spaced(line: Floats, ends: Ints, cuts: Floats) -> Iterator[Ints]:
    for start, end, cut in zip(ends[:-1].tolist(), ends[1:].tolist(), cuts.tolist(), strict=True):
        if end - start <= _FEW_ROWS:
            yield np.arange(start, end + 1)
            continue
        angles = np.linspace(0, np.pi / 2, max(_FEW_ROWS, int(_PLACES_PER_ROOT * (end - start) ** 0.5)))
        places = (np.sin(angles) ** 2 * (end - start)).round().astype(np.intp)
        yield start + np.append(places, line[start:end].searchsorted(cut))
