"""The kernels of the line sweep. Values are (actions, rows); an empty `weights` means 1 for every row.

Single conditional expressions, unlike `max` or tuples, compile to vector instructions.
"""

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.kernels import kernel, list_kernel, plain_kernel, stands_in_for

NOBODY = 65535
MACRO_F1, WEIGHTED_F1, MATTHEWS = range(3)

_BLOCK_ROWS = 1 << 15  # shorter runs of each column defeat the processor's prefetching


@kernel
def rank_rows(
    values: Floats, offsets: Floats, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> None:
    """Fill in each row's two highest values with their offsets, and the actions that have them."""
    for start in range(0, values.shape[1], _BLOCK_ROWS):
        stop = start + _BLOCK_ROWS
        highs, lows, ones, twos = best[start:stop], second[start:stop], leader[start:stop], runner[start:stop]
        for row in range(len(highs)):
            highs[row] = lows[row] = -np.inf
            ones[row] = twos[row] = 0
        for place in range(len(offsets)):
            action, offset, column = np.uint16(place), offsets[place], values[place, start:stop]
            for row in range(len(highs) if offset > -np.inf else 0):
                value, high, low, one, two = column[row] + offset, highs[row], lows[row], ones[row], twos[row]
                two = action if value > low else two
                low = value if value > low else low
                twos[row] = one if value > high else two
                ones[row] = action if value > high else one
                lows[row] = high if value > high else low
                highs[row] = value if value > high else high


@stands_in_for(rank_rows)
def _rank_rows_in_numpy(
    values: Floats, offsets: Floats, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> None:
    totals = values + offsets[:, None]
    leader[:], best[:] = totals.argmax(axis=0), totals.max(axis=0)
    totals[leader, np.arange(len(best))] = -np.inf
    runner[:], second[:] = totals.argmax(axis=0), totals.max(axis=0)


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
        low = value if value > low else low
        runner[row] = two
        leader[row] = action if value > high else one
        second[row] = high if value > high else low
        best[row] = value if value > high else high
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
            low = value if value > low else low
        second[row], runner[row] = low, two


@stands_in_for(rerank_rows)
def _rerank_rows_in_numpy(
    values: Floats, offsets: Floats, place: int, best: Floats, second: Floats, leader: Ints, runner: Ints
) -> None:
    value, led = values[place] + offsets[place], leader == place
    high, one = np.where(led, second, best), np.where(led, runner, leader)
    two = np.where(value >= second, place, np.where(led | (runner == place), NOBODY, runner))
    runner[:], leader[:] = np.where(value > high, one, two), np.where(value > high, place, one)
    second[:], best[:] = np.where(value > high, high, np.maximum(value, second)), np.maximum(value, high)
    rows = np.flatnonzero(runner == NOBODY)
    totals = values[:, rows] + offsets[:, None]
    totals[leader[rows], np.arange(len(rows))] = -np.inf
    second[rows] = totals.max(axis=0)
    runner[rows] = np.where(second[rows] > -np.inf, totals.argmax(axis=0), place)


@kernel
def rows_within(best: Floats, second: Floats, margin: float) -> Ints:
    """The rows whose best action leads by less than `margin`."""
    rows, count = np.empty(len(best) + 1, np.uint32), 0
    for row in range(len(best)):
        rows[np.uint32(count)] = row
        count += int(best[row] - second[row] < margin)
    return rows[:count]


@stands_in_for(rows_within)
def _rows_within_in_numpy(best: Floats, second: Floats, margin: float) -> Ints:
    return np.flatnonzero(best - second < margin).astype(np.uint32)


@kernel
def switch_point(
    value: float, action: int, best: float, second: float, leader: int, runner: int
) -> tuple[float, int]:
    """How far the action's offset must rise for it to win a row, and which action wins until then."""
    return (second if leader == action else best) - value, runner if leader == action else leader


@kernel
def switch_points(
    rows: Ints,
    column: Floats,
    offset: float,
    action: int,
    best: Floats,
    second: Floats,
    leader: Ints,
    runner: Ints,
) -> tuple[Floats, Ints]:
    steps, others = np.empty(len(rows)), np.empty(len(rows), np.uint16)
    for place, row in enumerate(rows):
        steps[place], others[place] = switch_point(
            column[row] + offset, action, best[row], second[row], leader[row], runner[row]
        )
    return steps, others


@stands_in_for(switch_points)
def _switch_points_in_numpy(
    rows: Ints, column: Floats, offset: float, action: int, *ranks: Array
) -> tuple[Floats, Ints]:
    best, second, leader, runner = (each.take(rows) for each in ranks)
    led = leader == action
    return np.where(led, second, best) - (column.take(rows) + offset), np.where(led, runner, leader)


@kernel
def running_gains(
    rows: Ints, others: Ints, action: int, loss: Floats, loss_rows: Ints, weights: Floats, start: float
) -> Floats:
    """The loss saved as none, one, two... of `rows` switch from their `others` to the action."""
    gains = np.empty(len(rows) + 1)
    gains[0] = start
    for step, row in enumerate(rows):
        gain = loss[others[step], loss_rows[row]] - loss[action, loss_rows[row]]
        gains[step + 1] = gains[step] + (gain * weights[row] if len(weights) else gain)
    return gains


@stands_in_for(running_gains)
def _running_gains_in_numpy(
    rows: Ints, others: Ints, action: int, loss: Floats, loss_rows: Ints, weights: Floats, start: float
) -> Floats:
    gains = loss[others, loss_rows[rows]] - loss[action, loss_rows[rows]]
    return np.append(start, gains * weights[rows] if len(weights) else gains).cumsum()


@plain_kernel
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
    terms, present = np.zeros(len(hits)), np.zeros(len(hits))
    for action in range(len(hits)):
        total += predicted[action]
    least = total * 1e-13
    for action in range(len(hits)):
        agreement, chance = agreement + hits[action], chance + actual[action] * predicted[action]
        squares, actual_squares = squares + predicted[action] ** 2, actual_squares + actual[action] ** 2
        if actual[action] >= 0 and actual[action] + predicted[action] > least:
            present[action] = actual[action] if form == WEIGHTED_F1 else 1.0
            terms[action] = present[action] * 2 * hits[action] / (actual[action] + predicted[action])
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
            size = actual[action] + predicted[action]
            counted = 1.0 if actual[action] >= 0 and size > least else 0.0
            counted *= actual[action] if form == WEIGHTED_F1 else 1.0
            term = counted * 2 * hits[action] / size if counted else 0.0
            f_sum, classes = f_sum + (term - terms[action]), classes + (counted - present[action])
            terms[action], present[action] = term, counted
    return merits


@list_kernel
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
