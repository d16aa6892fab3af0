"""`TunedClassifier` around ensembles, searches and other libraries' models."""

import warnings

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import isocost
from isocost import TunedClassifier

X, Y = make_classification(400, 6, n_informative=4, n_classes=3, class_sep=2, flip_y=0, random_state=0)
NAMES = np.array(["cat", "ant", "bee"])
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
MEMBERS = [("bayes", GaussianNB()), ("logistic", LogisticRegression())]


def xgboost(**options):
    return pytest.importorskip("xgboost").XGBClassifier(**{"n_estimators": 8, "n_jobs": 1, **options})


def lightgbm(**options):
    kind = pytest.importorskip("lightgbm").LGBMClassifier
    return kind(**{"n_estimators": 8, "n_jobs": 1, "verbose": -1, **options})


def resampling(last):
    pipeline, samplers = (
        pytest.importorskip(f"imblearn.{name}", exc_type=ImportError)
        for name in ("pipeline", "over_sampling")
    )
    return pipeline.make_pipeline(samplers.RandomOverSampler(random_state=0), last)


MODELS = {
    "stacking": lambda: StackingClassifier(MEMBERS),
    "voting": lambda: VotingClassifier(MEMBERS, voting="soft"),
    "halving": lambda: HalvingGridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2, random_state=0),
    "xgboost": xgboost,
    "xgboost in a pipeline": lambda: make_pipeline(StandardScaler(), xgboost()),
    "lightgbm": lightgbm,
    "resampling": lambda: resampling(LogisticRegression()),
}


@pytest.mark.parametrize("name", MODELS)
def test_it_learns_with_text_labels_and_groups(name):
    model = TunedClassifier(MODELS[name](), cv=2).fit(X[::2], NAMES[Y[::2]], groups=np.arange(200) // 2)
    assert model.score(X[1::2], NAMES[Y[1::2]]) > 0.8
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == NAMES[Y]).mean() > 0.8


@pytest.mark.parametrize("name", ["stacking", "voting", "halving", "xgboost", "lightgbm"])
def test_weights_reach_the_model(name):
    plain = MODELS[name]()
    kept = TunedClassifier(plain, cv=2).fit(X, Y, sample_weight=WEIGHTS).estimator_.predict_proba(X)
    assert np.allclose(kept, clone(plain).fit(X, Y, sample_weight=WEIGHTS).predict_proba(X))
    assert not np.allclose(kept, clone(plain).fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("name", ["xgboost", "xgboost in a pipeline", "lightgbm"])
@pytest.mark.parametrize("rare", [0, 1, 2])
def test_a_fold_may_lack_a_class(name, rare):
    rows = np.append(np.flatnonzero(rare != Y), np.flatnonzero(rare == Y)[0])
    model = TunedClassifier(MODELS[name](), cv=2).fit(X[rows], Y[rows])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X[rows], Y[rows]) > 0.9


@pytest.mark.parametrize("labels", [NAMES, np.array([-1, 3, 7])])
def test_early_stopping_takes_the_validation_set_as_the_user_has_it(labels):
    y = labels[Y]
    for stopping, more in ((xgboost, {"verbose": False}), (lightgbm, {})):
        model = TunedClassifier(stopping(n_estimators=300, learning_rate=0.5, early_stopping_rounds=2), cv=2)
        with warnings.catch_warnings(action="ignore"):
            model.fit(X[100:], y[100:], eval_set=[(X[:100], y[:100])], **more)
        assert 0 < getattr(model.estimator_, "best_iteration_" if more == {} else "best_iteration") < 100
        assert model.score(X[:100], y[:100]) > 0.8


def test_a_fitted_xgboost_keeps_its_numbers():
    assert (
        TunedClassifier(FrozenEstimator(xgboost().fit(X[::2], Y[::2]))).fit(X[1::2], Y[1::2]).score(X, Y)
        > 0.8
    )


