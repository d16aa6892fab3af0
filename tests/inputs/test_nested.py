"""Scores and labels as deep-learning libraries and frames hand them over."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import isocost
from isocost.inputs.score_input import read_unlabelled

NAMES = ["entailment", "neutral", "contradiction"]
RNG = np.random.default_rng(0)
P = RNG.dirichlet([1, 1, 1], 60)
IDS = (P + RNG.normal(0, 0.2, P.shape)).argmax(axis=1)
Y = [NAMES[code] for code in IDS]
ROWS = [dict(zip(NAMES, row, strict=True)) for row in P.tolist()]
RANKED = [[{"label": name, "score": row[name]} for name in sorted(row, key=row.get)] for row in ROWS]


def tune(*arguments, **options):
    return isocost.tune(*arguments, method="ascent", **options)


@pytest.fixture(scope="module")
def expected():
    return tune(Y, P, classes=NAMES).predict(P).tolist()


NAMED = {
    "pipeline": RANKED,
    "zero-shot": [{"sequence": "x", "labels": NAMES[::-1], "scores": row[::-1]} for row in P.tolist()],
    "dicts": ROWS,
    "columns": dict(zip(NAMES, P.T, strict=True)),
    "pandas dicts": pd.Series(ROWS),
    "pandas pairs": pd.DataFrame({"out": RANKED}),
    "polars struct": pl.Series(ROWS),
    "polars pairs": pl.Series(RANKED),
    "arrow struct": pa.array(ROWS),
    "arrow pairs": pa.chunked_array([RANKED[:7], RANKED[7:]]),
    "brackets": pd.DataFrame(P, columns=[f"P (y={name})" for name in NAMES]),
    "suffix": pl.DataFrame(P, [f"{name}_proba" for name in NAMES]),
}
IN_ORDER = {
    "pandas": pd.Series(list(P)),
    "pandas arrow": pd.Series(P.tolist(), dtype=pd.ArrowDtype(pa.list_(pa.float64()))),
    "polars list": pl.Series([[9.0], *P.tolist()])[1:],
    "polars array": pl.DataFrame({"p": P}),
    "arrow list": pa.array([[9.0], *P.tolist()])[1:],
    "arrow fixed": pa.array(P.tolist(), pa.list_(pa.float64(), 3)),
    "spark": pl.Series([{"type": 1, "values": row} for row in P.tolist()]),
    "numbered": [[{"label": f"LABEL_{k}", "score": row[k]} for k in (2, 0, 1)] for row in P.tolist()],
}


@pytest.mark.parametrize("form", NAMED)
def test_named_scores_give_the_rule_of_the_plain_array(form, expected):
    rule = tune(Y, NAMED[form])
    assert rule.predict(NAMED[form]).tolist() == expected
    assert rule.predict(RANKED).tolist() == expected


@pytest.mark.parametrize("form", IN_ORDER)
def test_a_column_of_lists_is_a_table(form, expected):
    assert tune(Y, IN_ORDER[form], classes=NAMES).predict(IN_ORDER[form]).tolist() == expected


@pytest.mark.parametrize("y", [Y, IDS], ids=["names", "ids"])
@pytest.mark.parametrize("scores", [P, RANKED], ids=["array", "pipeline"])
@pytest.mark.parametrize(
    "classes",
    [
        {"contradiction": 2, "entailment": 0, "neutral": 1},
        {2: "contradiction", 0: "entailment", 1: "neutral"},
        {"2": "contradiction", "0": "entailment", "1": "neutral"},
    ],
)
def test_a_models_ids_give_the_order_of_its_columns(classes, scores, y, expected):
    assert tune(y, scores, classes=classes).predict(scores).tolist() == expected


@pytest.mark.parametrize(
    ("y", "scores", "classes"),
    [
        (np.eye(3)[IDS], P, NAMES),
        (np.eye(3, dtype=bool)[IDS].tolist(), pd.DataFrame(P, columns=[f"p_{name}" for name in NAMES]), None),
        (pd.get_dummies(pd.Series(Y), prefix="y"), P, NAMES),
        (pd.get_dummies(pd.Series(Y)), RANKED, None),
    ],
)
def test_one_hot_labels_are_classes(y, scores, classes, expected):
    assert tune(y, scores, classes=classes).predict(scores).tolist() == expected


def test_the_winner_of_two_classes_tells_both_scores():
    out = [{"label": "NEG", "score": 0.9}, {"label": "NEG", "score": 0.6}, {"label": "POS", "score": 0.7}]
    rule = tune(["neg", "pos", "pos"], out)
    assert rule.predict(out).tolist() == ["neg", "pos", "pos"]
    assert rule.predict(out[1:2]).tolist() == ["pos"]


def test_one_column_named_for_a_class_scores_that_class():
    rule = tune(["ham", "spam"], pd.Series([0.1, 0.4], name="spam_proba"))
    assert rule.predict([0.9]).tolist() == ["spam"]


@pytest.mark.parametrize(
    ("scores", "options", "message"),
    [
        ([row[-1] for row in RANKED], {}, "Row 0 .*top_k=None"),
        ([*RANKED[:5], RANKED[5][1:], *RANKED[6:]], {}, "Row 5 .*not every class"),
        ([*RANKED[:5], RANKED[5] * 2, *RANKED[6:]], {}, "Row 5 .*two scores"),
        ([*RANKED[:5], ["a"], *RANKED[6:]], {}, "Row 5 "),
        ([*ROWS[:4], None, *ROWS[5:]], {}, "Row 4 .*missing"),
        ([*ROWS[:4], ROWS[4] | {"neutral": "high"}, *ROWS[5:]], {}, "Row 4 .*'high'"),
        (pl.Series([*P[:3].tolist(), [0.5, 0.5], *P[4:].tolist()]), {}, "Row 3 .*differ in length"),
        (pa.array([*P[:3].tolist(), None, *P[4:].tolist()]), {}, "Row 3 .*missing"),
        (pd.Series([*P[:3], None, *P[4:]]), {}, "Row 3 "),
        (ROWS[0], {}, r"\[row\]"),
        ([{"x": 0.2, "y": 0.3, "z": 0.5}] * 60, {"classes": NAMES}, "Spell them alike"),
        (P, {"classes": dict(zip(NAMES, [1, 2, 3], strict=True))}, "numbers 0 to 2"),
        (P, {"classes": NAMES, "kind": "logit"}, "are probabilities"),
    ],
)
def test_bad_input_names_its_row_or_cause(scores, options, message):
    with pytest.raises(isocost.InputError, match=message):
        tune(Y, scores, **options)


def test_a_rule_for_logits_refuses_probabilities():
    rule = tune(IDS, np.log(P), kind="logit")
    with pytest.raises(isocost.InputError, match="are probabilities"):
        rule.predict(P.round(2))
    assert len(rule.predict([[0.2, 0.3, 0.51]])) == 1


def test_a_rule_does_not_read_another_models_column():
    rule = tune([0, 1], pl.DataFrame({"champion": [0.2, 0.4]}))
    with pytest.raises(isocost.InputError, match=r"needs .*'champion'"):
        rule.predict(pl.DataFrame({"challenger": [0.9]}))
    assert (
        rule.predict(pl.Series("challenger", [0.9])).tolist()
        == rule.predict(pd.DataFrame([0.9])).tolist()
        == [1]
    )


@pytest.mark.parametrize(
    ("scores", "names", "classes"),
    [
        (P, [], (0, 1, 2)),
        ([0.5], [True], (False, True)),
        (NAMED["suffix"], ["neutral"], tuple(sorted(NAMES))),
    ],
)
def test_without_labels_the_scores_name_the_classes(scores, names, classes):
    assert read_unlabelled(scores, names).format.classes == classes
