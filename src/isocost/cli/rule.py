"""``isocost rule``"""

from typing import Annotated

from isocost.cli.flags import shared
from isocost.cli.flags.building import text
from isocost.cli.flags.declared import MEANING, Given, flags_of
from isocost.cli.flags.values import listed, numbers
from isocost.cli.output import print_json, print_text, refuse_standard_output
from isocost.goal.options import GoalOptions, LabelOptions, ScaleOptions
from isocost.tables.options import ReadOptions

_HELPS = {
    "classes": "The negative class and then the positive one (0,1); or ordered classes, for a raw score.",
    "objective": "What isocost check and isocost monitor judge the rule by.",
    "require": "What they require of it. May be repeated.",
}
_AMONG = {"kind", "direction", "priors", "reject", "reject_cost", *_HELPS}


def rule(
    *,
    threshold: Annotated[str, text("CUT,...", "Scores at or above it are positive.", under=MEANING)],
    score: Annotated[str | None, text("COLUMN", "The name of the score's column.", under=MEANING)] = None,
    decisions: Annotated[
        str | None, text("NAME,...", "The decision in each band, if not the classes.", under=MEANING)
    ] = None,
    given: Annotated[Given, flags_of(LabelOptions, ScaleOptions, GoalOptions, among=_AMONG, helps=_HELPS)],
    output: shared.RuleOutput = None,
    as_json: shared.Json = False,
) -> None:
    """Make a rule from a threshold that you already have."""
    from isocost.rule.rule import Rule
    from isocost.tables.destinations import check_outputs

    refuse_standard_output("--output", output, "To print the rule, give --json.")
    check_outputs([output], given.files)
    options = given.read(ReadOptions())
    classes = _typed(options.pop("classes", ["0", "1"]))
    bands = None if decisions is None else listed(decisions)
    made = Rule.from_threshold(
        numbers(threshold, "threshold"), classes, decisions=bands, column=score, **options
    )
    if output is not None:
        made.save(output)
    if as_json:
        print_json(made.to_dict())
    else:
        print_text(made, wrote=[output])


def _typed(names: list[str]) -> list[str] | list[int]:
    """Whole numbers are numbers, as they are in a file's column of labels."""
    import polars as pl

    from isocost.tables.table import label_type

    column = pl.Series(names)
    return column.cast(label_type(column)).to_list()
