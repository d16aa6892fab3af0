"""A flag for each option of `tune`, made from its declaration."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from isocost.base.errors import InputError, Option
from isocost.cli.flags.building import FlagSet, switch, text
from isocost.cli.flags.shared import COLUMNS
from isocost.cli.flags.values import listed, shares
from isocost.goal.options import About, GoalOptions, RowOptions, SearchOptions, declared, only
from isocost.tables.options import ReadOptions

_SPELLINGS = {
    "sample_weight": ("--weight", "--weights"),
    "groups": ("--groups", "--group"),
    "random_state": ("--seed",),
    "ranges": ("--range",),
    "column_weights": ("--column-weight",),
}
_HEADINGS = {RowOptions: COLUMNS, GoalOptions: "The goal", SearchOptions: "The search"}
MEANING = "What the scores mean"
_COSTS = "A cost file as the objective: a row for each actual class, a column for each decision."


def flag(option: Option) -> str:
    """How the command spells an option of the library."""
    name = _spellings(option.name)[0]
    if option.value is None or option.value is ... or option.value is True:
        return name
    return f'{name} "{option.value}"' if " " in str(option.value) else f"{name} {option.value}"


def _spellings(name: str) -> tuple[str, ...]:
    return _SPELLINGS.get(name, ("--" + name.replace("_", "-"),))


@dataclass(frozen=True)
class Given:
    """The flags that the user gave, as typed, under their options' names."""

    abouts: Mapping[str, About]
    values: Mapping[str, Any]

    @property
    def files(self) -> list[Path]:
        """Those that `read` reads."""
        named = (self.values.get("costs"), _classes_file(self.values.get("classes")))
        return [path for path in named if path is not None]

    def columns(self) -> dict[str, Any]:
        """The columns that the row options name, under the names that `tune_large` takes."""
        rows = only(RowOptions, self.values)
        return {"weight" if name == "sample_weight" else name: column for name, column in rows.items()}

    def read(self, reading: ReadOptions, columns: Collection[str] = ()) -> dict[str, Any]:
        """The options that hold no rows, as the library takes them. `columns` are the table's."""
        context = _Context(reading.for_other_file(), columns)
        options = {
            name: _PARSERS.get(self.abouts[name].shape, _as_typed)(value, name, context)
            for name, value in self.values.items()
            if name in self.abouts and name not in declared(RowOptions)
        }
        if "costs" in self.values:
            from isocost.tables.roles.costs import read_costs

            if options.get("objective", "cost") not in ("cost", "costs"):
                raise InputError("--costs is itself the objective. Give either --costs or --objective.")
            options["objective"] = read_costs(self.values["costs"], context.reading)
        return options


def flags_of(
    *groups: type, among: Collection[str] | None = None, helps: Mapping[str, str] | None = None
) -> FlagSet:
    """The flags of these classes of options, for a parameter ``Annotated[Given, flags_of(...)]``.

    `helps` says where a flag means something else for this command.
    """
    abouts = {name: about for group in groups for name, about in declared(group).items()}
    abouts = {name: about for name, about in abouts.items() if among is None or name in among}
    flags: dict[str, Any] = {}
    for name, about in abouts.items():
        heading = next((words for group, words in _HEADINGS.items() if name in declared(group)), MEANING)
        if about.default is False:
            flags[name] = Annotated[bool | None, switch(_spellings(name)[0], about.help, heading)]
        elif about.shape:
            help = (helps or {}).get(name) or _help(about)
            option = text(about.shape, help, *_spellings(name), under=heading)
            flags[name] = Annotated[_TYPES.get(about.shape, str) | None, option]
        if name == "objective":
            flags["costs"] = Annotated[Path | None, text("FILE", _COSTS, "--costs", under=heading)]

    def given(**values: Any) -> Given:
        return Given(abouts, {name: value for name, value in values.items() if value is not None})

    return FlagSet(given, {name: (hint, None) for name, hint in flags.items()})


def _help(about: About) -> str:
    return about.help if about.default in (None, ()) else f"{about.help}  [default: {about.default}]"


@dataclass(frozen=True)
class _Context:
    reading: ReadOptions
    columns: Collection[str]


def _as_typed(value: object, name: str, context: _Context) -> object:
    return value


def _classes(value: str, name: str, context: _Context) -> list[str]:
    from isocost.tables.roles.joining import read_class_names

    file = _classes_file(value)
    return listed(value) if file is None else read_class_names(file, context.reading)


def _classes_file(value: str | None) -> Path | None:
    """There are at least two classes, so a single name is that of a file of them."""
    return None if value is None or "," in value else Path(value)


# For each `About.shape`: the type that Click converts to, and what turns that into the option's value.
_TYPES: dict[str, Any] = {
    "N": int,
    "NUMBER": float,
    "LEVEL": float,
    "TEXT": list[str],
    "COLUMN,...": list[str],
}
_PARSERS: dict[str, Callable[[Any, str, _Context], object]] = {
    "CLASS,...": _classes,
    "CLASS=SHARE,...": lambda value, name, _: value if value == "observed" else shares(value, name),
    "COLUMN,...": lambda value, _, context: listed(value, context.columns),
    "NAME|CLASS,...": lambda value, *_: listed(value) if "," in value else value,
}
