"""How to search: the options of `tune` that are not about the data or the goal."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from isocost.base.errors import InputError, check_choice

METHODS = ("auto", "paper", "ascent", "exact")
MAX_RESTARTS = 10_000


@dataclass(frozen=True)
class Settings:
    method: str = "auto"
    confidence: float | None = None
    class_order: Any = "largest"
    restarts: int = 0
    work_limit: float | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if isinstance(self.class_order, str):
            check_choice("class_order", self.class_order, ("largest", "smallest", "random"))
        if self.confidence is not None and not (_is_number(self.confidence) and 0.5 <= self.confidence < 1):
            raise InputError(
                f"confidence must be from 0.5 to below 1, such as 0.95; got {self.confidence!r}."
            )
        if not isinstance(self.restarts, int | np.integer) or not 0 <= self.restarts <= MAX_RESTARTS:
            raise InputError(
                f"restarts must be a whole number from 0 to {MAX_RESTARTS:,}; got {self.restarts!r}."
            )
        for name, limit in (("work_limit", self.work_limit), ("time_limit", self.time_limit)):
            if limit is not None and not (_is_number(limit) and 0 < limit < 1e30):
                raise InputError(f"{name} must be a finite number above 0, or None; got {limit!r}.")

    @classmethod
    def split(cls, options: dict[str, Any]) -> tuple["Settings", dict[str, Any]]:
        """The settings among `tune`'s options, and the others, which are for `read_problem`."""
        own = {field.name for field in fields(cls)}
        settings = cls(**{name: value for name, value in options.items() if name in own})
        return settings, {name: value for name, value in options.items() if name not in own}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
