"""The ways of splitting rows into training and test sets."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import model_selection as splitters

from isocost.base.arrays import Ints
from isocost.base.errors import InputError
from isocost.base.text import counted
from isocost.estimators.handing import read_split
from isocost.search.problem.folds import assign_folds
from isocost.stats.time_order import later_blocks, nothing_earlier
from isocost.study.dataset import Dataset

MAX_REPEATS = 10_000

DEFAULT_FOLDS = 10
_DEFAULT_TEST_SIZE = 1 / 3


class CannotSplitError(InputError):
    """The rows are too few, or all of one group or moment."""


@dataclass(frozen=True, eq=False)
class Plan:
    """Splits that are fixed once, so that every model gets the same ones."""

    description: str
    rows: int
    tested: Ints  # the test rows of all the splits, end to end
    starts: Ints  # where each split begins in `tested`, and where the last one ends
    trained: list[Ints] | None = None  # None: each split trains on all the other rows

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __iter__(self) -> Iterator[tuple[Ints, Ints]]:
        for split, (start, stop) in enumerate(pairwise(self.starts)):
            test = self.tested[start:stop]
            yield np.delete(np.arange(self.rows), test) if self.trained is None else self.trained[split], test

    @property
    def leaves_one_out(self) -> bool:
        return self.trained is None and len(self) == len(self.tested) and len(self) >= self.rows

    @property
    def test_to_train(self) -> float:
        total = (
            len(self) * self.rows - len(self.tested) if self.trained is None else sum(map(len, self.trained))
        )
        return len(self.tested) / total


def make_plan(
    rows: Dataset, cv: Any, *, repeats: int = 1, test_size: float | None = None, seed: int = 0
) -> Plan:
    """Interpret `evaluate`'s arguments."""
    cv = read_scheme(cv, test_size)
    _check_repeats(repeats, random=(cv == "holdout" or isinstance(cv, int)) and rows.times is None)
    if (len(rows) if rows.groups is None else len(np.unique(rows.groups))) < 2:
        raise CannotSplitError(
            f"Two or more {'rows' if rows.groups is None else 'groups'} are needed to test on."
        )
    if not isinstance(cv, int | str):
        return _given_splits(rows, cv)
    if rows.times is not None or cv == "time":
        return _in_time_order(rows, cv, test_size)
    if cv == "loo":
        return _leave_one_out(rows)
    if cv == "holdout":
        return _holdout(rows, test_size or _DEFAULT_TEST_SIZE, repeats, seed)
    return _folds(rows, int(cv), repeats, seed)


def read_scheme(cv: Any, test_size: float | None = None, what: str = "cv") -> Any:
    """A number of folds, "holdout", "loo", "time", or the user's own splits."""
    if cv is None:
        cv = DEFAULT_FOLDS if test_size is None else "holdout"
    if isinstance(cv, splitters.LeaveOneOut) or (isinstance(cv, str) and cv == "leave-one-out"):
        cv = "loo"
    named = isinstance(cv, str) and cv in ("holdout", "loo", "time")
    counts = isinstance(cv, int | np.integer) and cv >= 2
    if not (
        named or counts or (not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)))
    ):
        raise InputError(
            f'{what} must be a number of folds (2 or more), "holdout", "loo", "time", a scikit-learn '
            f"splitter, or pairs of training and test rows; got {cv!r}."
        )
    if test_size is not None and not (named and cv == "holdout"):
        raise InputError('test_size goes with cv="holdout" only. Leave one of them out.')
    if test_size is not None and not (isinstance(test_size, float) and 0 < test_size < 1):
        raise InputError(f"test_size must be a share between 0 and 1, such as 0.25; got {test_size!r}.")
    return int(cv) if counts else cv if named or hasattr(cv, "split") else list(cv)


def _check_repeats(repeats: int, *, random: bool) -> None:
    if not isinstance(repeats, int | np.integer) or not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"repeats must be a whole number from 1 to {MAX_REPEATS:,}; got {repeats!r}.")
    if repeats > 1 and not random:
        raise InputError("repeats needs random splits: folds or a holdout, without time order.")


def _plan(description: str, rows: Dataset, tests: list[Ints], trained: list[Ints] | None = None) -> Plan:
    return Plan(description, len(rows), np.concatenate(tests), np.cumsum([0, *map(len, tests)]), trained)


def _described(name: str, rows: Dataset, repeats: int = 1) -> str:
    return (
        name + ("" if rows.groups is None else " by groups") + (f", {repeats} times" if repeats > 1 else "")
    )


