"""Arithmetic on columns in a cost cell, such as ``0.1*amount + 2``. It is parsed, never executed."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from isocost.base.errors import InputError

MAX_FORMULA_LENGTH = 500
MAX_FORMULA_NESTING = 20

_TOKEN = re.compile(
    r"\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d][\w.]*)|`(?P<quoted>[^`]+)`|(?P<symbol>\S))"
)
_SYMBOL_SPELLINGS = {"×": "*", "·": "*", "−": "-"}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}


@dataclass(frozen=True)
class Operation:
    operator: str  # + - * / min max
    left: "Term"
    right: "Term"


Term: TypeAlias = float | str | Operation  # a number, a column's name, or an operation


@dataclass(frozen=True)
class Formula:
    text: str
    term: Term
    columns: frozenset[str]

    def evaluate(self, data: Mapping[str, Any]) -> Any:
        with np.errstate(all="ignore"):
            return _evaluate(self.term, data)


def parse_formula(text: str) -> Formula:
    if len(text) > MAX_FORMULA_LENGTH:
        raise InputError(
            f"A cost cell has {len(text):,} characters; the limit is {MAX_FORMULA_LENGTH}. "
            "Compute it as a column, and name that column."
        )
    parser = _Parser(text)
    term = parser.sum(0)
    parser.expect("end")
    return Formula(text.strip(), term, frozenset(parser.columns))


def _evaluate(term: Term, data: Mapping[str, Any]) -> Any:
    if isinstance(term, Operation):
        return _OPERATIONS[term.operator](_evaluate(term.left, data), _evaluate(term.right, data))
    return data[term] if isinstance(term, str) else term


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.columns: set[str] = set()
        self.tokens = [("end", ""), *reversed([self._token(match) for match in _TOKEN.finditer(text)])]

    @staticmethod
    def _token(match: re.Match[str]) -> tuple[str, str]:
        kind = str(match.lastgroup)
        text = match[kind]
        return (_SYMBOL_SPELLINGS.get(text, text) if kind == "symbol" else kind), text

    def sum(self, depth: int) -> Term:
        term = self.product(depth)
        while self.tokens[-1][0] in ("+", "-"):
            term = Operation(self.tokens.pop()[0], term, self.product(depth))
        return term

    def product(self, depth: int) -> Term:
        term = self.factor(depth)
        while self.tokens[-1][0] in ("*", "/"):
            term = Operation(self.tokens.pop()[0], term, self.factor(depth))
        return term

    def factor(self, depth: int) -> Term:
        if depth > MAX_FORMULA_NESTING:
            raise InputError(
                f"A cost cell nests more than {MAX_FORMULA_NESTING} deep. Compute it as a column."
            )
        kind, text = self.expect("+", "-", "(", "number", "name", "quoted")
        if kind in ("+", "-"):
            return Operation(kind, 0.0, self.factor(depth + 1))
        if kind == "number":
            if float(text) == np.inf:
                raise InputError(f"The number {text} in the cost {self.text!r} is too large.")
            return float(text)
        if kind == "(":
            term = self.sum(depth + 1)
            self.expect(")")
            return term
        if kind == "name" and text in ("min", "max") and self.tokens[-1][0] == "(":
            return self.call(text, depth + 1)
        self.columns.add(text)
        return text

    def call(self, function: str, depth: int) -> Term:
        self.expect("(")
        left = self.sum(depth)
        self.expect(",")
        right = self.sum(depth)
        self.expect(")")
        return Operation(function, left, right)

    def expect(self, *kinds: str) -> tuple[str, str]:
        kind, text = self.tokens.pop()
        if kind not in kinds:
            problem = "it ends too early" if kind == "end" else f"{text!r} is unexpected"
            raise InputError(
                f"Cannot read the cost {self.text!r}: {problem}. Use numbers, column names (in `backticks` "
                "if they have spaces), + - * /, brackets, min(a, b) and max(a, b)."
            )
        return kind, text
