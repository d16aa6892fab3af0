"""Finding the label among the root table's columns, when the database was not told which it is."""

import logging
from typing import Any

import numpy as np

from isocost.base.arrays import Array
from isocost.inputs.frames import as_series
from isocost.inputs.labels import LabelIndex
from isocost.models.bayes.counts import Target
from isocost.models.relational.database import Database

# With fewer rows, an honest column can match the classes one to one by chance.
_ROWS_TO_TELL = 30


def label_columns(database: Database, y: Any, classes: Array, target: Target) -> set[str]:
    """The root columns that have the name of `y`, or its values, or its values under other names."""
    series, found = as_series(y), set()
    for column, kind in database.inputs(database.root).items():
        values = _value_of_each_class(database, column, kind == "number", target)
        places = None if values is None else list(map(LabelIndex(classes.tolist()).find, values))
        if places == list(range(len(classes))) or (series is not None and series.name == column):
            found.add(column)
        elif values and len(database) >= _ROWS_TO_TELL and not database.is_declared(database.root, column):
            logging.getLogger("isocost").warning(
                "Column %r matches the classes one to one, so it is taken for the label and left out. "
                "To use it as an input, declare its type.",
                column,
            )
            found.add(column)
    return found


def _value_of_each_class(database: Database, column: str, numeric: bool, target: Target) -> list[Any] | None:
    """None unless the column has one value for each class, and a different one."""
    category, codes = (None, None) if numeric else database.categories(database.root, column)
    cells = (database.numbers(database.root, column) if codes is None else codes)[database.individuals]
    values = np.zeros(target.classes, cells.dtype)
    values[target.codes] = cells
    if (values[target.codes] != cells).any() or len(np.unique(values)) < max(target.classes, 2):
        return None
    if category is None:
        return list(values.tolist())
    return None if values.min() < 0 else [category.values[int(code)] for code in values]
