import json

import numpy as np
import pytest

import isocost
from tests import twins


@pytest.mark.parametrize(
    "options",
    [
        {"objective": "macro_f1"},
        {"objective": "quadratic_kappa", "classes": [2, 0, 1]},
        {"objective": isocost.Costs([[0, 1, 5], [2, 0, 1], [9, 1, 0]], [0, 1, 2])},
        {"reject": "person", "reject_cost": 0.3},
        {"objective": "coverage", "require": "accuracy >= 0.85"},
    ],
)
def test_a_saved_rule_checked_on_its_own_rows_gives_its_own_figures(options, tmp_path):
    y, scores = twins.class_rows(np.random.default_rng(0), 500, 3)
    scores = scores[:, options.get("classes", [0, 1, 2])]
    isocost.tune(y, scores, **options).save(tmp_path / "rule.json")
    rule = isocost.load(tmp_path / "rule.json")
    result = isocost.check(rule, y, scores)
    assert (result.learned.value.value, result.default.value.value) == pytest.approx(
        (rule.value, rule.record.default_value)
    )
    assert str(result).startswith("PASS")
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_shifted_site_fails():
    y, scores = twins.binary_rows(np.random.default_rng(1), 3_000)
    required = isocost.tune(y, scores, require="recall >= 0.9")
    assert isocost.check(required, y, scores**2).verdict.startswith("FAIL: recall[1] >= 0.9 does not hold")
    assert not isocost.check(isocost.tune(y, scores**4), y, scores).passed
