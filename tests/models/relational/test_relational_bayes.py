import pickle
from typing import get_args

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_predict

from isocost import NaiveBayes, RelationalBayes
from isocost.base.errors import InputError
from isocost.models.bayes.naive import Numbers
from isocost.models.relational.bayes import Variant
from isocost.models.relational.database import Database
from isocost.models.relational.walks import Walker
from tests.models.relational.relational_oracle import Oracle
from tests.models.relational.shops import LINKS, shop_database, shop_labels, shop_rows
from tests.models.tables import mixed_table

each_model = pytest.mark.parametrize("model", get_args(Variant))


@pytest.mark.twin
@each_model
@settings(max_examples=30)
@given(st.integers(0, 10**6), st.lists(st.sampled_from(LINKS), unique=True, max_size=4), st.integers(0, 3))
def test_scores_follow_the_definitions(model, seed, links, depth):
    rows, y = shop_rows(seed, people=6), shop_labels(6)
    database = shop_database(rows, links)
    found = RelationalBayes(model, depth, numbers="categories").fit(database, y)
    expected = Oracle(rows, "people", links, depth).scores(model, y)
    assert_allclose(found.predict_joint_log_proba(database), expected, rtol=1e-10)


@each_model
@pytest.mark.parametrize("numbers", get_args(Numbers))
def test_one_table_gives_naive_bayes(model, numbers):
    X, y = mixed_table(200)
    weights, options = np.arange(150) % 3, {"numbers": numbers, "smoothing": 0.5, "bins": 4}
    database = Database({"t": X}, "t")
    found = RelationalBayes(model, **options).fit(database[:150], y[:150], weights)
    expected = NaiveBayes(**options).fit(X[:150], y[:150], weights)
    assert_allclose(found.predict_log_proba(database), expected.predict_log_proba(X), atol=1e-12)


@each_model
@pytest.mark.parametrize("numbers", get_args(Numbers))
def test_terms_add_up_to_the_scores(model, numbers):
    rows = shop_rows(0, people=60)
    for order in rows["orders"]:
        order["note"] = f"n{order['id'] % 50}"
    database = shop_database(rows)
    fitted = RelationalBayes(model, numbers=numbers).fit(database[:40], shop_labels(40))
    terms = fitted.explain(database[30:]).frame()
    sums = terms.group_by("row", maintain_order=True).agg(pl.col("^log_.*$").sum()).drop("row")
    assert_allclose(sums.to_numpy(), fitted.predict_joint_log_proba(database[30:]))
    assert ("orders(by buyer) > items", "kind", "p") in terms.select("path", "column", "value").rows()


@each_model
@pytest.mark.parametrize("numbers", get_args(Numbers))
def test_nothing_is_learned_from_test_individuals_or_their_rows(model, numbers):
    def learned(changed):
        rows = shop_rows(1, people=30)
        for person in rows["people"][20:] if changed else ():
            person.update(hat="new", age=1e3 + person["id"], town=0, friend=0)
        for order in rows["orders"] if changed else ():
            if (order["buyer"] or 0) >= 20:
                order.update(size=77.0, item=0)
        database = shop_database(
            rows, [LINKS[0], LINKS[1], LINKS[2], LINKS[4]], column_types={"orders.payer": "ignore"}
        )
        return RelationalBayes(model, 4, numbers=numbers).fit(database[:20], shop_labels(20)).to_saved()

    assert learned(changed=True) == learned(changed=False)


@each_model
@pytest.mark.parametrize("how", ["declared", "equal", "named", "recoded"])
def test_the_label_is_no_input_on_any_path(model, how):
    rows, y = shop_rows(2, people=45), shop_labels(45)
    expected = RelationalBayes(model).fit(shop_database(rows), y).predict_proba(shop_database(rows))
    for person, label in zip(rows["people"], np.roll(y, 1) if how == "named" else y, strict=True):
        person["answer"] = "abc".index(label) if how == "recoded" else str(label)
    if how == "named":
        rows["people"][0]["answer"] = None
    database = shop_database(rows, label="answer" if how == "declared" else None)
    target = {"declared": None, "named": pl.Series("answer", y)}.get(how, y)
    assert_array_equal(RelationalBayes(model).fit(database, target).predict_proba(database), expected)


