"""The errors that isocost raises on purpose. All are ``ValueError``."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True)
class Option:
    """An option that a message mentions, which each interface spells in its own way."""

    name: str
    value: object = None  # a value to suggest; ... stands for a list

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        shown = f'"{self.value}"' if isinstance(self.value, str) else self.value
        return f"{self.name}={'[...]' if shown is ... else shown}"


Words: TypeAlias = str | Option


class InputError(ValueError):
    """Bad input. The message names the cause and the way out.

    Attributes
    ----------
    options : list of str
        The options that the message mentions.

    Examples
    --------
    >>> import isocost
    >>> try:
    ...     isocost.tune([0, 1], [-2.0, 3.0])
    ... except isocost.InputError as error:
    ...     print(error.options)
    ['kind']
    """

    def __init__(self, *words: Words) -> None:
        super().__init__("".join(map(str, words)))
        self.words = words

    @property
    def options(self) -> list[str]:
        return [each.name for each in self.words if isinstance(each, Option)]

    def spelled(self, spell: Callable[[Option], str]) -> str:
        """The message, with another spelling of its options."""
        return "".join(spell(each) if isinstance(each, Option) else each for each in self.words)


class RowError(InputError):
    """Bad input in one row, counted from 0. File readers turn `row` into a line number."""

    def __init__(self, row: int, *problem: Words) -> None:
        super().__init__(f"Row {row} (counting from 0): ", *problem)
        self.row, self.problem = row, problem

    def __reduce__(self) -> tuple[type["RowError"], tuple[int | Words, ...]]:
        return type(self), (self.row, *self.problem)


class InfeasibleError(InputError):
    """No rule meets the requirements.

    Attributes
    ----------
    nearest : dict
        For each requirement, its value under the rule that came nearest.
    proven : bool
        Whether no rule can meet them, as opposed to the search having found none.

    Examples
    --------
    >>> import isocost
    >>> try:
    ...     isocost.tune([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], require="accuracy >= 0.9", method="exact")
    ... except isocost.InfeasibleError as error:
    ...     print(list(error.nearest.values()), error.proven)
    [0.75] True
    """

    def __init__(
        self, *words: Words, nearest: Mapping[str, float] | None = None, proven: bool = False
    ) -> None:
        super().__init__(*words)
        self.nearest = dict(nearest or {})
        self.proven = proven


def check_choice(name: Words, value: object, allowed: Collection[str]) -> None:
    """Refuse an option's value unless it is one of `allowed`."""
    if not isinstance(value, str) or value not in allowed:
        raise InputError(name, f" must be one of {', '.join(map(repr, allowed))}; got {value!r}.")
