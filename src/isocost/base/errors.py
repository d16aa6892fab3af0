"""The errors that isocost raises on purpose. All are ``ValueError``."""

from collections.abc import Collection, Mapping


class InputError(ValueError):
    """Bad input. The message names the cause and the way out."""


class RowError(InputError):
    """Bad input in one row, counted from 0. File readers turn `row` into a line number."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row = row
        self.problem = problem

    def __str__(self) -> str:
        return f"Row {self.row} (counting from 0): {self.problem}"


class InfeasibleError(InputError):
    """No rule meets the requirements.

    Attributes
    ----------
    nearest : dict
        For each requirement, its value under the rule that came nearest.
    proven : bool
        Whether no rule can meet them, as opposed to the search having found none.
    """

    def __init__(
        self, message: str, nearest: Mapping[str, float] | None = None, proven: bool = False
    ) -> None:
        super().__init__(message)
        self.nearest = dict(nearest or {})
        self.proven = proven


def check_choice(name: str, value: object, allowed: Collection[str]) -> None:
    """Refuse an option's value unless it is one of `allowed`."""
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")
