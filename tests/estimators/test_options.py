"""Every option of `tune` in `TunedClassifier`, and what a fitted one keeps."""

import inspect
import pickle
import pickletools

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import isocost
from isocost import Costs, JointBayes, MixedKNN, NaiveBayes, TunedClassifier
from isocost.goal.options import ModelOptions, declared

RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 2))
Y = 1 * (RNG.random(150) < expit(2 * X[:, 0] - 1))
COSTS = Costs([[0, 1], [5, 0]], [0, 1])


def test_the_parameters_are_the_declared_options():
    model = TunedClassifier(GaussianNB(), "f1", "exact", 3, restarts=2)
    own = {"estimator", "cv", "n_jobs"}
    assert model.get_params(deep=False).keys() == {*declared(ModelOptions), *own}
    assert inspect.signature(TunedClassifier).parameters.keys() == {*declared(ModelOptions), *own}
    assert repr(clone(model)) == repr(model)
    assert (model.objective, model.method, model.cv, model.restarts) == ("f1", "exact", 3, 2)
    assert all(f"\n{name} : default" in TunedClassifier.__doc__ for name in declared(ModelOptions))
    with pytest.raises(isocost.InputError, match="no option 'kind'"):
        TunedClassifier(GaussianNB(), kind="raw")


def test_rows_that_are_scored_again_are_no_new_evidence():
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    rule = TunedClassifier(GaussianNB(), method="exact", cv=cv).fit(X, Y).rule_
    splits = list(cv.split(X, Y))
    each = [
        cross_val_predict(GaussianNB(), X, Y, cv=splits[at : at + 3], method="predict_proba")
        for at in (0, 3, 6, 9)
    ]
    assert rule.record.rows == 150
    assert rule.threshold == pytest.approx(isocost.tune(Y, np.mean(each, axis=0), method="exact").threshold)


@pytest.mark.parametrize("model", [NaiveBayes(), MixedKNN(15), LogisticRegression(tol=1e-10)])
def test_counts_give_what_the_expanded_rows_give(model):
    ratings, ill = np.tile(np.arange(5.0), 2)[:, None], np.repeat([0, 1], 5)
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    short = TunedClassifier(model, COSTS, "exact").fit(ratings, ill, counts=counts)
    long = TunedClassifier(model, COSTS, "exact").fit(ratings.repeat(counts, axis=0), ill.repeat(counts))
    assert short.rule_.record.rows == 109
    assert short.rule_.value == pytest.approx(long.rule_.value)
    assert_array_equal(short.predict(ratings), long.predict(ratings))


def test_the_score_is_the_objective_and_higher_is_better():
    f1, cheap = (TunedClassifier(GaussianNB(), goal).fit(X, Y) for goal in ("f1", COSTS))
    assert f1.score(X, Y) == pytest.approx(metrics.f1_score(Y, f1.predict(X)))
    assert cheap.score(X, Y) == pytest.approx(-COSTS.constant[Y, cheap.predict(X)].mean())
    even = TunedClassifier(GaussianNB(), priors={0: 0.5, 1: 0.5}).fit(X, Y)
    assert even.score(X, Y) == pytest.approx(metrics.balanced_accuracy_score(Y, even.predict(X)))


def test_the_score_with_a_named_action_beside_whole_numbers():
    model = TunedClassifier(GaussianNB(), reject="person", reject_cost=0.2).fit(X, Y)
    decided = model.predict(X)
    assert "person" in decided
    assert model.score(X, Y) == pytest.approx(-np.where(decided == "person", 0.2, decided != Y).mean())


def test_a_class_that_training_lacked_counts_as_missed():
    model = TunedClassifier(GaussianNB()).fit(X, Y)
    assert model.score(X[:4], [*model.predict(X[:3]), 7]) == 0.75


@pytest.mark.parametrize(
    "options", [{"reject": "ask", "reject_cost": 0.2}, {"trained_priors": {0: 0.9, 1: 0.1}}]
)
def test_a_loaded_model_refits_to_the_same_goal(options, tmp_path):
    model = TunedClassifier(NaiveBayes(), **options).fit(X, Y)
    model.save(tmp_path / "model.json")
    assert clone(isocost.load(tmp_path / "model.json")).fit(X, Y).rule_.to_dict() == model.rule_.to_dict()


@pytest.mark.parametrize(
    "inner", [NaiveBayes(bins=4), JointBayes(numbers="quantile"), MixedKNN(3), GaussianNB()]
)
def test_a_pickle_names_no_module_inside_the_package(inner):
    frame = pl.DataFrame(X, ["size", "amount"])
    model = TunedClassifier(inner, Costs([[0, 1], ["amount * amount", 0]], [0, 1])).fit(frame, Y)
    data = pickle.dumps(model)
    texts = [text for _, text, _ in pickletools.genops(data) if isinstance(text, str)]
    assert not [text for text in texts if text.startswith("isocost.")]
    loaded = pickle.loads(data)
    assert loaded.estimator_.get_params() == inner.get_params()
    assert_array_equal(loaded.predict(frame), model.predict(frame))
    assert_allclose(loaded.predict_proba(frame), model.predict_proba(frame))


class Subclass(MixedKNN):
    pass


def test_a_subclass_keeps_its_class_and_attributes_in_a_copy():
    import copy

    model = Subclass().fit(X, Y)
    model.extra = 1
    copied = copy.deepcopy(model)
    assert (type(copied), copied.extra) == (Subclass, 1)
