"""``isocost predict``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from isocost.base.errors import InputError
from isocost.cli import options as shared
from isocost.cli.learning import RawTable
from isocost.cli.output import check_outputs, print_json, print_notes, print_text
from isocost.tables.options import ReadOptions


@shared.reads_tables
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model that isocost train saved.")],
    table: RawTable,
    *,
    output: shared.TableOutput = None,
    keep: shared.Keep = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    explain: Annotated[bool, Option("--explain", help="Add the main reasons for each decision.")] = False,
    missing: Annotated[
        shared.Missing, Option(help="What a row gets that lacks a number which the costs need.")
    ] = shared.Missing.ERROR,
    as_json: Annotated[bool, Option("--json", help="Print the counts as JSON; needs --output.")] = False,
    reading: ReadOptions,
) -> None:
    """Decide each row of a raw table with a saved model and its rule."""
    from isocost.base.envelope import open_file
    from isocost.models.saved import load_model
    from isocost.streaming.predict import Predictor
    from isocost.tables.roles.schema import input_files

    to_file = output is not None and str(output) != "-"
    if as_json and not to_file:
        raise InputError("--json prints the counts, so the decisions need a file: give --output.")
    check_outputs([output], [model, *input_files(table)])
    predictor = Predictor(load_model(open_file(model)), probabilities, explain, missing == "empty")
    written = predictor.write(table, output, lambda columns: shared.kept_columns(keep, columns), reading)
    print_notes(written.notes)
    if as_json:
        print_json(written.to_dict())
    elif to_file:
        print_text(written, f"Wrote {output}.")
