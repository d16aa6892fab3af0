import contextlib
import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import isocost
from examples.customers import LINKS, generate
from isocost import Database, NaiveBayes, RelationalBayes, TunedClassifier
from isocost.base.errors import InputError
from isocost.models.columns.encoding import InputTable
from isocost.models.relational.keys import parent_rows
from isocost.models.relational.links import Link, parse_link

PEOPLE = pl.DataFrame({"id": [1, 2, 3], "age": [30, 40, 50], "left": [1, 0, 1]})
ORDERS = pl.DataFrame({"order_id": [7, 8, 9], "buyer": [3, None, 3], "shop_id": [1, 1, 2]})
NAMES = st.text(min_size=1, max_size=8)


def database(people=PEOPLE, orders=ORDERS, links=("orders.buyer -> people.id",), root="people", **options):
    return Database({"people": people, "orders": orders}, root, links, **options)


def test_keys_and_the_label_are_no_inputs():
    found = database(label="left", column_types={"orders": {"shop_id": "category"}, "orders.buyer": "number"})
    assert found.inputs("people") == {"age": "number"}
    assert found.inputs("orders") == {"shop_id": "category"}


@pytest.mark.parametrize("people", [PEOPLE, PEOPLE.to_pandas(), PEOPLE.to_arrow()])
@pytest.mark.parametrize(
    "rows", [[0, 2], slice(None, None, 2), np.array([True, False, True]), ([0, -1], ...)]
)
def test_a_database_is_indexed_by_individual(people, rows):
    part = database(people, label="left")[rows]
    assert (len(part), part.shape, part.y.tolist()) == (2, (2,), [1, 1])
    assert np.asarray(part[1].root_frame()["age"]).tolist() == [50]
    assert len(part[[]]) == 0


@pytest.mark.parametrize(
    "frame", [pl.DataFrame, pd.DataFrame, pa.table, lambda data: pd.DataFrame(data, dtype=object)]
)
@pytest.mark.parametrize(
    ("named", "keys"),
    [
        ([20, None, 10], [10, 20]),
        (["20", "", "10"], [10, 20]),
        ([20.0, np.nan, 10.0], ["10", "20", None, None]),
        (["7", None, "07"], ["07", "7"]),
        ([2**62 + 1, -1, 2**62], [2**62, 2**62 + 1, -1]),
        ([dt.date(2020, 1, 2), None, dt.date(2020, 1, 1)], [dt.date(2020, 1, 1), dt.date(2020, 1, 2)]),
    ],
)
def test_keys_match_whatever_their_type(frame, named, keys):
    found = parent_rows(
        parse_link("a.k -> b.k"), InputTable(frame({"k": named})), InputTable(pl.DataFrame({"k": keys}))
    )
    assert found.tolist() == [1, 2 if -1 in keys else -1, 0]


def test_keys_may_mix_text_and_numbers():
    named, keys = (InputTable(pd.DataFrame({"k": cells})) for cells in (["x", 2, None], ["2", "x"]))
    assert parent_rows(parse_link("a.k -> b.k"), named, keys).tolist() == [1, 0, -1]


def test_a_key_of_several_columns():
    visits = InputTable(pl.DataFrame({"shop": ["a", "a", "b"], "day": [1, 2, 1]}))
    lines = InputTable(pl.DataFrame({"s": ["b", "a", None], "d": [1, 2, 1]}))
    assert parent_rows(parse_link("lines.(s, d) -> visits.(shop,day)"), lines, visits).tolist() == [2, 1, -1]


def test_an_empty_table_is_no_obstacle():
    empty = database(orders=ORDERS[:0], label="left")
    assert RelationalBayes("1bc2").fit(empty).predict_proba(database()).shape == (3, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"people": PEOPLE[:2]}, r"Dangling key: orders\.buyer holds 3 in row 0.*people\.id.*2 rows"),
        ({"people": PEOPLE[[0, 2, 2]]}, r"Duplicate key: people\.id holds 3 in row 1"),
        ({"links": ["people.id -> orders.buyer"]}, "Duplicate key.*turn the link round"),
        ({"links": ["order.buyer -> people.id"]}, "unknown table 'order'"),
        ({"links": ["orders.payer -> people.id"]}, "'payer', which table 'orders' lacks"),
        ({"links": ["orders.buyer = people.id"]}, "Cannot read the link"),
        ({"links": ["orders.(buyer, shop_id) -> people.id"]}, "as many columns"),
        ({"links": ["people.id -> people.id"]}, "joins a key to itself"),
        ({"links": ["a" * 10**6]}, "the limit is 2,000"),
        ({"root": "person"}, "unknown table 'person'"),
        ({"label": "churn"}, "'churn', which table 'people' lacks"),
        ({"column_types": {"orders.size": "number"}}, "'size', which table 'orders' lacks"),
        ({"column_types": {"order.size": "number"}}, "in no known table"),
        ({"orders": [[1]]}, "must be a pandas, polars or Arrow frame"),
    ],
)
def test_bad_databases_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        database(**options)


def test_a_model_for_one_table_says_what_to_do():
    with pytest.raises(InputError, match="Use RelationalBayes"):
        NaiveBayes().fit(database(), [0, 1, 0])


def test_names_may_hold_spaces_and_hyphens():
    expected = Link("order lines", ("order-id",), "a.b", ("Nº",))
    assert parse_link(' order lines . order-id->"a.b".Nº\n') == expected


@given(NAMES, NAMES, st.lists(st.tuples(NAMES, NAMES), min_size=1, max_size=3))
def test_any_link_is_read_back_as_it_is_written(table, parent, pairs):
    link = Link(table, tuple(pair[0] for pair in pairs), parent, tuple(pair[1] for pair in pairs))
    assert parse_link(str(link)) == link


@settings(max_examples=400)
@given(
    st.integers(0, 22),
    st.integers(0, 3),
    st.text('ab ."(),->\n\0é', max_size=5),
    st.sampled_from([1, 1, 350]),
)
def test_any_text_is_a_link_or_a_clear_error(place, dropped, inserted, repeats):
    text = 'a.(b, "c") -> d.(e, f)'
    with contextlib.suppress(InputError):
        link = parse_link(text[:place] + inserted * repeats + text[place + dropped :])
        assert len(link.columns) == len(link.keys) > 0


def test_structure_matters_in_the_example_and_the_tools_take_a_database():
    shop = Database(generate(1500), "customers", LINKS, label="status")
    models = {f"depth {depth}": RelationalBayes("1bc2", depth) for depth in (0, 2)}
    result = isocost.compare(models | {"tuned": TunedClassifier(RelationalBayes(), cv=2)}, shop, shop.y, cv=3)
    assert result["depth 2"].accuracy > result["depth 0"].accuracy + 0.07
    assert result["tuned"].accuracy > result["depth 0"].accuracy + 0.03
    assert isocost.evaluate(models["depth 2"], shop, shop.y, cv=3).accuracy == result["depth 2"].accuracy
