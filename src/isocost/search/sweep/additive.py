"""The line sweep for an objective that adds up over rows, which needs no full sort.

Switch points go into buckets, and only those whose bound reaches the best bucket edge are sorted. It finds
the gap that sorting every row would, and only compiled is it quicker.
"""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import inner, kernel
from isocost.search.sweep.kernels import (
    Losses,
    SweptAction,
    best_gap,
    running_gains,
    switch_point,
    switch_points,
)

OCTAVES = 32


@kernel
def additive_gap(
    line: SweptAction,
    losses: Losses,
    grid: tuple[float, int],
    low: float,
    high: float,
    target: float,
    tolerance: float,
    rounding: float,
) -> tuple[float, float, bool]:
    """The fields of a `Gap`. `grid` has the finest bucket's width, and the bits that divide an octave."""
    buckets, sizes, edges, bounds = bucket_gains(line, losses, grid)
    present, wanted = edges[len(bounds) // 2], -np.inf
    lowest, highest = bucket_of(low, *grid), bucket_of(high, *grid)
    for edge in range(lowest + 1, highest + 1):
        wanted = max(wanted, edges[edge])
    while True:  # again only if the best edge split a tie
        first, last = lowest, highest
        while first < last and bounds[first] < wanted - rounding:
            first += 1
        while first < last and bounds[last] < wanted - rounding:
            last -= 1
        # The nearest filled buckets on either side are added, to mark the ends of the outer gaps.
        below, above = nearest_filled(sizes, first, -1), nearest_filled(sizes, last, 1)
        rows = rows_in(buckets, sizes, below, above)
        steps, others = switch_points(line, rows)
        sort_together(steps, rows, others)
        merits = running_gains(rows, others, line[2], losses, edges[below])
        least = max(low, steps[0]) if below < first else low
        most = min(high, steps[-1]) if above > last else high
        least, most, merit = best_gap(steps, merits, least, most, target, tolerance, rounding)
        if merit >= wanted - rounding:
            # The two are summed in different orders, so the present gap can seem to beat itself.
            return least, most, merit > present + rounding and not least < 0.0 <= most
        wanted = merit


@inner
def sort_together(steps: Floats, rows: Ints, others: Ints) -> None:
    """Shell's sort, which is quick on few rows, and a second quicker to compile than numba's own."""
    stride = len(steps)
    while stride > 1:
        stride = (stride + 1) // 3 | 1
        for start in range(stride, len(steps)):
            step, row, other, place = steps[start], rows[start], others[start], start
            while place >= stride and steps[place - stride] > step:
                before = place - stride
                steps[place], rows[place], others[place] = steps[before], rows[before], others[before]
                place = before
            steps[place], rows[place], others[place] = step, row, other


@inner
def bucket_of(step: float, finest: float, bits: int) -> int:
    """Buckets on a log scale on both sides of zero, read off the float's bits: no range is needed."""
    half, size = OCTAVES << bits, np.float64(abs(step)).view(np.int64) - np.float64(finest).view(np.int64)
    rank = min(max(int(size) >> (52 - bits), 0), half - 1)
    return half - 1 - rank if step < 0 else half + rank


@kernel
def bucket_gains(
    line: SweptAction, losses: Losses, grid: tuple[float, int]
) -> tuple[Ints, Ints, Floats, Floats]:
    """Each row's bucket, the buckets' sizes, the loss saved at each edge, and the most saved inside each."""
    (loss, loss_rows, weights), count = losses, 2 * OCTAVES << grid[1]
    buckets, others = np.empty(len(loss_rows), np.uint16), np.empty(len(loss_rows), np.uint16)
    for row in range(len(buckets)):
        step, others[row] = switch_point(line, np.uintp(row))
        buckets[row] = bucket_of(step, *grid)
    sums, sizes, own = np.zeros((count, 2)), np.zeros(count, np.uint32), loss[line[2]]
    for row, bucket in enumerate(buckets):
        gain = loss[others[row], loss_rows[row]] - own[loss_rows[row]]
        gain = gain * weights[row] if len(weights) else gain
        sums[bucket, 0] += gain
        sums[bucket, 1] += abs(gain)
        sizes[bucket] += 1
    edges, bounds = np.zeros(count + 1), np.empty(count)
    for at in range(count):
        edges[at + 1] = edges[at] + sums[at, 0]
        bounds[at] = edges[at] + (sums[at, 0] + sums[at, 1]) / 2
    return buckets, sizes, edges, bounds


@inner
def nearest_filled(sizes: Ints, start: int, direction: int) -> int:
    """The next bucket with rows, or `start` if there is none that way."""
    for bucket in range(start + direction, len(sizes) if direction > 0 else -1, direction):
        if sizes[bucket]:
            return bucket
    return start


@kernel
def rows_in(buckets: Ints, sizes: Ints, first: int, last: int) -> Ints:
    rows, count = np.empty(int(sizes[first : last + 1].sum()) + 1, np.uint32), 0
    for row in range(len(buckets)):  # writing every row avoids a branch; a difference below 0 wraps round
        rows[np.uint32(count)] = row
        count += int(np.uint16(buckets[row] - first) <= np.uint16(last - first))
    return rows[:count]
