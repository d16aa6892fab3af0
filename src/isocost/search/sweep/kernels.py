"""The kernels of the line sweep. Values are (actions, rows); an empty `weights` means 1 for every row.

`pick`, unlike `max` or tuples, compiles to vector instructions.
"""

from typing import Any, TypeAlias

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import each, inner, kernel, pick

# Each row's highest and second highest value, with their offsets, and the actions that have them.
Ranks: TypeAlias = tuple[Floats, Floats, Ints, Ints]
# One action's values, offset and code, and the ranks that it is swept against.
SweptAction: TypeAlias = tuple[Floats, float, int, Ranks]
Losses: TypeAlias = tuple[Floats, Ints, Floats]  # a landscape's loss, loss rows and weights

NOBODY = 65535
MACRO_F1, WEIGHTED_F1, MATTHEWS = range(3)

_BLOCK_ROWS = 1 << 15  # shorter runs of each column defeat the processor's prefetching


def ranks_of(values: Floats, offsets: Floats) -> Ranks:
    rows = values.shape[1]
    ranks = (
        np.full(rows, -np.inf),
        np.full(rows, -np.inf),
        np.zeros(rows, np.uint16),
        np.zeros(rows, np.uint16),
    )
    _rank_rows(values, offsets, ranks)
    return ranks


