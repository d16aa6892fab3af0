"""Random input for the parsers: each gives a result or a clear error, never a crash."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from isocost import InputError
from isocost.goal.formulas import parse_formula
from isocost.goal.objectives import bind_objective
from isocost.goal.requirements import parse_requirements

DATA = {"a": np.float64(3), "b c": np.float64(-0.5)}
LEAVES = st.sampled_from([("2", 2.0), (".25", 0.25), ("1e1", 10.0), ("a", 3.0), ("`b c`", -0.5)])


def combine(parts):
    def join(operator, left, right):
        (x, p), (y, q) = left, right
        return {
            "+": (f"({x} + {y})", p + q),
            "-": (f"({x}-{y})", p - q),
            "*": (f"{x} * {y}", p * q),
            "neg": (f"-({x})", -p),
            "min": (f"min({x}, {y})", min(p, q)),
            "max": (f"max({x},{y})", max(p, q)),
        }[operator]

    return st.builds(join, st.sampled_from(["+", "-", "*", "neg", "min", "max"]), parts, parts)


@given(st.recursive(LEAVES, combine, max_leaves=8))
def test_formulas_compute_what_they_say(case):
    assert parse_formula(case[0]).evaluate(DATA) == pytest.approx(case[1])


@pytest.mark.parametrize(
    ("text", "value"), [("1 + 2*a", 7), ("12 / a / 2", 2), ("1 - a - 1", -3), ("2 × a − 1", 5)]
)
def test_precedence(text, value):
    assert parse_formula(text).evaluate(DATA) == value


def jumble(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=9).map("".join)


@settings(max_examples=400)
@given(jumble(*"()+-*/,` .", "a", "min", "1e999", "2", "²", "٣"))
def test_any_text_is_a_formula_or_an_error(text):
    with contextlib.suppress(InputError):
        formula = parse_formula(text)
        assert np.ndim(formula.evaluate(dict.fromkeys(formula.columns, 1.0))) == 0
        assert parse_formula(formula.text).term == formula.term


@settings(max_examples=400)
@given(
    jumble("recall", "rate", "precision", "accuracy", "[", "]", "|", "a", "x]y"),
    jumble(">=", "<=", "0.5", "%", "e", " "),
)
def test_any_text_is_a_requirement_or_an_error(measure, bound):
    objective = bind_objective("accuracy", ("a", "x]y"))
    for text in (measure + bound, measure + ">= 0.5", "rate[a]" + bound):
        with contextlib.suppress(InputError):
            (parsed,) = parse_requirements(text, objective, 0)
            assert 0 <= parsed.level <= 1
            assert str(parse_requirements(str(parsed), objective, 0)[0]) == str(parsed)


@pytest.mark.parametrize("name", [">=50K", "a|b", "x]y", "two words"])
def test_odd_class_names_work_in_requirements(name):
    (parsed,) = parse_requirements(f"precision[{name}] >= 90%", bind_objective("accuracy", (name, "z")), None)
    assert (parsed.level, parsed.measure.part.tolist()) == (0.9, [[True, False], [False, False]])
