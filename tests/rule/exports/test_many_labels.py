import re

import numpy as np
import polars as pl
import pytest
from scipy.special import logit

import isocost
from tests.many_labels import NAMES, tagged, top
from tests.rule.exports.export_engines import SQL_ENGINES, onnx_session, python_module

Y, P = tagged(300, bias=1)
CASES = {
    "cuts": (P, {"method": "exact"}),
    "recalibrated": (P, {}),
    "logits": (logit(P), {"kind": "logit"}),
    "ranked": (P.round(1), {"require": ["labels >= 1", "labels <= 2"]}),
    "ranked cuts": (P.round(1), {"require": "labels <= 1", "method": "exact"}),
    "switched off": (P, {"require": "precision[*] >= 0.8", "unmet": "off"}),
    "sparse": (top(P, 2), {}),
}


@pytest.mark.parametrize("target", ["python", "onnx", *SQL_ENGINES])
@pytest.mark.parametrize("case", CASES)
def test_exports_give_the_rules_labels(case, target):
    scores, options = CASES[case]
    rule = isocost.tune(Y, scores, classes=NAMES, objective="macro_f1", **options)
    scores = scores.toarray() if case == "sparse" else scores
    if target == "python":
        given = python_module(rule)["predict"](scores)
    elif target == "onnx":
        given = onnx_session(isocost.to_onnx(rule)).run(None, {"scores": scores})[0]
    else:
        table = pl.DataFrame(scores, schema=NAMES)
        columns = re.split(r"(?<= AS .\w{3}.),", isocost.to_sql(rule, target))
        given = np.array([SQL_ENGINES[target](column, table) for column in columns]).T
    assert (given == rule.predict(scores)).all()
