import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isocost.search.problem.folds import assign_folds, class_sample
from isocost.search.problem.reading import read_problem

seeds = st.integers(0, 10**6)


@given(seeds, st.integers(2, 7))
def test_folds_spread_every_class_evenly(seed, folds):
    codes = np.random.default_rng(seed).choice(4, 83, p=[0.7, 0.2, 0.07, 0.03])
    assigned = assign_folds(codes, None, folds, seed)
    assert np.ptp(np.bincount(assigned)) <= 1
    assert all(np.ptp(np.bincount(assigned[codes == code], minlength=folds)) <= 1 for code in set(codes))
    assert (assigned == assign_folds(codes, None, folds, seed)).all()


@given(seeds)
def test_groups_stay_whole_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    codes, groups, order = rng.integers(0, 3, 120), rng.integers(0, 40, 120) * 2, rng.permutation(120)
    assigned = assign_folds(codes, groups, 5, 0)
    assert all(np.ptp(assigned[groups == group]) == 0 for group in set(groups))
    assert set(assigned) == set(range(5))
    assert (assign_folds(codes[order], groups[order], 5, 0) == assigned[order]).all()


def test_a_sample_keeps_rare_classes_and_the_class_totals():
    y = np.repeat([0, 1], [50_000, 30])
    sample = class_sample(read_problem(y, y * 0.5), 1_000)
    assert len(sample) < 1_000
    assert (sample.codes == 1).sum() == 30
    assert sample.totals == pytest.approx([50_000, 30])