def test_a_declared_column_may_predict_perfectly():
    y = shop_labels(45)
    table = pl.DataFrame({"sign": np.char.upper(y)})
    database = Database({"t": table}, "t", column_types={"sign": "category"})
    assert RelationalBayes().fit(database, y).score(database, y) == 1


@each_model
def test_a_new_database_may_come_in_another_order_and_library(model):
    rows, y = shop_rows(3, people=30), shop_labels(30)
    fitted = RelationalBayes(model).fit(shop_database(rows), y)
    backwards = {name: [dict(reversed(row.items())) for row in table[::-1]] for name, table in rows.items()}
    new = shop_database(backwards, LINKS[::-1], pd.DataFrame)
    assert_allclose(
        fitted.predict_log_proba(new)[::-1], fitted.predict_log_proba(shop_database(rows)), atol=1e-10
    )
    assert fitted.predict_proba(new[:0]).shape == (0, 3)


def test_cross_validation_walks_each_path_once(monkeypatch):
    walked, extend = [], Walker._extend
    monkeypatch.setattr(Walker, "_extend", lambda self, path: walked.append(path) or extend(self, path))
    database, y = shop_database(shop_rows(4, people=30)), shop_labels(30)
    search = GridSearchCV(
        RelationalBayes(), {"model": get_args(Variant), "depth": [2]}, cv=3, error_score="raise"
    )
    paths = search.fit(database, y).best_estimator_.paths_
    assert cross_val_predict(RelationalBayes(), database, y, cv=3, method="predict_proba").shape == (30, 3)
    assert len(walked) == len(paths) > 20


def test_a_database_survives_the_trip_to_another_process():
    database, y = shop_database(shop_rows(4, people=30))[5:], shop_labels(25)
    fitted = RelationalBayes().fit(database, y)
    model, copy = pickle.loads(pickle.dumps((fitted, database)))
    assert_array_equal(model.predict_proba(copy), fitted.predict_proba(database))


def test_a_path_that_would_exhaust_memory_is_named_and_can_be_skipped():
    people = pl.DataFrame({"town": np.zeros(50_000, int), "hat": np.arange(50_000) % 3})
    database = Database(
        {"people": people, "towns": pl.DataFrame({"id": [0]})}, "people", ["people.town -> towns.id"]
    )
    y = np.arange(50_000) % 2
    with pytest.raises(InputError, match=r"depth=2 would exhaust memory.*'towns > people'.*2,500,"):
        RelationalBayes().fit(database, y)
    assert RelationalBayes(skip=["towns > people"]).fit(database, y).paths_ == ["towns"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 10**6}, "depth=1000000 gives more than"),
        ({"depth": -1}, "depth must be"),
        ({"model": "2bc"}, "model must be one of"),
        ({"smoothing": 0}, "above 0"),
        ({"skip": ["shops"]}, "skip names 'shops'"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RelationalBayes(**options).fit(shop_database(shop_rows(0)), shop_labels(8))


def test_another_schema_is_refused():
    rows = shop_rows(0)
    fitted = RelationalBayes().fit(shop_database(rows), shop_labels(8))
    with pytest.raises(InputError, match=r"lacks: 'people\.friend -> people\.id'"):
        fitted.predict(shop_database(rows, LINKS[1:]))
    with pytest.raises(InputError, match="takes a Database"):
        fitted.predict(pl.DataFrame(rows["people"]))
    rows["items"] = [{"id": row["id"]} for row in rows["items"]]
    with pytest.raises(InputError, match="'kind', which table 'items' lacks"):
        fitted.predict(shop_database(rows))
