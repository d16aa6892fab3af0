import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, RepeatedStratifiedKFold, TimeSeriesSplit

from isocost import InputError
from isocost.inputs.rows import Rows
from isocost.stats.splits import Splits

seeds = st.integers(0, 10**6)


def observations(part, origin=None, size=30):
    """How many observations of each aggregated row a part has."""
    return np.bincount(part.rows if origin is None else origin[part.rows], part.counts, size).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_those_of_scikit_learn(seed):
    codes = np.random.default_rng(seed).choice(4, 200, p=[0.1, 0.2, 0.6, 0.1])
    ours = Splits.of(Rows(200, codes), 5, repeats=2, seed=seed)
    theirs = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed).split(codes, codes)
    assert [[*map(list, pair)] for pair in ours.pairs()] == [[*map(list, pair)] for pair in theirs]
    assert (ours.repeats, ours.test_to_train) == (2, 0.25)


@given(seeds, st.integers(2, 7))
def test_inner_folds_spread_every_class_evenly(seed, folds):
    codes = np.random.default_rng(seed).choice(4, 83, p=[0.7, 0.2, 0.07, 0.03])
    tests = [test.rows for test in Splits.dealt(Rows(83, codes), folds, seed).tests()]
    assert sorted(np.concatenate(tests)) == list(range(83))
    assert np.ptp([len(test) for test in tests]) <= 1
    assert np.ptp([np.bincount(codes[test], minlength=4) for test in tests], axis=0).max() <= 1


@given(seeds, st.sampled_from([5, "holdout", "loo", GroupKFold(3)]))
def test_groups_stay_whole_in_any_row_order(seed, cv):
    rng = np.random.default_rng(seed)
    rows = Rows(120, rng.integers(0, 3, 120), groups=rng.integers(0, 40, 120) * 2)
    shuffled = rows.take(rng.permutation(120))
    for (train, test), (_, other) in zip(Splits.of(rows, cv), Splits.of(shuffled, cv), strict=True):
        assert not set(rows.groups[train.rows]) & set(rows.groups[test.rows])
        assert set(rows.groups[test.rows]) == set(shuffled.groups[other.rows])


@given(seeds, st.sampled_from([3, "holdout"]), st.sampled_from(["plain", "groups", "time"]))
def test_counts_give_the_splits_of_the_expanded_rows(seed, cv, column):
    rng = np.random.default_rng(seed)
    counts, codes = rng.integers(0, 6, 30), rng.integers(0, 3, 30)
    extra = {} if column == "plain" else {column: rng.integers(0, 12, 30)}
    origin = np.arange(30).repeat(counts)
    short = Splits.of(Rows(30, codes, counts=counts, **extra), cv, seed=seed)
    long = Splits.of(Rows(30, codes, **extra).take(origin), cv, seed=seed)
    assert [[observations(part) for part in split] for split in short] == [
        [observations(part, origin) for part in split] for split in long
    ]
    assert (short.test_to_train, short.repeats) == (long.test_to_train, 1)


def test_huge_counts_are_not_expanded_and_a_rare_class_is_still_spread():
    splits = Splits.of(Rows(3, np.array([0, 0, 1]), counts=np.array([10**13, 10**12, 5])), 5)
    dealt = np.array([observations(test, size=3) for test in splits.tests()])
    assert dealt.sum(axis=0).tolist() == [10**13, 10**12, 5]
    assert dealt[:, 2].tolist() == [1] * 5


def test_leave_one_out_of_counts_leaves_one_observation_out():
    splits = Splits.of(Rows(3, np.array([0, 1, 1]), counts=np.array([4, 0, 1])), "loo")
    assert [[observations(part, size=3) for part in split] for split in splits] == [
        [[3, 0, 1], [4, 0, 0]],
        [[4, 0, 0], [0, 0, 1]],
    ]


def test_time_order_learns_only_from_earlier_rows_of_other_groups():
    rng = np.random.default_rng(0)
    rows = Rows(300, rng.integers(0, 2, 300), groups=rng.integers(0, 200, 300), time=rng.integers(0, 9, 300))
    for train, test in Splits.of(rows, 3).pairs():
        assert rows.time[train].max() < rows.time[test].min()
        assert not set(rows.groups[train]) & set(rows.groups[test])


@pytest.mark.parametrize(
    ("cv", "columns", "message"),
    [
        (1, {}, "number of folds"),
        ("five", {}, "number of folds"),
        ([], {}, "no splits"),
        ([([0, 1], [1, 2])], {}, "trains on"),
        ([([0], [99])], {}, "positions below 12"),
        (KFold(5), {"groups": np.arange(12) // 4}, "both sides"),
        (TimeSeriesSplit(2), {"time": -np.arange(12)}, "later rows"),
        ("loo", {"time": np.arange(12)}, "later rows"),
        (3, {"time": np.zeros(12)}, "earlier rows"),
        (3, {"groups": np.zeros(12, int)}, "two groups"),
    ],
)
def test_splits_that_would_leak_or_test_nothing_are_refused(cv, columns, message):
    with pytest.raises(InputError, match=message):
        Splits.of(Rows(12, np.arange(12) % 2, **columns), cv)
