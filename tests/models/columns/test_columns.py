import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from isocost.base.errors import InputError
from isocost.models.columns.cells import MISSING, UNSEEN
from isocost.models.columns.encoding import learn_columns

FRAMES = [pd.DataFrame, pl.DataFrame, pa.table, lambda data: pd.DataFrame(data, dtype=object)]
FRAMES += [lambda data: pd.DataFrame(data).convert_dtypes()]
FRAMES += [lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype)]


@pytest.mark.parametrize("repeats", [1, 1500])
@pytest.mark.parametrize("frame", FRAMES)
def test_every_library_gives_the_same_encoding(frame, repeats):
    data = {
        "size": [1.5, None, 3.0, 4.0],
        "colour": ["red", "blue", None, " "],
        "ok": [True, None, False, True],
        "zip": [20, 10, None, 10],
        "day": [dt.date(1970, 1, 2), None, dt.date(1970, 1, 1), dt.date(1970, 1, 3)],
        "price": [Decimal("1.5"), None, Decimal("2.5"), Decimal("1.5")],
        "wait": [dt.timedelta(days=2), None, dt.timedelta(0), dt.timedelta(0)],
        "when": [dt.datetime(1970, 1, 1, 12, tzinfo=dt.UTC), None, None, None],
        "void": [None] * 4,
    }
    table = frame({name: cells * repeats for name, cells in data.items()})
    columns, rows = learn_columns(table, {"zip": "category", "void": "category"})
    assert columns.numeric == ("day", "price", "size", "wait", "when")
    assert [column.values for column in columns.categorical] == [("blue", "red"), (False, True), (), (10, 20)]
    assert_array_equal(rows.numbers[:2], [[25570, 1.5, 1.5, 2, 25569.5], [np.nan] * 5])
    assert_array_equal(rows.codes[:4].T, [[1, 0, -1, -1], [1, -1, 0, 1], [-1] * 4, [1, 0, -1, 0]])
    assert_array_equal(columns.encode(table).codes, rows.codes)


def test_columns_are_matched_by_name_and_values_by_their_text():
    columns, _ = learn_columns(pl.DataFrame({"b": ["1", "2"], "a": [1.0, 2.0]}))
    rows = columns.encode(pd.DataFrame({"extra": 0, "a": ["7", "", "1970-01-02"], "b": [2, 3, None]}))
    assert_array_equal(rows.numbers[:, 0], [7, np.nan, 25570])
    assert_array_equal(rows.codes[:, 0], [1, UNSEEN, MISSING])


def test_integer_codes_outside_those_known_are_unseen():
    columns, _ = learn_columns(np.array([[0], [2], [127]]), {0: "category"})
    new = np.array([[-(2**63)], [-1], [0], [1], [2], [127], [128], [2**63 - 1]])
    assert_array_equal(columns.encode(new).codes[:, 0], [-2, -2, 0, -2, 1, 2, -2, -2])
    assert_array_equal(columns.encode(np.array([[127]], np.int8)).codes, [[2]])


def test_numbers_kept_as_categories_match_any_spelling():
    columns, _ = learn_columns([[1.5], [1000.0]], numbers_as_categories=True)
    assert_array_equal(columns.encode([["1.50"], ["1e3"], ["1000"], ["many"]]).codes[:, 0], [0, 1, 1, UNSEEN])


def test_sparse_and_very_wide_numbers_are_numbers():
    for column in (pd.Series(pd.arrays.SparseArray([0.0, 2.0])), pl.Series([0, 2], dtype=pl.Int128)):
        assert_array_equal(learn_columns(column.to_frame("a"))[1].numbers, [[0], [2]])


def test_rows_in_a_list_keep_their_numbers():
    columns, rows = learn_columns([["u", 1, 5], ["v", 2.5, 6]], {2: "ignore"})
    assert columns.used == ("x1", "x0")
    assert_array_equal(rows.numbers[:, 0], [1, 2.5])


@pytest.mark.parametrize(
    ("table", "types"),
    [
        (pl.DataFrame({"s": ["L", "S"]}), {"s": ["S", "M", "L"]}),
        (pl.DataFrame({"s": ["L", "S"]}, schema={"s": pl.Enum(["S", "M", "L"])}), None),
        (pd.DataFrame({"s": pd.Categorical(["L", "S"], ["S", "M", "L"], ordered=True)}), None),
        (pa.table({"s": pa.DictionaryArray.from_arrays([2, 0], ["S", "M", "L"], ordered=True)}), None),
    ],
)
def test_declared_orders_are_kept(table, types):
    columns, rows = learn_columns(table, types)
    assert (columns.categorical[0].values, columns.categorical[0].ordered) == (("S", "M", "L"), True)
    assert_array_equal(rows.codes[:, 0], [2, 0])


def test_an_unordered_categorical_knows_only_its_training_values():
    columns, _ = learn_columns(pd.DataFrame({"s": pd.Categorical(["b"], ["a", "b"])}))
    assert columns.categorical[0].values == ("b",)


@pytest.mark.parametrize(
    ("table", "types", "message"),
    [
        (pl.DataFrame({"a": [1.0, np.inf]}), None, "Row 1.*'a' is infinite"),
        (pl.DataFrame({"a": ["1", "two"]}), {"a": "number"}, "Row 1.*'two'"),
        (pl.DataFrame({"a": ["S", "XL"]}), {"a": ["S", "M"]}, "Row 1.*'XL'.*declared order"),
        (pl.DataFrame({"a": [1]}), {"b": "number"}, "names the column 'b'"),
        (pl.DataFrame({"a": [1]}), {"a": "text"}, "must be 'number'"),
        (pl.DataFrame({"a": [[1], [2]]}), None, "not lists"),
        (pd.DataFrame({"a": [[1], [2]]}), None, "not lists"),
        (pl.LazyFrame({"a": [1]}), None, "Collect"),
        ([[1, 2], [3]], None, "differ in length"),
        (np.empty((0, 2)), None, "no rows"),
    ],
)
def test_bad_tables_are_refused(table, types, message):
    with pytest.raises(InputError, match=message):
        learn_columns(table, types)


def test_a_missing_column_is_named():
    columns, _ = learn_columns(pl.DataFrame({"a": [1], "b": [2]}))
    with pytest.raises(InputError, match=r"lacks columns.*'b'"):
        columns.encode(pl.DataFrame({"a": [1], "c": [2]}))
