"""What ``isocost evaluate`` and ``isocost train`` share: their options, and reading what those name."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from isocost.base.errors import InputError
from isocost.cli import options as shared
from isocost.cli.options import listed, text
from isocost.tables.options import ReadOptions

if TYPE_CHECKING:
    from isocost.study.models.catalogue import NamedModel
    from isocost.tables.roles.training import LabelledRows

RawTable = Annotated[
    Path,
    Argument(metavar="TABLE", help="A table, - for stdin, or related tables: a TOML schema or SQLite file."),
]
Names = list[str] | None

MODEL_HELP = "naive-bayes, knn, joint-bayes, 1bc or 1bc2, with settings as in knn:k=1,3,5:weights=distance."


@dataclass(frozen=True)
class Learning:
    """Each field is an option of both commands."""

    label: shared.LabelOrFile = None
    drop: Annotated[Names, text("COLUMN,...", "Columns that are not inputs.")] = None
    categorical: Annotated[Names, text("COLUMN,...", "Columns of numbers that are categories.")] = None
    ordered: Annotated[Names, text("COLUMN=A,B,...", "A column's values in order. May be repeated.")] = None
    ranges: Annotated[Names, text("COLUMN=LOW,HIGH", "For knn: a column's range.", "--range")] = None
    column_weight: Annotated[Names, text("COLUMN=WEIGHT", "For knn: how much a column counts.")] = None
    root: Annotated[str | None, text("TABLE", "Of related tables, the one with the individuals.")] = None
    depth: Annotated[int | None, text("N", "For 1bc and 1bc2: how many links to follow (2).")] = None
    skip: Annotated[Names, text("PATH", "For 1bc and 1bc2: a path not to follow. May be repeated.")] = None
    weight: shared.Weight = None
    groups: shared.Groups = None
    time: shared.Time = None
    costs: shared.CostsFile = None
    objective: shared.Objective = None
    positive: Annotated[str | None, text("CLASS", "The class that F1 is about.")] = None
    classes: Annotated[
        str | None, text("CLASS,...", "The classes from low to high, for quadratic_kappa.")
    ] = None
    no_rule: Annotated[bool, Option("--no-rule", help="Do not learn a decision rule.")] = False
    method: shared.Method = "auto"
    require: shared.Require = None
    confidence: shared.Confidence = None
    inner_cv: Annotated[
        str, Option(metavar="SCHEME", help="How settings are chosen: N folds, holdout or loo.")
    ] = "5"
    seed: shared.Seed = 0

    def read(self, table: Path, reading: ReadOptions) -> tuple["LabelledRows", dict[str, Any]]:
        """The rows, and the arguments that `compare` and `train` share."""
        from isocost.tables.roles.costs import read_costs
        from isocost.tables.roles.training import ColumnUses, read_training

        shared.check_one_objective(self.costs, self.objective)
        if self.no_rule and (self.require or self.confidence is not None or self.method != "auto"):
            raise InputError("--method, --require and --confidence are about the rule. Leave out --no-rule.")
        costs = None if self.costs is None else read_costs(self.costs, reading.for_other_file())
        uses = ColumnUses(
            self.label,
            self.weight,
            self.groups,
            self.time,
            costs.columns if costs else (),
            listed(self.drop),
            listed(self.categorical),
            _by_column(self.ordered, "--ordered colour=white,grey,black"),
            self.root,
        )
        rows = read_training(table, uses, reading)
        rule = {"method": self.method, "require": self.require or (), "confidence": self.confidence}
        return rows, rows.arguments() | {
            "time": rows.times(),
            "objective": costs or self.objective or "accuracy",
            "positive": self.positive,
            "classes": listed(self.classes) or None,
            "least_cost": True,
            "inner_cv": scheme(self.inner_cv),
            "rule": not self.no_rule and rule,
            "random_state": self.seed,
        }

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
