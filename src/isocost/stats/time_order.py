"""Testing on later rows than were learned from."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from isocost.base.arrays import Floats, Ints


def later_blocks(times: Ints, shares: Floats, groups: Ints | None) -> Iterator[tuple[Ints, Ints]]:
    """A block starts at each share of the rows. It tests what came before it, less the groups that it has."""
    in_order = np.sort(times)
    # An edge is a time, so that rows of one moment stay together.
    edges = in_order[np.round(shares * len(times)).astype(int).clip(max=len(times) - 1)].clip(in_order[0] + 1)
    for start, stop in pairwise([*np.unique(edges), np.inf]):
        earlier, block = times < start, (times >= start) & (times < stop)
        if groups is not None:
            earlier &= ~np.isin(groups, groups[block])
        if earlier.any() and block.any():
            yield np.flatnonzero(earlier), np.flatnonzero(block)


def nothing_earlier(groups: Ints | None) -> str:
    others = "" if groups is None else " of other groups"
    return f"No rows have earlier rows{others} to learn from. Check the column of times."
