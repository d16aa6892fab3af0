import json
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import check_estimator

from isocost import MixedKNN

GRADES = ["low", "mid", "high"]
TYPES = {0: "number", 1: "number", 2: "category", 3: GRADES}

cells = st.tuples(
    st.none() | st.integers(-3, 6),
    st.none() | st.integers(0, 40),
    st.none() | st.sampled_from("uvw"),
    st.none() | st.sampled_from(GRADES),
)
labelled_rows = st.lists(st.tuples(cells, st.sampled_from("abc")), min_size=2, max_size=25)
options = st.fixed_dictionaries(
    {
        "n_neighbors": st.integers(1, 7),
        "weights": st.sampled_from(["uniform", "distance"]),
        "column_weights": st.dictionaries(st.integers(0, 3), st.integers(0, 3)),
        "ranges": st.sampled_from([{}, {1: (0, 10)}]),
    }
)


def slow_proba(rows, y, query, classes, n_neighbors, weights, column_weights, ranges):
    """The definition, in exact arithmetic."""

    def local(column, value):
        if value is None or query[column] is None:
            return Fraction(1)
        if column == 3:
            return Fraction(abs(GRADES.index(value) - GRADES.index(query[column])), 2)
        known = ranges.get(column, [row[column] for row in rows if row[column] is not None])
        if column == 2 or min(known) == max(known):
            return Fraction(value != query[column])
        return Fraction(abs(value - query[column]), max(known) - min(known))

    distances = [sum(column_weights.get(c, 1) * local(c, value) for c, value in enumerate(r)) for r in rows]
    k = min(n_neighbors, len(rows))
    last = sorted(distances)[k - 1]
    share = Fraction(k - sum(d < last for d in distances), distances.count(last))
    votes = [1 if d < last else share if d == last else 0 for d in distances]
    if weights == "distance":
        votes = [(d == 0) if 0 in distances else vote / d for vote, d in zip(votes, distances, strict=True)]
    return [
        float(sum(v for v, label in zip(votes, y, strict=True) if label == c) / sum(votes)) for c in classes
    ]


def table(rows):
    """In tenths, which floats hold inexactly."""
    return np.array([[None if a is None else a / 10, *rest] for a, *rest in rows], dtype=object)


@pytest.mark.twin
@given(labelled_rows, st.lists(cells, min_size=1, max_size=4), options)
def test_probabilities_follow_the_definition(labelled, queries, options):
    rows, y = zip(*labelled, strict=True)
    model = MixedKNN(column_types=TYPES, **options).fit(table(rows), y)
    expected = [slow_proba(rows, y, query, model.classes_, **options) for query in queries]
    np.testing.assert_allclose(model.predict_proba(table(queries)), expected, atol=1e-12)
    assert model.predict(table(queries)).tolist() == model.classes_[np.argmax(expected, axis=1)].tolist()


@pytest.mark.twin
@given(labelled_rows, options)
def test_leave_one_out_equals_leaving_each_row_out(labelled, options):
    rows, y = zip(*labelled, strict=True)
    model = MixedKNN(column_types=TYPES, **options)
    found = model.leave_one_out_proba(table(rows), y)
    for at, row in enumerate(rows):
        expected = slow_proba(
            rows[:at] + rows[at + 1 :], y[:at] + y[at + 1 :], row, model.classes_, **options
        )
        np.testing.assert_allclose(found[at], expected, atol=1e-12)


@pytest.mark.twin
def test_the_tree_loses_no_neighbour_among_blanks_and_ties():
    rng = np.random.default_rng(0)
    choices = [[None, *range(-3, 7)], [None, *range(41)], [None, *"uvw"], [None, *GRADES]]
    rows = [tuple(values[rng.integers(len(values))] for values in choices) for _ in range(400)]
    queries, y = [*rows[:8], (None,) * 4, (90, -70, "new", "mid")], rng.choice(list("abc"), 400)
    options = {"n_neighbors": 9, "weights": "uniform", "column_weights": {2: 3}, "ranges": {}}
    found = MixedKNN(column_types=TYPES, **options).fit(table(rows), y).predict_proba(table(queries))
    np.testing.assert_allclose(found, [slow_proba(rows, y, query, "abc", **options) for query in queries])


@pytest.mark.parametrize(("rows", "columns"), [(5000, 1), (5000, 3), (3000, 7), (1500, 41), (300, 300)])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_numbers_agree_with_scikit_learn(rows, columns, weights):
    rng = np.random.default_rng(columns)
    X, y = rng.lognormal(sigma=2, size=(rows, columns)), rng.integers(4, size=rows)
    queries = rng.lognormal(sigma=2.5, size=(300, columns))
    peer = make_pipeline(MinMaxScaler(), KNeighborsClassifier(7, p=1, weights=weights)).fit(X, y)
    model = MixedKNN(7, weights=weights).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(queries), peer.predict_proba(queries), atol=1e-8)
    np.testing.assert_array_equal(
        model.kneighbors(queries)[1], peer[1].kneighbors(peer[0].transform(queries))[1]
    )


def test_an_outlier_that_squeezes_the_other_rows_loses_no_precision():
    X = np.append(np.arange(1000.0), -1e11)[:, None]
    assert MixedKNN(1).fit(X, np.arange(1001) % 2).predict(X[:1000] + 0.2).tolist() == [0, 1] * 500


