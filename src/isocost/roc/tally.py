"""The one sort-and-count under every curve and cut. Tallies of separate chunks of rows add up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import fixed, in_threads, kernel, row_parts, stands_in_for
from isocost.roc.ordering import in_order

_LEAST_ROWS_PER_THREAD = 100_000
_FEW_ROWS = 2_000  # sorting these is quicker than bucketing them
_MOST_BUCKETS = 4_096
_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class Tally:
    """Rows in groups of rising score: each group's lowest and highest score, and its weight by class.

    Groups do not overlap, and rows of weight zero are left out.
    """

    low: Floats
    high: Floats
    counts: Floats  # (groups, classes)

    def __len__(self) -> int:
        return len(self.low)

    @staticmethod
    def merged(tallies: Sequence["Tally"]) -> "Tally":
        """The tally of several chunks together. Groups that overlap become one."""
        low = np.concatenate([tally.low for tally in tallies])
        order = np.argsort(low, kind="stable")
        if not len(order):
            return tallies[0]
        low = low[order]
        high = np.maximum.accumulate(np.concatenate([tally.high for tally in tallies])[order])
        starts = np.flatnonzero(np.append(True, low[1:] > high[:-1]))
        counts = np.add.reduceat(np.concatenate([tally.counts for tally in tallies])[order], starts)
        return Tally(low[starts], high[np.append(starts[1:], len(high)) - 1], counts)


class TallySource(Protocol):
    """Rows that can be tallied ever more finely, whether they are in memory or not."""

    def tally(self) -> Tally:
        """A quick tally. Narrowing and tallying again must end with one score in each group."""

    def narrowed(self, low: float, high: float) -> "TallySource":
        """The rows with scores from `low` to `high`, inclusive."""

    def distinct(self) -> Tally:
        """A group for each distinct score."""


class Zoom:
    """A tally of all the rows, which is made finer within an ever narrower range of scores."""

    def __init__(self, source: TallySource, *, distinct: bool = False) -> None:
        self._source = source
        self.tally = source.distinct() if distinct else source.tally()
        self.open = self.tally.low < self.tally.high  # the groups that can still be looked into

    def look_into(self, groups: Ints) -> None:
        """Tally afresh from the first of these open groups to the last. All others are closed for good."""
        old, first, last = self.tally, int(groups.min()), int(groups.max())
        self._source = self._source.narrowed(float(old.low[first]), float(old.high[last]))
        new = self._source.tally()
        pairs = ((old.low, new.low), (old.high, new.high), (old.counts, new.counts))
        self.tally = Tally(*(np.concatenate([a[:first], b, a[last + 1 :]]) for a, b in pairs))
        self.open = np.zeros(len(self.tally), dtype=bool)
        self.open[first : first + len(new)] = new.low < new.high


@dataclass(frozen=True, eq=False)
class Line:
    """Rows in memory, with one score each."""

    scores: Floats
    codes: Ints
    weights: Floats | None
    classes: int
    stubborn: bool = False  # bucketing did not halve these rows, so they are sorted instead

    def __len__(self) -> int:
        return len(self.scores)

    def tally(self) -> Tally:
        if self.stubborn or len(self) <= _FEW_ROWS:
            return self.distinct()
        sample = np.sort(self.scores[:: len(self) // 512])
        if sample[0] == -np.inf or sample[-1] == np.inf:
            sample = np.append(sample[np.isfinite(sample)], np.zeros(int(np.isinf(sample).all())))
        first, lower, upper, last = (
            float(sample[int(len(sample) * at)]) for at in (0.004, 0.25, 0.75, 0.996)
        )
        if lower < upper:  # long tails go in the two outer buckets, which are looked into if need be
            first, last = max(first, lower - 4 * (upper - lower)), min(last, upper + 4 * (upper - lower))
        return self.buckets(first, last, min(_MOST_BUCKETS, int(2 * len(self) ** 0.5)))

    def buckets(self, first: float, last: float, count: int) -> Tally:
        """Buckets of equal width from `first` to `last`, both finite, and one beyond each end."""
        density = min(max(count / 2 / max(last / 2 - first / 2, 1e-300), 1e-300), 1e300)
        scores, codes, weights = self._arrays()

        def fill(rows: slice) -> Floats:
            return _fill_buckets(
                scores[rows], codes[rows], weights[rows], first, density, count + 2, self.classes
            )

        table, *others = in_threads(fill, self._parts())
        for other in others:
            np.minimum(table[:, 0], other[:, 0], out=table[:, 0])
            np.maximum(table[:, 1], other[:, 1], out=table[:, 1])
            table[:, 2:] += other[:, 2:]
        table = table.compress(table[:, 0] <= table[:, 1], axis=0)
        return Tally(table[:, 0], table[:, 1], table[:, 2:].copy())

    def narrowed(self, low: float, high: float) -> "Line":
        def inside(rows: slice) -> Ints:
            scores = self.scores[rows]
            return np.add(((scores >= low) & (scores <= high)).nonzero()[0], int(rows.start))

        rows = np.concatenate(in_threads(inside, self._parts()))
        return self._take(rows, stubborn=2 * len(rows) > len(self))

    def distinct(self) -> Tally:
        if self.classes == 2 and self.weights is None and len(self) > _FEW_ROWS:
            scores, counts = _merge_classes(*self.sorted_by_class())
        else:
            order, ordered = in_order(self.scores)
            scores, counts = _count_in_order(ordered, *self._arrays()[1:], order, self.classes)
        return Tally(scores, scores, counts)

    def sorted_by_class(self) -> list[Floats]:
        """The sorted scores of class 0 and of class 1. NumPy sorts values far faster than indices."""
        scores, codes, _ = self._arrays()
        both, zeros = _split_classes(scores, codes)
        halves = [both[:zeros], both[zeros:]]
        run = in_threads if len(self) > _LEAST_ROWS_PER_THREAD else map
        list(run(np.ndarray.sort, halves))
        return halves

    def _parts(self) -> list[slice]:
        return row_parts(len(self), least=_LEAST_ROWS_PER_THREAD, most_parts=4)

    def _take(self, rows: Ints | slice, stubborn: bool = False) -> "Line":
        weights = None if self.weights is None else self.weights[rows]
        return Line(self.scores[rows], self.codes[rows], weights, self.classes, stubborn)

    def _arrays(self) -> tuple[Floats, Ints, Floats]:
        weights = _NO_WEIGHTS if self.weights is None else self.weights
        return fixed(self.scores), fixed(self.codes), fixed(weights)


@kernel
def _fill_buckets(
    scores: Floats, codes: Ints, weights: Floats, first: float, density: float, count: int, classes: int
) -> Floats:
    """For each bucket: its lowest score, its highest, and then its weight by class."""
    table = np.zeros((count, 2 + classes))
    for empty in range(count):
        table[empty, 0], table[empty, 1] = np.inf, -np.inf
    for row in range(len(scores)):
        weight = weights[row] if len(weights) else 1.0
        if weight > 0:
            score = np.float64(scores[row])
            bucket = np.uint32(min(max((score - first) * density + 1.0, 0.0), count - 1.0))
            table[bucket, 0] = min(table[bucket, 0], score)
            table[bucket, 1] = max(table[bucket, 1], score)
            table[bucket, np.uint32(2) + codes[row]] += weight
    return table


@stands_in_for(_fill_buckets)
def _fill_buckets_in_numpy(
    scores: Floats, codes: Ints, weights: Floats, first: float, density: float, count: int, classes: int
) -> Floats:
    kept = weights > 0 if len(weights) else slice(None)
    scores, table = scores[kept].astype(np.float64, copy=False), np.empty((count, 2 + classes))
    buckets = ((scores - first) * density + 1.0).clip(0.0, count - 1.0).astype(np.intp)
    table[:, :2] = np.inf, -np.inf
    np.minimum.at(table[:, 0], buckets, scores)
    np.maximum.at(table[:, 1], buckets, scores)
    table[:, 2:] = _by_class(buckets, count, codes[kept], classes, weights[kept])
    return table


def _by_class(groups: Ints, count: int, codes: Ints, classes: int, weights: Floats) -> Floats:
    sums = np.bincount(groups * classes + codes, weights if len(weights) else None, count * classes)
    return sums.astype(np.float64, copy=False).reshape(count, classes)


@kernel
def _count_in_order(
    ordered: Floats, codes: Ints, weights: Floats, order: Ints, classes: int
) -> tuple[Floats, Floats]:
    distinct, counts = np.empty(len(order)), np.zeros((len(order), classes))
    groups = 0
    for place, row in enumerate(order):
        weight = weights[row] if len(weights) else 1.0
        if weight > 0:
            if groups == 0 or ordered[place] > distinct[groups - 1]:
                distinct[groups] = ordered[place]
                groups += 1
            counts[groups - 1, codes[row]] += weight
    return distinct[:groups], counts[:groups]


@stands_in_for(_count_in_order)
def _count_in_order_in_numpy(
    ordered: Floats, codes: Ints, weights: Floats, order: Ints, classes: int
) -> tuple[Floats, Floats]:
    if len(weights):
        kept = weights[order] > 0
        ordered, order, weights = ordered[kept], order[kept], weights[order[kept]]
    new = np.ones(len(order), bool)
    new[1:] = ordered[1:] > ordered[:-1]
    distinct = ordered[new].astype(np.float64, copy=False)
    return distinct, _by_class(new.cumsum() - 1, len(distinct), codes[order], classes, weights)


@kernel
def _split_classes(scores: Floats, codes: Ints) -> tuple[Floats, int]:
    """Class 0's scores, then class 1's. Writing each score to both ends avoids a branch."""
    both = np.empty_like(scores)
    front, back = 0, len(scores) - 1
    for row in range(len(scores)):
        both[np.uint64(front)] = both[np.uint64(back)] = scores[row]
        code = int(codes[row])
        front += 1 - code
        back -= code
    return both, front


@stands_in_for(_split_classes)
def _split_classes_in_numpy(scores: Floats, codes: Ints) -> tuple[Floats, int]:
    zeros = scores.compress(codes == 0)
    return np.concatenate([zeros, scores.compress(codes)[::-1]]), len(zeros)


@kernel
def _merge_classes(zeros: Floats, ones: Floats) -> tuple[Floats, Floats]:
    size = len(zeros) + len(ones)
    distinct, counts = np.empty(size), np.empty((size, 2))
    zero = one = groups = 0
    while zero + one < size:
        score = min(zeros[zero] if zero < len(zeros) else np.inf, ones[one] if one < len(ones) else np.inf)
        zeros_before, ones_before = zero, one
        while zero < len(zeros) and zeros[zero] == score:
            zero += 1
        while one < len(ones) and ones[one] == score:
            one += 1
        distinct[groups], counts[groups, 0], counts[groups, 1] = score, zero - zeros_before, one - ones_before
        groups += 1
    return distinct[:groups], counts[:groups]


@stands_in_for(_merge_classes)
def _merge_classes_in_numpy(zeros: Floats, ones: Floats) -> tuple[Floats, Floats]:
    both = np.concatenate([zeros, ones])
    order, codes = both.argsort(kind="stable"), np.repeat([0, 1], [len(zeros), len(ones)])
    return _count_in_order_in_numpy(both[order], codes, _NO_WEIGHTS, order, 2)
