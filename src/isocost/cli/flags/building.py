"""From a function's annotated parameters to a command, with its help under headings."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin

import click

Values: TypeAlias = Mapping[str, Any]

_REQUIRED = inspect.Parameter.empty


@dataclass(frozen=True)
class Flag:
    """The second part of an ``Annotated`` parameter. The first is its type; a list may be repeated."""

    metavar: str | None
    help: str
    names: tuple[str, ...] = ()
    under: str = "Options"


@dataclass(frozen=True)
class FlagSet:
    """The same for a parameter that `build` makes from several flags, each with its type and default."""

    build: Callable[..., object]
    flags: Mapping[str, tuple[Any, object]]

    @classmethod
    def of(cls, build: Callable[..., object]) -> "FlagSet":
        """The flags are the parameters of `build`."""
        parameters = inspect.signature(build).parameters.values()
        return cls(build, {each.name: (each.annotation, each.default) for each in parameters})

    def leaves(self) -> dict[str, tuple[Any, object]]:
        found: dict[str, tuple[Any, object]] = {}
        for name, (hint, default) in self.flags.items():
            inner = hint.__metadata__[0]
            found |= inner.leaves() if isinstance(inner, FlagSet) else {name: (hint, default)}
        return found

    def call(self, values: Values) -> object:
        def value(name: str, inner: object) -> object:
            if isinstance(inner, FlagSet):
                return inner.call(values)
            return list(values[name]) or None if isinstance(values[name], tuple) else values[name]

        return self.build(
            **{name: value(name, hint.__metadata__[0]) for name, (hint, _) in self.flags.items()}
        )


ARGUMENTS = "Arguments"


def text(metavar: str, help: str, *names: str, under: str = "Options") -> Flag:
    """A flag that takes a value."""
    return Flag(metavar, help, names, under)


def switch(name: str, help: str, under: str = "Options") -> Flag:
    return Flag(None, help, (name,), under)


def argument(metavar: str, help: str) -> Flag:
    return Flag(metavar, help, under=ARGUMENTS)


class Command(click.Command):
    def __init__(self, function: Callable[..., None]) -> None:
        flags = FlagSet.of(function)
        leaves = flags.leaves()
        self._flags = {name: hint.__metadata__[0] for name, (hint, _) in leaves.items()}
        super().__init__(
            function.__name__,
            callback=lambda **values: flags.call(values),
            params=[_parameter(name, *leaf) for name, leaf in leaves.items()],
            help=function.__doc__,
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for parameter in self.get_params(ctx):
            flag = self._flags.get(parameter.name or "", Flag(None, "Show this help."))
            names = [] if flag.under == ARGUMENTS else [", ".join(parameter.opts + parameter.secondary_opts)]
            typed = " ".join(filter(None, [*names, flag.metavar]))
            sections.setdefault(flag.under, []).append((typed, flag.help))
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """They are among the sections."""


def _parameter(name: str, hint: Any, default: object) -> click.Parameter:
    kind, flag = get_args(hint)[:2]
    kind = get_args(kind)[0] if get_origin(kind) in (Union, UnionType) else kind
    is_list = get_origin(kind) is list
    converter: Any = str if is_list else kind
    if get_origin(kind) is Literal:
        converter = click.Choice(get_args(kind), case_sensitive=False)
    elif kind is Path:
        converter = click.Path(path_type=Path, readable=False)
    if flag.under == ARGUMENTS:
        return click.Argument([name], type=converter, metavar=flag.metavar, required=default is _REQUIRED)
    option = partial(click.Option, [name, *(flag.names or ["--" + name.replace("_", "-")])], type=converter)
    if default is _REQUIRED:
        return option(required=True)
    return option(default=() if is_list else default, multiple=is_list, is_flag=kind is bool or None)
