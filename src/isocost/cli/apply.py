"""``isocost apply``"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from isocost.base.errors import InputError
from isocost.cli import options as shared
from isocost.cli.output import check_outputs, print_json, print_notes, print_text
from isocost.tables.options import ReadOptions


@shared.reads_tables
def apply(
    rule: shared.RuleFile,
    table: Annotated[
        Path, Argument(metavar="TABLE", help="The new scores: a file, a folder, or - for stdin.")
    ],
    *,
    output: shared.TableOutput = None,
    keep: shared.Keep = None,
    scores: shared.Scores = None,
    missing: shared.OnMissing = shared.Missing.ERROR,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each class's recalibrated probability.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the counts as JSON; needs --output.")] = False,
    scheduler: shared.Scheduler = None,
    reading: ReadOptions,
) -> None:
    """Decide each row of a table with a saved rule."""
    from isocost.base.envelope import open_file
    from isocost.rule.rule import Rule
    from isocost.streaming.apply import apply_large
    from isocost.streaming.passes.cluster import connected
    from isocost.tables.source import Source

    to_file = output is not None and str(output) != "-"
    if as_json and not to_file:
        raise InputError("--json prints the counts, so the decisions need a file: give --output.")
    check_outputs([output], [rule, table])
    loaded, source = Rule.from_file(open_file(rule)), Source(table, reading)
    with connected(scheduler):
        applied = apply_large(
            loaded,
            source,
            output,
            scores=shared.listed(scores, source.names),
            keep=shared.kept_columns(keep, source.names),
            missing=missing,
            probabilities=probabilities,
        )
    print_notes(applied.notes)
    if as_json:
        print_json(applied.to_dict())
    elif to_file:
        print_text(applied, f"Wrote {output}.")
