"""A column of categories, such as a country or a day."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Flags, Ints
from isocost.inputs.frames import as_column, as_series, check_length
from isocost.inputs.labels import Label, factorize, is_missing, sort_labels


@dataclass(frozen=True, eq=False)
class Key:
    """`codes` are positions among the sorted `names`. A blank row has the code ``len(names)``."""

    names: tuple[Label, ...]
    codes: Ints

    def take(self, index: Ints | slice) -> "Key":
        return Key(self.names, self.codes[index])

    def values(self) -> Array:
        return np.array([*self.names, None], dtype=object)[self.codes]


def read_key(values: Any, what: str, size: int, *, blanks: bool = True) -> Key:
    """Dates become text. Unless `blanks` are allowed, a missing value is an error."""
    series = as_series(values)
    if series is None:
        values = as_column(np.array(values, dtype=object) if isinstance(values, list) else values, what)
    check_length(values, what, size)
    if str(getattr(values, "dtype", "")) == "datetime64[ns]":  # NumPy would give these as integers
        values = as_column(values, what).astype("datetime64[us]")
    filled = ~_blank(values) if blanks else np.ones(size, dtype=bool)
    if not filled.any():
        return Key((), np.zeros(size, np.intp))
    found, places = factorize(values if filled.all() else as_column(values, what)[filled], what)
    names = [name if isinstance(name, str | int | float) else str(name) for name in found]
    ordered = sort_labels(name for name in names if name != "" or not blanks)
    index = {name: place for place, name in enumerate(ordered)}
    codes = np.full(size, len(ordered))
    codes[filled] = np.array([index.get(name, len(ordered)) for name in names])[places]
    return Key(ordered, codes)


def _blank(values: Any) -> Flags:
    series = as_series(values)
    if series is not None and not series.dtype.is_float():
        nulls: Flags = series.is_null().to_numpy()
        return nulls
    column = as_column(values, "")
    if column.dtype.kind == "O":
        return np.fromiter(map(is_missing, column), bool, len(column))
    return np.not_equal(column, column)
