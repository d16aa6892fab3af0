"""The best offsets as a mixed-integer program for HiGHS: the benchmark's peer, and an oracle in tests."""

import numpy as np
from scipy import optimize, sparse

_MARGIN = 1e-5


def milp_offsets(values, losses, seconds=None):
    """Offsets, their loss, and whether HiGHS proved it least.

    There is one binary variable for each row and action that beats the row's worst loss: for accuracy, one
    for each row. Where it is 1, that action must lead every other.
    """
    actions = values.shape[1]
    gains = losses.max(axis=1, keepdims=True) - losses
    row, winner = np.nonzero(gains)
    reach = np.ptp(values, axis=1).max() + 1
    choice, rival = np.nonzero(winner[:, None] != np.arange(actions))
    needed = values[row[choice], rival] - values[row[choice], winner[choice]] + _MARGIN
    big = needed + 2 * reach
    lines = np.tile(np.arange(len(choice)), 3)
    columns = np.concatenate([winner[choice], rival, actions + choice])
    matrix = sparse.coo_array(
        (np.concatenate([np.ones_like(big), -np.ones_like(big), -big]), (lines, columns))
    )
    highest = np.concatenate([[0], np.full(actions - 1, reach), np.ones(len(row))])
    result = optimize.milp(
        np.concatenate([np.zeros(actions), -gains[row, winner]]),
        constraints=optimize.LinearConstraint(matrix, needed - big),
        integrality=np.arange(len(highest)) >= actions,
        bounds=optimize.Bounds(np.where(np.arange(len(highest)) < actions, -highest, 0), highest),
        options={"mip_rel_gap": 0} | ({} if seconds is None else {"time_limit": seconds}),
    )
    return result.x[:actions], losses.max(axis=1).sum() + result.fun, result.status == 0