@kernel
def _rank_rows(values: Floats, offsets: Floats, ranks: Ranks) -> None:
    best, second, leader, runner = ranks
    for start in range(0, values.shape[1], _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        highs, lows, ones, twos = best[start:stop], second[start:stop], leader[start:stop], runner[start:stop]
        for place in range(len(offsets)):
            action, offset, column = np.uint16(place), offsets[place], values[place, start:stop]
            for row in each(len(highs) if offset > -np.inf else 0):
                value, high, low, one, two = column[row] + offset, highs[row], lows[row], ones[row], twos[row]
                leads, follows = value > high, value > low
                twos[row], ones[row] = pick(leads, one, pick(follows, action, two)), pick(leads, action, one)
                lows[row], highs[row] = pick(leads, high, pick(follows, value, low)), pick(leads, value, high)


@kernel
def rerank_rows(values: Floats, offsets: Floats, place: int, ranks: Ranks) -> None:
    """Update what `ranks_of` gave, after one action's offset has changed. Some runners become NOBODY."""
    best, second, leader, runner = ranks
    action, offset, column, nobody = np.uint16(place), offsets[place], values[place], np.uint16(NOBODY)
    for row in each(len(best)):
        value, high, low, one, two = column[row] + offset, best[row], second[row], leader[row], runner[row]
        led = one == action
        high, one = pick(led, low, high), pick(led, two, one)
        two = pick(led | (two == action), nobody, two)  # if it falls below second place, the third is needed
        leads = value > high
        runner[row], leader[row] = pick(leads, one, pick(value >= low, action, two)), pick(leads, action, one)
        second[row], best[row] = pick(leads, high, pick(value > low, value, low)), pick(leads, value, high)


@kernel
def find_runners(values: Floats, offsets: Floats, unknown: Ints, ranks: Ranks) -> None:
    """Fill in the second place of these rows."""
    _, second, leader, runner = ranks
    for at in each(len(unknown)):
        row = np.uint32(unknown[at])
        low, two, one = -np.inf, leader[row], leader[row]
        for other in range(len(offsets)):
            value = pick(one == other, -np.inf, values[other, row] + offsets[other])
            two, low = pick(value > low, np.uint16(other), two), pick(value > low, value, low)
        second[row], runner[row] = low, two


@inner
def switch_point(line: SweptAction, row: Any) -> tuple[Any, Any]:
    """How far the action's offset must rise for it to win a row, and which action wins until then."""
    column, offset, action, (best, second, leader, runner) = line
    led = leader[row] == action
    return pick(led, second[row], best[row]) - (column[row] + offset), pick(led, runner[row], leader[row])


@kernel
def switch_points(line: SweptAction, rows: Ints) -> tuple[Floats, Ints]:
    steps, others = np.empty(len(rows)), np.empty(len(rows), np.uint16)
    for place in each(len(rows)):
        steps[place], others[place] = switch_point(line, rows[place])
    return steps, others


@kernel
def running_gains(rows: Ints, others: Ints, action: int, losses: Losses, start: float) -> Floats:
    """The loss saved as none, one, two... of `rows` switch from their `others` to the action."""
    loss, loss_rows, weights = losses
    gains = np.empty(len(rows) + 1)
    gains[0] = start
    for step in each(len(rows)):
        row = rows[step]
        column = loss_rows[row]
        gain = loss[others[step], column] - loss[action, column]
        gains[step + 1] = gain * weights[row] if len(weights) else gain
    return gains.cumsum()


@inner
def _f1_term(hits: float, predicted: float, actual: float, form: int, least: float) -> tuple[float, float]:
    """An action's F1 times its weight in the mean, and that weight."""
    if actual < 0 or actual + predicted <= least:
        return 0.0, 0.0
    weight = actual if form == WEIGHTED_F1 else 1.0
    return weight * 2 * hits / (actual + predicted), weight


@kernel
def running_margins(
    order: Ints,
    others: Ints,
    place: int,
    owners: Ints,
    weights: Floats,
    hits: Floats,
    predicted: Floats,
    actual: Floats,
    form: int,
) -> Floats:
    """A mean F1 or MCC as rows switch, in constant time for each. `owners` has each row's correct action.

    `hits`, `predicted` and `actual` are by action, before any switch. A negative `actual` marks no class.
    """
    total = agreement = chance = squares = actual_squares = f_sum = classes = 0.0
    terms, present, least = np.zeros(len(hits)), np.zeros(len(hits)), 1e-13 * predicted.sum()
    for action in range(len(hits)):
        total, agreement = total + predicted[action], agreement + hits[action]
        chance += actual[action] * predicted[action]
        squares, actual_squares = squares + predicted[action] ** 2, actual_squares + actual[action] ** 2
        terms[action], present[action] = _f1_term(
            hits[action], predicted[action], actual[action], form, least
        )
        f_sum, classes = f_sum + terms[action], classes + present[action]
    merits = np.empty(len(order) + 1)
    for step in range(len(order) + 1):
        if form != MATTHEWS:
            merits[step] = f_sum / classes
        else:
            spreads = (total**2 - squares, total**2 - actual_squares)
            defined = min(spreads[0], spreads[1]) > 1e-11 * total**2
            merits[step] = (agreement * total - chance) / np.sqrt(spreads[0] * spreads[1]) if defined else 0.0
        if step == len(order):
            break
        row = order[step]
        weight = weights[row] if len(weights) else 1.0
        for side in range(2):
            action, change = (place, weight) if side else (int(others[step]), -weight)
            hit = change * (owners[row] == action)
            agreement, chance = agreement + hit, chance + actual[action] * change
            squares += change * (2 * predicted[action] + change)
            hits[action] += hit
            predicted[action] += change
            term, counted = _f1_term(hits[action], predicted[action], actual[action], form, least)
            f_sum, classes = f_sum + (term - terms[action]), classes + (counted - present[action])
            terms[action], present[action] = term, counted
    return merits


running_margins.slowness = 200


@kernel
def best_gap(
    steps: Floats, merits: Floats, low: float, high: float, target: float, tolerance: float, rounding: float
) -> tuple[float, float, float]:
    """The ends and merit of the best gap in the sorted `steps`; of equal gaps, the one nearest `target`.

    ``merits[g]`` holds before ``steps[g]``. Gaps are clipped to (low, high); narrow ones are ties, not gaps.
    """
    ends, worths = np.empty(len(steps) + 2), np.empty(len(merits))
    ends[0], ends[-1] = low, high
    for place in each(len(steps)):
        step = steps[place]
        ends[place + 1] = pick(step < low, low, pick(step > high, high, step))
    for gap in each(len(merits)):
        below, above = ends[gap], ends[gap + 1]
        width, size = above - below, pick(above > -below, above, -below)
        is_gap = (width == np.inf) | (width > tolerance + 4e-12 * size)
        worths[gap] = pick(is_gap, merits[gap], -np.inf)
    best = worths.max()
    if best == -np.inf:
        return np.nan, np.nan, best
    equals = (worths >= best - rounding).nonzero()[0]
    aways = np.empty(len(equals))
    for place in each(len(equals)):
        aways[place] = np.maximum(ends[equals[place]] - target, target - ends[equals[place] + 1])
    chosen = equals[aways.argmin()]
    return ends[chosen], ends[chosen + 1], merits[chosen]