class Forgetful(ClassifierMixin, BaseEstimator):
    """Refuses to be tested on a group, the last column, that it was fitted on."""

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), set(X[:, -1])
        return self

    def predict_proba(self, X):
        return np.full((len(X), 3), 1 / 3)

    def score(self, X, y):
        assert not self.seen_ & set(X[:, -1])
        return 0.0


def test_a_search_after_resampling_keeps_groups_whole():
    groups = np.random.default_rng(0).integers(40, size=len(Y))
    search = GridSearchCV(Forgetful(), {"unused": [0, 1]}, cv=2, error_score="raise")
    with warnings.catch_warnings(action="error"):
        model = TunedClassifier(resampling(search), cv=2).fit(np.c_[X, groups], Y, groups=groups)
    assert model.estimator_[-1].cv == 2


class Balanced(Forgetful):
    """Also refuses to be tested on a made-up row, or after a fit on unequal classes."""

    def fit(self, X, y):
        self.balance_ = np.bincount(y).min() / np.bincount(y).max()
        return super().fit(X, y)

    def score(self, X, y):
        assert not (X[:, -1] % 1).any()
        assert self.balance_ > 0.6
        return super().score(X, y)


def after(sampler, last):
    module, name = sampler.split(".")
    pipeline = resampling(last)
    pipeline.steps[0] = (
        "sampler",
        getattr(pytest.importorskip(f"imblearn.{module}", exc_type=ImportError), name)(random_state=0),
    )
    return pipeline


@pytest.mark.parametrize("sampler", ["over_sampling.SMOTE", "combine.SMOTETomek", "combine.SMOTEENN"])
def test_a_search_after_made_up_rows_keeps_groups_whole(sampler):
    rows = np.flatnonzero((Y > 0) | (np.arange(400) % 3 == 0))
    groups = np.random.default_rng(0).integers(40, size=len(rows))
    search = GridSearchCV(Balanced(), {"unused": [0, 1]}, cv=2, error_score="raise")
    with warnings.catch_warnings(action="error"):
        model = TunedClassifier(after(sampler, search), cv=2)
        model.fit(np.c_[100 * X[rows], groups], Y[rows], groups=groups)
    assert any(group % 1 for group in model.estimator_[-1].best_estimator_.seen_)  # the refit has them


def test_made_up_rows_that_need_a_fold_are_refused_with_groups():
    pipeline = after("over_sampling.SMOTE", StackingClassifier(MEMBERS, cv=2))
    with pytest.raises(isocost.InputError, match="Put the sampler inside"):
        TunedClassifier(pipeline, cv=2).fit(X[20:], Y[20:], groups=np.arange(380) // 2)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda svc: make_pipeline(StandardScaler(), svc),
        lambda svc: GridSearchCV(make_pipeline(StandardScaler(), svc), {"svc__C": [1]}, cv=2),
        lambda svc: StackingClassifier(MEMBERS, svc, cv=2),
    ],
)
def test_margins_between_pairs_are_not_taken_for_the_classes(wrap):
    with pytest.raises(isocost.InputError, match='decision_function_shape="ovr"'):
        TunedClassifier(wrap(SVC(decision_function_shape="ovo")), cv=2).fit(X, Y)


def test_votes_between_pairs_are_scores():
    assert (
        TunedClassifier(BaggingClassifier(SVC(decision_function_shape="ovo"), 3), cv=2).fit(X, Y).score(X, Y)
        > 0.8
    )


def test_hard_voting_is_refused():
    with pytest.raises(isocost.InputError, match='voting="soft"'):
        TunedClassifier(VotingClassifier(MEMBERS), cv=2).fit(X, Y)


def test_a_class_in_place_of_a_classifier_is_refused():
    with pytest.raises(isocost.InputError, match=r"GaussianNB\(\)"):
        TunedClassifier(GaussianNB).fit(X, Y)


def test_a_classifier_of_one_label_is_refused_for_many():
    with pytest.raises(isocost.InputError, match="OneVsRestClassifier"):
        TunedClassifier(LogisticRegression()).fit(X, X[:, :3] > 0)