@pytest.fixture
def factory():
    X = pl.DataFrame({"size": [2, 4, 2, 10], "colour": ["grey", "grey", "white", "black"]})
    model = MixedKNN(ranges={"size": (0, 10)}, column_types={"colour": ["white", "grey", "black"]})
    return model.fit(X, ["clean", "clean", "tainted", "tainted"]), pl.DataFrame(
        {"colour": ["white"], "size": [8]}
    )


def test_the_lectures_exercise(factory):
    model, query = factory
    distances, rows = model.kneighbors(query, 4)
    assert distances[0, rows[0].argsort()] == pytest.approx([1.1, 0.9, 0.6, 1.2])
    assert model.set_params(n_neighbors=1).predict(query) == ["tainted"]
    assert model.set_params(n_neighbors=3).predict(query) == ["clean"]
    assert model.set_params(weights="distance").predict(query) == ["clean"]
    votes = model.explain(query).frame().group_by("class").sum().sort("class")["vote"]
    assert votes.to_list() == pytest.approx([2.02, 1.67], abs=0.005)


def test_an_explanation_as_data_and_as_a_line(factory):
    model, query = factory
    explanation = model.set_params(n_neighbors=2).explain(query)
    (row,) = json.loads(json.dumps(explanation.to_dict()))["rows"]
    assert [neighbour["neighbour"] for neighbour in row["neighbours"]] == [2, 1]
    assert explanation.reasons() == ["training row 2 (tainted) at 0.6; training row 1 (clean) at 0.9"]
    assert len(model.explain(query[:0])) == 0


@pytest.mark.parametrize("step", [1, -1])
def test_tied_neighbours_share_the_vote(step):
    model = MixedKNN(1).fit([[-1], [1]][::step], ["a", "b"][::step])
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_ranges_come_from_the_training_rows_alone():
    model = MixedKNN(2).fit([[-10], [-2]], ["a", "b"])
    assert model.kneighbors([[-4]])[0].tolist() == [[0.25, 0.75]]
    assert model.kneighbors([[-4], [100]])[0].tolist() == [[0.25, 0.75], [12.75, 13.75]]


def test_constant_columns_and_blanks_give_no_false_match():
    model = MixedKNN(2).fit([[5, 1, None], [5, None, 1]], ["a", "b"])
    assert model.kneighbors([[5, 1, None], [6, None, None]])[0].tolist() == [[1, 2], [3, 3]]


def test_copies_are_listed_once_and_counted_in_full():
    model = MixedKNN(3).fit([[1], [0], [0], [0], [0]], list("aabbb"))
    assert model.kneighbors([[0]], 5, return_distance=False).tolist() == [[1, 2, 3, 4, 0]]
    assert model.explain([[0]]).frame().rows() == [(0, 1, 1, "a", 0, 0.75), (0, 2, 3, "b", 0, 2.25)]


def test_units_column_order_and_frame_library_change_nothing():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.integers(9, size=500) / 10 + 7, "b": rng.integers(7, size=500) / 3})
    X["c"], y = rng.choice(list("pq"), 500), rng.integers(3, size=500)
    expected = MixedKNN().fit(X[:200], y[:200]).predict_proba(X[200:])
    other = pl.from_pandas(X.assign(a=X["a"] * 1e6)[["c", "b", "a"]])
    found = MixedKNN().fit(other[:200].reverse(), y[199::-1]).predict_proba(other[200:])
    np.testing.assert_array_equal(found, expected)


def test_many_settings_from_one_search_equal_separate_fits():
    rng = np.random.default_rng(2)
    X, y = rng.integers(12, size=(300, 3)), rng.integers(3, size=300)
    settings = [{"n_neighbors": k, "weights": w} for k in (1, 4, 30) for w in ("uniform", "distance")]
    left_out = MixedKNN().leave_one_out_proba_each(X, y, settings)
    together = MixedKNN().fit(X, y).predict_proba_each(X + 0.5, settings)
    for setting, held_out, found in zip(settings, left_out, together, strict=True):
        np.testing.assert_allclose(found, MixedKNN(**setting).fit(X, y).predict_proba(X + 0.5))
        np.testing.assert_allclose(held_out, MixedKNN(**setting).leave_one_out_proba(X, y))


def test_the_model_keeps_its_own_copy_and_survives_pickling():
    X = np.array([[0.0], [1.0]])
    model = MixedKNN(1).fit(X, ["a", "b"])
    X[:] = X[::-1]
    assert model.predict([[0.1]]) == pickle.loads(pickle.dumps(model)).predict([[0.1]]) == ["a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be a whole number"),
        ({"weights": "1/d"}, "weights must be one of 'uniform', 'distance'"),
        ({"ranges": {"size": (3, 3)}}, "low < high"),
        ({"ranges": {"size": 10}}, "low < high"),
        ({"ranges": {"colour": (0, 1)}}, "does not hold numbers"),
        ({"column_weights": {"size": -1}}, "must be a number, 0 or more"),
        ({"column_weights": {"mass": 1}}, "names the column 'mass'"),
    ],
)
def test_bad_options_are_named(factory, options, message):
    model, query = factory
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(**options).fit(query, ["clean"])


def test_scikit_learns_checks():
    check_estimator(MixedKNN(), on_skip=None)
