"""What all the Bayes classifiers on single tables promise."""

from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from isocost import JointBayes, NaiveBayes
from isocost.models.bayes.naive import Numbers
from tests.models.tables import mixed_table

MODELS = [
    *(NaiveBayes(numbers=numbers) for numbers in get_args(Numbers)),
    JointBayes(),
    JointBayes(numbers="quantile"),
]
SUBTRACTING = [
    NaiveBayes(numbers="categories"),
    NaiveBayes(numbers="categories", smoothing=0),
    NaiveBayes(numbers="gaussian", priors={"a": 1, "b": 2, "c": 5}),
    NaiveBayes(numbers="gaussian", smoothing=0.5),
    JointBayes(),
    JointBayes(smoothing=1),
]


@parametrize_with_checks(MODELS)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_order_of_columns_and_rows_does_not_matter(model):
    X, y = mixed_table(300)
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_array_equal(clone(model).fit(X[:, ::-1], y).predict_proba(X.to_pandas()), expected)
    assert_allclose(clone(model).fit(X[::-1], y[::-1]).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_units_do_not_matter(model):
    (X, y), (new, _) = mixed_table(60), mixed_table(200, seed=1)
    scaled = pl.col("size") * 1e6
    found = clone(model).fit(X.with_columns(scaled), y).predict_proba(new.with_columns(scaled))
    assert_allclose(found, clone(model).fit(X, y).predict_proba(new), atol=1e-9)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_weight_is_a_number_of_repeats(model):
    X, y = mixed_table(400)
    weights = np.random.default_rng(0).integers(4, size=len(y))
    repeated = np.repeat(np.arange(len(y)), weights)
    expected = clone(model).fit(X[repeated], y[repeated]).predict_proba(X)
    assert_allclose(clone(model).fit(X, y, weights).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_no_rows_give_no_predictions(model):
    X, y = mixed_table(30)
    assert clone(model).fit(X, y).predict_proba(X[:0]).shape == (0, 3)


ROW = st.tuples(
    st.sampled_from(["u", "v", "w", None]),
    st.sampled_from([0.1, 0.1, 0.7, 3.0, 1e6, None]),
    st.sampled_from("abc"),
    st.sampled_from([1.0, 1.0, 0.3, 2.0, 0.0]),
)


@pytest.mark.parametrize("model", SUBTRACTING, ids=repr)
@given(rows=st.lists(ROW, min_size=2, max_size=9), weighted=st.booleans())
def test_leave_one_out_equals_refitting(model, rows, weighted):
    model = clone(model).set_params(column_types={0: "category", 1: "number"})
    table = np.array(rows, object)
    X, y, weights = table[:, :2], table[:, 2], table[:, 3].astype(float) if weighted else np.ones(len(rows))
    weights[:2] = 1.0
    found = model.leave_one_out_proba(X, y, weights if weighted else None)
    for row in range(len(rows)):
        others = np.arange(len(rows)) != row
        refit = clone(model).fit(X[others], y[others], weights[others])
        expected = np.zeros(len(model.classes_))
        expected[np.isin(model.classes_, refit.classes_)] = refit.predict_proba(X[[row]])[0]
        assert_allclose(found[row], expected, atol=1e-6)
        assert found[row].argmax() == expected.argmax()


@pytest.mark.parametrize("model", [NaiveBayes(), NaiveBayes(numbers="quantile"), MODELS[-1]], ids=repr)
def test_learned_bins_ask_for_refitting(model):
    assert clone(model).leave_one_out_proba(*mixed_table(30)) is None
