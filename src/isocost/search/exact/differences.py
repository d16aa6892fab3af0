"""Regions of offsets that are given by limits on their differences.

Cell ``[p, q]`` of a region is the most that ``offset[p] - offset[q]`` may be; it may be infinite.
"""

import numpy as np

from isocost.base.arrays import Floats, Ints

CLEARANCE = 0.5e-9  # times the scale: switch points closer than twice this are never split


def leads(values: Floats, winners: Ints, losses: Floats | None = None) -> Floats:
    """The region in which each row's winner beats every other action or, given losses, every dearer one."""
    region = np.full((values.shape[1],) * 2, np.inf)
    values = np.asfortranarray(values)  # so that taking rows does not copy it again and again
    for winner in np.flatnonzero(np.bincount(winners)):
        rows = np.flatnonzero(winners == winner)
        won = values.T.take(rows, axis=1)
        lead = won[winner] - won
        if losses is not None:
            lost = losses.T.take(rows, axis=1)
            lead[lost <= lost[winner]] = np.inf
        region[:, winner] = lead.min(axis=1)
    np.fill_diagonal(region, 0.0)
    return region


def tightest_cycle(region: Floats) -> tuple[float, list[int]]:
    """The cycle of limits with the least mean, which is the widest margin that all limits can keep at once.

    This is Karp's algorithm. Without a cycle the margin is infinite.
    """
    count = len(region)
    edges = np.where(np.eye(count, dtype=bool), np.inf, region)
    walks, before = np.zeros((count + 1, count)), np.zeros((count + 1, count), np.intp)
    for length in range(1, count + 1):
        longer = walks[length - 1][:, None] + edges
        walks[length], before[length] = longer.min(axis=0), longer.argmin(axis=0)
    ends = np.flatnonzero(np.isfinite(walks[count]))
    if not len(ends):
        return np.inf, []
    means = (walks[count, ends] - walks[:count, ends]) / np.arange(count, 0, -1)[:, None]
    walk = [int(ends[means.max(axis=0).argmin()])]
    while (previous := int(before[count + 1 - len(walk), walk[-1]])) not in walk:
        walk.append(previous)
    cycle = walk[walk.index(previous) :][::-1]
    return float(edges[cycle, np.roll(cycle, -1)].mean()), cycle


def point_inside(region: Floats, scale: float, shares: Floats | None = None) -> Floats:
    """Offsets well inside a region, and otherwise near each other.

    Actions are placed in falling order of `shares`. Each goes as near to the weighted mean of those
    before it as the middle half of its range allows.
    """
    count = len(region)
    shares = np.ones(count) if shares is None else shares
    margin = min(max(tightest_cycle(region)[0], 0.0) / 2, scale / 4)
    region = _closed(region - margin * (1 - np.eye(count)))
    order = np.argsort(-shares, kind="stable")
    offsets = np.zeros(count)
    for place, action in enumerate(order[1:], 1):
        placed = order[:place]
        low = (offsets[placed] - region[placed, action]).max()
        high = (offsets[placed] + region[action, placed]).min()
        padding = min((high - low) / 4, scale / 4)
        neutral = np.average(offsets[placed], weights=shares[placed])
        offsets[action] = min(max(neutral, low + padding), high - padding)
    return offsets


def _closed(region: Floats) -> Floats:
    for via in range(len(region)):
        np.minimum(region, region[:, [via]] + region[via], out=region)
    return region
