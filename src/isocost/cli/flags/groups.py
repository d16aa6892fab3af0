"""Flags that come as a set, and help that lists them under headings."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from typer.core import TyperCommand

Command: TypeAlias = Callable[..., None]


def option_group(
    name: str, build: Callable[..., object], flags: Mapping[str, Any] | None = None
) -> Callable[[Command], Command]:
    """Replace a command's parameter `name` by those of `build`, whose result the command gets.

    If `build` takes any keyword, `flags` has the annotation of each.
    """
    keyword = inspect.Parameter.KEYWORD_ONLY
    added = [
        inspect.Parameter(flag, keyword, default=None, annotation=hint)
        for flag, hint in (flags or {}).items()
    ] or [parameter.replace(kind=keyword) for parameter in inspect.signature(build).parameters.values()]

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


class GroupedHelp(TyperCommand):
    """Typer groups options only through Rich, which is slow to load and takes ``[fraud]`` for markup."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
            if record := parameter.get_help_record(ctx):
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
