"""The parts of a rule's program that all its stages share: the inputs, the log scores and the costs."""

from dataclasses import dataclass, field

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.lazy import lazy
from isocost.goal.costs import MAX_COST, Costs
from isocost.goal.parsing.formulas import Formula, Operation, Term
from isocost.inputs.labels import label_text
from isocost.inputs.rows import Reads, Rows
from isocost.inputs.scores import HIGHEST_PROBABILITY, LOWEST_PROBABILITY, ScoreFormat, Scores
from isocost.program.nodes import (
    LARGEST,
    Node,
    apply,
    as_node,
    maximum,
    minimum,
    normalised,
    side_by_side,
    where,
)
from isocost.rule.recalibration import Recalibration

_AS_IF_INFINITE = 1e200
_OPERATIONS = {"+": "Add", "-": "Sub", "*": "Mul", "min": "Min", "max": "Max"}


@dataclass(eq=False)
class Terms:
    """Builds each part once, and collects the `checks` that the rows it is used on must pass."""

    format: ScoreFormat
    floor: float
    recalibration: Recalibration | None
    reads: Reads
    checks: list[Node] = field(default_factory=list)
    places: dict[object, Node] = field(default_factory=dict)  # look-ups of segments, which bands share
    _amounts: dict[str, Node] = field(default_factory=dict)

    scores = Node("Input", value="scores")  # as the user gives them, in the declared order
    _data = Node("Input", value="data")

    @property
    def inputs(self) -> dict[str, list[str]]:
        """The names of the columns of each input."""
        format = self.format
        if format.single:
            scores = list(format.columns or ["score"])
        else:
            scores = [label_text((format.columns or format.classes)[code]) for code in format.declared]
        inputs = {"scores": scores, "data": list(self.reads.numbers), "keys": list(self.reads.keys)}
        return {input: names for input, names in inputs.items() if names}

    def tables(self, scores: Scores, rows: Rows) -> dict[str, Floats]:
        """The inputs, as `run` takes them."""
        format, values = self.format, scores.values.T.astype(np.float64)
        values = values[None] if format.single else values[[scores.order[code] for code in format.declared]]
        data = np.array([rows.numbers[name] for name in self.reads.numbers])
        return {"scores": -values if format.direction == "lower" else values, "data": data}

    def input_checks(self) -> list[Node]:
        """They fail where `Rule.predict` would refuse the row."""
        checks = _score_checks(self.format, self.scores)
        return [*checks, abs(self._data) <= LARGEST] if self.reads.numbers else checks

    def number(self, column: str) -> Node:
        return self._data[self.reads.numbers.index(column)]

    @lazy
    def in_range(self) -> Node:
        """The scores, with 0 for a probability that rounding took below it."""
        return maximum(self.scores, 0.0) if self.format.kind == "probability" else self.scores

    @lazy
    def rising(self) -> Node:
        """The scores, negated if small ones mean positive."""
        return as_node(0.0) - self.scores if self.format.direction == "lower" else self.scores

    @lazy
    def log(self) -> Node:
        """As `Basis.log_scores`."""
        log = _log_scores(self.format, self.floor, self.rising)
        return log if self.recalibration is None else self.recalibration.program(log)

    def gains(self, costs: Costs, log: Node) -> Node:
        """As minus `Costs.expected`, from log scores."""
        probabilities = normalised(log)
        gains = probabilities @ -costs.constant
        if not costs.formulas:
            return gains
        columns = [gains[action] for action in range(len(costs.actions))]
        for (row, action), formula in sorted(costs.formulas.items()):
            columns[action] -= probabilities[row] * self._amount(formula)
        return side_by_side(columns)

    def _amount(self, formula: Formula) -> Node:
        if formula.text not in self._amounts:
            self._amounts[formula.text] = value = as_node(self._term(formula.term))
            self.checks.append(abs(value) <= MAX_COST)
        return self._amounts[formula.text]

    def _term(self, term: Term) -> Node | float:
        if not isinstance(term, Operation):
            return self.number(term) if isinstance(term, str) else term
        left, right = self._term(term.left), self._term(term.right)
        if isinstance(left, float) and isinstance(right, float):  # SQL would do this in decimals
            value = Formula("", Operation(term.operator, left, right), frozenset()).evaluate({})
            return float(np.nan_to_num(value, nan=_AS_IF_INFINITE))
        if term.operator != "/":
            return apply(_OPERATIONS[term.operator], left, right)
        if isinstance(right, float) and right:
            return apply("Div", left, right)
        return self._quotient(as_node(left), as_node(right))

    def _quotient(self, top: Node, bottom: Node) -> Node:
        """Division by zero is allowed inside a formula, as in ``min(100 / days, 5)``."""
        divisible = abs(bottom) > 0.0
        self.checks.append(divisible | (abs(top) > 0.0))
        beyond = where(top > 0.0, _AS_IF_INFINITE, -_AS_IF_INFINITE)
        return where(divisible, top / where(divisible, bottom, 1.0), beyond)


def _score_checks(format: ScoreFormat, scores: Node) -> list[Node]:
    """NaN fails each of these, whether an engine takes it as unordered or as above everything."""
    if (format.single or format.multilabel) and format.kind != "probability":
        return [(scores <= 0.0) | (as_node(0.0) - scores <= 0.0)]
    if format.kind == "logit":
        return [scores <= LARGEST, apply("Any", scores >= -LARGEST)]
    checks = [(scores >= LOWEST_PROBABILITY) & (scores <= HIGHEST_PROBABILITY)]
    return checks if format.single or format.multilabel else [*checks, apply("Any", scores > 0.0)]


def _log_scores(format: ScoreFormat, floor: float, scores: Node) -> Node:
    """As `Scores.log`."""
    if format.is_ordered:
        return maximum(scores, floor)
    if format.single:
        low = as_node(1.0) - maximum(scores, 0.0) if format.kind == "probability" else as_node(0.0) - scores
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
