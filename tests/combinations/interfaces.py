"""Other ways to learn or apply a draw's rule. Decisions come back as text, in which all of them can agree."""

import csv
import io
import runpy
import sqlite3
from contextlib import closing, redirect_stderr, redirect_stdout

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator

import isocost
from isocost.cli.app import run

_FLAGS = {"sample_weight": "weight", "random_state": "seed"}
_TRUTHS = {"false": "0", "true": "1"}  # SQLite and ONNX give numbers for them


def as_text(draw, decisions):
    """With many labels, flags become the sorted names of those given, and of those left open after "?"."""
    if not draw.many:
        return [_TRUTHS.get(str(each).lower(), str(each)) for each in decisions]
    return [
        "|".join(
            sorted(
                f"{'?' * (int(each) < 0)}{name}" for name, each in zip(draw.classes, row, strict=True) if each
            )
        )
        for row in decisions
    ]


def command(*arguments):
    """Run it in this process. A refusal is raised again, so that it can be compared with `tune`'s."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = run(list(map(str, arguments)))
    if status:
        raise isocost.InputError(errors.getvalue())


def written(draw, folder, form):
    """The draw's table as a CSV file, a Parquet file, or a folder of uneven parts."""
    table = draw.table
    if form == "parts":
        (path := folder / f"parts-{len(table)}").mkdir(exist_ok=True)
        ends = sorted({1, len(table) // 3, len(table) - 2, len(table)})
        for place, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            table[start:end].write_parquet(path / f"part-{place}.parquet")
    elif form == "csv":
        y = pl.col("y").cast(pl.List(pl.String)).list.join("|") if draw.many else "y"
        table.with_columns(y, pl.col(draw.columns).cast(pl.Float64)).write_csv(path := folder / "rows.csv")
    else:
        table.write_parquet(path := folder / "rows.parquet")
    return path


def _read_decisions(draw, path):
    decisions = pl.read_parquet(path)["decision"].cast(pl.String)
    if draw.many:
        left = pl.read_parquet(path).get_column("person", default=[""] * len(decisions))
        names = (
            [*(given or "").split("|"), *f"?{open_ or ''}".replace("|", "|?").split("|")]
            for given, open_ in zip(decisions, left, strict=True)
        )
        return ["|".join(sorted(set(each) - {"", "?"})) for each in names]
    return as_text(draw, decisions)


def _unknown_columns(draw):
    """A rule that was tuned on an array has no name for its one score."""
    return draw.columns if draw.container == "an array" and len(draw.columns) == 1 else []


def applied_to_parts(draw, rule, folder):
    path = written(draw, folder, "parts")
    isocost.apply_large(rule, path, folder / "out.parquet", scores=_unknown_columns(draw))
    return _read_decisions(draw, folder / "out.parquet")


def applied_by_command(draw, rule, folder):
    rule.save(folder / "rule.json")
    flags = [f"--scores={name}" for name in _unknown_columns(draw)]
    command("apply", folder / "rule.json", written(draw, folder, "csv"), *flags, "-o", folder / "out.parquet")
    return _read_decisions(draw, folder / "out.parquet")


def in_python(draw, rule, folder):
    isocost.to_python(rule, folder / "decide.py")
    predict = runpy.run_path(folder / "decide.py")["predict"]
    return as_text(draw, predict(draw.table.select(*draw.columns, *rule.data_columns)).tolist())


def _selected(draw, rule, connection, dialect):
    if any(need.within for need in draw.needs) or len(rule.goal.capacities) > 1:
        query = isocost.to_sql(rule, dialect, table="scored")
        return as_text(draw, [row[-1] for row in connection.execute(f"{query} ORDER BY place").fetchall()])
    rows = connection.execute(f"SELECT {isocost.to_sql(rule, dialect)} FROM scored ORDER BY place").fetchall()
    return as_text(draw, rows if draw.many else [row[0] for row in rows])


def in_sqlite(draw, rule, folder):
    table = draw.table.drop("y").with_columns(pl.col(pl.Date).cast(pl.String)).with_row_index("place")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE scored ({', '.join(f'[{name}]' for name in table.columns)})")
        connection.executemany(f"INSERT INTO scored VALUES ({', '.join('?' * table.width)})", table.rows())
        return _selected(draw, rule, connection, draw.rng("dialect").choice(["portable", "sqlite"]))


def in_duckdb(draw, rule, folder):
    import duckdb

    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("scored", draw.table.with_row_index("place").to_arrow())
        return _selected(draw, rule, connection, draw.rng("dialect").choice(["portable", "duckdb"]))


def in_onnx(draw, rule, folder):
    import onnxruntime

    amounts = [name for name in rule.data_columns if name == "amount"]
    keys = [name for name in rule.data_columns if name != "amount"]
    inputs = {
        "scores": pl.col(draw.columns).cast(pl.Float64),
        "data": pl.col(amounts),
        "keys": pl.col(keys).cast(pl.String).fill_null(""),
    }
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(isocost.to_onnx(rule).SerializeToString(), options)
    given = {each.name: draw.table.select(inputs[each.name]).to_numpy() for each in session.get_inputs()}
    return as_text(draw, session.run(None, given)[0].tolist())


def tuned_on_parts(draw, folder):
    roles = {_FLAGS.get(role, role): name for role, name in draw.roles.items()}
    path, label = written(draw.on(_as_given(draw)), folder, "parts"), "y" if draw.labelled else None
    return isocost.tune_large(path, label, scores=draw.columns, cv=None, **roles, **draw.options).rule


def _as_given(draw):
    return draw.table if draw.labelled else draw.table.drop("y")


def tuned_by_command(draw, folder):
    options = draw.options | draw.roles | {"scores": draw.columns} | ({"label": "y"} if draw.labelled else {})
    if draw.costs:
        lines = [["actual", *draw.costs[draw.classes[0]]]]
        lines += [[name, *cells.values()] for name, cells in draw.costs.items()]
        with (path := folder / "costs.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lines)
        options = {name: value for name, value in options.items() if name != "objective"} | {"costs": path}
    flags = [flag for name, value in options.items() for flag in _flags(name, value)]
    path = written(draw.on(_as_given(draw)), folder, "parquet")
    command("tune", path, *flags, "--cv", 0, "-o", folder / "tuned.json")
    return isocost.load(folder / "tuned.json")


def _flags(name, value):
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if isinstance(value, dict):
        value = [f"{key}={share!r}" for key, share in value.items()]
    if isinstance(value, list):
        return [f"{flag}={each}" for each in (value if name == "require" else [",".join(map(str, value))])]
    return [flag if name == "multilabel" else f"{flag}={value}"]


class _Scored(ClassifierMixin, BaseEstimator):
    """A classifier whose probabilities are columns of its input."""

    def __init__(self, classes, columns):
        self.classes, self.columns = classes, columns

    def fit(self, X, y):
        self.classes_ = np.sort(self.classes)
        return self

    def predict_proba(self, X):
        return X.select(self.columns).to_numpy()[:, np.argsort(self.classes)]


def tuned_classifier(draw):
    frozen = FrozenEstimator(_Scored(draw.classes, draw.columns).fit(None, None))
    options = {name: value for name, value in draw.options.items() if name != "kind"}
    rows = {role: column for role, column in draw.rows.items() if role != "data"}
    return isocost.TunedClassifier(frozen, **options).fit(draw.table.drop("y"), draw.y, **rows)
