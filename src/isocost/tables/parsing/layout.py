"""Finding the table among a sheet's rows: below its titles, above its totals."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from isocost.base.errors import RowError
from isocost.base.text import counted
from isocost.tables.parsing.numbers import BLANK_WORDS, is_number, try_numbers
from isocost.tables.table import Table

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 40
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)

Row = Sequence[str]


def find_header(rows: Sequence[Row]) -> int:
    """Which of the first rows names the columns. Cells are stripped, and some row has one."""
    filled = [{place for place, cell in enumerate(row) if cell} for row in rows]
    candidates = [index for index, cells in enumerate(filled) if cells][:_MOST_TITLE_ROWS]
    body = [cells for cells in filled if cells]
    body = body[len(body) // 2 :]
    used = sorted(place for place in set().union(*body) if 2 * sum(place in row for row in body) >= len(body))
    # The first column may go unnamed: it is a frame's index, or the corner of a matrix.
    needed = set(used[1:] or used)
    complete = [index for index in candidates if needed <= filled[index]]
    if not complete:
        return candidates[0]
    first = complete[0]
    if any(map(is_number, rows[first])):  # this may be data, below a header with a gap in it
        above = [index for index in candidates if index < first and 2 * len(filled[index]) > len(used)]
        if above and above[-1] == first - 1:
            return above[-1]
    # Details of the export, or names of groups of columns, can be as wide as the table.
    groups = len({rows[first][place] for place in filled[first]}) < len(filled[first])
    for index in complete[1:]:
        if (not filled[index - 1] or (groups and index == first + 1)) and _heads_numbers(rows, index):
            return index
    return first


def _heads_numbers(rows: Sequence[Row], index: int) -> bool:
    """Whether a row is a header over a column of numbers, and not a row of data with a stray word in it."""
    names = {(place, cell) for place, cell in enumerate(rows[index]) if cell}
    if any(is_number(name) or name.lower() in BLANK_WORDS for _, name in names):
        return False
    if any(names.intersection(enumerate(row)) for row in rows[index + 1 :]):
        return False
    if any(all(map(is_number, row)) for row in rows[:index] if row):
        return False
    below = [row for row in rows[index + 1 : index + 6] if any(row)]
    return any(
        below and all(place < len(row) and is_number(row[place]) for row in below) for place, _ in names
    )


def is_data(row: Row) -> bool:
    """Whether a row that is in the header's place holds scores. Whole numbers may be the names of classes."""
    if not all(map(is_number, row)):
        return False
    if len(row) == 1:
        return row[0] not in ("0", "1")
    return not all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in row)


def title_notes(rows: Sequence[Row], header: int, file: str) -> list[str]:
    titles = sum(map(any, rows[:header]))
    return [f"Skipped {counted(titles, 'row')} above the header of {file}."] if titles else []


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


def is_totals_row(row: Row) -> bool:
    """Whether the row is the word "Total" and then numbers."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) > 1 and bool(_TOTAL.fullmatch(cells[0])) and all(map(is_number, cells[1:]))


def without_totals(table: Table) -> Table:
    """Leave out a last row of totals. "Total" can also be a class, so the sums must agree."""
    if len(table) < 3 or not is_totals_row([str(cell or "") for cell in table.cells.row(-1)]):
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
