"""The compiled loops of the neighbour search. `neighbours.py` explains the arrays and checks them."""

from typing import Any

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import kernel, stands_in_for

BATCH = 64  # queries that walk the tree together, and so share each leaf while it is in the cache
COLUMNS_AT_ONCE = 4

_STRIDE = 16  # a long list is moved in blocks, with vector instructions
_CELLS_AT_ONCE = 1 << 15
_RELATIVE_TIE = 1e-13
_FLOAT32_ERROR = 2.0**-22


@kernel
def search(
    tree: tuple[Floats, Floats, Ints, Floats],
    metric: tuple[Floats, Floats, Floats, float],
    queries: tuple[Floats, Floats, Floats, Ints],
    k: int,
    bounds: Floats,
    found: tuple[Floats, Ints, Ints],
) -> None:
    """Find each query's `k` nearest points and all that tie with them, nearest first.

    The count of a query whose ties do not fit in `found` becomes -1. `bounds` is working space for one leaf.
    """
    leaves, boxes, leaf_points, points = tree
    scales, weights, caps, tie = metric
    values, sketches, slacks, homes = queries
    distances, neighbours, counts = found
    width, leaf_size = leaves.shape[1], leaves.shape[2]
    first_leaf = len(boxes) // 2
    stretch = 1 + width * _FLOAT32_ERROR
    gaps = np.empty(BATCH, np.float32)
    limits, dropped = np.empty(BATCH, np.float32), np.empty(BATCH, np.float64)
    stack = np.empty(64, np.int64)

    for batch in range(len(sketches)):
        start = batch * BATCH
        size = min(BATCH, len(values) - start)
        for lane in range(BATCH):
            limits[lane] = np.inf if lane < size else -1.0
            dropped[lane] = np.inf
        middle = homes[start + size // 2]
        stack[0], stack[1], depth = 1, 0, 2  # node 0 stands for each query's own leaf
        while depth:
            depth -= 1
            node = stack[depth]
            if node and not _reaches_box(boxes, node, sketches, batch, caps, limits, gaps):
                continue
            if 0 < node < first_leaf:
                below, side = node, first_leaf
                while below:
                    below, side = below >> 1, side >> 1
                near = 2 * node + (middle & side != 0)  # the side that the batch's own leaf takes
                stack[depth], stack[depth + 1] = near ^ 1, near
                depth += 2
                continue
            for lane in range(size):
                query = start + lane
                leaf = node - first_leaf if node else homes[query]
                if node and (gaps[lane] > limits[lane] or leaf == homes[query]):
                    continue
                limit = limits[lane]
                if not _reaches_leaf(leaves, leaf, sketches, batch, lane, caps, limit, bounds):
                    continue
                count = counts[query]
                for place in range(leaf_size):
                    if bounds[place] > limit:
                        continue
                    point = leaf_points[leaf, place]
                    if point >= len(points):
                        continue
                    distance = _distance(points, point, values, query, scales, weights)
                    if count == distances.shape[1]:
                        dropped[lane] = min(dropped[lane], max(distance, distances[query, count - 1]))
                        if distance >= distances[query, count - 1]:
                            continue
                        count -= 1
                    _insert(distances, neighbours, query, count, distance, point)
                    count += 1
                    if count >= k:
                        reach = distances[query, k - 1] * (1 + _RELATIVE_TIE) + tie
                        while distances[query, count - 1] > reach:
                            count -= 1
                        limit = np.float32(reach * stretch + slacks[query])
                counts[query], limits[lane] = count, limit
        for lane in range(size):
            if dropped[lane] <= distances[start + lane, k - 1] * (1 + _RELATIVE_TIE) + tie:
                counts[start + lane] = -1


@stands_in_for(search, compiling_seconds=1.5, most_cells=100_000)
def _search_in_numpy(tree: Any, metric: Any, queries: Any, k: int, _: Floats, found: Any) -> None:
    """Points at the very same distance may come in another order, which `Found.order_ties` settles."""
    columns, (scales, weights, _, tie), (distances, neighbours, counts) = tree[3].T.copy(), metric, found
    step, room = max(1, _CELLS_AT_ONCE // len(tree[3])), min(distances.shape[1], len(tree[3]))
    for start in range(0, len(counts), step):
        values, rows = queries[0][start : start + step], slice(start, start + step)
        every = np.zeros((len(values), len(tree[3])))
        for place, column in enumerate(columns):
            gaps = np.abs(column - values[:, place, None])
            scaled = gaps * scales[place]
            every += (
                scaled
                if scaled.max() < np.inf
                else np.where(scaled < np.inf, scaled, weights[place] * (gaps != 0))
            )
        nearest = every.argpartition(room - 1, axis=1)[:, :room]
        nearest = np.take_along_axis(nearest, np.take_along_axis(every, nearest, 1).argsort(axis=1), 1)
        neighbours[rows, :room], distances[rows, :room] = nearest, np.take_along_axis(every, nearest, 1)
        within = (every <= distances[rows, k - 1, None] * (1 + _RELATIVE_TIE) + tie).sum(axis=1)
        counts[rows] = np.where(within > room, -1, within)


@kernel
def _distance(
    points: Floats, point: int, values: Floats, query: int, scales: Floats, weights: Floats
) -> float:
    distance = 0.0
    for column in range(len(scales)):
        gap = abs(points[point, column] - values[query, column])
        scaled = gap * scales[column]  # infinite for overlap, and NaN for a blank
        distance += scaled if scaled < np.inf else weights[column] * (gap != 0)
    return distance


@kernel
def _insert(distances: Floats, neighbours: Ints, query: int, count: int, distance: float, point: int) -> None:
    """Keep the query's list sorted. Unsigned positions spare the checks for negative ones."""
    slot, one, stride = np.uint64(count), np.uint64(1), np.uint64(_STRIDE)
    while slot >= stride and distances[query, slot - stride] > distance:
        slot -= stride
    moved = np.uint64(count) - slot
    for step in range(moved):
        distances[query, slot + moved - step] = distances[query, slot + moved - step - one]
    for step in range(moved):
        neighbours[query, slot + moved - step] = neighbours[query, slot + moved - step - one]
    while slot and distances[query, slot - one] > distance:
        distances[query, slot], neighbours[query, slot] = (
            distances[query, slot - one],
            neighbours[query, slot - one],
        )
        slot -= one
    distances[query, slot], neighbours[query, slot] = distance, point


@kernel
def _reaches_box(
    boxes: Floats, node: int, sketches: Floats, batch: int, caps: Floats, limits: Floats, gaps: Floats
) -> bool:
    """Put each query's least distance to the node in `gaps`, and say whether any is within its limit."""
    if boxes[node, 0, 0] != boxes[node, 0, 0]:  # a node without points
        return False
    zero = np.float32(0)
    for lane in range(len(gaps)):
        gaps[lane] = zero
    for column in range(len(caps)):
        low, high, cap = boxes[node, 0, column], boxes[node, 1, column], caps[column]
        for lane in range(len(gaps)):
            below, above = low - sketches[batch, column, lane], sketches[batch, column, lane] - high
            gap = below if below > above else above
            gap = gap if gap < cap else cap
            gaps[lane] += gap if gap > zero else zero
    reached = False
    for lane in range(len(gaps)):
        reached |= gaps[lane] <= limits[lane]
    return reached


@kernel
def _reaches_leaf(
    leaves: Floats,
    leaf: int,
    sketches: Floats,
    batch: int,
    lane: int,
    caps: Floats,
    limit: float,
    bounds: Floats,
) -> bool:
    """Put one query's least distance to each point in `bounds`, and say whether any is within `limit`."""
    for place in range(len(bounds)):
        bounds[place] = 0
    for step in range(len(caps) // COLUMNS_AT_ONCE):
        a, b, c, d = 4 * step, 4 * step + 1, 4 * step + 2, 4 * step + 3
        at_a, at_b = sketches[batch, a, lane], sketches[batch, b, lane]
        at_c, at_d = sketches[batch, c, lane], sketches[batch, d, lane]
        cap_a, cap_b, cap_c, cap_d = caps[a], caps[b], caps[c], caps[d]
        for place in range(len(bounds)):
            gap_a, gap_b = abs(leaves[leaf, a, place] - at_a), abs(leaves[leaf, b, place] - at_b)
            gap_c, gap_d = abs(leaves[leaf, c, place] - at_c), abs(leaves[leaf, d, place] - at_d)
            # Written so that a blank (NaN) gives the cap.
            first = (gap_a if gap_a < cap_a else cap_a) + (gap_b if gap_b < cap_b else cap_b)
            second = (gap_c if gap_c < cap_c else cap_c) + (gap_d if gap_d < cap_d else cap_d)
            bounds[place] += first + second
    reached = False
    for place in range(len(bounds)):
        reached |= bounds[place] <= limit
    return reached


@kernel
def cast_votes(
    found: tuple[Floats, Ints, Ints],
    copies: Ints,
    classes: Ints,
    left_out: Ints,
    k: int,
    by_distance: bool,
    tie: float,
    votes: Floats,
    totals: Floats,
) -> None:
    """Fill in each neighbour's vote, and each class's total times the number of rows tied for last.

    Rows that tie for the last places share them. The factor keeps majority totals whole, and so exact.
    One copy of the point `left_out` does not vote.
    """
    distances, neighbours, counts = found
    for query in range(len(counts)):
        own, rows, last = left_out[query], 0, 0.0
        for slot in range(counts[query]):
            rows += copies[neighbours[query, slot]] - (neighbours[query, slot] == own)
            last = distances[query, slot]
            if rows >= k:
                break
        margin = last * _RELATIVE_TIE + tie
        nearer, tied, exact, end = 0, 0, 0, 0
        while end < counts[query] and distances[query, end] <= last + margin:
            rows = copies[neighbours[query, end]] - (neighbours[query, end] == own)
            nearer += rows if distances[query, end] < last - margin else 0
            tied += rows if distances[query, end] >= last - margin else 0
            exact += rows if distances[query, end] <= tie else 0
            end += 1
        for slot in range(end):
            point, distance = neighbours[query, slot], distances[query, slot]
            vote = float(copies[point] - (point == own))
            vote *= tied if distance < last - margin else min(k - nearer, tied)
            if by_distance and exact:
                vote = vote if distance <= tie else 0.0
            elif by_distance and vote:
                vote /= distance
            votes[query, slot] = vote / tied
            totals[query, classes[point]] += vote


@stands_in_for(cast_votes)
def _cast_votes_in_numpy(
    found: Any,
    copies: Ints,
    classes: Ints,
    left_out: Ints,
    k: int,
    by_distance: bool,
    tie: float,
    *out: Floats,
) -> None:
    (votes, totals), counts = out, found[2][:, None]
    filled = np.arange(votes.shape[1]) < counts
    distances, points = np.where(filled, found[0], np.inf), np.where(filled, found[1], 0)
    rows = (copies[points] - (points == left_out[:, None])) * filled
    last = np.take_along_axis(
        distances, np.minimum((rows.cumsum(1) < k).sum(1, keepdims=True), counts - 1), 1
    )
    margin = last * _RELATIVE_TIE + tie
    near, within = distances < last - margin, distances <= last + margin
    nearer, tied = ((rows * some).sum(axis=1, keepdims=True) for some in (near, within & ~near))
    cast = 1.0 * rows * np.where(near, tied, np.minimum(k - nearer, tied))
    if by_distance:
        exact = (rows * (within & (distances <= tie))).any(axis=1, keepdims=True)
        cast = np.where(exact | (cast == 0), cast * (distances <= tie), cast / distances)
    votes[within] = (cast / tied)[within]
    np.add.at(totals, (within.nonzero()[0], classes[points[within]]), cast[within])
