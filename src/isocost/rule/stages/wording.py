"""How a cut is put into words."""

import math
from fractions import Fraction

from isocost.inputs.scores import Axis, ScoreFormat


def axis_name(format: ScoreFormat, axis: Axis) -> str:
    """What cuts are compared with."""
    low, high = (format.classes[format.ladder[end]] for end in (0, -1))
    if axis == "odds":
        return f"p({high}) / p({low})"
    if axis == "difference":
        return f"score({high}) - score({low})"
    return f"p({high})" if format.kind == "probability" else format.columns[0] if format.columns else "score"


def reaching(format: ScoreFormat, cut: float) -> str:
    """Such as ">= 0.2", in the user's direction. With every digit, so that it decides as the rule does."""
    sign, beyond = (-1, "<") if format.direction == "lower" else (1, ">")
    at, below = (sign * each for each in (cut, math.nextafter(cut, -math.inf)))
    for spell in (_short, _fraction):
        for test, value in ((f"{beyond}=", at), (beyond, below)):
            if math.isfinite(value) and (text := spell(value)):
                return f"{test} {text}"
    return f"{beyond}= {exactly(at)}"


def _short(value: float) -> str | None:
    return exactly(value) if value == float(f"{value:.12g}") and abs(value) != math.ulp(0) else None


def _fraction(value: float) -> str | None:
    """The cut of a default rule is a ratio of costs."""
    near = Fraction(value).limit_denominator(100_000)
    return f"{near} (about {value:.4g})" if float(near) == value and near.denominator > 1 else None


def exactly(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")
