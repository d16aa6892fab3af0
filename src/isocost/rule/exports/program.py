"""What `Rule.predict` computes, as steps that every export translates.

SQL engines raise where NumPy gives an infinity or a zero: on ``ln(0)``, on division by zero and, in
PostgreSQL, on any overflow or underflow. The arithmetic here avoids all of those.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from isocost.base.errors import InputError
from isocost.goal.costs import MAX_COST, Costs
from isocost.goal.formulas import Formula, Operation, Term
from isocost.inputs.labels import Label, label_text
from isocost.inputs.score_input import HIGHEST_PROBABILITY
from isocost.inputs.scores import ScoreFormat
from isocost.program.steps import Step, apply, as_step, maximum, minimum, side_by_side, where
from isocost.rule.recalibration import Curve, Recalibration
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.rule.stages.offsets import TIE, Offsets

_LARGEST = float(np.finfo(np.float64).max)
_SMALLEST = float(np.finfo(np.float64).smallest_subnormal)
_LOWEST_EXPONENT = -400.0  # exp of it is negligible beside any cost, yet far from underflow
_AS_IF_INFINITE = 1e200
_OPERATIONS = {"+": "Add", "-": "Sub", "*": "Mul", "min": "Min", "max": "Max"}


@dataclass(frozen=True)
class Program:
    """A row gets the decision of its first true test, or the last decision if none is true.

    The inputs are "scores", in the order of `Rule.classes`, and "data", in that of `Rule.data_columns`.
    A row gets no decision unless it passes every check, as `Rule.predict` would refuse it.
    """

    input_checks: list[Step]  # what follows may raise on rows that fail these
    cost_checks: list[Step]
    tests: Step | None
    choices: tuple[int, ...]  # positions in `Rule.actions`


def program_of(rule: Rule) -> Program:
    if not isinstance(rule, Rule):
        raise InputError(
            f"Only a rule can be exported; got {type(rule).__name__}. Pass the result of isocost.tune, "
            "or the rule_ of a TunedClassifier."
        )
    scores, data = Step("Input", value="scores"), Step("Input", value="data")
    checks = _score_checks(rule.format, scores)
    if isinstance(rule.stage, Cuts):
        tests = _cut_tests(rule.format, rule.stage, scores) if rule.stage.cuts else None
        return Program(checks, [], tests, rule.stage.choices[::-1])
    stage = rule.as_offsets
    values = _log_scores(rule.format, rule.floor, scores)
    if rule.recalibration is not None:
        values = _recalibrated(rule.recalibration, values)
    amounts = _Amounts(data, rule.data_columns)
    if stage.costs is not None:
        values = _expected_gains(stage.costs, _softmax(values), amounts)
    if rule.data_columns:
        checks.append(abs(data) <= _LARGEST)
    return Program(checks, amounts.checks, _near_best(stage, values), tuple(range(len(rule.actions))))


def uniform_actions(rule: Rule) -> tuple[Label, ...]:
    """The actions in one type, as a column needs: text, if their own types differ."""
    return rule.actions if len(set(map(type, rule.actions))) == 1 else tuple(map(label_text, rule.actions))


def _score_checks(format: ScoreFormat, scores: Step) -> list[Step]:
    """NaN fails each of these, whether an engine takes it as unordered or as above everything."""
    if format.single and format.kind != "probability":
        return [where(scores <= _LARGEST, 0.0, as_step(1.0) / scores) <= 0.0]
    if format.kind == "logit":
        return [scores <= _LARGEST, apply("Any", scores >= -_LARGEST)]
    checks = [(scores >= 0.0) & (scores <= HIGHEST_PROBABILITY)]
    return checks if format.single else [*checks, apply("Any", scores > 0.0)]


def _cut_tests(format: ScoreFormat, stage: Cuts, scores: Step) -> Step:
    """From the highest cut down. Near overflow, both sides are scaled by a power of two, which is exact."""
    cuts = np.array(stage.cuts[::-1])
    if format.single:
        return scores >= cuts
    negative, positive = (scores[format.declared.index(code)] for code in format.ladder)
    if stage.axis == "score":
        return positive >= cuts
    if stage.axis == "odds":
        extreme, factor, plain = negative <= 1e-300, 2.0**-100, positive / negative
        scaled = where(negative > 0.0, positive / (negative * (1 / factor)), _LARGEST)
    else:
        extreme, factor, plain = (abs(positive) > 1e280) & (abs(negative) > 1e280), 0.5, positive - negative
        scaled = positive * factor - negative * factor
    scaled_cuts = np.sign(cuts) * np.maximum(np.abs(cuts) * factor, _SMALLEST)
    return where(extreme, scaled, plain) >= where(extreme, scaled_cuts, cuts)


def _log_scores(format: ScoreFormat, floor: float, scores: Step) -> Step:
    """As `Scores.log`."""
    if format.single:
        low = as_step(1.0 if format.kind == "probability" else 0.0) - scores
        scores = side_by_side([low, scores])
    if list(format.declared) != sorted(format.declared):
        scores = scores[np.argsort(format.declared)]
    if format.kind == "probability":
        return maximum(where(scores > 0.0, apply("Log", scores), floor), floor)
    if format.single:
        log = minimum(scores, 0.0)
    else:  # beside so large a score, any other is below the floor
        best = apply("ReduceMax", scores)
        log = where(best > 1e280, where(scores >= best, 0.0, floor), scores - best)
    return maximum(log, floor) - 1.0 + 1.0  # rounds a tiny value to 0, which no product can underflow from


def _recalibrated(recalibration: Recalibration, log: Step) -> Step:
    """As `Recalibration.apply`."""
    scaled, curve, count = log * recalibration.slope, recalibration.curve, len(recalibration.bias)
    if curve is not None and count == 2:
        scaled = side_by_side([scaled[0], scaled[1] + _along(curve, log[1] - log[0])])
    elif curve is not None and recalibration.unlearned:
        unlearned = list(recalibration.unlearned)
        learned = np.delete(np.arange(count), unlearned)
        corrected = _corrected(recalibration, curve, scaled[learned])
        corrected = _below_best(corrected) + apply("ReduceMax", scaled[learned])
        scaled = side_by_side([corrected, scaled[unlearned]])[np.argsort([*learned, *unlearned])]
    elif curve is not None:
        scaled = _corrected(recalibration, curve, scaled)
    return scaled + recalibration.bias


def _corrected(recalibration: Recalibration, curve: Curve, scaled: Step) -> Step:
    log = _below_best(scaled)
    log -= apply("Log", apply("ReduceSum", _exp(log)))
    corrected = _along(curve, log) + recalibration.intercepts
    if (matrix := recalibration.matrix) is None:
        return corrected
    return corrected + side_by_side(_pieces(log, matrix.knots)) @ np.transpose(matrix.weights)


def _along(curve: Curve, values: Step) -> Step:
    pieces = zip(_pieces(values, curve.knots), curve.slopes, strict=True)
    return apply("Sum", *(piece * slope for piece, slope in pieces))


def _pieces(values: Step, knots: tuple[float, ...]) -> list[Step]:
    return [where(values <= low, low, where(values >= high, high, values)) for low, high in pairwise(knots)]


def _below_best(values: Step) -> Step:
    return values - apply("ReduceMax", values)


def _exp(log: Step) -> Step:
    return apply("Exp", maximum(log, _LOWEST_EXPONENT))


def _softmax(log: Step) -> Step:
    powers = _exp(_below_best(log))
    return powers / apply("ReduceSum", powers)


class _Amounts:
    """Translates each cost formula once, and collects the checks that its value is defined."""

    def __init__(self, data: Step, names: list[str]) -> None:
        self._columns = {name: data[place] for place, name in enumerate(names)}
        self._values: dict[str, Step] = {}
        self.checks: list[Step] = []

    def of(self, formula: Formula) -> Step:
        if formula.text not in self._values:
            self._values[formula.text] = value = as_step(self._term(formula.term))
            self.checks.append(abs(value) <= MAX_COST)
        return self._values[formula.text]

    def _term(self, term: Term) -> Step | float:
        if not isinstance(term, Operation):
            return self._columns[term] if isinstance(term, str) else term
        left, right = self._term(term.left), self._term(term.right)
        if isinstance(left, float) and isinstance(right, float):  # SQL would do this in decimals
            value = Formula("", Operation(term.operator, left, right), frozenset()).evaluate({})
            return float(np.nan_to_num(value, nan=_AS_IF_INFINITE))
        if term.operator != "/":
            return apply(_OPERATIONS[term.operator], left, right)
        if isinstance(right, float) and right:
            return apply("Div", left, right)
        return self._quotient(as_step(left), as_step(right))

    def _quotient(self, top: Step, bottom: Step) -> Step:
        """Division by zero is allowed inside a formula, as in ``min(100 / days, 5)``."""
        divisible = abs(bottom) > 0.0
        self.checks.append(divisible | (abs(top) > 0.0))
        beyond = where(top > 0.0, _AS_IF_INFINITE, -_AS_IF_INFINITE)
        return where(divisible, top / where(divisible, bottom, 1.0), beyond)


def _expected_gains(costs: Costs, probabilities: Step, amounts: _Amounts) -> Step:
    """As minus `Costs.expected`."""
    gains = probabilities @ -costs.constant
    if not costs.formulas:
        return gains
    columns = [gains[action] for action in range(len(costs.actions))]
    for (row, action), formula in sorted(costs.formulas.items()):
        columns[action] -= probabilities[row] * amounts.of(formula)
    return side_by_side(columns)


def _near_best(stage: Offsets, values: Step) -> Step:
    """As `Offsets.choose`. The last action needs no test."""
    shifted = values + stage.offsets
    best = apply("ReduceMax", shifted)
    tied = shifted >= best - (abs(best) + stage.scale) * TIE
    return tied[range(len(stage.offsets) - 1)]
