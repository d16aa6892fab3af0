"""A small language for arithmetic on tables, which the exports translate.

A step stands for a table with one line for each row of scores. As in NumPy, a step of width 1 combines with
one of any width.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from isocost.base.arrays import Floats, Ints

Operand: TypeAlias = "Step | float | Sequence[float] | Floats"


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """An operation, named as in ONNX where it has one.

    `value` is the name of an Input, the row of numbers of a Constant, the matrix of a MatMul, or the
    positions of Columns.
    """

    operation: str
    arguments: tuple["Step", ...] = ()
    value: Any = None

    def __add__(self, other: Operand) -> "Step":
        return apply("Add", self, other) if isinstance(other, Step) or np.any(other) else self

    def __sub__(self, other: Operand) -> "Step":
        return apply("Sub", self, other)

    def __mul__(self, other: Operand) -> "Step":
        return (
            apply("Mul", self, other) if isinstance(other, Step) or np.any(np.not_equal(other, 1)) else self
        )

    def __truediv__(self, other: Operand) -> "Step":
        return apply("Div", self, other)

    def __matmul__(self, matrix: Floats) -> "Step":
        return Step("MatMul", (self,), matrix)

    def __ge__(self, other: Operand) -> "Step":
        return apply("GreaterOrEqual", self, other)

    def __gt__(self, other: Operand) -> "Step":
        return apply("Greater", self, other)

    def __le__(self, other: Operand) -> "Step":
        return apply("LessOrEqual", self, other)

    def __and__(self, other: "Step") -> "Step":
        return apply("And", self, other)

    def __or__(self, other: "Step") -> "Step":
        return apply("Or", self, other)

    def __abs__(self) -> "Step":
        return apply("Abs", self)

    def __getitem__(self, columns: int | Sequence[int] | Ints) -> "Step":
        return Step("Columns", (self,), np.array(columns, dtype=np.int64, ndmin=1))


def apply(operation: str, *operands: Operand) -> Step:
    return Step(operation, tuple(map(as_step, operands)))


def as_step(operand: Operand) -> Step:
    if isinstance(operand, Step):
        return operand
    return Step("Constant", value=np.array(operand, dtype=np.float64, ndmin=1))


def where(condition: Step, then: Operand, otherwise: Operand) -> Step:
    """SQL computes only the branch that it takes, so this can guard an operation that would raise."""
    return apply("Where", condition, then, otherwise)


def maximum(first: Operand, second: Operand) -> Step:
    return apply("Max", first, second)


def minimum(first: Operand, second: Operand) -> Step:
    return apply("Min", first, second)


def side_by_side(steps: Iterable[Step]) -> Step:
    return apply("Concat", *steps)


class _HasArguments(Protocol):
    @property
    def arguments(self) -> tuple[Self, ...]: ...


Node = TypeVar("Node", bound=_HasArguments)


def in_order(results: Iterable[Node]) -> list[Node]:
    """Everything that `results` depend on, each after its arguments."""
    graph: dict[Node, tuple[Node, ...]] = {}
    waiting = list(results)
    while waiting:
        if (node := waiting.pop()) not in graph:
            graph[node] = node.arguments
            waiting += node.arguments
    return list(TopologicalSorter(graph).static_order())
