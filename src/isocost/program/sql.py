"""A program as SQL."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.base.text import listing
from isocost.inputs.labels import label_text
from isocost.program.nodes import NO_CLAIM, Node, Program, in_order
from isocost.program.sql_tables import found, taken
from isocost.program.sql_text import Dialect, Sql, as_double, expression, literal, number

# Of scores, of decisions and of checks. A stage holds a few of each, in at most 1,600 columns.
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
    "Not": "(NOT ?)",
    "Abs": "abs(?)",
    "Log": "ln(?)",
    "Exp": "exp(?)",
    "Where": "CASE WHEN ? THEN ? ELSE ? END",
}
_MOST_OPERANDS = 30  # of one sum or call: engines limit both the arguments and the depth of a chain
_MOST_COMPARED = 5
_MOST_NAMED = 100
_NEGLIGIBLE = 1e-140  # a smaller factor could make a product underflow


def sql_of(program: Program, style: Dialect, rename: Mapping[str, str]) -> str:
    """One expression or, for many results, a list of named ones."""
    inputs = {input: [rename.get(name, name) for name in group] for input, group in program.inputs.items()}
    _check_limits(program, inputs["scores"], style)
    names = [name for group in inputs.values() for name in group]
    translate = _Translator(style, inputs, rename)
    input_checks, checks = (
        [each for check in group for each in translate(check)]
        for group in (program.input_checks, program.checks)
    )
    if style.may_hold_text:
        numbers = [*inputs["scores"], *inputs.get("data", ())]
        input_checks += [Sql([f"({as_double(name)} = {name})"]) for name in map(style.name, numbers)]

    def whole(result: Sql) -> str:
        # The inputs' checks stay outside any stages, so that rows which fail them are never computed.
        return _only_if(input_checks, Sql([expression(_only_if(checks, result), style, names)])).plain()

    if program.many:
        results = zip(translate(program.result), map(label_text, program.names), strict=True)
        return ",\n".join(f"{whole(result)} AS {style.name(name)}" for result, name in results)
    labels = list(map(literal, program.uniform_names))
    if program.result.operation != "Ration":
        return whole(translate.named(program.result, labels))
    claim, period, *branches = program.result.arguments
    order = f"coalesce({whole(*translate(claim))}, {number(NO_CLAIM)}) DESC"
    then, otherwise = (whole(translate.named(branch, labels)) for branch in branches)
    rank = f"row_number() OVER (PARTITION BY {translate(period)[0].plain()} ORDER BY {order})"
    return f"CASE WHEN {rank} <= {program.result.value}\nTHEN {then}\nELSE {otherwise} END"


def _check_limits(program: Program, scores: list[str], style: Dialect) -> None:
    if len({name.lower() if style.folds_case else name for name in scores}) < len(scores):
        raise InputError(f"SQL cannot tell the columns {listing(scores)} apart. Rename one.")
    size = max(len(scores), len(program.checks), len(program.names) if len(scores) > 1 else 0)
    if size > MAX_SQL_VALUES:
        raise InputError(
            f"This rule has {size:,} classes, actions or cost formulas; SQL can take {MAX_SQL_VALUES}. "
            "Export it to ONNX."
        )


def _first_true(tests: list[Sql], decisions: list[Sql]) -> Sql:
    if not tests:
        return decisions[0]
    cases = [piece for case in zip(tests, decisions, strict=False) for piece in case]
    return Sql.of("CASE" + " WHEN ? THEN ?" * len(tests) + " ELSE ? END", *cases, decisions[-1])


def _only_if(checks: list[Sql], decision: Sql) -> Sql:
    return Sql.of("CASE WHEN ?\nTHEN ? END", _joined("AND", checks), decision) if checks else decision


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


def _rank(values: list[Sql], at: int) -> Sql:
    template = "CASE WHEN ? {} ? THEN 1 ELSE 0 END".format
    rivals = [
        (template(">=" if place < at else ">"), each) for place, each in enumerate(values) if place != at
    ]
    return _joined("+", [Sql.of(test, rival, values[at]) for test, rival in rivals])


class _Translator:
    """Turns a node into one piece of SQL for each of its columns."""

    def __init__(
        self, style: Dialect, inputs: Mapping[str, Sequence[str]], rename: Mapping[str, str]
    ) -> None:
        self._style, self._inputs, self._rename = style, inputs, rename
        self._done: dict[Node, list[Sql]] = {}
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

    def __call__(self, result: Node) -> list[Sql]:
        for node in in_order([result]):
            if node not in self._done:
                self._done[node] = self._translate(node, [self._done[each] for each in node.arguments])
        return self._done[result]

    def named(self, place: Node, names: list[str]) -> Sql:
        """The name in each row's `place`. Where the places are fixed, the names stand in the CASE itself."""
        if place.operation == "Where":
            test, *branches = place.arguments
            return _first_true(self(test), [self.named(branch, names) for branch in branches])
        tests, places = place.arguments if place.operation == "First" else (None, place)
        if places.operation == "Constant":
            values = [Sql([names[int(each)]]) for each in places.value]
            return _first_true([] if tests is None else self(tests), values)
        cases = " ".join(f"WHEN {at} THEN {name}" for at, name in enumerate(names))
        return Sql(["CASE ", f" {cases} END"], tuple(self(place)))

    def _translate(self, node: Node, arguments: list[list[Sql]]) -> list[Sql]:
        match node.operation:
            case "Input":
                names = map(self._style.name, self._inputs[node.value])
                return [Sql([as_double(name)], is_column=True) for name in names]
            case "Constant":
                return [Sql([number(value)]) for value in node.value.tolist()]
            case "Columns":
                return [arguments[0][column] for column in node.value]
            case "Concat":
                return [piece for argument in arguments for piece in argument]
            case "First":
                return [_first_true(*arguments)]
            case "Key":
                return [Sql([self._style.text(self._rename.get(node.value, node.value))])]
            case "Find":
                places, other = node.value
                return [found(arguments[0][0], {name: str(at) for name, at in places.items()}, str(other))]
            case "Take":
                return self._taken(node, arguments[0][0])
            case "RankInRow":
                return [_rank(arguments[0], at) for at in range(len(arguments[0]))]
            case "MatMul":
                return [_weighted_sum(arguments[0], weights) for weights in np.transpose(node.value)]
            case operation if operation in self._across:
                return [self._across[operation](arguments[0])]
        width = max(map(len, arguments))
        columns = zip(*(pieces * (width // len(pieces)) for pieces in arguments), strict=True)
        if node.operation in self._between:
            return list(map(self._between[node.operation], columns))
        return [Sql.of(_TEMPLATES[node.operation], *column) for column in columns]

    def _taken(self, node: Node, place: Sql) -> list[Sql]:
        """A small table is looked up by the keys themselves, which is easier to read."""
        (source,), columns = node.arguments, [list(map(number, each)) for each in node.value.T.tolist()]
        if source.operation != "Find" or len(node.value) > _MOST_NAMED:
            return [taken(place, column) for column in columns]
        (values,), (places, other) = self(source.arguments[0]), source.value
        return [
            found(values, {name: each[at] for name, at in places.items()}, each[other]) for each in columns
        ]
