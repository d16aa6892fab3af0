"""Handing rows and their metadata to any scikit-learn estimator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import has_fit_parameter

from isocost.base.arrays import Ints
from isocost.base.errors import InputError, RowError
from isocost.inputs.frames import as_frame


def last_step(model: Any) -> Any:
    return last_step(model.steps[-1][1]) if isinstance(model, Pipeline) else model


def take_rows(X: Any, rows: Ints) -> Any:
    frame = as_frame(X)
    if frame is not None and frame.implementation.is_polars():  # many times faster than through a list
        return X[rows]
    return _safe_indexing(X, rows)


def read_split(pair: Any, rows: int) -> tuple[Ints, Ints]:
    """A user's training and test rows, given as positions or as flags, as positions."""
    try:
        train, test = (np.arange(rows)[np.asarray(side)] for side in pair)
    except (IndexError, TypeError, ValueError):
        train = test = np.empty(0, int)
    if not (train.ndim == test.ndim == 1 and len(train) and len(test)):
        raise InputError(f"Each split must be two lists of positions below {rows:,}, neither one empty.")
    if np.isin(test, train).any():
        raise InputError("A split of cv tests on rows that it trains on. Keep the two apart.")
    return train, test


@contextmanager
def rows_of_whole(rows: Ints) -> Iterator[None]:
    """Make an error about one of `rows` name its place in the whole table."""
    try:
        yield
    except RowError as error:
        raise RowError(int(rows[error.row]), *error.problem) from None


def parameter_name(estimator: Any, name: str) -> str | None:
    """What `estimator.fit` calls this metadata when routing is off, if it takes it."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        inner = parameter_name(last, name)
        return inner and f"{step}__{inner}"
    if isinstance(estimator, GridSearchCV | RandomizedSearchCV):
        return name if name == "groups" else parameter_name(estimator.estimator, name)
    return name if has_fit_parameter(estimator, name) else None
