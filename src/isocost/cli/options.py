"""Options that several commands share, and the grammar of their values."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from isocost.base.errors import InputError
from isocost.cli.groups import option_group
from isocost.tables.options import ReadOptions


class Missing(StrEnum):
    ERROR = "error"
    EMPTY = "empty"


def text(metavar: str, help: str, *names: str) -> Any:
    """An option that takes a value."""
    return Option(*names, metavar=metavar, help=help, show_default=False)


RuleFile = Annotated[Path, Argument(metavar="RULE", help="A rule that isocost tune saved.")]
LabelledTable = Annotated[
    Path, Argument(metavar="TABLE", help="Scores and labels: a file, a folder, or - for standard input.")
]
Scores = Annotated[
    list[str] | None,
    text("COLUMN,...", "The score columns, if their names do not tell.", "--scores", "--score"),
]
LabelOrFile = Annotated[str | None, text("COLUMN", "The column of true classes.", "--label")]
LabelsFile = Annotated[
    Path | None, text("FILE", "The true classes in a file of their own, as for .npy scores.", "--labels")
]
CostsFile = Annotated[
    Path | None,
    text("FILE", "A cost file: a row for each actual class, a column for each decision.", "--costs"),
]
Objective = Annotated[
    str | None,
    text(
        "NAME", "accuracy (the default), balanced_accuracy, f1, f2, macro_f1, mcc, kappa, ...", "--objective"
    ),
]
Method = Annotated[str, Option("--method", metavar="NAME", help="auto, paper, ascent or exact.")]
Positive = Annotated[str | None, text("CLASS", "The class that high scores point to.", "--positive")]
Require = Annotated[
    list[str] | None, text("TEXT", 'Such as "recall[fraud] >= 0.95". May be repeated.', "--require")
]
Confidence = Annotated[
    float | None,
    text("LEVEL", "Such as 0.95: how surely requirements must hold on new rows.", "--confidence"),
]
Priors = Annotated[str | None, text("CLASS=SHARE,...", "The class mix where the rule is used.", "--priors")]
Weight = Annotated[str | None, text("COLUMN", "The column of row weights.", "--weight", "--weights")]
Groups = Annotated[
    str | None, text("COLUMN", "Rows with the same value here are held out together.", "--groups", "--group")
]
Time = Annotated[str | None, text("COLUMN", "Learn on earlier rows and test on later ones.", "--time")]
Seed = Annotated[
    int, Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The seed of folds and samples.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, text("FILE", "Write a self-contained HTML report.", "--report")]
TableOutput = Annotated[
    Path | None, text("FILE", "Write CSV or Parquet here, not CSV to standard output.", "--output", "-o")
]
Keep = Annotated[list[str] | None, text("COLUMN,...", "Columns to copy to the output; * for all.", "--keep")]
OnMissing = Annotated[
    Missing, Option("--missing", help="What a row with a missing score gets: an error, or an empty decision.")
]
Scheduler = Annotated[
    str | None, text("ADDRESS", "Spread the work over the Dask cluster at this address.", "--scheduler")
]


def _read_options(
    encoding: Annotated[str | None, text("NAME", "The file's encoding, such as cp1252.")] = None,
    separator: Annotated[str | None, text("CHARACTER", "What parts the cells; 'tab' for a tab.")] = None,
    decimal: Annotated[str | None, text("MARK", "The decimal mark: a point or a comma.")] = None,
    date_order: Annotated[str | None, text("ORDER", "dmy, mdy or ymd, for dates like 01/02/2024.")] = None,
    sheet: Annotated[str | None, text("NAME", "The workbook's sheet.")] = None,
    keep_case: Annotated[
        bool, Option("--keep-case", help="Labels that differ only by case are distinct.")
    ] = False,
) -> ReadOptions:
    separator = "\t" if separator in ("tab", "\\t") else separator
    return ReadOptions(encoding, separator, decimal, date_order, sheet, keep_case)


reads_tables = option_group("reading", _read_options)
"""Gives a command the reader's options, in place of its parameter ``reading: ReadOptions``."""


def listed(values: Iterable[str] | str | None, whole: Iterable[str] = ()) -> list[str]:
    """The names in an option that is repeated, or has commas. A name in `whole` keeps its commas."""
    whole = set(whole)
    values = [values] if isinstance(values, str) else values or []
    names = (name.strip() for value in values for name in ([value] if value in whole else value.split(",")))
    return [name for name in names if name]


def check_one_objective(costs: Path | None, objective: str | None) -> None:
    if costs is not None and objective not in (None, "cost", "costs"):
        raise InputError("--costs is itself the objective. Give either --costs or --objective.")


def kept_columns(keep: Iterable[str] | None, columns: list[str]) -> list[str]:
    """The columns that --keep asks for."""
    return [column for name in listed(keep, columns) for column in (columns if name == "*" else [name])]


def shares(value: str | None, option: str = "--priors") -> dict[str, float] | None:
    """Read ``fraud=0.02,legit=0.98``, or the same in percent. Of two classes, one is enough."""
    if value is None:
        return None
    found = {}
    for entry in listed(value):
        name, _, share = (part.strip() for part in entry.rpartition("="))
        try:
            number = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)
        except ValueError:
            name = ""
        if not name or name in found:
            raise InputError(f"{option} takes each class once, as in fraud=0.02,legit=0.98; got {value!r}.")
        found[name] = number
    return found
