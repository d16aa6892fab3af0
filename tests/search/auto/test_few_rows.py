import numpy as np

import isocost
from benchmarks.rules.safety_worlds import Cell, World


def test_an_empty_stretch_of_scores_is_no_reason_to_keep_a_risky_cut():
    """No row lies near the default cut, at -9.2, and a dozen rows cannot vouch for odds of 1 in 10,000."""
    logits = np.array([-7.0, -6, -6, -5, -4, -4, -3, -2, -1, 1, 3, 5])
    y = np.array([0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 1])
    rule = isocost.tune(y, logits, kind="logit", objective=isocost.Costs([[0, 1], [10_000, 0]], [0, 1]))
    assert rule.predict([-12.0]).tolist() == [1]


def test_a_matrix_from_fifty_rows_does_not_rule_out_a_costly_class():
    cell = Cell(World(classes=4, share=0.25, distortion="shifted"), rows=50, miss=10_000)
    tuned, default, *_ = cell.costs([3004])  # rows that happen to favour a matrix
    assert tuned < 1.3 * default
