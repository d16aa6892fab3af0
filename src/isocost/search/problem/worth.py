"""What rows are worth as evidence, given their weights, counts and groups."""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.inputs.rows import Rows


def weight_unit(rows: Rows) -> float:
    """The weight that counts as one observation's evidence, so that scaling all weights changes nothing."""
    if rows.weights is None or rows.mass is None:
        return 1.0
    return float(rows.weights @ (rows.mass / rows.mass.sum()))


def design_effect(residuals: Floats, rows: Rows) -> float:
    """How many rows give one independent row's evidence, from (classes, rows) residuals that groups share."""
    if rows.groups is None:
        return 1.0
    mass = np.ones(len(rows)) if rows.mass is None else rows.mass / rows.mass.max()
    weighted = (residuals - (residuals @ mass / mass.sum())[:, None]) * mass
    together = sum(float(np.square(np.bincount(rows.groups, row)).sum()) for row in weighted)
    apart = float((np.square(weighted) / copies(rows)).sum())
    count = np.count_nonzero(np.bincount(rows.groups))
    if count == 1 or apart == 0:
        return rows.observations / count
    return max(together / apart * count / (count - 1), 1.0)


def copies(rows: Rows) -> Ints | int:
    """What divides a row's squared total, since each of its observations errs on its own."""
    return 1 if rows.counts is None else np.maximum(rows.counts, 1)