def _leave_one_out(rows: Dataset) -> Plan:
    if rows.groups is None:
        return Plan("leave-one-out", len(rows), np.arange(len(rows)), np.arange(len(rows) + 1))
    sizes = np.bincount(rows.groups)
    starts = np.append(0, sizes[sizes > 0].cumsum())
    return Plan("leave-one-group-out", len(rows), np.argsort(rows.groups, kind="stable"), starts)


def _folds(rows: Dataset, folds: int, repeats: int, seed: int) -> Plan:
    if rows.groups is None and folds <= np.bincount(rows.codes).max():
        splitter = splitters.RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=seed)
        with warnings.catch_warnings():  # a class with fewer rows than folds is handled
            warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
            tests = [test for _, test in splitter.split(rows.codes, rows.codes)]
    else:  # scikit-learn refuses such small classes, and can leave a fold of groups empty
        dealt = (assign_folds(rows.codes, rows.groups, folds, seed + repeat) for repeat in range(repeats))
        tests = [np.flatnonzero(assigned == fold) for assigned in dealt for fold in np.unique(assigned)]
    name = f"stratified {len(tests) // repeats}-fold cross-validation"
    return _plan(_described(name, rows, repeats), rows, tests)


def _holdout(rows: Dataset, share: float, repeats: int, seed: int) -> Plan:
    sizes = np.bincount(rows.codes)
    sizes = sizes[sizes > 0]
    units = len(rows) if rows.groups is None else len(np.unique(rows.groups))
    held = min(max(round(share * units), 1), units - 1)
    stratified = rows.groups is None and sizes.min() > 1 and min(held, units - held) >= len(sizes)
    plain = splitters.ShuffleSplit if rows.groups is None else splitters.GroupShuffleSplit
    splitter = (splitters.StratifiedShuffleSplit if stratified else plain)(
        repeats, test_size=held, random_state=seed
    )
    tests = [np.sort(test) for _, test in splitter.split(rows.codes, rows.codes, rows.groups)]
    name = f"{'stratified ' if stratified else ''}holdout of {held / units:.0%}"
    return _plan(_described(name, rows, repeats), rows, tests)


def _in_time_order(rows: Dataset, cv: int | str, test_size: float | None) -> Plan:
    if cv == "loo":
        raise InputError("Leave-one-out would learn from later rows. With time, use folds or a holdout.")
    times = np.arange(len(rows)) if rows.times is None else rows.times
    if cv == "holdout":
        shares = np.array([1 - (test_size or _DEFAULT_TEST_SIZE)])
    else:
        blocks = min(cv if isinstance(cv, int) else DEFAULT_FOLDS, len(rows) - 1)
        shares = np.arange(1, blocks + 1) / (blocks + 1)
    splits = list(later_blocks(times, shares, rows.groups))
    if not splits:
        raise CannotSplitError(nothing_earlier(rows.groups))
    trains, tests = map(list, zip(*splits, strict=True))
    return _plan(_described(f"{counted(len(tests), 'test block')} in time order", rows), rows, tests, trains)


def _given_splits(rows: Dataset, cv: Any) -> Plan:
    with warnings.catch_warnings():  # groups that a splitter ignores are refused below
        warnings.filterwarnings("ignore", "The groups parameter is ignored")
        pairs = list(cv.split(rows.X, rows.y, rows.groups) if hasattr(cv, "split") else cv)
    splits = [_checked_split(rows, pair) for pair in pairs]
    if not splits:
        raise InputError("cv gives no splits. A generator can be used only once.")
    trains, tests = map(list, zip(*splits, strict=True))
    whole = all(len(train) + len(test) == len(rows) == len(np.union1d(train, test)) for train, test in splits)
    name = type(cv).__name__ if hasattr(cv, "split") else "given splits"
    return _plan(f"{name} ({counted(len(tests), 'split')})", rows, tests, None if whole else trains)


def _checked_split(rows: Dataset, pair: Any) -> tuple[Ints, Ints]:
    train, test = read_split(pair, len(rows))
    if rows.groups is not None and np.isin(rows.groups[test], rows.groups[train]).any():
        raise InputError("A split of cv has a group on both sides. Give a number of folds, or GroupKFold.")
    if rows.times is not None and rows.times[train].max() > rows.times[test].min():
        raise InputError("A split of cv learns from later rows than it tests on. Give a number of folds.")
    return train, test
