"""What ``isocost evaluate`` and ``isocost train`` share: their options, and reading what those name."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from isocost.base.errors import InputError, Option
from isocost.cli.flags import shared
from isocost.cli.flags.building import Flag, FlagSet, argument, switch, text
from isocost.cli.flags.declared import Given, flags_of
from isocost.cli.flags.shared import COLUMNS
from isocost.cli.flags.values import listed
from isocost.goal.options import GoalOptions, LabelOptions, RowOptions, SearchOptions
from isocost.tables.options import ReadOptions

if TYPE_CHECKING:
    from isocost.study.models.catalogue import NamedModel
    from isocost.tables.roles.training import LabelledRows

RawTable = Annotated[
    Path,
    argument("TABLE", "A table, - for stdin, or related tables: a TOML schema or SQLite file."),
]
Names = list[str] | None
MODEL = "The model"

MODEL_HELP = "naive-bayes, knn, joint-bayes, 1bc or 1bc2, with settings as in knn:k=1,3,5:weights=distance."

_HELPS = {
    "classes": "The classes from low to high, for quadratic_kappa.",
    "positive": "The class that F1 is about.",
}
_BESIDE_THE_RULE = ("objective", "positive", "classes", "random_state")  # these serve a model without one too

TuneFlags = Annotated[Given, flags_of(RowOptions, LabelOptions, GoalOptions, SearchOptions, helps=_HELPS)]


def _column(metavar: str, help: str) -> Flag:
    return text(metavar, help, under=COLUMNS)


def _setting(metavar: str, help: str, *names: str) -> Flag:
    return text(metavar, help, *names, under=MODEL)


@dataclass(frozen=True)
class Learning:
    """Each field is a flag of both commands."""

    label: shared.Label = None
    drop: Annotated[Names, _column("COLUMN,...", "Columns that are not inputs.")] = None
    categorical: Annotated[Names, _column("COLUMN,...", "Columns of numbers that are categories.")] = None
    ordered: Annotated[Names, _column("COLUMN=A,B,...", "A column's values in order. May be repeated.")] = (
        None
    )
    root: Annotated[str | None, _column("TABLE", "Of related tables, the one with the individuals.")] = None
    ranges: Annotated[Names, _setting("COLUMN=LOW,HIGH", "For knn: a column's range.", "--range")] = None
    column_weight: Annotated[Names, _setting("COLUMN=WEIGHT", "For knn: how much a column counts.")] = None
    depth: Annotated[int | None, _setting("N", "For 1bc and 1bc2: how many links to follow (2).")] = None
    skip: Annotated[Names, _setting("PATH", "For 1bc and 1bc2: a path not to follow. May be repeated.")] = (
        None
    )
    inner_cv: Annotated[str, _setting("SCHEME", "How settings are chosen: N folds (5), holdout or loo.")] = (
        "5"
    )
    no_rule: Annotated[bool, switch("--no-rule", "Do not learn a decision rule.", MODEL)] = False

    def read(self, table: Path, given: Given, reading: ReadOptions) -> tuple["LabelledRows", dict[str, Any]]:
        """The rows, and the arguments that `compare` and `train` share."""
        from isocost.goal.reads import reads_of
        from isocost.tables.roles.training import ColumnUses, read_training

        rule = given.read(reading)
        uses = ColumnUses(
            self.label,
            **given.columns(),
            reads=reads_of(rule),
            drop=listed(self.drop),
            categorical=listed(self.categorical),
            ordered=_by_column(self.ordered, "--ordered colour=white,grey,black"),
            root=self.root,
        )
        common = {name: rule.pop(name) for name in _BESIDE_THE_RULE if name in rule}
        if self.no_rule and (unused := [name for name in rule if rule[name] != given.abouts[name].default]):
            raise InputError(Option(unused[0]), " is about the rule. Leave out --no-rule.")
        rows = read_training(table, uses, reading)
        fitting = {
            "least_cost": True,
            "inner_cv": scheme(self.inner_cv),
            "rule": not self.no_rule and (rule or True),
        }
        return rows, rows.arguments() | common | fitting

    def models(self, texts: Names, rows: "LabelledRows", also: Iterable[str] = ()) -> dict[str, "NamedModel"]:
        from isocost.study.models.catalogue import named_models, parse_value, usual_models

        weights = _by_column(self.column_weight, "--column-weight size=2")
        parameters = {
            "column_types": rows.spelled(rows.uses.ordered),
            "ranges": rows.spelled(_by_column(self.ranges, "--range size=0,10")),
            "column_weights": rows.spelled(
                {name: parse_value(",".join(each)) for name, each in weights.items()}
            ),
            "depth": self.depth,
            "skip": self.skip,
        }
        texts = [*(texts or usual_models(relational=rows.relational)), *also]
        return named_models(texts, parameters, relational=rows.relational)


LearningFlags = Annotated[Learning, FlagSet.of(Learning)]


def scheme(value: str) -> int | str:
    return int(value) if value.isdecimal() else value.lower()


def _by_column(values: Iterable[str] | None, example: str) -> dict[str, list[str]]:
    found = {}
    for value in values or ():
        name, _, setting = value.partition("=")
        if not name.strip() or not listed(setting):
            raise InputError(
                f"{example.split()[0]} takes a column and its setting, as in {example}; got {value!r}."
            )
        found[name.strip()] = listed(setting)
    return found
