import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.svm import LinearSVC

import isocost
from isocost import TunedClassifier
from tests.many_labels import NAMES, lists

X, Y = make_multilabel_classification(700, n_classes=4, n_labels=1, length=20, random_state=0)
TIMID = LogisticRegression(C=0.003)
MODELS = [
    OneVsRestClassifier(TIMID),
    MultiOutputClassifier(TIMID),
    ClassifierChain(TIMID),
    OneVsRestClassifier(LinearSVC(C=0.0005)),
    RandomForestClassifier(10, max_depth=2, random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_the_rule_helps_any_model_of_many_labels(model):
    tuned = pickle.loads(pickle.dumps(TunedClassifier(model, "macro_f1").fit(X[:400], Y[:400])))
    reached = f1_score(Y[400:], tuned.predict(X[400:]), average="macro")
    assert reached > f1_score(Y[400:], tuned.estimator_.predict(X[400:]), average="macro") + 0.1
    assert tuned.score(X[400:], Y[400:]) == pytest.approx(reached)
    assert tuned.predict_proba(X).shape == Y.shape


def test_named_labels_keep_their_columns():
    plain = TunedClassifier(MODELS[0], "macro_f1").fit(X, Y)
    framed = TunedClassifier(MODELS[0], "macro_f1").fit(X, pd.DataFrame(Y, columns=NAMES))
    listed = TunedClassifier(MODELS[0], "macro_f1").fit(X, lists(Y))
    assert (framed.classes_.tolist(), listed.classes_.tolist()) == (NAMES, sorted(NAMES))
    assert (framed.predict(X) == plain.predict(X)).all()
    assert (listed.predict(X) == plain.predict(X)[:, np.argsort(NAMES)]).all()


def test_a_label_with_one_row_and_a_frozen_model_are_served():
    y = np.column_stack([Y, np.arange(len(Y)) == 0])
    tuned = TunedClassifier(MODELS[1], "micro_f1").fit(X[:400], y[:400])
    frozen = TunedClassifier(FrozenEstimator(tuned.estimator_), "micro_f1").fit(X[400:], y[400:])
    assert frozen.score(X, y) == pytest.approx(tuned.score(X, y), abs=0.05)


@pytest.mark.parametrize("outer", [OneVsRestClassifier, MultiOutputClassifier])
def test_a_tuned_model_inside_another_keeps_its_rules(outer):
    model = outer(TunedClassifier(TIMID, "f1")).fit(X, Y)
    assert (model.predict(X) == np.array([each.predict(X) for each in model.estimators_]).T).all()


def test_jobs_for_one_class_name_the_way():
    with pytest.raises(isocost.InputError, match="OneVsRestClassifier"):
        isocost.evaluate(TIMID, X, Y)
