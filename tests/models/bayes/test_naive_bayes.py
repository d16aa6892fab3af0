import json
from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from scipy.stats import entropy
from sklearn.datasets import load_wine
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from isocost import NaiveBayes
from isocost.base.errors import InputError
from isocost.models.bayes.naive import Numbers
from isocost.models.bayes.posterior import normalised
from isocost.models.columns.bins import bin_codes, class_cuts, equal_cuts
from tests.models.tables import mixed_table

LETTERS = [["u", "p"], ["u", "p"], ["v", "q"], ["v", "p"]], ["a", "a", "b", "b"]
VALUES = st.lists(
    st.sampled_from([np.nan, -1e308, -2.0, 0.0, 1.0, np.nextafter(1, 2), 7.5, 1e308]), max_size=30
)


def test_new_categories_and_blanks_are_skipped():
    found = NaiveBayes().fit(*LETTERS).predict_proba([["u", "r"], ["u", None], ["u", ""], [None, None]])
    assert_allclose(found[:, 0], [0.75, 0.75, 0.75, 0.5])


@pytest.mark.parametrize("numbers", get_args(Numbers))
@pytest.mark.parametrize(
    ("priors", "expected"),
    [(None, [4 / 6, 2 / 6]), ("uniform", [0.5, 0.5]), ({"2": 9, "1": 1}, [0.1, 0.9]), ([1, 3], [0.25, 0.75])],
)
def test_a_row_of_blanks_gets_the_prior(numbers, priors, expected):
    model = NaiveBayes(priors=priors, numbers=numbers).fit([[1.0], [2.0], [4.0], [9.0]], [1, 1, 1, 2])
    assert_allclose(model.predict_proba([[np.nan]])[0], expected)


@pytest.mark.twin
def test_categories_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    X, y, weights = rng.integers(4, size=(200, 5)), rng.integers(3, size=200), rng.random(200)
    model = NaiveBayes(smoothing=0.3, numbers="categories", priors="uniform").fit(X, y, weights)
    expected = CategoricalNB(alpha=0.3, fit_prior=False).fit(X, y, weights)
    assert_allclose(model.predict_joint_log_proba(X), expected.predict_joint_log_proba(X))


@pytest.mark.twin
def test_normal_distributions_agree_with_scikit_learn():
    X, y = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).random(len(y))
    expected = GaussianNB(var_smoothing=0).fit(X, y, weights).predict_joint_log_proba(X)
    model = NaiveBayes(numbers="gaussian", smoothing=0)
    assert_allclose(model.fit(X, y, weights).predict_joint_log_proba(X), expected)
    assert_allclose(model.fit(X + 1e7, y, weights).predict_joint_log_proba(X + 1e7), expected, atol=1e-4)


