"""A table's columns as a model wants them: floats for numbers and dates, text for categories."""

from collections.abc import Collection, Iterable

import polars as pl

from isocost.decision.errors import InputError, RowError
from isocost.decision.text import counted, listing
from isocost.files.names import ROW_WEIGHT, fold, is_unnamed
from isocost.files.numbers import is_blank, try_numbers
from isocost.files.table import Table, case_twins
from isocost.files.times import is_time

_FEW_VALUES = 10  # a column with no more numbers than this may be a scale such as 1, 2, 3, "more"
_RARE = 0.05
_ENOUGH_ROWS = 20  # fewer rows say nothing about identifiers and copies
_SAMPLE = 1_000


def training_features(
    table: Table, label: str | None, *, drop: Collection[str] = (), categorical: Collection[str] = ()
) -> pl.DataFrame:
    """Every column but the label and those in `drop`, each with the type that its cells show.

    Empty columns and a saved frame's row index are left out. Doubts go to ``table.notes``.
    """
    left_out = {table.columns.require(name) for name in (label, *drop) if name is not None} | {ROW_WEIGHT}
    declared = {table.columns.require(name) for name in categorical}
    labels = None if label is None else table.texts(label)
    features = []
    for name in table.cells.columns:
        if name in left_out:
            continue
        with table.located():
            column = _categories(table, name) if name in declared else _inferred(table, name)
        if column.count() and not _is_row_index(table, column):
            if labels is not None:
                _point_out(table, column, labels)
            features.append(column)
    if not features and label is not None:
        raise InputError(f"{table.name} has no column to learn from, beside the label {label!r}.")
    return pl.DataFrame(features)


def known_features(table: Table, names: Iterable[str], *, numeric: Collection[str]) -> pl.DataFrame:
    """The columns that a model was trained on, under the model's names: floats if `numeric`, else text."""
    with table.located():
        return pl.DataFrame(
            [(_quantities if name in numeric else _categories)(table, name).alias(name) for name in names]
        )


def _inferred(table: Table, name: str) -> pl.Series:
    column = table.column(name)
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        return _quantities(table, name)
    if column.dtype == pl.String and not table.typed and _holds_quantities(table, column):
        return _quantities(table, name)
    return _categories(table, name)


def _holds_quantities(table: Table, column: pl.Series) -> bool:
    """Whether text cells are numbers or dates. A few words among numbers are an error."""
    if _holds_times(column):
        return True
    if column.str.contains(r"^\s*0\d+\s*$").any():
        table.note(f"Column {column.name!r} has codes with leading zeros, so it is read as categories.")
        return False
    distinct = column.unique()
    if not distinct.str.contains(r"\d").any():
        return False
    values = try_numbers(column, table.decimal)
    if values.null_count() == column.null_count():
        return True
    words = values.is_null() & ~is_blank(column)
    word_count, number_count = int(words.sum()), values.count()
    if not word_count:
        marks = column.filter(values.is_null()).str.strip_chars().replace("", None).drop_nulls()
        if len(marks):
            table.note(f"In column {column.name!r}, {listing(marks.unique().sort())} is read as missing.")
        return True
    row = int(words.arg_true()[0])
    many_values = values.drop_nulls().n_unique() > _FEW_VALUES
    if word_count < number_count and (many_values or word_count <= max(1, _RARE * number_count)):
        raise RowError(
            row,
            f"column {column.name!r} holds {column[row][:80]!r} among {counted(number_count, 'number')}. "
            "Correct the cell, or name the column in --categorical or --drop.",
        )
    if number_count:
        table.note(
            f"Column {column.name!r} mixes numbers with words such as {column[row][:80]!r} "
            f"({table.where(row)}), so it is read as categories."
        )
    return False


def _holds_times(column: pl.Series) -> bool:
    sample = column.drop_nulls().head(_SAMPLE)
    return 2 * is_time(sample).sum() > (~is_blank(sample)).sum()


def _quantities(table: Table, name: str) -> pl.Series:
    column = table.column(name)
    if column.dtype.is_temporal() or (column.dtype == pl.String and _holds_times(column)):
        return table.times(name)
    values = table.number_column(name).cast(pl.Float64).fill_nan(None)
    if (infinite := values.is_infinite()).any():
        raise RowError(
            int(infinite.arg_true()[0]), f"column {name!r} is infinite. Correct the cell or leave it empty."
        )
    return values


def _categories(table: Table, name: str) -> pl.Series:
    """Text that is the same whichever format holds it: 3.0 is "3", and TRUE is "true"."""
    column = table.texts(name)
    if column.dtype.is_float():
        return column.cast(pl.String).str.strip_suffix(".0")
    column = column.cast(pl.String)
    distinct = column.unique().drop_nulls()
    if distinct.str.contains(r"^(?i:true|false)$").all():
        return column.str.to_lowercase()
    if distinct.str.contains(r"^-?\d+\.0$").all():
        return column.str.strip_suffix(".0")
    if len(distinct) <= _SAMPLE and (twins := case_twins(distinct)):
        table.note(f"In column {name!r}, {listing(twins)} differ only by letter case; they are kept apart.")
    return column


def _is_row_index(table: Table, column: pl.Series) -> bool:
    if is_unnamed(column.name) and column.n_unique() == len(column):
        table.note(f"Left out {column.name}, which has no name and only numbers the rows.")
        return True
    return False


def _point_out(table: Table, column: pl.Series, labels: pl.Series) -> None:
    if len(column) < _ENOUGH_ROWS or column.min() == column.max():
        return
    if _is_identifier(column):
        table.note(f"Column {column.name!r} looks like an identifier. If it is one, name it in --drop.")
    elif _copies(column.head(_SAMPLE), labels.head(_SAMPLE)) and _copies(column, labels):
        table.note(
            f"Column {column.name!r} looks like a copy of the label. "
            "If it is not known before the label is, name it in --drop."
        )


def _is_identifier(column: pl.Series) -> bool:
    """Nearly every row has its own value, and it is text, a running number or named like an id."""
    if any(cells.n_unique() < 0.95 * len(cells) for cells in (column.head(_SAMPLE), column)):
        return False
    if column.dtype == pl.String or fold(column.name).split("_")[-1] in ("id", "key", "no", "number"):
        return True
    values = column.drop_nulls().to_numpy()
    return bool((values % 1 == 0).all() and values.max() - values.min() < 1.5 * len(values))


def _copies(column: pl.Series, labels: pl.Series) -> bool:
    """Whether values and labels pair off one to one, in all but a hundredth of the rows."""
    pairs = pl.DataFrame({"value": column, "label": labels}).group_by("value", "label").len()
    matched = (pairs.group_by(side).agg(pl.col("len").max())["len"].sum() for side in ("value", "label"))
    return bool(min(matched) >= 0.99 * len(column))
