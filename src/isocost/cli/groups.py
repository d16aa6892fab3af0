"""Options that come as a set."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

Command: TypeAlias = Callable[..., None]


def option_group(name: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Replace a command's parameter `name` by the parameters of `build`, whose result the command gets."""
    added = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in inspect.signature(build).parameters.values()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**values: Any) -> None:
            group = build(**{parameter.name: values.pop(parameter.name) for parameter in added})
            command(**values, **{name: group})

        own = inspect.signature(command).parameters.values()
        parameters = [each for old in own for each in (added if old.name == name else [old])]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate
