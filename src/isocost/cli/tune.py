"""``isocost tune``"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from isocost.base.errors import InputError
from isocost.cli import options as shared
from isocost.cli.options import listed, shares, text
from isocost.cli.output import (
    check_outputs,
    frame_text,
    print_json,
    print_notes,
    print_text,
    refuse_standard_output,
)
from isocost.tables.options import ReadOptions

if TYPE_CHECKING:
    from isocost.streaming.result import TableTuning

Output = Annotated[Path | None, text("FILE", "Save the rule here, as JSON.", "--output", "-o")]
Classes = Annotated[
    str | None,
    text(
        "CLASS,...",
        "The class of each score column, or an ordered scale from low to high; or a file of them.",
    ),
]
Kind = Annotated[
    str, Option("--kind", metavar="NAME", help="What the scores are: probability, logit or raw.")
]
TrainedPriors = Annotated[str | None, text("CLASS=SHARE,...", "The class mix that the model was trained on.")]
Reject = Annotated[str | None, text("NAME", "Add a decision of this name that leaves the row to a person.")]
RejectCost = Annotated[
    float | None, text("COST", "What that decision costs; with accuracy, a mistake costs 1.")
]
Folds = Annotated[
    int, Option("--cv", "--folds", min=0, metavar="N", help="Folds of the held-out assessment; 0 skips it.")
]
ClassOrder = Annotated[
    str, Option(metavar="ORDER", help="For paper: largest, smallest, random, or CLASS,...")
]
Restarts = Annotated[int, Option(metavar="N", help="For ascent: extra random starts.")]
WorkLimit = Annotated[float | None, text("STEPS", "For exact: when to stop with the best rule so far.")]
TimeLimit = Annotated[float | None, text("SECONDS", "For exact: the same, by the clock.")]
Tradeoff = Annotated[
    Path | None, text("FILE", "Write a table of metrics against the threshold; - prints it.")
]
Metrics = Annotated[list[str] | None, text("NAME,...", "That table's columns, such as f1,recall[fraud].")]
Thresholds = Annotated[str, Option(metavar="N|CUT,...", help="That table's rows: how many, or which.")]
Vary = Annotated[str | None, text("TEXT", 'Vary a requirement and not the threshold: "recall[fraud] >=".')]
Levels = Annotated[str | None, text("LEVEL,...", "The levels for --vary, such as 0.9,0.95,0.99.")]


@shared.reads_tables
def tune(
    table: shared.LabelledTable,
    *,
    label: shared.LabelOrFile = None,
    labels: shared.LabelsFile = None,
    output: Output = None,
    scores: shared.Scores = None,
    classes: Classes = None,
    positive: shared.Positive = None,
    kind: Kind = "probability",
    objective: shared.Objective = None,
    costs: shared.CostsFile = None,
    method: shared.Method = "auto",
    require: shared.Require = None,
    confidence: shared.Confidence = None,
    reject: Reject = None,
    reject_cost: RejectCost = None,
    priors: shared.Priors = None,
    trained_priors: TrainedPriors = None,
    weight: shared.Weight = None,
    groups: shared.Groups = None,
    time: shared.Time = None,
    cv: Folds = 5,
    seed: shared.Seed = 0,
    class_order: ClassOrder = "largest",
    restarts: Restarts = 0,
    work_limit: WorkLimit = None,
    time_limit: TimeLimit = None,
    tradeoff: Tradeoff = None,
    metrics: Metrics = None,
    thresholds: Thresholds = "21",
    vary: Vary = None,
    levels: Levels = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
    scheduler: shared.Scheduler = None,
    reading: ReadOptions,
) -> None:
    """Learn a decision rule from scores and true labels, and show how it does on held-out rows."""
    from isocost.streaming.passes.cluster import connected
    from isocost.streaming.tune import tune_large
    from isocost.tables.roles.costs import read_costs

    shared.check_one_objective(costs, objective)
    refuse_standard_output("--output", output, "To print the rule, give --json.")
    refuse_standard_output("--report", report)
    if report is not None and not cv:
        raise InputError("The report shows the held-out assessment, so it needs --cv 2 or more.")
    if tradeoff is None and (metrics or vary or levels):
        raise InputError("--metrics, --vary and --levels shape the trade-off table. Give --tradeoff too.")
    rows_of_tradeoff = _tradeoff_rows(thresholds, vary, levels)
    classes_file = None if classes is None or "," in classes else Path(classes)
    check_outputs([output, report, tradeoff], [table, labels, costs, classes_file])
    with connected(scheduler):
        result = tune_large(
            table,
            label,
            labels=labels,
            scores=listed(scores),
            weight=weight,
            groups=groups,
            time=time,
            cv=cv or None,
            reading=reading,
            classes=_class_names(classes, classes_file, reading),
            positive=positive,
            kind=kind,
            objective=objective or "accuracy"
            if costs is None
            else read_costs(costs, reading.for_other_file()),
            method=method,
            require=require or (),
            confidence=confidence,
            reject=reject,
            reject_cost=reject_cost,
            priors=shares(priors),
            trained_priors=shares(trained_priors, "--trained-priors"),
            random_state=seed,
            class_order=listed(class_order) if "," in class_order else class_order,
            restarts=restarts,
            work_limit=work_limit,
            time_limit=time_limit,
        )
    print_notes(result.notes)
    frame = None
    if tradeoff is not None:
        frame = result.tradeoff(metrics=listed(metrics) or None, cv=cv or None, **rows_of_tradeoff)
    _deliver(result, frame, output, report, tradeoff, table.name, as_json)


def _deliver(
    result: "TableTuning",
    frame: Any,
    output: Path | None,
    report: Path | None,
    tradeoff: Path | None,
    title: str,
    as_json: bool,
) -> None:
    """Write the files, the rule last so that it is replaced only if all went well; then print."""
    from isocost.tables.writer import write_table

    shown = frame if str(tradeoff) == "-" else None
    if report is not None and result.assessment is not None:
        result.assessment.report(report, title=title)
    if frame is not shown:
        write_table([frame], tradeoff)
    if output is not None:
        result.rule.save(output)
    if as_json:
        print_json(result.to_dict() | ({} if frame is None else {"tradeoff": json.loads(frame.write_json())}))
    else:
        written = [path for path in (output, report, tradeoff) if path is not None and str(path) != "-"]
        print_text(
            result, shown is not None and frame_text(shown), "\n".join(f"Wrote {path}." for path in written)
        )


def _tradeoff_rows(thresholds: str, vary: str | None, levels: str | None) -> dict[str, Any]:
    if (vary is None) != (levels is None):
        raise InputError('Give --vary and --levels together: --vary "recall[spam] >=" --levels 0.9,0.95')
    try:
        if vary is not None:
            return {"vary": vary, "levels": [float(level) for level in listed(levels)]}
        return {
            "thresholds": int(thresholds) if thresholds.isdigit() else list(map(float, listed(thresholds)))
        }
    except ValueError:
        raise InputError(f"--thresholds and --levels take numbers; got {levels or thresholds!r}.") from None


def _class_names(classes: str | None, file: Path | None, reading: ReadOptions) -> list[str] | None:
    from isocost.tables.roles.scores import read_class_names

    if file is None:
        return None if classes is None else listed(classes)
    return read_class_names(file, reading.for_other_file())
