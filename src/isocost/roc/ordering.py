"""A quicker argsort for many floats."""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import fixed, kernel, stands_in_for

_FEW = 20_000


def in_order(values: Floats) -> tuple[Ints, Floats]:
    """The positions that sort `values`, and the sorted values. Equal values come in no set order.

    NumPy sorts integers several times faster than it argsorts, so each position rides in its float's lowest
    bits. The few floats that differ only there are then put right by a sort that is quick on ordered input.
    """
    if len(values) <= _FEW:
        order = values.argsort()
        return order, values.take(order)
    mask = (1 << len(values).bit_length()) - 1
    keys = _keys(fixed(values.astype(np.float64, copy=False)).view(np.int64), mask)
    keys.sort()
    keys &= mask
    ordered = values.take(keys)
    if (ordered[1:] >= ordered[:-1]).all():
        return keys, ordered
    correction = ordered.argsort(kind="stable")
    return keys.take(correction), ordered.take(correction)


@kernel
def _keys(patterns: Ints, mask: int) -> Ints:
    keys = np.empty(len(patterns), np.int64)
    for place in range(len(patterns)):
        pattern = patterns[place]
        rank = pattern ^ ((pattern >> 63) & 0x7FFFFFFFFFFFFFFF)  # negative floats count downwards
        keys[place] = (rank & ~mask) | place
    return keys


@stands_in_for(_keys)
def _keys_in_numpy(patterns: Ints, mask: int) -> Ints:
    ranks = patterns ^ ((patterns >> 63) & 0x7FFFFFFFFFFFFFFF)
    return np.asarray((ranks & ~mask) | np.arange(len(patterns)))
