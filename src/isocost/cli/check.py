"""``isocost check``"""

import sys
from typing import Annotated

from isocost.cli.flags import shared
from isocost.cli.flags.declared import Given, flags_of
from isocost.cli.flags.values import listed
from isocost.cli.output import print_json, print_notes, print_text
from isocost.goal.options import GoalOptions, RowOptions

FAILED = 1

_HELPS = {
    "require": "Check this, and not the rule's own requirements. May be repeated.",
    "objective": "Measure this, and not the rule's own objective.",
    "priors": "The class mix to judge at, if not the rule's own.",
    "groups": "Rows with the same value here are not independent.",
}
_FLAGS = flags_of(RowOptions, GoalOptions, among={"sample_weight", "counts", *_HELPS}, helps=_HELPS)


def check(
    rule: shared.RuleFile,
    table: shared.LabelledTable,
    *,
    label: shared.Label = None,
    labels: shared.LabelsFile = None,
    scores: shared.Scores = None,
    given: Annotated[Given, _FLAGS],
    as_json: shared.Json = False,
    reading: shared.Reading,
) -> None:
    """Test a saved rule, unchanged, on other labelled rows. The exit status is 1 if it fails."""
    from isocost.assess.check import check as check_rule
    from isocost.base.envelope import open_file
    from isocost.rule.rule import Rule
    from isocost.tables.roles.scores import Roles, open_scores, roles_for_rule

    loaded = Rule.from_file(open_file(rule))
    source, name = open_scores(table, label, labels, reading)
    amounts = (*loaded.data_columns, *(loaded.costs.columns if loaded.costs else ()))
    others = Roles(name, (), tuple(dict.fromkeys(amounts)), **given.columns()).with_weights_of(source.columns)
    roles = roles_for_rule(loaded, source.columns, listed(scores, source.names), source.array_columns, others)
    everything = source.read(roles.names, numeric=roles.numeric)
    rows = everything.labelled(name)
    with rows.located():
        result = check_rule(loaded, **roles.arguments(rows), **given.read(reading))
    print_notes(rows.notes)
    if as_json:
        print_json(result.to_dict() | {"unlabelled": len(everything) - len(rows)})
    else:
        print_text(source.describe(len(everything)), result)
    if not result.passed:
        sys.exit(FAILED)
