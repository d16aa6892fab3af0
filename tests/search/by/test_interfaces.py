"""A rule by segment, through each interface."""

import sqlite3

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import isocost
from benchmarks.rules.segments import World


@pytest.fixture(scope="module", params=[2, 3])
def rows(request):
    y, logits, where, _ = World(segments=4, classes=request.param, spread=2).draw(1, 1_200)
    scores = pl.DataFrame(softmax(logits, axis=1), schema=[f"p_{code}" for code in range(request.param)])
    return y, logits, scores.with_columns(site=pl.Series(np.array([*"abcd"])[where]))


def test_assess_finds_the_gain(rows):
    y, _, table = rows
    by, one = (isocost.assess(y, table.drop("site"), data=table, by=by) for by in ("site", None))
    assert by.gain.value > one.gain.value + 0.02


def test_estimators(rows):
    y, X, table = rows
    model = isocost.TunedClassifier(LogisticRegression(), by="site").fit(X, y, data=table)
    plain = LogisticRegression().fit(X, y).score(X, y)
    assert (model.predict(X, data=table) == y).mean() > plain + 0.02
    assert (
        isocost.evaluate(LogisticRegression(), X, y, rule={"by": "site"}, data=table).accuracy > plain + 0.01
    )


def test_a_file_and_the_exports_decide_alike(rows, tmp_path):
    y, _, table = rows
    table.with_columns(y=y).write_parquet(tmp_path / "rows.parquet")
    rule = isocost.tune_large(tmp_path / "rows.parquet", label="y", by="site", cv=None).rule
    wanted = isocost.tune(y, table.drop("site"), data=table, by="site").predict(table).tolist()
    assert rule.predict(table).tolist() == wanted
    with sqlite3.connect(":memory:") as database:
        database.execute(f"CREATE TABLE rows ({', '.join(table.columns)})")
        database.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * table.width)})", table.rows())
        found = database.execute(f"SELECT {isocost.to_sql(rule, dialect='sqlite')} FROM rows").fetchall()
    database.close()
    assert [decision for (decision,) in found] == wanted
