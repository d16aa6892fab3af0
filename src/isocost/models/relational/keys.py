"""Finding the row that each foreign key names."""

import contextlib

import numpy as np
import polars as pl

from isocost.base.arrays import Ints
from isocost.base.errors import InputError
from isocost.base.text import counted
from isocost.inputs.labels import label_text
from isocost.models.columns.cells import Cells, read_categories
from isocost.models.columns.encoding import InputTable
from isocost.models.relational.links import Link, key_text


def parent_rows(link: Link, table: InputTable, parent: InputTable) -> Ints:
    """For each row of `table`, the int32 number of its row in `parent`, or -1 where its key is blank."""
    pairs = [
        _comparable(_key_series(table.cells(column), column), _key_series(parent.cells(key), key))
        for column, key in zip(link.columns, link.keys, strict=True)
    ]
    named, keys = (pl.DataFrame({str(at): pair[side] for at, pair in enumerate(pairs)}) for side in (0, 1))
    numbered = keys.with_row_index("row").filter(_filled(keys))
    _check_distinct(link, numbered)
    rows = named.join(numbered, on=named.columns, how="left", maintain_order="left").get_column("row")
    if rows.null_count():
        _check_found(link, named.with_row_index("row").filter(rows.is_null()).filter(_filled(named)))
    return rows.cast(pl.Int32).fill_null(-1).to_numpy()


def looks_like_a_key(name: str, table: InputTable) -> bool:
    """Whether a column is named like an identifier and differs in every row."""
    if not (
        name.lower() == "id" or name.lower().endswith(("_id", " id", "_key")) or name.endswith(("Id", "ID"))
    ):
        return False
    series = _key_series(table.cells(name), name)
    if series.dtype.is_numeric():  # sorting numbers is several times faster than hashing them
        return bool(np.diff(np.sort(series.drop_nulls().to_numpy())).all())
    return series.drop_nulls().n_unique() == series.count()


def _key_series(cells: Cells, name: str) -> pl.Series:
    series = None
    if not isinstance(cells, np.ndarray):
        # From pandas, polars takes text only through pyarrow, and a mix of text and numbers not at all.
        with contextlib.suppress(ImportError, TypeError, ValueError):
            series = cells.to_polars()
    elif cells.dtype.kind in "biufmM":
        series = pl.Series(cells)
    if series is None or series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        values, codes = read_categories(cells, name)
        return pl.Series([*map(label_text, values), None], dtype=pl.String).gather(codes)
    if series.dtype.is_float():  # pandas turns whole numbers into floats when one is blank
        series = series.fill_nan(None)
        whole = series.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(series).all() else series
    return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum, pl.Null) else series


def _comparable(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    if first.dtype == second.dtype:
        return first, second
    dtypes = first.dtype, second.dtype
    common: pl.DataType = pl.String()
    if all(dtype.is_integer() for dtype in dtypes):
        common = pl.Int128() if pl.UInt64 in dtypes else pl.Int64()
    elif all(dtype.is_numeric() for dtype in dtypes):
        common = pl.Float64()
    elif all(dtype in (pl.Date, pl.Datetime) for dtype in dtypes):
        common = pl.Datetime("us")
    return first.cast(common), second.cast(common)


def _filled(keys: pl.DataFrame) -> pl.Expr:
    return pl.all_horizontal(
        pl.col(name).str.strip_chars() != "" if dtype == pl.String else pl.col(name).is_not_null()
        for name, dtype in keys.schema.items()
    )


def _check_distinct(link: Link, numbered: pl.DataFrame) -> None:
    keys = numbered.drop("row")
    if keys.n_unique() < len(keys):
        repeated = _first(numbered.filter(keys.is_duplicated()))
        raise InputError(
            f"Duplicate key: {key_text(link.parent, link.keys)} holds {repeated} and again later, so the "
            f"link {str(link)!r} cannot name one row. Remove the duplicates, or turn the link round if its "
            "arrow points the wrong way."
        )


def _check_found(link: Link, dangling: pl.DataFrame) -> None:
    if len(dangling):
        raise InputError(
            f"Dangling key: {key_text(link.table, link.columns)} holds {_first(dangling)}, which is not in "
            f"{key_text(link.parent, link.keys)}. This affects {counted(len(dangling), 'row')}. Add the "
            f"missing rows to {link.parent!r}, leave the key blank, or drop the rows that use it."
        )


def _first(numbered: pl.DataFrame) -> str:
    row, *key = numbered.row(0)
    return f"{key[0] if len(key) == 1 else tuple(key)!r} in row {row} (counting from 0)"
