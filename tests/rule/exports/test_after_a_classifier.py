"""A rule joined to the graphs that real converters write."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import isocost
from tests.rule.exports.export_engines import onnx_session

skl2onnx = pytest.importorskip("skl2onnx", exc_type=ImportError)
NAMES = np.array(["spam", "ham", "eggs"])


def table(classes):
    X, codes = make_classification(300, 5, n_informative=3, n_classes=classes, flip_y=0.1, random_state=0)
    return X.astype(np.float32), codes


def converted(model, X, **options):
    if type(model).__name__ != "LGBMClassifier":
        return skl2onnx.to_onnx(model, X[:1], **options)
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    return convert_lightgbm(model, initial_types=[("X", FloatTensorType([None, 5]))], **options)


def decisions(rule, graph, inputs, **options):
    return onnx_session(isocost.to_onnx(rule, after=graph, **options)).run(["decision"], inputs)[0].tolist()


def boosted():
    pytest.importorskip("onnxmltools")
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: make_pipeline(StandardScaler(), LogisticRegression()), {}),
        (LogisticRegression, {"options": {"zipmap": False}, "target_opset": 12}),
        (GaussianNB, {"options": {"zipmap": False}}),
        (GaussianNB, {"target_opset": 11}),
        (lambda: RandomForestClassifier(5, random_state=0), {}),
        (boosted, {}),
        (boosted, {"zipmap": False}),
    ],
)
def test_the_joined_graph_decides_as_the_classifier_and_the_rule_do(make, options, classes):
    X, codes = table(classes)
    model, y = make().fit(X, NAMES[codes]), NAMES[codes]
    order = np.roll(np.arange(classes), 1)  # not the model's own
    scores, names = model.predict_proba(X)[:, order], model.classes_[order]
    costs = isocost.Costs((1 - np.eye(classes)) * np.array([1, 3.3, 7.1])[:classes, None], names)
    rule = isocost.tune(y, scores, classes=names, objective=costs, method="ascent")
    assert decisions(rule, converted(model, X, **options), {"X": X}) == rule.predict(scores).tolist()


def test_one_score_is_the_positive_classs_column_and_amounts_stay_an_input(tmp_path):
    X, codes = table(2)
    model, amounts = LogisticRegression().fit(X, NAMES[codes]), np.linspace(0, 9, len(X))
    scores, costs = model.predict_proba(X)[:, 0], isocost.Costs([[0, 1], ["amount", 0]], ["spam", "ham"])
    rule = isocost.tune(NAMES[codes], scores, positive="ham", objective=costs, data={"amount": amounts})
    (tmp_path / "model.onnx").write_bytes(converted(model, X).SerializeToString())
    expected = rule.predict(scores, {"amount": amounts}).tolist()
    assert decisions(rule, tmp_path / "model.onnx", {"X": X, "data": amounts[:, None]}) == expected


def test_a_regressor_gives_a_raw_score():
    X, codes = table(2)
    model, rule = LinearRegression().fit(X, codes), isocost.Rule.from_threshold(0.4, direction="lower")
    assert decisions(rule, converted(model, X), {"X": X}) == rule.predict(model.predict(X)).tolist()


def test_logits_need_a_model_that_gives_them():
    X, codes = table(3)
    model = LogisticRegression().fit(X, codes)
    rule = isocost.tune(codes, model.decision_function(X), kind="logit", method="ascent")
    raw = converted(model, X, options={"raw_scores": True})
    assert decisions(rule, raw, {"X": X}) == rule.predict(model.decision_function(X)).tolist()
    with pytest.raises(isocost.InputError, match="reads logits"):
        isocost.to_onnx(rule, after=converted(model, X))


def test_numbered_columns_are_not_guessed():
    X, codes = table(2)
    model, rule = LogisticRegression().fit(X, codes), isocost.Rule.from_threshold(0.3, ["legit", "fraud"])
    graph, expected = converted(model, X), rule.predict(model.predict_proba(X)[:, 1]).tolist()
    with pytest.raises(isocost.InputError, match="after_classes"):
        isocost.to_onnx(rule, after=graph)
    assert decisions(rule, graph, {"X": X}, after_classes=["legit", "fraud"]) == expected


def test_what_cannot_be_joined_is_refused(tmp_path):
    X, codes = table(3)
    model, rule = LogisticRegression().fit(X, codes), isocost.Rule.from_threshold(0.3)
    (tmp_path / "notes.onnx").write_text("not a model")
    for options, message in (
        ({"after": model}, "Convert the classifier"),
        ({"after": tmp_path / "notes.onnx"}, "not an ONNX model"),
        ({"after": converted(model, X)}, "tuned on other scores"),
        ({"after": converted(model, X), "after_output": "p"}, "output_probability"),
        ({"after_output": "p"}, "go with after"),
    ):
        with pytest.raises(isocost.InputError, match=message):
            isocost.to_onnx(rule, **options)
