"""How a cut is put into words."""

import math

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
    at, below = (exactly(sign * each) for each in (cut, math.nextafter(cut, -math.inf)))
    return f"{beyond} {below}" if len(below) + 3 < len(at) and "inf" not in below else f"{beyond}= {at}"


def exactly(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")