def test_a_column_that_is_constant_in_a_small_class_does_not_decide_alone():
    X = [[0, -1], [0, 0], [0, 1], [1, 0], [0, 9], [0, 11]]
    model = NaiveBayes(numbers="gaussian").fit(X, list("aaaabb"))
    assert model.predict([[0, 4], [1, 10]]).tolist() == ["a", "b"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("numbers", get_args(Numbers))
def test_constant_and_empty_columns_change_nothing(numbers):
    X, y = mixed_table(50)
    padded = X.with_columns(same=0.1, void=np.nan)
    found = NaiveBayes(numbers=numbers).fit(padded, y).predict_proba(X.with_columns(same=1e300, void=-1e308))
    assert_allclose(found, NaiveBayes(numbers=numbers).fit(X, y).predict_proba(X))


@pytest.mark.twin
def test_very_low_log_scores_keep_their_ratio():
    scores = np.array([[-1000.0, -1001.0], [-5.0, -2000.0], [-np.inf, 3.0]])
    assert_allclose(normalised(scores.copy()), log_softmax(scores, axis=1))
    assert_allclose(np.exp(normalised(scores)[0]), [0.731, 0.269], atol=5e-4)


def test_a_tie_goes_to_the_first_class_in_any_column_order():
    X = np.array([list("uuv"), list("uvv"), list("uvv"), list("vvu"), list("uvu"), list("vvu")])
    X[3:] = X[:3, ::-1]
    for order in ([0, 1, 2], [2, 1, 0], [1, 2, 0]):
        model = NaiveBayes(smoothing=0.1).fit(X[:, order], list("bbbaaa"))
        assert model.predict([list("uuu"), list("vvv")]).tolist() == ["a", "a"]


def test_without_smoothing_a_row_that_rules_out_every_class_gets_the_prior():
    model = NaiveBayes(smoothing=0).fit(*LETTERS)
    assert_array_equal(model.predict_proba([["u", "p"], ["u", "q"]]), [[1, 0], [0.5, 0.5]])
    json.dumps(model.explain([["u", "p"], ["u", "q"]]).to_dict(), allow_nan=False)


def test_many_rows_get_the_scores_that_few_do():
    X, y = mixed_table(50_000)
    for numbers in get_args(Numbers):
        model = NaiveBayes(numbers=numbers).fit(X, y)
        assert_array_equal(model.predict_proba(X)[::997], model.predict_proba(X[::997]))


@pytest.mark.twin
@given(VALUES, st.integers(2, 9))
def test_cuts_fall_between_values_and_bins_follow_them(values, bins):
    values = np.array(values)
    cuts, distinct = equal_cuts(values, None, bins), np.unique(values[~np.isnan(values)])
    codes = bin_codes(values, cuts)
    assert_array_equal(codes, np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right")))
    assert len(set(codes[codes >= 0])) == min(bins, len(distinct))


def test_quantile_bins_hold_equal_numbers_of_rows():
    X = np.random.default_rng(0).lognormal(size=(1000, 1))
    model = NaiveBayes(numbers="quantile", bins=8).fit(X, np.arange(1000) % 2)
    assert_array_equal(model.counts_["x0"].counts.sum(axis=1), [125] * 8)


def slow_class_cuts(counts, start, stop):
    def stretch(first, last):
        totals = counts[first:last].sum(axis=0)
        return totals.sum() * entropy(totals), np.count_nonzero(totals), entropy(totals)

    if stop - start < 2:
        return [start]
    middle = min(
        range(start + 1, stop), key=lambda at: round(stretch(start, at)[0] + stretch(at, stop)[0], 9)
    )
    whole, low, high = stretch(start, stop), stretch(start, middle), stretch(middle, stop)
    price = np.log((stop - start - 1) * (3 ** int(whole[1]) - 2))
    price += low[1] * low[2] + high[1] * high[2] - whole[1] * whole[2]
    if whole[0] - low[0] - high[0] <= max(price / 2, 1e-9):
        return [start]
    return slow_class_cuts(counts, start, middle) + slow_class_cuts(counts, middle, stop)


@pytest.mark.twin
@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3).filter(any), min_size=1, max_size=8))
def test_supervised_cuts_match_the_recursive_definition(counts):
    counts = np.array(counts, float)
    assert class_cuts(counts).tolist() == slow_class_cuts(counts, 0, len(counts))


def test_supervised_bins_find_a_narrow_band_and_ignore_noise():
    X = np.random.default_rng(0).random((20_000, 2))
    model = NaiveBayes().fit(X, (X[:, 0] > 0.5) & (X[:, 0] < 0.52))
    assert_allclose(model.counts_["x0"].cuts[[0, -1]], [0.5, 0.52], atol=0.004)
    assert len(model.counts_["x1"].cuts) <= 2


@pytest.mark.parametrize("numbers", get_args(Numbers))
def test_the_terms_of_an_explanation_add_up_to_the_scores(numbers):
    X, y = mixed_table(200)
    model = NaiveBayes(numbers=numbers).fit(X[:100], y[:100])
    sums = model.explain(X).frame().group_by("row", maintain_order=True).agg(pl.col("^log_.$").sum())
    assert_allclose(sums.drop("row").to_numpy(), model.predict_joint_log_proba(X))


def test_an_explanation_in_words():
    explanation = NaiveBayes().fit(*LETTERS).explain([["u", "q"], [None, "r"]])
    assert str(explanation).splitlines()[:3] == [
        "Row 0: a, with probability 0.6. Log odds against b:",
        "x0 = u   +1.10",
        "x1 = q   -0.69",
    ]
    assert explanation.value.tolist() == ["", "u", "q", "", "(blank)", "(unseen)"]
    assert explanation.reasons(["b", "review"]) == ["x1 = q (+0.69)", ""]
    assert explanation.to_dict()["rows"][0]["predicted"] == "a"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"smoothing": -1}, "smoothing must be"),
        ({"smoothing": np.nan}, "smoothing must be"),
        ({"numbers": "kernel"}, "numbers must be one of"),
        ({"bins": 1}, "bins must be"),
        ({"priors": {"a": 1}}, "must name every class"),
        ({"priors": [1, 0]}, "positive share"),
        ({"priors": [1, 1, 1]}, "positive share"),
        ({"priors": 0.5}, "priors must"),
        ({"priors": "equal"}, "priors must be"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        NaiveBayes(**options).fit(*LETTERS)
