"""``isocost train``"""

from pathlib import Path
from typing import Annotated

from isocost.base.errors import InputError
from isocost.cli.flags import shared
from isocost.cli.flags.building import text
from isocost.cli.flags.shared import OUTPUT
from isocost.cli.models.learning import MODEL, MODEL_HELP, LearningFlags, RawTable, TuneFlags
from isocost.cli.output import print_json, print_notes, print_text, refuse_standard_output


def train(
    table: RawTable,
    *,
    model: Annotated[list[str] | None, text("NAME", MODEL_HELP, under=MODEL)] = None,
    learning: LearningFlags,
    given: TuneFlags,
    output: Annotated[Path, text("FILE", "Save the model, as JSON.", "--output", "-o", under=OUTPUT)],
    as_json: shared.Json = False,
    reading: shared.Reading,
) -> None:
    """Fit a classifier and its decision rule on all the rows of a raw table, and save them."""
    from isocost.study import evaluate
    from isocost.study.models.catalogue import YARDSTICKS
    from isocost.study.recipe import setting_text
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.schema import input_files
    from isocost.tables.roles.training import located

    refuse_standard_output("--output", output)
    if len(model or ()) > 1:
        raise InputError("train takes one --model. Choose it with isocost evaluate.")
    if learning.no_rule and "costs" in given.values:
        raise InputError("It is the rule that takes --costs into account. Leave out --no-rule.")
    check_outputs([output], [*input_files(table), *given.files])
    rows, arguments = learning.read(table, given, reading)
    named = next(iter(learning.models(model, rows).values()))
    if named.kind in YARDSTICKS:
        raise InputError(f"{named.kind} is a yardstick for isocost evaluate, and cannot be saved as JSON.")
    print_notes(rows.table.notes)
    with located(rows):
        fitted = evaluate.train(named.model, param_grid=named.grid, **arguments)
    fitted.save(output)
    rule, chosen = getattr(fitted, "rule_", None), named.chosen(fitted)
    if as_json:
        facts = {"model": named.kind, "rows": len(rows.table), "chosen": chosen, "notes": rows.table.notes}
        print_json(facts | {"rule": rule and rule.to_dict()})
    else:
        done = f"Trained {named.kind}" + (f", and chose {setting_text(chosen)}." if chosen else ".")
        print_text(rows.read, done, rule, wrote=[output])
