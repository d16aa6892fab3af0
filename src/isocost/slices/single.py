"""The best single cut for two classes, exactly, without sorting all the rows.

It is branch and bound over buckets of scores. The objective must be quasi-convex in the two classes' counts,
as every named one is. A cut inside a bucket can then do no better than the bucket's best corner, which takes
all of one class and none of the other, so only buckets whose corners reach the best edge are looked into.
"""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.objectives import UserFunction
from isocost.roc.tally import TallySource, Zoom
from isocost.slices.criterion import ROUNDING, Criterion, tied_for_best
from isocost.slices.table import CutTable, confusions_of


def best_edge(
    source: TallySource, criterion: Criterion, ladder: list[int], default: float
) -> tuple[CutTable, int]:
    """A table, and its best edge between the two actions of `ladder`; of several, that nearest `default`."""
    zoom = Zoom(source, distinct=isinstance(criterion.objective, UserFunction))

    def confusions(table: CutTable) -> Floats:
        """(3, edges, classes, actions): at each edge, and with either class of the next group below it."""
        beyond = table.beyond.T[None].repeat(3 if zoom.open.any() else 1, axis=0)
        for code, corner in enumerate(beyond[1:]):
            corner[code, :-1] = table.beyond[1:, code]
        return confusions_of([table.totals, beyond.swapaxes(1, 2)], ladder, len(criterion.objective.actions))

    while True:
        tables = criterion.tables(zoom.tally)
        shortfalls, merits = criterion.judge(tables, confusions)
        at_edges = shortfalls[:, 0].sum(axis=0)
        best, least, bound = (
            tied_for_best(at_edges, merits[0]),
            at_edges.min(),
            -_best_corner(-shortfalls).sum(axis=0),
        )
        better = (_best_corner(merits) >= merits[0, best].min()) & (bound <= least + ROUNDING)
        promising = zoom.open & (better | (bound < least - ROUNDING))
        if not promising.any():
            return tables.counted, _nearest(tables.counted, best, default)
        zoom.look_into(promising.nonzero()[0])


def _best_corner(values: Floats) -> Floats:
    """For each group, the highest of the values at its two edges and its two other corners."""
    best: Floats = np.maximum(values.max(axis=-2)[..., :-1], values[..., 0, 1:])
    return best


def _nearest(table: CutTable, edges: Ints, default: float) -> int:
    after = int(table.above[edges].searchsorted(default))
    if after in (0, len(edges)):
        return int(edges[-1] if after else edges[0])
    lower, upper = map(int, edges[after - 1 : after + 1])
    return lower if default - float(table.above[lower]) < float(table.below[upper]) - default else upper
