"""``isocost predict``"""

from pathlib import Path
from typing import Annotated

from isocost.cli.flags import shared
from isocost.cli.flags.building import argument, switch
from isocost.cli.flags.shared import OUTPUT
from isocost.cli.flags.values import kept_columns
from isocost.cli.models.learning import RawTable
from isocost.cli.output import print_counts, print_notes, refuse_counts_among_decisions


def predict(
    model: Annotated[Path, argument("MODEL", "A model that isocost train saved.")],
    table: RawTable,
    *,
    output: shared.TableOutput = None,
    keep: shared.Keep = None,
    probabilities: shared.Probabilities = False,
    explain: Annotated[bool, switch("--explain", "Add the main reasons for each decision.", OUTPUT)] = False,
    missing: shared.OnMissing = "error",
    as_json: shared.JsonCounts = False,
    reading: shared.Reading,
) -> None:
    """Decide each row of a raw table with a saved model and its rule."""
    from isocost.base.envelope import open_file
    from isocost.models.loading import load_model
    from isocost.streaming.predict import Predictor
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.schema import input_files

    refuse_counts_among_decisions(output, as_json)
    check_outputs([output], [model, *input_files(table)])
    predictor = Predictor(load_model(open_file(model)), probabilities, explain, missing == "empty")
    written = predictor.write(table, output, lambda columns: kept_columns(keep, columns), reading)
    print_notes(written.notes)
    print_counts(written, output, as_json)
