"""The kernels of the line sweep. Values are (actions, rows); an empty `weights` means 1 for every row."""

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.kernels import kernel

NOBODY = 65535
OCTAVES = 32
MACRO_F1, MATTHEWS = range(2)

_BLOCK_ROWS = 1024


@kernel
def rank_rows(
    values: Floats, offsets: Floats, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> None:
    """Fill in each row's two highest values with their offsets, and the actions that have them."""
    for start in range(0, values.shape[1], _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        top, next_top, first, next_first = (
            best[start:stop],
            second[start:stop],
            leader[start:stop],
            runner[start:stop],
        )
        for row in range(len(top)):
            top[row] = next_top[row] = -np.inf
            first[row] = next_first[row] = 0
        for place in range(len(offsets)):
            action, offset, column = np.uint16(place), offsets[place], values[place, start:stop]
            for row in range(len(top) if offset > -np.inf else 0):
                value, high, low, one, two = (
                    column[row] + offset,
                    top[row],
                    next_top[row],
                    first[row],
                    next_first[row],
                )
                two = action if value > low else two
                next_first[row] = one if value > high else two
                first[row] = action if value > high else one
                next_top[row] = max(min(value, high), low)
                top[row] = max(value, high)


@kernel
def rerank_rows(
    values: Floats, offsets: Floats, place: int, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> None:
    """Update what `rank_rows` gave, after one action's offset has changed."""
    action, offset, column, nobody = np.uint16(place), offsets[place], values[place], np.uint16(NOBODY)
    unknown = 0
    for row in range(len(best)):
        value, high, low, one, two = column[row] + offset, best[row], second[row], leader[row], runner[row]
        high = low if one == action else high
        ranked = (one == action) | (two == action)
        one = two if one == action else one
        two = nobody if ranked else two  # if the action falls below second place, the third is needed
        two = action if value >= low else two
        two = one if value > high else two
        runner[row], leader[row] = two, action if value > high else one
        second[row], best[row] = max(min(value, high), low), max(value, high)
        unknown += two == nobody
    if not unknown:
        return
    rows, count = np.empty(unknown + 1, np.uint32), 0
    for row in range(len(best)):
        rows[np.uint32(count)] = row
        count += runner[row] == nobody
    for row in rows[:unknown]:
        low, two, one = -np.inf, action, leader[row]
        for other in range(len(offsets)):
            value = values[other, row] + offsets[other]
            value = -np.inf if other == one else value
            two = np.uint16(other) if value > low else two
            low = max(value, low)
        second[row], runner[row] = low, two


@kernel
def switch_points(
    column: Floats, offset: float, place: int, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> tuple[Floats, Ints]:
    """How far the action's offset must rise for it to win each row, and which action wins until then."""
    steps, others, action = np.empty(len(best)), np.empty(len(best), np.uint16), np.uint16(place)
    for row in range(len(best)):
        high, low, one, two = best[row], second[row], leader[row], runner[row]
        steps[row] = (low if one == action else high) - (column[row] + offset)
        others[row] = two if one == action else one
    return steps, others


@kernel
def bucket_steps(steps: Floats, finest: float, bits: int) -> Ints:
    """Buckets on a log scale on both sides of zero, read off the floats' bits: no range is needed."""
    half, shift = OCTAVES << bits, 52 - bits
    base = np.float64(finest).view(np.int64)
    buckets, patterns = np.empty(len(steps), np.uint16), steps.view(np.int64)
    for row in range(len(steps)):
        pattern = patterns[row]
        size = min(max(((pattern & 0x7FFFFFFFFFFFFFFF) - base) >> shift, 0), half - 1)
        buckets[row] = half - 1 - size if pattern < 0 else half + size
    return buckets


@kernel
def bucket_gains(
    buckets: Ints, others: Ints, place: int, loss: Floats, loss_rows: Ints, weights: Floats, count: int
) -> tuple[Floats, Floats]:
    """The loss saved at each bucket edge, and the most that any point in each bucket can save."""
    sums, own = np.zeros((count, 2)), loss[place]
    for row in range(len(buckets)):
        gain = loss[others[row], loss_rows[row]] - own[loss_rows[row]]
        gain = gain * weights[row] if len(weights) else gain
        sums[buckets[row], 0] += gain
        sums[buckets[row], 1] += abs(gain)
    edges, bounds = np.zeros(count + 1), np.empty(count)
    for bucket in range(count):
        edges[bucket + 1] = edges[bucket] + sums[bucket, 0]
        bounds[bucket] = edges[bucket] + (sums[bucket, 0] + sums[bucket, 1]) / 2
    return edges, bounds


@kernel
def rows_in_buckets(buckets: Ints, first: int, last: int) -> tuple[Ints, int]:
    """The rows in these buckets and in the nearest filled one on each side, and the first such bucket."""
    low, high = np.uint16(first), np.uint16(last)
    down = up = np.uint16(NOBODY)
    for row in range(len(buckets)):  # the differences wrap round, so the least are the nearest outside
        down = min(down, np.uint16(np.uint16(low - np.uint16(1)) - buckets[row]))
        up = min(up, np.uint16(np.uint16(buckets[row] - high) - np.uint16(1)))
    low = np.uint16(first - 1 - down) if down < first else low
    width = np.uint16((last + 1 + up if up < NOBODY // 2 else last) - low)
    rows, count = np.empty(len(buckets) + 1, np.uint32), 0
    for row in range(len(buckets)):
        rows[np.uint32(count)] = row
        count += int(np.uint16(buckets[row] - low) <= width)
    return rows[:count], int(low)


@kernel
def running_gains(
    order: Ints, others: Ints, place: int, loss: Floats, loss_rows: Ints, weights: Floats, start: float
) -> Floats:
    """The loss saved as none, one, two... of the rows in `order` switch to the action."""
    gains = np.empty(len(order) + 1)
    gains[0] = start
    for step, row in enumerate(order):
        gain = loss[others[row], loss_rows[row]] - loss[place, loss_rows[row]]
        gains[step + 1] = gains[step] + (gain * weights[row] if len(weights) else gain)
    return gains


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
    """Macro-F1 or MCC as rows switch, in constant time for each. `owners` has each row's correct action.

    `hits`, `predicted` and `actual` are by action, before any switch. A negative `actual` marks no class.
    """
    total = agreement = chance = squares = actual_squares = f_sum = classes = 0.0
    terms, present = np.zeros(len(hits)), np.zeros(len(hits))
    for action in range(len(hits)):
        total += predicted[action]
    least = total * 1e-13
    for action in range(len(hits)):
        agreement, chance = agreement + hits[action], chance + actual[action] * predicted[action]
        squares, actual_squares = squares + predicted[action] ** 2, actual_squares + actual[action] ** 2
        if actual[action] >= 0 and actual[action] + predicted[action] > least:
            terms[action], present[action] = 2 * hits[action] / (actual[action] + predicted[action]), 1.0
        f_sum, classes = f_sum + terms[action], classes + present[action]
    merits = np.empty(len(order) + 1)
    for step in range(len(order) + 1):
        if form == MACRO_F1:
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
            action, change = (place, weight) if side else (int(others[row]), -weight)
            hit = change * (owners[row] == action)
            agreement, chance = agreement + hit, chance + actual[action] * change
            squares += change * (2 * predicted[action] + change)
            hits[action] += hit
            predicted[action] += change
            size = actual[action] + predicted[action]
            counted = 1.0 if actual[action] >= 0 and size > least else 0.0
            term = 2 * hits[action] / size if counted else 0.0
            f_sum, classes = f_sum + (term - terms[action]), classes + (counted - present[action])
            terms[action], present[action] = term, counted
    return merits


@kernel
def best_gap(
    steps: Floats, merits: Floats, low: float, high: float, target: float, tolerance: float, rounding: float
) -> tuple[float, float, float]:
    """The ends and merit of the best gap in the sorted `steps`; of equal gaps, the one nearest `target`.

    ``merits[g]`` holds before ``steps[g]``. Gaps are clipped to (low, high); narrow ones are ties, not gaps.
    """
    chosen_low, chosen_high, chosen, distance = np.nan, np.nan, -np.inf, np.inf
    for gap in range(len(merits)):
        if merits[gap] < chosen - rounding:
            continue
        below = max(steps[gap - 1], low) if gap else low
        above = min(steps[gap], high) if gap < len(steps) else high
        if above - below == np.inf or above - below > tolerance + 4e-12 * max(abs(below), abs(above)):
            away = max(below - target, target - above, 0.0)
            if merits[gap] > chosen + rounding or away < distance:
                chosen_low, chosen_high, chosen, distance = below, above, merits[gap], away
    return chosen_low, chosen_high, chosen
