import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_digits, make_classification
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import isocost
from isocost import TunedClassifier

X, Y = make_classification(400, n_informative=4, n_classes=3, weights=[0.6, 0.3], random_state=0)


def expected_failures(estimator):
    return {
        "check_classifiers_train": "a tuned predict is not the argmax of predict_proba",
        "check_sample_weight_equivalence_on_dense_data": "repeated rows are more evidence than one heavy row",
    }


@parametrize_with_checks([TunedClassifier(GaussianNB(), cv=3)], expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_rule_is_learned_on_cross_fitted_scores_and_the_model_on_all_rows():
    tuned = TunedClassifier(GaussianNB(), method="ascent", cv=KFold(4), n_jobs=2).fit(X, Y)
    scores = cross_val_predict(GaussianNB(), X, Y, cv=KFold(4), method="predict_proba")
    assert tuned.rule_.offsets == pytest.approx(isocost.tune(Y, scores, method="ascent").offsets)
    assert (tuned.predict(X) == tuned.rule_.predict(GaussianNB().fit(X, Y).predict_proba(X))).all()


def test_a_frozen_model_is_not_refitted():
    fitted = GaussianNB().fit(X[:200], Y[:200])
    tuned = TunedClassifier(FrozenEstimator(fitted), method="ascent").fit(
        X[200:], Y[200:], sample_weight=np.ones(200)
    )
    assert (
        tuned.rule_.offsets == isocost.tune(Y[200:], fitted.predict_proba(X[200:]), method="ascent").offsets
    )
    assert fitted.class_count_.sum() == 200


def test_log_scores_are_used_where_probabilities_round_to_zero():
    assert TunedClassifier(GaussianNB()).fit(*load_digits(return_X_y=True)).rule_.format.kind == "logit"
    assert TunedClassifier(KNeighborsClassifier()).fit(X, Y).rule_.format.kind == "probability"


@pytest.mark.parametrize("y", [Y, Y == 0])
def test_a_decision_function_starts_from_the_models_own_rule(y):
    tuned = TunedClassifier(RidgeClassifier(), method="ascent", cv=KFold(3)).fit(X, y)
    assert tuned.rule_.record.default_value == pytest.approx(
        (cross_val_predict(RidgeClassifier(), X, y, cv=KFold(3)) == y).mean()
    )


class Spy(ClassifierMixin, BaseEstimator):
    """Its first column is the row's group."""

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.seen_, self.weights_ = np.unique(y), set(X[:, 0]), sample_weight
        return self

    def predict_proba(self, X):
        assert not self.seen_ & set(X[:, 0])
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


@pytest.mark.parametrize("routing", [False, True])
def test_groups_and_weights_are_respected_with_routing_off_or_on(routing):
    groups, weights = np.arange(400) // 8, np.linspace(1, 2, 400)
    with sklearn.config_context(enable_metadata_routing=routing):
        spy = Spy().set_fit_request(sample_weight=True) if routing else Spy()
        tuned = TunedClassifier(make_pipeline("passthrough", spy)).fit(
            groups[:, None], Y, sample_weight=weights, groups=groups
        )
    assert (tuned.estimator_[-1].weights_ == weights).all()
    with pytest.raises(ValueError, match="both sides"):
        TunedClassifier(Spy(), cv=KFold(3)).fit(groups[:, None], Y, groups=groups)


def test_it_works_in_pipelines_and_grid_searches():
    frame, names = pd.DataFrame(X).add_prefix("x"), np.array(["a", "b", "c"])[Y]
    pipeline = make_pipeline(
        StandardScaler(), TunedClassifier(LogisticRegression(), objective="macro_f1", cv=3)
    )
    grid = {"tunedclassifier__estimator__C": [1e-4, 1], "tunedclassifier__method": ["auto", "paper"]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="f1_macro", error_score="raise").fit(
        frame, pd.Series(names)
    )
    assert set(search.predict(frame)) == {"a", "b", "c"}


def test_a_class_missing_from_a_fold_keeps_its_column():
    tuned = TunedClassifier(LogisticRegression(), cv=2).fit(np.arange(7.0)[:, None], list("aaabbbc"))
    assert tuned.predict_proba([[0.0], [6.0]]).sum(axis=1) == pytest.approx(1)
    assert tuned.classes_.tolist() == ["a", "b", "c"]


def test_a_guarantee_keeps_the_model_that_gave_the_scores():
    X, y = make_classification(1_500, random_state=0)
    tuned = TunedClassifier(GaussianNB(), require="recall[1] >= 0.95", confidence=0.9).fit(X, y)
    assert tuned.estimator_.class_count_.sum() + tuned.rule_.record.rows == 1_500


def test_costs_by_row_come_from_the_table():
    frame = pd.DataFrame(X[:, :5]).add_prefix("x").assign(amount=np.geomspace(0.01, 100, 400))
    costs = isocost.Costs([[0, 1], ["amount", 0]], [0, 1])
    tuned = TunedClassifier(GaussianNB(), objective=costs).fit(frame, (Y > 0).astype(int))
    assert tuned.predict(frame)[-50:].mean() > 0.8 > 0.2 > tuned.predict(frame)[:50].mean()


def test_leave_one_out_gives_a_tuned_majority_classifier_nothing_to_exploit():
    y = np.repeat(["A", "B"], 15)
    assert (
        cross_val_score(TunedClassifier(DummyClassifier()), np.zeros((30, 1)), y, cv=LeaveOneOut()).mean()
        <= 0.5
    )


def test_a_model_without_scores_is_refused():
    with pytest.raises(ValueError, match="gives no scores"):
        TunedClassifier(LinearRegression()).fit(X, Y)


def test_a_split_that_tests_on_its_training_rows_is_refused():
    every = np.arange(len(Y))
    tuned = TunedClassifier(GaussianNB(), cv=[(every, every)], require="recall[0] >= 0.5", confidence=0.9)
    with pytest.raises(isocost.InputError, match="tests on rows that it trains on"):
        tuned.fit(X, Y)


def test_a_split_may_be_given_as_flags():
    early = np.arange(len(Y)) < 250
    by_flags, by_positions = (
        TunedClassifier(GaussianNB(), method="ascent", cv=[split]).fit(X, Y).rule_.offsets
        for split in ((early, ~early), (np.flatnonzero(early), np.flatnonzero(~early)))
    )
    assert by_flags == pytest.approx(by_positions)


def test_a_validation_set_reaches_every_fit_whole():
    seen = []

    class Watching(GaussianNB):
        def fit(self, X, y, eval_set, marks):
            seen.append((len(eval_set[0][1]), len(marks) == len(y)))
            return super().fit(X, y)

    TunedClassifier(Watching(), cv=2).fit(X, Y, eval_set=[(X[:9], Y[:9])], marks=list(range(len(Y))))
    assert seen == [(9, True)] * 3


@pytest.mark.parametrize("cv", [None, 3])
def test_a_search_inside_keeps_groups_whole_too(cv):
    groups = np.random.default_rng(0).integers(0, 50, 400)
    search = GridSearchCV(Spy(), {}, cv=cv, scoring="neg_log_loss", error_score="raise")
    tuned = TunedClassifier(search).fit(groups[:, None], Y, groups=groups)
    assert tuned.estimator_.n_splits_ == (cv or 5)
