"""A rule as one SQL expression."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError, check_choice
from isocost.base.text import listing
from isocost.inputs.labels import LabelIndex, label_text
from isocost.program.sql_text import DIALECTS, Dialect, Sql, as_double, expression, literal, number
from isocost.program.steps import Step, in_order
from isocost.rule.exports.program import program_of, uniform_actions
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts

# Of classes, of actions and of cost formulas. A stage holds a few of each, in at most 1,600 columns.
MAX_SQL_VALUES = 250

_TEMPLATES = {
    "Add": "(? + ?)",
    "Sub": "(? - ?)",
    "Mul": "(? * ?)",
    "Div": "(? / ?)",
    "GreaterOrEqual": "(? >= ?)",
    "Greater": "(? > ?)",
    "LessOrEqual": "(? <= ?)",
    "And": "(? AND ?)",
    "Or": "(? OR ?)",
    "Abs": "abs(?)",
    "Log": "ln(?)",
    "Exp": "exp(?)",
    "Where": "CASE WHEN ? THEN ? ELSE ? END",
}
_MOST_OPERANDS = 30  # of one sum or call: engines limit both the arguments and the depth of a chain
_MOST_COMPARED = 5
_NEGLIGIBLE = 1e-140  # a smaller factor could make a product underflow


def to_sql(rule: Rule, dialect: str = "portable", *, rename: Mapping[Any, str] | None = None) -> str:
    """One SQL expression that decides as ``rule.predict`` does.

    It gives NULL for a row that ``predict`` would refuse, such as one with a NULL score.

    Parameters
    ----------
    rule : Rule
    dialect : {"portable", "duckdb", "postgresql", "sqlite"}
        The portable form runs on all three engines. An engine's own is shorter and faster.
    rename : dict, optional
        The table's name for any column that the rule reads. By default the score columns are called as
        they were in tuning; a rule tuned on an array reads its classes' names, or "score" for one column.

    Examples
    --------
    >>> import sqlite3, isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], method="exact")
    >>> query = f"SELECT {to_sql(rule, rename={'score': 'p'})} FROM (SELECT 0.35 AS p)"
    >>> sqlite3.connect(":memory:").execute(query).fetchall()
    [(1,)]
    """
    dialect = "postgresql" if dialect == "postgres" else dialect
    check_choice("dialect", dialect, DIALECTS)
    program, style = program_of(rule), DIALECTS[dialect]
    _check_size(rule)
    inputs = _input_names(rule, rename or {}, style)
    names = [name for group in inputs.values() for name in group]
    translate = _Translator(style, inputs)
    actions = uniform_actions(rule)
    decisions = [Sql([literal(actions[choice])]) for choice in program.choices]
    decision = _first_true([] if program.tests is None else translate(program.tests), decisions)
    if program.cost_checks:
        decision = _only_if([each for check in program.cost_checks for each in translate(check)], decision)
    checks = [each for check in program.input_checks for each in translate(check)]
    if style.may_hold_text:
        checks += [Sql([f"({as_double(name)} = {name})"]) for name in map(style.name, names)]
    # The checks stay outside any stages, so that rows which fail them are never computed.
    return _only_if(checks, Sql([expression(decision, style, names)])).plain()


def _check_size(rule: Rule) -> None:
    if isinstance(rule.stage, Cuts):
        return
    formulas = (
        {each.text for each in rule.as_offsets.costs.formulas.values()} if rule.as_offsets.costs else set()
    )
    if (size := max(len(rule.classes), len(rule.actions), len(formulas))) > MAX_SQL_VALUES:
        raise InputError(
            f"This rule has {size:,} classes, actions or cost formulas; SQL can take {MAX_SQL_VALUES}. "
            "Export it to ONNX."
        )


def _input_names(rule: Rule, rename: Mapping[Any, str], style: Dialect) -> dict[str, list[str]]:
    format = rule.format
    if format.single:
        scores = list(format.columns or ["score"])
    else:
        scores = [label_text((format.columns or format.classes)[code]) for code in format.declared]
    names = [*scores, *rule.data_columns]
    index = LabelIndex(list(names))
    renamed = {names[index.require(old, "A column to rename")]: str(new) for old, new in rename.items()}
    names = [renamed.get(name, name) for name in names]
    scores = names[: len(scores)]
    if len({name.lower() if style.folds_case else name for name in scores}) < len(scores):
        raise InputError(f"SQL cannot tell the columns {listing(scores)} apart. Rename one.")
    return {"scores": scores, "data": names[len(scores) :]}


def _first_true(tests: list[Sql], decisions: list[Sql]) -> Sql:
    if not tests:
        return decisions[0]
    cases = [piece for case in zip(tests, decisions, strict=False) for piece in case]
    return Sql.of("CASE" + " WHEN ? THEN ?" * len(tests) + " ELSE ? END", *cases, decisions[-1])


def _only_if(checks: list[Sql], decision: Sql) -> Sql:
    return Sql.of("CASE WHEN ?\nTHEN ? END", _joined("AND", checks), decision)


def _joined(operator: str, pieces: Sequence[Sql]) -> Sql:
    return _reduced(lambda few: Sql.of("(" + f" {operator} ".join("?" * len(few)) + ")", *few), pieces)


def _reduced(
    combine: Callable[[Sequence[Sql]], Sql], pieces: Sequence[Sql], most: int = _MOST_OPERANDS
) -> Sql:
    while len(pieces) > 1:
        groups = (pieces[start : start + most] for start in range(0, len(pieces), most))
        pieces = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return pieces[0]


def _extreme(function: str | None, comparison: str, pieces: Sequence[Sql]) -> Sql:
    """The greatest or least of values that are never NULL."""
    if function is not None:
        return _reduced(lambda few: Sql.of(f"{function}({', '.join('?' * len(few))})", *few), pieces)

    def compared(few: Sequence[Sql]) -> Sql:
        wins = (
            [Sql.of(f"? {comparison} ?", few[place], rival) for rival in few[place + 1 :]]
            for place in range(len(few) - 1)
        )
        return _first_true([_joined("AND", tests) for tests in wins], list(few))

    return _reduced(compared, pieces, _MOST_COMPARED)


def _weighted_sum(pieces: list[Sql], weights: Floats) -> Sql:
    terms = [
        piece if weight == 1 else Sql.of(f"? * {number(weight)}", piece)
        for piece, weight in zip(pieces, weights.tolist(), strict=True)
        if abs(weight) > _NEGLIGIBLE
    ]
    if len(terms) == 1:
        return Sql.of("(?)", *terms)
    return _joined("+", terms) if terms else Sql([as_double("0")])


class _Translator:
    """Turns a step into one piece of SQL for each of its columns."""

    def __init__(self, style: Dialect, inputs: Mapping[str, list[str]]) -> None:
        self._style, self._inputs = style, inputs
        self._done: dict[Step, list[Sql]] = {}
        greatest = partial(_extreme, style.greatest, ">=")
        self._across: dict[str, Callable[[Sequence[Sql]], Sql]] = {
            "ReduceMax": greatest,
            "ReduceSum": partial(_joined, "+"),
            "Any": partial(_joined, "OR"),
        }
        self._between: dict[str, Callable[[Sequence[Sql]], Sql]] = {
            "Max": greatest,
            "Min": partial(_extreme, style.least, "<="),
            "Sum": partial(_joined, "+"),
        }

    def __call__(self, result: Step) -> list[Sql]:
        for step in in_order([result]):
            if step not in self._done:
                self._done[step] = self._translate(step, [self._done[each] for each in step.arguments])
        return self._done[result]

    def _translate(self, step: Step, arguments: list[list[Sql]]) -> list[Sql]:
        match step.operation:
            case "Input":
                names = map(self._style.name, self._inputs[step.value])
                return [Sql([as_double(name)], is_column=True) for name in names]
            case "Constant":
                return [Sql([number(value)]) for value in step.value.tolist()]
            case "Columns":
                return [arguments[0][column] for column in step.value]
            case "Concat":
                return [piece for argument in arguments for piece in argument]
            case "MatMul":
                return [_weighted_sum(arguments[0], weights) for weights in np.transpose(step.value)]
            case operation if operation in self._across:
                return [self._across[operation](arguments[0])]
        width = max(map(len, arguments))
        columns = zip(*(pieces * (width // len(pieces)) for pieces in arguments), strict=True)
        if step.operation in self._between:
            return list(map(self._between[step.operation], columns))
        return [Sql.of(_TEMPLATES[step.operation], *column) for column in columns]
