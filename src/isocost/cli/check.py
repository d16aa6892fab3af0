"""``isocost check``"""

import sys
from typing import Annotated

from isocost.cli.flags import shared
from isocost.cli.flags.declared import Given, flags_of
from isocost.cli.flags.judging import JudgingFlags
from isocost.cli.flags.values import listed
from isocost.cli.output import print_json, print_notes, print_text, refuse_standard_output
from isocost.goal.options import GoalOptions, RowOptions

FAILED = 1

_HELPS = {
    "groups": "Rows with the same value here are not independent.",
    "require": "Check this, and not the rule's own requirements. May be repeated.",
    "objective": "Measure this, and not the rule's own objective.",
    "priors": "The class mix to judge at, if not the rule's own; observed takes that of these rows.",
}
_FLAGS = flags_of(RowOptions, GoalOptions, among={"sample_weight", "counts", *_HELPS}, helps=_HELPS)


def check(
    rule: shared.RuleFile,
    table: shared.LabelledTable,
    *,
    labelling: shared.LabellingFlags,
    scores: shared.Scores = None,
    missing: shared.OnIncomplete = "error",
    given: Annotated[Given, _FLAGS],
    judging: JudgingFlags,
    report: shared.Report = None,
    as_json: shared.Json = False,
    reading: shared.Reading,
    scheduler: shared.Scheduler = None,
) -> None:
    """Test a saved rule, unchanged, on other labelled rows. The exit status is 1 if it fails."""
    from isocost.base.envelope import open_file
    from isocost.rule.rule import Rule
    from isocost.streaming.check import check_table
    from isocost.streaming.opening import open_chunks
    from isocost.streaming.passes.cluster import connected
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.scores import Roles

    refuse_standard_output("--report", report)
    check_outputs([report], [rule, table, labelling.labels, *given.files, *judging.files])
    loaded = Rule.from_file(open_file(rule))
    source, label = labelling.open(table, reading)
    roles = Roles(label, tuple(listed(scores, source.names)), **given.columns()).with_weights_of(
        source.columns
    )
    options = given.read(reading) | judging.read(source)
    with connected(scheduler):
        result, usage = check_table(loaded, open_chunks(source), roles, missing, **options)
    print_notes(usage.notes)
    if report is not None:
        result.report(report, title=table.name)
    if as_json:
        print_json(result.to_dict() | {"unlabelled": usage.unlabelled, "table": usage.facts()})
    else:
        print_text("\n".join([usage.read, *usage.set_aside()]), result, wrote=[report])
    if not result.passed:
        sys.exit(FAILED)
