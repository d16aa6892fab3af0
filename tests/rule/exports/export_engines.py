"""Running an exported rule on real engines. Each gives a list with None where there is no decision."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from isocost.rule.exports.onnx import to_onnx
from isocost.rule.exports.sql import to_sql


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _query(expression):
    return f"SELECT {expression} FROM scored ORDER BY place"


def _definition(table, kind):
    kinds = {name: "text" if dtype == pl.String else kind for name, dtype in table.schema.items()}
    columns = ", ".join(f"{quoted(name)} {kinds[name]}" for name in table.columns)
    return f"CREATE TEMP TABLE scored (place integer, {columns})"


def on_duckdb(expression, table):
    with pytest.importorskip("duckdb").connect(config={"threads": 1}) as connection:
        connection.register("scored", table.with_row_index("place").to_arrow())
        return [row[0] for row in connection.execute(_query(expression)).fetchall()]


def on_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(_definition(table, "REAL"))
        marks = ", ".join("?" * (table.width + 1))
        connection.executemany(f"INSERT INTO scored VALUES ({marks})", table.with_row_index("place").rows())
        return [row[0] for row in connection.execute(_query(expression))]


def on_postgresql(expression, table):
    if not os.environ.get("ISOCOST_POSTGRES"):
        pytest.skip("set ISOCOST_POSTGRES to a connection string; .ci/postgres starts a server")
    with pytest.importorskip("psycopg").connect(os.environ["ISOCOST_POSTGRES"]) as connection:
        connection.execute(_definition(table, "double precision"))
        with connection.cursor().copy("COPY scored FROM STDIN") as copy:
            for row in table.with_row_index("place").rows():
                copy.write_row(row)
        connection.execute("ANALYZE scored")
        return [row[0] for row in connection.execute(_query(expression))]


SQL_ENGINES = {"duckdb": on_duckdb, "sqlite": on_sqlite, "postgresql": on_postgresql}
TARGETS = ["onnx", *SQL_ENGINES, *(f"{engine} portable" for engine in SQL_ENGINES)]


def onnx_session(model):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx").checker.check_model(model, full_check=True)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    return runtime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def on_onnx(rule, table):
    pytest.importorskip("onnx")
    inputs = {"scores": table.drop(rule.data_columns).to_numpy().astype(np.float64)}
    numbers, keys = rule.stage.reads.numbers, rule.stage.reads.keys
    if numbers:
        inputs["data"] = table.select(numbers).to_numpy().astype(np.float64)
    if keys:
        inputs["keys"] = table.select(pl.col(keys).cast(pl.String).fill_null("")).to_numpy()
    decisions, index = onnx_session(to_onnx(rule)).run(None, inputs)
    return [None if place < 0 else each for each, place in zip(decisions.tolist(), index, strict=True)]


def exported(target, rule, table: pl.DataFrame):
    """`table` has the score columns in the order of the rule's classes, and any data columns."""
    if target == "onnx":
        return on_onnx(rule, table)
    engine = target.split()[0]
    return SQL_ENGINES[engine](to_sql(rule, target.split()[-1]), table)
