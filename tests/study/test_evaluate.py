import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn import model_selection as ms
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import isocost
from isocost import Costs, JointBayes, MixedKNN, NaiveBayes, evaluate
from isocost.study.models.majority import Majority

X, CODES = make_classification(120, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
NUMBERED = np.arange(120.0)[:, None]
GROUPS = np.random.default_rng(0).integers(24, size=120)


class Spy(ClassifierMixin, BaseEstimator):
    """Takes rows that hold their own number, and records which it learned from and was then asked about."""

    seen = None

    def __init__(self, knob=0):
        self.knob = knob

    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        return self

    def predict_proba(self, X):
        Spy.seen.append((self.rows_, X[:, 0].astype(int)))
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@pytest.fixture
def seen():
    Spy.seen = []
    return Spy.seen


class Minority(DummyClassifier):
    def predict(self, X):
        return np.repeat(self.classes_[self.class_prior_.argmin()], len(X))


def test_the_figures_equal_scikit_learns():
    model, folds = LogisticRegression(), ms.StratifiedKFold(10, shuffle=True, random_state=0)
    result = evaluate(model, X, Y)
    predicted = ms.cross_val_predict(model, X, Y, cv=folds)
    probabilities = ms.cross_val_predict(model, X, Y, cv=folds, method="predict_proba")
    assert result.predictions.tolist() == predicted.tolist()
    np.testing.assert_allclose(result.probabilities, probabilities)
    np.testing.assert_array_equal(result.confusion.counts, metrics.confusion_matrix(Y, predicted))
    assert result.accuracy == metrics.accuracy_score(Y, predicted)
    assert result.auc == pytest.approx(metrics.roc_auc_score(Y, probabilities, multi_class="ovr"))
    assert result.metric("mcc") == pytest.approx(metrics.matthews_corrcoef(Y, predicted))
    by_fold = ms.cross_val_score(model, X, Y, cv=folds, scoring="f1_macro")
    assert result.figures["macro_f1"].split_mean == pytest.approx(by_fold.mean())
    found = [
        [result.per_class[label][name].value for label in "abc"] for name in ("precision", "recall", "f1")
    ]
    np.testing.assert_allclose(found, metrics.precision_recall_fscore_support(Y, predicted)[:3])
    assert not hasattr(model, "coef_")
    assert result.training_accuracy == model.fit(X, Y).score(X, Y) == result.model.score(X, Y)


def test_the_lectures_spam_table():
    decided, actual = np.repeat([1, 0, 1, 0], [580, 120, 10, 290]), np.repeat(["spam", "ham"], [700, 300])
    result = evaluate(MixedKNN(1), [[0], [1]], ["ham", "spam"], test=(decided[:, None], actual))
    interval = result.interval()
    assert (result.accuracy, interval.low, interval.high) == pytest.approx((0.87, 0.848, 0.889), abs=5e-4)
    assert result.confusion.counts.tolist() == [[290, 10], [120, 580]]
    assert result.per_class["spam"]["recall"] == result.interval("recall[spam]")


def test_overfitting_shows():
    result = evaluate(MixedKNN(1), X, np.random.default_rng(1).integers(2, size=120))
    assert result.training_accuracy == 1
    assert result.interval().low < 0.5 < result.interval().high


@pytest.mark.parametrize(
    ("options", "splits", "tested"),
    [
        ({"cv": "holdout"}, 1, 40),
        ({"test_size": 0.25, "repeats": 7}, 7, 210),
        ({"cv": 4, "repeats": 3}, 12, 360),
        ({"cv": "loo"}, 120, 120),
        ({"cv": 500}, 120, 120),
        ({"cv": "time"}, 10, 109),
        ({"cv": ms.TimeSeriesSplit(3)}, 3, 90),
        ({"cv": [(range(100), range(100, 110))]}, 1, 10),
    ],
)
def test_each_scheme_tests_on_unseen_rows(seen, options, splits, tested):
    result = evaluate(Spy(), NUMBERED, Y, refit=False, **options)
    assert (len(result.by_split()), len(result.predictions)) == (splits, tested)
    assert result.actual.tolist() == Y[result.rows].tolist()
    assert not any(np.isin(test, train).any() for train, test in seen)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["splits"] == splits


def test_repeats_add_no_rows_to_the_interval():
    once, often = (evaluate(RidgeClassifier(), X, Y, cv=3, repeats=n).interval() for n in (1, 6))
    assert often.high - often.low > 0.85 * (once.high - once.low)


@pytest.mark.parametrize("cv", [3, "holdout", "loo", ms.GroupKFold(3)])
def test_no_group_is_on_both_sides_of_any_split(seen, cv):
    evaluate(Spy(), NUMBERED, Y, cv=cv, groups=GROUPS, refit=False, param_grid={"knob": [0, 1]}, inner_cv=2)
    assert seen
    assert not any(np.isin(GROUPS[test], GROUPS[train]).any() for train, test in seen)


@pytest.mark.parametrize(
    "model",
    [
        isocost.TunedClassifier(Spy()),
        make_pipeline(FunctionTransformer(), isocost.TunedClassifier(Spy())),
        ms.GridSearchCV(Spy(), {"knob": [0, 1]}),
        ms.GridSearchCV(Spy(), {"knob": [0, 1]}, cv=ms.GroupKFold(2)),
    ],
)
def test_groups_reach_a_models_own_folds(seen, model):
    evaluate(model, NUMBERED, Y, cv=2, groups=GROUPS, refit=False)
    assert len(seen) > 8
    assert not any(np.isin(GROUPS[test], GROUPS[train]).any() for train, test in seen)


@pytest.mark.parametrize("cv", [4, "holdout"])
def test_time_order_holds_in_inner_splits_and_at_equal_times(seen, cv):
    days = np.datetime64("2024-01-01") + np.random.default_rng(2).integers(30, size=120)
    evaluate(Spy(), NUMBERED, Y, cv=cv, time=days.astype(str), refit=False, param_grid={"knob": [0, 1]})
    assert seen
    assert all(days[train].max() < days[test].min() for train, test in seen)


def test_a_training_set_that_cannot_be_split_takes_the_first_setting():
    periods, grid = np.arange(120) // 40, {"n_neighbors": [99, 5]}
    result = evaluate(MixedKNN(), X, Y, cv=2, time=periods, groups=periods, param_grid=grid)
    assert result.split_params == [{"n_neighbors": 99}, {"n_neighbors": 5}]


def test_the_test_rows_labels_change_nothing_that_is_learned():
    changed = np.where(np.arange(120) < 80, Y, "a")
    for model, grid in [(NaiveBayes(), {"smoothing": [0.1, 5]}), (MixedKNN(), {"n_neighbors": [1, 5, 9]})]:
        options = {"cv": [(range(80), range(80, 120))], "param_grid": grid, "rule": {"method": "ascent"}}
        first, second = (evaluate(model, X, y, refit=False, **options) for y in (Y, changed))
        assert first.split_params == second.split_params
        assert first.predictions.tolist() == second.predictions.tolist()
        np.testing.assert_array_equal(first.probabilities, second.probabilities)


@pytest.mark.parametrize("inner", [ms.KFold(4), ms.LeaveOneOut()])
def test_a_search_over_k_chooses_what_a_grid_search_chooses(inner):
    grid = {"n_neighbors": [1, 3, 15], "weights": ["uniform", "distance"]}
    result = evaluate(MixedKNN(), X[:40], Y[:40], cv="holdout", param_grid=grid, inner_cv=inner)
    assert result.best_params == ms.GridSearchCV(MixedKNN(), grid, cv=inner).fit(X[:40], Y[:40]).best_params_
    assert result.model.n_neighbors == result.best_params["n_neighbors"]


def test_leave_one_out_metrics_are_pooled():
    result = evaluate(MixedKNN(1), [[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1], cv="loo")
    assert (result.metric("f1"), result.auc) == (1, 1)


@pytest.mark.parametrize("model", [NaiveBayes(numbers="gaussian"), JointBayes(), MixedKNN(3), Majority()])
def test_leave_one_out_equals_refitting_and_fits_once(model, monkeypatch):
    table = pl.DataFrame({"size": X[:30, 0], "shape": np.where(X[:30, 1] > 0, "round", "flat")})
    table, y = table.drop("size") if isinstance(model, JointBayes) else table, [*Y[:29], "lone"]
    refitted = evaluate(
        DummyClassifier() if isinstance(model, Majority) else make_pipeline(model), table, y, cv="loo"
    )
    monkeypatch.setattr("isocost.study.recipe.Recipe.fit", None)
    quick = evaluate(model, table, y, cv=ms.LeaveOneOut())
    np.testing.assert_allclose(quick.probabilities, refitted.probabilities, atol=1e-12)
    assert quick.predictions.tolist() == refitted.predictions.tolist()
    assert quick.training_accuracy == refitted.training_accuracy


def test_a_subclass_is_judged_by_its_own_predictions():
    class Stubborn(MixedKNN):
        def predict(self, X):
            return np.repeat("b", len(X))

    assert set(evaluate(Stubborn(), X[:20], Y[:20], cv="loo").predictions) == {"b"}


def test_learned_bins_are_refitted():
    expected = ms.cross_val_predict(NaiveBayes(), X[:40], Y[:40], cv=ms.LeaveOneOut(), method="predict_proba")
    np.testing.assert_allclose(evaluate(NaiveBayes(), X[:40], Y[:40], cv="loo").probabilities, expected)


def test_the_lectures_challenge():
    rows, y = np.zeros((100, 1)), ["A", "B"] * 50
    majority = evaluate(DummyClassifier(), rows, y, cv="loo")
    assert (majority.accuracy, evaluate(Minority(), rows, y, cv="loo").accuracy) == (0, 1)
    assert "puts its own class behind" in str(majority)
    assert evaluate(NaiveBayes(), rows, y, cv="loo", rule=True).accuracy <= 0.5


@pytest.mark.parametrize("model", [NaiveBayes(), MixedKNN(), LogisticRegression()])
@pytest.mark.parametrize("rule", [False, True])
def test_a_class_missing_from_a_fold(model, rule):
    result = evaluate(model, NUMBERED[:7], list("aaabbbc"), cv=2, rule=rule)
    assert result.probabilities.shape == (7, 3)
    np.testing.assert_allclose(result.probabilities.sum(axis=1), 1)
    assert result.probabilities[6, 2] < 1e-9


def test_a_fold_with_one_class_left():
    assert evaluate(LogisticRegression(), NUMBERED[:4], list("aaab"), cv="loo").predictions[3] == "a"


COSTS = Costs([[0, 1, 9], [1, 0, 1], [9, 1, 0]], list("abc"))


def test_costs_judge_the_models_own_decisions_unless_asked():
    plain = evaluate(NaiveBayes(), X, Y, objective=COSTS)
    assert plain.predictions.tolist() == evaluate(NaiveBayes(), X, Y).predictions.tolist()
    assert plain.cost == plain.value == pytest.approx((plain.confusion.counts * COSTS.constant).sum() / 120)
    cheap = evaluate(NaiveBayes(), X, Y, objective=COSTS, least_cost=True)
    assert cheap.predictions.tolist() == [
        "abc"[at] for at in (cheap.probabilities @ COSTS.constant).argmin(1)
    ]


@pytest.mark.parametrize("rule", [False, True])
def test_other_actions_and_costs_by_row(rule):
    costs = Costs([[0, 4], ["amount", 4]], [False, True], ["approve", "review"])
    amount = np.random.default_rng(3).exponential(20, 120)
    result = evaluate(
        NaiveBayes(), X, Y == "a", objective=costs, data={"amount": amount}, least_cost=True, rule=rule
    )
    assert result.cost == pytest.approx(
        np.where(result.predictions == "review", 4, amount * (Y == "a")).mean()
    )
    assert np.isnan(result.accuracy)
    assert "cost per row" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["per_class"] == []


@pytest.mark.parametrize("rule", [False, True])
def test_costs_may_name_a_class_that_a_fold_lacks(rule):
    result = evaluate(
        NaiveBayes(), NUMBERED[:7], list("aaabbbc"), cv=2, objective=COSTS, least_cost=True, rule=rule
    )
    assert result.confusion.counts.sum() == 7


def test_numeric_classes_beside_a_named_action():
    costs = Costs([[0, 9, 1], [9, 0, 1]], [0, 1], [0, 1, "ask"])
    result = evaluate(NaiveBayes(), X, 1 * (Y == "a"), objective=costs, least_cost=True)
    decided = result.predictions != "ask"
    assert result.accuracy == np.mean(result.predictions[decided] == result.actual[decided])
    assert {"0", "ask"} <= set(result.row_frame()["decision"])
    assert "macro-F1" in str(result)


def test_a_declared_scale_may_have_unused_grades_and_be_given_as_text():
    result = evaluate(
        NaiveBayes(), X, CODES**2, objective="quadratic_kappa", classes=list("01234"), rule=True, cv=2
    )
    assert result.classes == (0, 1, 2, 3, 4)
    expected = metrics.cohen_kappa_score(
        result.actual, result.predictions, labels=range(5), weights="quadratic"
    )
    assert result.value == pytest.approx(expected)


def test_weights_count_in_the_fit_and_in_the_figures():
    weights, folds = np.where(Y == "a", 9.0, 1.0), ms.KFold(3)
    result = evaluate(make_pipeline(LogisticRegression()), X, Y, cv=folds, sample_weight=weights)
    predicted = ms.cross_val_predict(LogisticRegression(), X, Y, cv=folds, params={"sample_weight": weights})
    assert result.accuracy == pytest.approx(metrics.accuracy_score(Y, predicted, sample_weight=weights))
    assert "takes no row weights" in evaluate(MixedKNN(), X, Y, sample_weight=weights).notes[0]


def test_every_kind_of_table_gives_the_same_result():
    columns = dict(zip("pqrs", X.T, strict=True))
    expected = evaluate(RidgeClassifier(), X, Y, cv=3)
    shuffled_index = pd.DataFrame(columns, index=np.arange(120)[::-1])
    for table in (X.tolist(), shuffled_index, pl.DataFrame(columns), pa.table(columns), sparse.coo_matrix(X)):
        assert evaluate(RidgeClassifier(), table, pd.Series(Y), cv=3).accuracy == expected.accuracy
    assert expected.probabilities is None
    assert expected.auc > 0.6


def test_a_precomputed_kernel_is_cut_to_the_training_rows():
    found = evaluate(SVC(kernel="precomputed"), X @ X.T, Y, cv=3)
    assert found.predictions.tolist() == evaluate(SVC(kernel="linear"), X, Y, cv=3).predictions.tolist()


def test_a_database_is_split_by_individual():
    people = pl.DataFrame({"id": range(120), "y": Y})
    orders = pl.DataFrame({"person": range(120), "kind": Y})
    database = isocost.Database(
        {"people": people, "orders": orders}, root="people", links=["orders.person -> people.id"], label="y"
    )
    result = isocost.compare({"1bc": isocost.RelationalBayes()}, database, database.y, cv=3, rule=True)
    assert result["1bc"].accuracy == result["1bc + rule"].accuracy == 1


def test_frames():
    result = evaluate(NaiveBayes(), X, Y)
    assert result.frame()["metric"].to_list() == ["accuracy", "balanced_accuracy", "macro_f1"]
    assert result.class_frame("pandas").shape == (9, 6)
    assert result.row_frame().columns == ["row", "split", "actual", "decision", "p_a", "p_b", "p_c"]


def test_a_new_class_in_the_test_set_counts_as_missed():
    result = evaluate(MixedKNN(1), [[0], [1]], ["a", "b"], test=([[0], [1]], ["a", "new"]))
    assert result.accuracy == 0.5
    assert "'new'" in result.notes[0]


@pytest.mark.parametrize("options", [{}, {"rule": True}, {"param_grid": {"n_neighbors": [1, 3]}}])
def test_an_error_names_the_row_of_the_whole_table(options):
    with pytest.raises(ValueError, match=r"^Row 77 "):
        evaluate(MixedKNN(), np.where(NUMBERED == 77, np.inf, NUMBERED), Y, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "cv must be a number of folds"),
        ({"cv": "bootstrap"}, "cv must be a number of folds"),
        ({"cv": 5, "test_size": 0.2}, "goes with"),
        ({"inner_cv": 1}, "inner_cv must be a number of folds"),
        ({"test_size": 20}, "share between 0 and 1"),
        ({"cv": "loo", "repeats": 2}, "needs random splits"),
        ({"cv": ms.KFold(), "groups": GROUPS}, "group on both sides"),
        ({"cv": ms.KFold(), "time": range(120)}, "later rows"),
        ({"cv": [([0, 1], [1, 2])]}, "tests on rows that it trains on"),
        ({"cv": [([0], [500])]}, "positions below 120"),
        ({"groups": [1] * 120}, "at least two groups"),
        ({"groups": [1, 2]}, "groups has 2 rows"),
        ({"time": [5] * 120}, "No rows have earlier rows"),
        ({"time": ["soon"] * 120}, "time must hold numbers"),
        ({"test": (X, Y), "cv": 3}, "needs no splits"),
        ({"test": X}, "must be a pair"),
        ({"test": {"X": X, "y": Y, "groups": GROUPS}, "groups": GROUPS}, "share the groups"),
        ({"param_grid": {"smoothing": 1}}, "lists of values"),
        ({"objective": Costs(COSTS.constant, list("abc"), list("xyz"))}, "least_cost=True"),
        ({"y": ["a"] * 120}, "at least two classes"),
        ({"y": Y[:5]}, "y has 5 rows"),
        ({"model": NaiveBayes}, r"such as NaiveBayes\(\)"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"model": NaiveBayes(), "X": X, "y": Y} | options)
