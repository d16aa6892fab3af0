"""Every public result prints, and has a frame, a dict, a plot, a report and a notebook view."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure

import isocost
from tests.display.cases import case, many_classes, two_classes
from tests.many_labels import tagged

FIVE = list("abcde")
RESULTS = {
    "assessment": lambda: case("counts"),
    "check": lambda: case("check of three"),
    "evaluation": lambda: case("model of three"),
    "comparison": lambda: case("models"),
    "scores": lambda: case("scores"),
    "label assessment": lambda: isocost.assess(*tagged(200), cv=2),
    "label check": lambda: isocost.check(isocost.tune(*tagged(200)), *tagged(200, seed=1)),
    "monitoring": lambda: isocost.monitor(case("costs").rule, two_classes()[1]),
    "cuts": lambda: case("costs").rule,
    "amounts": lambda: case("amounts").rule,
    "segments": lambda: case("segments").rule,
    "many classes": lambda: isocost.tune(*many_classes(FIVE), classes=FIVE),
    "many labels": lambda: isocost.tune(*tagged(200)),
    "confusion": lambda: isocost.confusion([0, 1, 1], [0, 1, 0]),
    "curve": lambda: isocost.roc_curve([0, 1, 1], [0.2, 0.9, 0.1]),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_has_every_face(name, tmp_path):
    result = RESULTS[name]()
    assert not str(result).startswith("<")
    assert result.frame("pandas").shape == result.frame().shape
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert result.plot(ax=Figure().subplots()).ax.has_data()
    assert "<p" in result._repr_html_() or "<table" in result._repr_html_()
    result.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").startswith("<!")


def test_the_picture_of_segments_has_their_cuts():
    rule = case("segments").rule
    assert sorted(rule.plots()["segments"]().starts) == sorted(rule.frame().filter(to=np.inf)["from"])


def test_segments_that_all_have_the_shared_rule_are_not_said_to_differ():
    y, p = two_classes(200, bias=0.0)
    rule = isocost.tune(
        np.tile(y, 2), np.tile(p, 2), positive="spam", by="site", data={"site": np.repeat([1, 2], 200)}
    )
    assert "differs by" not in str(rule)
