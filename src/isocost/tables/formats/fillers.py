"""Rows that people add to a table and that hold no data: empty ones, and totals."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from isocost.base.errors import RowError
from isocost.tables.parsing.numbers import is_number, try_numbers
from isocost.tables.table import FileTable

_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)


def is_empty(cells: pl.DataFrame) -> pl.Series:
    """Which rows have nothing in them."""
    empty = pl.repeat(True, cells.height, eager=True)
    for column in sorted(cells.get_columns(), key=lambda column: column.dtype == pl.String):
        empty &= (
            column.str.strip_chars().eq("").fill_null(True) if column.dtype == pl.String else column.is_null()
        )
        if not empty.any():
            break
    return empty


def _is_totals_row(row: Sequence[str]) -> bool:
    """Whether the row is the word "Total" and then numbers."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) > 1 and bool(_TOTAL.fullmatch(cells[0])) and all(map(is_number, cells[1:]))


def without_totals(table: FileTable) -> FileTable:
    """Leave out a last row of totals. "Total" can also be a class, so the sums must agree."""
    if len(table) < 3 or not _is_totals_row([str(cell or "") for cell in table.cells.row(-1)]):
        return table
    try:
        columns = [try_numbers(column.cast(pl.String), table.decimal) for column in table.cells.get_columns()]
    except RowError:
        return table
    sums = [(column[:-1].sum(), column[-1]) for column in columns if column[-1] is not None]
    if not all(np.isclose(float(found), stated, rtol=1e-2, atol=1e-2) for found, stated in sums):
        return table
    table = replace(
        table, notes=[*table.notes, f"Skipped the row of totals ({table.where(len(table) - 1)})."]
    )
    return table.filter(np.arange(len(table)) < len(table) - 1)
