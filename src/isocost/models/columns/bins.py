"""Cutting a numeric column into bins: of equal weight, or where the classes change."""

import math
from bisect import bisect
from typing import Any

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.kernels import MOST_INTERPRETED, fixed, inner, kernel, stands_in_for
from isocost.base.text import number
from isocost.models.columns.cells import MISSING

MAX_BINS = 1024

_BLOCK = 256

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
        ordered, weights = values[order], weights[order]
    return _place_cuts(ordered[: np.searchsorted(ordered, np.nan)], weights, bins - 1)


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
    middle = [f"{edges[place]} to {edges[place + 1]}" for place in range(len(edges) - 1)]
    return [f"under {edges[0]}", *middle, f"{edges[-1]} or more"]


@kernel
def _place_cuts(ordered: Floats, weights: Floats, most: int) -> Floats:
    """Empty `weights` count each value once."""
    cuts, left, gaps = np.empty(most), 0.0, 0
    for row in range(len(ordered)):
        left += weights[row] if len(weights) else 1.0
        gaps += row > 0 and ordered[row] != ordered[row - 1]
    placed, held, row = 0, 0.0, 0
    while row < len(ordered) and placed < len(cuts):
        first, run = row, 0.0
        while row < len(ordered) and ordered[row] == ordered[first]:
            run += weights[row] if len(weights) else 1.0
            row += 1
        if first > 0:
            spare = len(cuts) - placed
            if gaps <= spare or (held + run / 2) * (spare + 1) > left:
                low, high = ordered[first - 1], ordered[first]
                cut = low * (1 - _HALFWAY) + high * _HALFWAY
                cuts[placed] = cut if low < cut <= high else high
                placed, left, held = placed + 1, left - held, 0.0
            gaps -= 1
        held += run
    return cuts[:placed]


@stands_in_for(_place_cuts, most_cells=MOST_INTERPRETED)
def _place_cuts_in_numpy(ordered: Floats, weights: Floats, most: int) -> Floats:
    """Without weights the sums are exact, so each cut can be found by bisection."""
    if len(weights):
        return np.asarray(_place_cuts.py_func(ordered.tolist(), weights.tolist(), most))  # type: ignore[attr-defined]
    edges = np.r_[0, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, len(ordered)]
    starts, middles = edges.tolist(), ((edges[:-1] + edges[1:]) / 2).tolist()
    run, firsts = 0, []
    for spare in range(most, 0, -1):
        even = bisect(middles, starts[run] + (len(ordered) - starts[run]) / (spare + 1))
        if (run := max(run + 1, min(even, len(middles) - spare))) >= len(middles):
            break
        firsts.append(starts[run])
    low, high = ordered[np.array(firsts, int) - 1], ordered[firsts]
    cuts = low * (1 - _HALFWAY) + high * _HALFWAY
    return np.where((low < cuts) & (cuts <= high), cuts, high)


@kernel
def _find_bins(values: Floats, cuts: Floats, codes: Ints) -> None:
    """Bisect for a block of rows at once, so that the processor overlaps their look-ups."""
    for start in range(0, len(values), _BLOCK):
        block, lows = values[start : start + _BLOCK], codes[start : start + _BLOCK]
        span = len(cuts) + 1
        while span > 1:
            half = span // 2
            for row in range(len(block)):  # an unsigned index needs no check for wrapping round
                lows[row] += half * (cuts[np.uint32(lows[row] + half - 1)] <= block[row])
            span -= half
        for row in range(len(block)):
            lows[row] = lows[row] if block[row] == block[row] else MISSING


@stands_in_for(_find_bins)
def _find_bins_in_numpy(values: Floats, cuts: Floats, codes: Ints) -> None:
    codes[:] = np.where(np.isnan(values), MISSING, cuts.searchsorted(values, side="right"))


@kernel
def _entropy(below: Floats, start: Any, stop: Any) -> tuple[float, float, int]:
    """The total entropy, the weight and the number of classes of the bins from `start` up to `stop`."""
    entropy, weight, classes = 0.0, 0.0, 0
    for label in range(below.shape[1]):
        count = below[stop, label] - below[start, label]
        if count > 0:
            entropy -= count * math.log(count)
            weight += count
            classes += 1
    return (entropy + weight * math.log(weight) if classes > 1 else 0.0), weight, classes


@kernel
def _mark_splits(below: Floats, edge: Flags) -> None:
    """Split the leftmost unfinished stretch while the entropy saved pays for describing the cut."""
    start, last = np.int64(0), len(below) - 1  # a literal 0 would compile _entropy twice
    edge[0] = edge[last] = True
    while start < last:
        stop = start + 1
        while not edge[stop]:
            stop += 1
        whole, weight, classes = _entropy(below, start, stop)
        split, least, price = start, whole, 0.0
        for middle in range(start + 1, stop):
            low, low_weight, low_classes = _entropy(below, start, middle)
            high, high_weight, high_classes = _entropy(below, middle, stop)
            if low + high < least - 1e-10 * whole:  # rounding must not choose between equal cuts
                split, least = np.int64(middle), low + high
                price = low_classes * low / low_weight + high_classes * high / high_weight
        if split > start and _pays(whole, least, weight, classes, price, int(stop - start)):
            edge[split] = True
        else:
            start = stop


@inner
def _pays(whole: float, least: float, weight: float, classes: int, price: float, bins: int) -> bool:
    patterns = classes * math.log(3.0) + math.log(1 - 2 * math.exp(-classes * math.log(3.0)))
    return whole - least > _PRICE * (price + (math.log(bins - 1.0) + patterns - classes * whole / weight))


@stands_in_for(_mark_splits)
def _mark_splits_in_numpy(below: Floats, edge: Flags) -> None:
    edge[[0, -1]], waiting = True, [(0, len(below) - 1)]
    for start, stop in waiting:
        counts = np.array([below[start:stop] - below[start], below[stop] - below[start:stop]])
        weights, classes = counts.sum(axis=2), (counts > 0).sum(axis=2)
        own = (counts * np.log(counts, where=counts > 0, out=np.zeros_like(counts))).sum(axis=2)
        entropies = np.where(classes > 1, weights * np.log(weights) - own, 0.0)
        whole, *others = entropies.sum(axis=0).tolist() or [0.0]
        split, least = 0, whole
        for middle, entropy in enumerate(others, 1):
            if entropy < least - 1e-10 * whole:
                split, least = middle, entropy
        price = (classes * entropies / weights)[:, split].sum() if split else 0.0
        if split and _pays(whole, least, weights[1, 0], classes[1, 0], price, stop - start):
            edge[start + split] = True
            waiting += [(start, start + split), (start + split, stop)]
