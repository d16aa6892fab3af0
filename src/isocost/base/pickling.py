"""Pickles that name only public things, and so outlive moves of the code."""

import operator
import pkgutil
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class _PublicName:
    name: str

    def __call__(self, *arguments: object) -> Any:
        return pkgutil.resolve_name(f"isocost:{self.name}")(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"isocost:{self.name}",)


def rebuilt_by(name: str, *arguments: object) -> tuple[Any, ...]:
    """What ``__reduce__`` returns for an object that ``isocost.NAME(*arguments)`` makes."""
    return operator.call, (_PublicName(name), *arguments)
