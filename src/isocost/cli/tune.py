"""``isocost tune``"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from isocost.base.errors import InputError
from isocost.cli.flags import shared
from isocost.cli.flags.building import Flag, FlagSet, text
from isocost.cli.flags.declared import Given, flags_of
from isocost.cli.flags.judging import JudgingFlags
from isocost.cli.flags.values import listed, numbers
from isocost.cli.output import is_file, print_json, print_notes, print_text, refuse_standard_output
from isocost.goal.options import GoalOptions, LabelOptions, RowOptions, ScaleOptions, SearchOptions

_THRESHOLDS = 21


def _flag(metavar: str, help: str) -> Flag:
    return text(metavar, help, under="Trade-off table")


@dataclass(frozen=True)
class Tradeoff:
    """Each field is a flag."""

    tradeoff: Annotated[Path | None, _flag("FILE", "Write metrics against the threshold; - prints them.")] = (
        None
    )
    metrics: Annotated[list[str] | None, _flag("NAME,...", "Its columns, such as f1,recall[fraud].")] = None
    thresholds: Annotated[str | None, _flag("N|CUT,...", "Its rows: how many (21), or which.")] = None
    vary: Annotated[str | None, _flag("TEXT", 'Vary a requirement instead: "recall[fraud] >=".')] = None
    levels: Annotated[str | None, _flag("LEVEL,...", "The levels for --vary, such as 0.9,0.95,0.99.")] = None

    def options(self) -> dict[str, Any] | None:
        """Those of `isocost.tradeoff`, if the table is wanted."""
        if self.tradeoff is None:
            if self.metrics or self.thresholds or self.vary or self.levels:
                raise InputError(
                    "--metrics, --thresholds, --vary and --levels shape the trade-off table. "
                    "Give --tradeoff too."
                )
            return None
        metrics, cuts = listed(self.metrics) or None, self.thresholds or str(_THRESHOLDS)
        if self.vary is None and self.levels is None:
            return {
                "metrics": metrics,
                "thresholds": int(cuts) if cuts.isdecimal() else numbers(cuts, "thresholds"),
            }
        if self.vary is None or self.levels is None or self.thresholds:
            raise InputError(
                "Give --vary and --levels together, without --thresholds: "
                '--vary "recall[spam] >=" --levels 0.9,0.95'
            )
        return {"metrics": metrics, "vary": self.vary, "levels": numbers(self.levels, "levels")}


def tune(
    table: shared.LabelledTable,
    *,
    labelling: shared.LabellingFlags,
    scores: shared.Scores = None,
    missing: shared.OnIncomplete = "error",
    given: Annotated[Given, flags_of(RowOptions, LabelOptions, ScaleOptions, GoalOptions, SearchOptions)],
    cv: shared.Folds = 5,
    judging: JudgingFlags,
    output: shared.RuleOutput = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
    curve: Annotated[Tradeoff, FlagSet.of(Tradeoff)],
    reading: shared.Reading,
    scheduler: shared.Scheduler = None,
) -> None:
    """Learn a decision rule from scores and true labels, and show how it does on held-out rows."""
    from isocost.streaming.passes.cluster import connected
    from isocost.streaming.tune import tune_large
    from isocost.tables.destinations import check_outputs
    from isocost.tables.source import Source
    from isocost.tables.writer import write_table

    refuse_standard_output("--output", output, "To print the rule, give --json.")
    refuse_standard_output("--report", report)
    if cv == 1 or cv < 0:
        raise InputError(f"--cv is the number of folds: 2 or more, or 0 to skip the test; got {cv}.")
    if report is not None and not cv:
        raise InputError("The report shows the held-out assessment, so it needs --cv 2 or more.")
    curve_options, outputs = curve.options(), [output, report, curve.tradeoff]
    check_outputs(outputs, [table, labelling.labels, *given.files, *judging.files])
    from_mix = labelling == shared.Labelling() and "priors" in given.values
    if from_mix and curve_options is not None:
        raise InputError("The trade-off table needs the true classes, in --label.")
    source, label = (Source(table, reading), None) if from_mix else labelling.open(table, reading)
    options = given.columns() | given.read(reading, source.names) | judging.read(source)
    with connected(scheduler):
        result = tune_large(
            source,
            label,
            scores=listed(scores, source.names),
            missing=missing,
            cv=cv or None,
            **options,
        )
    print_notes(result.notes)
    if curve_options is not None:
        result.rule.format.refuse_many("--tradeoff")
    frame = None if curve_options is None else result.tradeoff(cv=cv or None, **curve_options)
    if report is not None:
        (result.assessment or result).report(report, title=table.name)
    if frame is not None and is_file(curve.tradeoff):
        write_table([frame], curve.tradeoff)
    if output is not None:  # last, so that an earlier rule is replaced only if all went well
        result.rule.save(output)
    if as_json:
        print_json(result.to_dict() | ({} if frame is None else {"tradeoff": json.loads(frame.write_json())}))
    else:
        print_text(result, str(curve.tradeoff) == "-" and _frame_text(frame), wrote=outputs)


def _frame_text(frame: Any) -> str:
    from isocost.display.document import Table
    from isocost.display.text import as_text

    return as_text(Table(frame.columns, frame.rows(), text_columns=0))
