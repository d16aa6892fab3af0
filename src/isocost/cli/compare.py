"""``isocost compare``"""

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any

from isocost.base.errors import InputError, Option
from isocost.cli.flags import shared
from isocost.cli.flags.building import text
from isocost.cli.flags.declared import Given, flags_of
from isocost.cli.flags.judging import BaselineFlag, Judging
from isocost.cli.flags.values import listed
from isocost.cli.output import print_json, print_notes, print_text, refuse_standard_output
from isocost.goal.options import GoalOptions, LabelOptions, RowOptions, ScaleOptions, SearchOptions

if TYPE_CHECKING:
    from isocost.tables.source import Source

_SCORES = (
    "One model's scores; repeat it for each. A column, or for many classes the start of its columns' "
    "names, or NAME=COLUMN,COLUMN,..."
)
_HELPS = {
    "kind": "probability, logit or raw, for all the scores; or for some, as in T3=raw,old=logit.",
    "direction": "higher, or lower where small scores mean positive; or for some, as in T3=lower.",
}
_FLAGS = flags_of(RowOptions, LabelOptions, ScaleOptions, GoalOptions, SearchOptions, helps=_HELPS)


def compare(
    table: shared.LabelledTable,
    *,
    labelling: shared.LabellingFlags,
    scores: Annotated[
        list[str] | None, text("COLUMN", _SCORES, "--scores", "--score", under=shared.COLUMNS)
    ] = None,
    missing: shared.OnIncomplete = "error",
    given: Annotated[Given, _FLAGS],
    cv: Annotated[int, text("N", "The folds (5).", "--cv", "--folds", under=shared.EVIDENCE)] = 5,
    baseline: BaselineFlag = None,
    output: shared.RuleOutput = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
    reading: shared.Reading,
) -> None:
    """Say which of several scores for the same rows gives the best decisions. --output saves its rule."""
    from isocost.streaming.compare import compare_table
    from isocost.streaming.opening import open_chunks
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.scores import Roles

    refuse_standard_output("--output", output, "To print the rules, give --json.")
    refuse_standard_output("--report", report)
    judging = Judging(baseline)
    check_outputs([output, report], [table, labelling.labels, *given.files, *judging.files])
    source, label = labelling.open(table, reading)
    options: dict[str, Any] = given.read(reading, source.names) | {
        "cv": cv,
        "baseline": judging.read(source)["baseline"],
    }
    options |= {name: _by_score(options[name]) for name in _HELPS if name in options}
    roles = Roles(label, **given.columns())
    models = _models(scores or [], source, roles.names)
    result, usage = compare_table(open_chunks(source), roles, models, missing, options)
    print_notes(usage.notes)
    if output is not None and result.best not in result.rules:
        raise InputError(f"{result.verdict} So there is no rule to save. Leave out --output.")
    if report is not None:
        result.report(report, title=table.name)
    if output is not None:
        result.rules[result.best].save(output)
    if as_json:
        print_json(result.to_dict() | {"table": usage.facts()})
    else:
        print_text("\n".join([usage.read, *usage.set_aside()]), result, wrote=[report, output])


def _by_score(value: str) -> str | dict[str, str]:
    pairs = (piece.rpartition("=") for piece in listed(value))
    return {name: choice for name, _, choice in pairs} if "=" in value else value


def _models(flags: list[str], source: "Source", taken: Collection[str]) -> dict[str, list[str]]:
    """Each model's columns, by its name. One flag alone can only be a list of models."""
    flags = listed(flags, source.names) if len(flags) == 1 else flags
    if len(flags) < 2:
        raise InputError("Name two or more scores: --scores champion --scores challenger.")
    models = {}
    for flag in flags:
        name, columns = _model(flag, flags, source, taken)
        if name in models:
            raise InputError(Option("scores"), f" names {name!r} twice. Tell them apart: NAME=COLUMN,...")
        models[name] = columns
    return models


def _model(flag: str, flags: list[str], source: "Source", taken: Collection[str]) -> tuple[str, list[str]]:
    if source.columns.find(flag) is not None:
        return flag, source.columns.expand([flag])
    name, _, rest = flag.partition("=")
    if rest or "," in flag:
        columns = source.columns.expand(listed(rest or flag, source.names))
        return name, columns
    starts = [each.removesuffix("*") for each in flags]
    start = flag.removesuffix("*")
    columns = [
        column
        for column in source.names
        if column not in taken
        and max((s for s in starts if column.startswith(s)), key=len, default="") == start
    ]
    return start.rstrip("_.- "), columns if len(columns) > 1 else source.columns.expand([flag])
