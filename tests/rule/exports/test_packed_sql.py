"""Many labels as one SQL expression."""

import json
import re

import numpy as np
import polars as pl
import pytest

import isocost
from isocost.program.dialects import DIALECTS
from tests.rule.exports.export_engines import PORTABLE, SQL_ENGINES

NAMES = ["it's", 'a "b"', "why?", "c\\d", "é,", *(f"tag{at}" for at in range(29))]


def tuned(width, objective="micro_f1", **options):
    """The scores are rounded, so that labels tie for a row's last place."""
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 3, (80, width)).round(1)
    y = rng.random(scores.shape) < scores**0.7
    return isocost.tune(y, scores, multilabel=True, objective=objective, **options), scores


@pytest.mark.parametrize("target", [*SQL_ENGINES, *(f"{engine} portable" for engine in PORTABLE)])
@pytest.mark.parametrize(
    ("width", "options"),
    [
        (6, {"require": ["labels >= 1", "labels <= 2"]}),
        (6, {"method": "exact"}),
        (12, {"require": "labels <= 11", "method": "exact"}),
        (34, {"require": "labels <= 3", "method": "exact"}),
    ],
)
def test_the_object_holds_the_rules_labels(target, width, options):
    rule, scores = tuned(width, classes=NAMES[:width], **options)
    scores[0] = 0.0
    columns = {name: f"p{at}" for at, name in enumerate(rule.classes)}
    table = pl.DataFrame(scores, schema=list(columns.values()))
    table[-1, "p1"] = None
    code = isocost.to_sql(rule, target.split()[-1], rename=columns, packed=True)
    *found, refused = SQL_ENGINES[target.split()[0]](code, table)
    expected = [{NAMES[at]: 1 for at in row.nonzero()[0]} for row in rule.predict(scores[:-1])]
    assert (list(map(json.loads, found)), refused) == (expected, None)


def test_it_grows_as_the_labels_do():
    few, many = (tuned(width, require="labels <= 3", method="exact")[0] for width in (20, 80))
    for dialect in DIALECTS:
        short, long = (len(isocost.to_sql(rule, dialect, packed=True)) for rule in (few, many))
        assert long < 5 * short


def test_one_decision_cannot_be_packed():
    with pytest.raises(isocost.InputError, match="needs no packed"):
        isocost.to_sql(isocost.Rule.from_threshold(0.5), packed=True)


@pytest.mark.parametrize("engine", SQL_ENGINES)
def test_a_label_that_is_left_to_a_person_is_minus_one(engine):
    data = pl.DataFrame({"lang": ["en", "de"] * 40})
    options = {"reject": "review", "require": "coverage[*] >= 0.7", "by": "lang", "data": data}
    rule, scores = tuned(2, "hamming", classes=["spam", "hate"], **options)
    table, flags = data.hstack(pl.DataFrame(scores, schema=["spam", "hate"])), rule.predict(scores, data)
    found = map(json.loads, SQL_ENGINES[engine](isocost.to_sql(rule, engine, packed=True), table))
    assert set(flags.flat) == {1, 0, -1}
    assert [[each.get(name, 0) for name in rule.classes] for each in found] == flags.tolist()
    first = re.split(r" AS .spam.,", isocost.to_sql(rule, engine))[0]
    assert SQL_ENGINES[engine](first, table) == flags[:, 0].tolist()
