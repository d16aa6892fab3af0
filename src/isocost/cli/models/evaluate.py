"""``isocost evaluate``"""

from pathlib import Path
from typing import Annotated, Literal

from isocost.cli.flags import shared
from isocost.cli.flags.building import Flag, switch, text
from isocost.cli.flags.shared import EVIDENCE, OUTPUT
from isocost.cli.models.learning import (
    MODEL,
    MODEL_HELP,
    LearningFlags,
    RawTable,
    TuneFlags,
    scheme,
)
from isocost.cli.output import print_json, print_notes, print_text, refuse_standard_output


def _testing(metavar: str, help: str) -> Flag:
    return text(metavar, help, under=EVIDENCE)


def evaluate(
    table: RawTable,
    *,
    model: Annotated[list[str] | None, text("NAME", f"{MODEL_HELP} May be repeated.", under=MODEL)] = None,
    yardsticks: Annotated[
        bool, switch("--yardsticks", "Add the models logistic and boosting.", MODEL)
    ] = False,
    learning: LearningFlags,
    cv: Annotated[str | None, _testing("SCHEME", "A number of folds (10), holdout, loo or time.")] = None,
    repeats: Annotated[int, _testing("N", "How often to draw the folds or the holdout.")] = 1,
    test_size: Annotated[float | None, _testing("SHARE", "Test on a holdout, such as 0.25.")] = None,
    test: Annotated[Path | None, _testing("FILE", "Test on this file, and learn from all of TABLE.")] = None,
    significance: Annotated[
        Literal["auto", "corrected", "paper", "mcnemar"],
        _testing("TEST", "auto (the default), corrected, paper or mcnemar."),
    ] = "auto",
    given: TuneFlags,
    predictions: Annotated[
        Path | None, text("FILE", "Write every held-out prediction.", under=OUTPUT)
    ] = None,
    report: shared.Report = None,
    as_json: shared.Json = False,
    reading: shared.Reading,
    jobs: Annotated[int | None, text("N", "How many splits to run at once; -1 for all cores.")] = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Compare classifiers on a raw table, each with and without a learned rule, on unseen rows."""
    from isocost.streaming.passes.cluster import connected
    from isocost.study.compare import compare
    from isocost.study.models.catalogue import YARDSTICKS
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.schema import input_files
    from isocost.tables.roles.training import located, read_test
    from isocost.tables.writer import write_table

    refuse_standard_output("--predictions", predictions, "The results go to standard output.")
    refuse_standard_output("--report", report)
    check_outputs([predictions, report], [*input_files(table), *input_files(test), *given.files])
    rows, arguments = learning.read(table, given, reading)
    unseen = None if test is None else read_test(test, rows, reading)
    models = learning.models(model, rows, also=YARDSTICKS if yardsticks else ())
    print_notes(notes := [*rows.table.notes, *(unseen.table.notes if unseen else ())])
    with connected(scheduler), located(rows, unseen):
        result = compare(
            {name: named.model for name, named in models.items()},
            param_grids={name: named.grid for name, named in models.items()},
            cv=None if cv is None else scheme(cv),
            repeats=repeats,
            test_size=test_size,
            test=None if unseen is None else unseen.arguments(),
            significance=significance,
            n_jobs=jobs,
            **arguments,
        )
    if predictions is not None:
        write_table([result.row_frame()], predictions)
    if report is not None:
        result.report(report, title=table.name)
    if as_json:
        print_json(result.to_dict() | {"notes": [*notes, *result.notes]})
    else:
        read = "\n".join(each.read for each in (rows, unseen) if each)
        best = result[result.best]
        print_text(read, best.objective.costs, result, f"In detail, {best.title}:", best.details())
