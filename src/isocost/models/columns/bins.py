"""Cutting a numeric column into bins: of equal weight, or where the classes change.

The latter is entropy discretisation with a minimum description length stop: Fayyad and Irani (1993),
"Multi-interval discretization of continuous-valued attributes for classification learning", IJCAI. It looks
at one column at a time. We choose among quantiles, not among all values, and halve the price of a cut.
"""

import math
from itertools import pairwise

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.kernels import each, fixed, fold, inner, kernel, pick
from isocost.base.text import number
from isocost.models.columns.cells import MISSING

MAX_BINS = 1024

_BLOCK = 16_384

# A cut lies a hair below halfway between two training values, so that a new value exactly halfway falls
# on the same side whatever the column's unit.
_HALFWAY = 0.5 - 2.0**-24

# Fayyad and Irani's price for a cut, halved: at full price small tables lose useful columns.
_PRICE = 0.5


def equal_cuts(values: Floats, weights: Floats | None, bins: int) -> Floats:
    """At most ``bins - 1`` cuts that share the weight evenly, and never part equal values."""
    if weights is None:
        ordered, weights = np.sort(values), np.empty(0)
    else:
        order = np.flatnonzero(weights)
        order = order[np.argsort(values[order])]
        ordered, weights = values[order], np.append(0.0, weights[order].cumsum())
    ordered = ordered[: ordered.searchsorted(np.nan)]
    new = np.ones(len(ordered) + 1, bool)
    new[1:-1] = ordered[1:] != ordered[:-1]
    starts = new.nonzero()[0]  # of each run of equal values, and the end
    below = weights[starts] if len(weights) else starts.astype(np.float64)
    firsts = starts[_first_runs(below, bins - 1)]
    low, high = ordered[firsts - 1], ordered[firsts]
    cuts = low * (1 - _HALFWAY) + high * _HALFWAY
    return np.asarray(np.where((low < cuts) & (cuts <= high), cuts, high))


def candidate_bins(weight: float) -> int:
    """How finely to cut a column before `class_cuts` chooses among the cuts."""
    return int(min(max(4 * math.sqrt(weight), 64), MAX_BINS))


def class_cuts(counts: Floats) -> Ints:
    """The bins that begin a merged bin, by recursive entropy splitting of (bins, classes) counts."""
    below = np.zeros((len(counts) + 1, counts.shape[1]))
    np.cumsum(counts, axis=0, out=below[1:])
    edge = np.zeros(len(below), np.bool_)
    _mark_splits(below, edge)
    return edge[:-1].nonzero()[0]


def bin_codes(values: Floats, cuts: Floats) -> Ints:
    """How many cuts are at or below each value, or MISSING."""
    codes = np.zeros(len(values), np.int32)
    _find_bins(fixed(values), cuts, codes)
    return codes


def bin_names(cuts: Floats) -> list[str]:
    if not len(cuts):
        return ["any number"]
    edges = [number(cut) for cut in cuts]
    if len(set(edges)) < len(edges):
        edges = [f"{cut:.12g}" for cut in cuts]
    middle = [f"{low} to {high}" for low, high in pairwise(edges)]
    return [f"under {edges[0]}", *middle, f"{edges[-1]} or more"]


@kernel
def _first_runs(below: Floats, most: int) -> Ints:
    """The run that begins each later bin: the first whose middle is past an even share of what is left."""
    runs, total, run = len(below) - 1, float(below[-1]), 0
    middles, firsts = np.empty(runs), np.empty(most, np.int64)
    for place in each(runs):
        middles[place] = (below[place] + below[place + 1]) / 2
    for placed in range(most):
        spare, start = most - placed, float(below[run])
        even = int(np.searchsorted(middles, start + (total - start) / (spare + 1), "right"))
        run = firsts[placed] = max(run + 1, min(even, runs - spare))
        if run >= runs:
            return firsts[:placed]
    return firsts


@kernel
def _find_bins(values: Floats, cuts: Floats, codes: Ints) -> None:
    """Bisect for a block of rows at once, so that the processor overlaps their look-ups."""
    for start in range(0, len(values), _BLOCK):
        block, lows = values[start : start + _BLOCK], codes[start : start + _BLOCK]
        span = len(cuts) + 1
        while span > 1:
            half = span // 2
            for row in each(len(block)):  # an unsigned index needs no check for wrapping round
                lows[row] += half * (cuts[np.uint32(lows[row] + half - 1)] <= block[row])
            span -= half
        for row in each(len(block)):
            lows[row] = pick(block[row] == block[row], lows[row], MISSING)


@kernel
def _mark_splits(below: Floats, edge: Flags) -> None:
    """Split the leftmost unfinished stretch while the entropy saved pays for describing the cut."""
    start, last = 0, len(below) - 1
    edge[0] = edge[last] = True
    while start < last:
        bins = 1 + int(edge[start + 1 :].argmax())
        # The weight, the total entropy and the classes below each cut, then above it. Cut 0 leaves it whole.
        weights, entropies, classes = np.zeros(2 * bins), np.zeros(2 * bins), np.zeros(2 * bins)
        for cell in each(2 * bins * below.shape[1]):
            part, label = divmod(cell, below.shape[1])
            end = pick(part < bins, 0, bins)
            count = abs(below[start + part - end, label] - below[start + end, label])
            fold(np.add, weights, part, count)
            fold(np.add, entropies, part, -count * np.log(count + (count == 0)))
            fold(np.add, classes, part, 1.0 * (count > 0))
        entropies = (entropies + weights * np.log(weights + (weights == 0))) * (classes > 1)
        left, whole = entropies[:bins] + entropies[bins:], entropies[bins]
        best = (left <= left.min() + 1e-10 * whole).argmax()  # rounding must not choose between equal cuts
        prices = classes * entropies / weights
        price = prices[best] + prices[bins + best] - prices[bins]
        if best and whole - left[best] > _PRICE * (price + _description(classes[bins], bins)):
            edge[start + best] = True
        else:
            start += bins


_find_bins.slowness, _first_runs.slowness, _mark_splits.slowness = 8, 16, 64


@inner
def _description(classes: float, bins: int) -> float:
    """What it costs to say where the cut is, and which classes lie on each side: log(3**classes - 2)."""
    return math.log(bins - 1.0) + classes * math.log(3.0) + math.log(1 - 2 * 3.0**-classes)
