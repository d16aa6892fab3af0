"""``isocost train``"""

from pathlib import Path
from typing import Annotated

from typer import Option

from isocost.base.errors import InputError
from isocost.cli import options as shared
from isocost.cli.groups import option_group
from isocost.cli.learning import MODEL_HELP, Learning, RawTable
from isocost.cli.options import text
from isocost.cli.output import check_outputs, print_json, print_notes, print_text, refuse_standard_output
from isocost.tables.options import ReadOptions


@shared.reads_tables
@option_group("learning", Learning)
def train(
    table: RawTable,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Save the model here, as JSON.")],
    model: Annotated[list[str] | None, text("NAME", MODEL_HELP)] = None,
    learning: Learning,
    priors: shared.Priors = None,
    as_json: shared.Json = False,
    reading: ReadOptions,
) -> None:
    """Fit a classifier and its decision rule on all the rows of a raw table, and save them."""
    from isocost.study import evaluate
    from isocost.study.models.catalogue import YARDSTICKS
    from isocost.study.result import setting_text
    from isocost.tables.roles.schema import input_files
    from isocost.tables.roles.training import located

    refuse_standard_output("--output", output)
    if len(model or ()) > 1:
        raise InputError("train takes one --model. Choose it with isocost evaluate.")
    if learning.no_rule and (learning.costs or priors):
        raise InputError("It is the rule that takes --costs and --priors into account. Leave out --no-rule.")
    check_outputs([output], [*input_files(table), learning.costs])
    rows, arguments = learning.read(table, reading)
    named = next(iter(learning.models(model, rows).values()))
    if named.kind in YARDSTICKS:
        raise InputError(f"{named.kind} is a yardstick for isocost evaluate, and cannot be saved as JSON.")
    if priors is not None:
        arguments["rule"]["priors"] = shared.shares(priors)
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
        print_text(rows.read, done, rule, f"Wrote {output}.")
