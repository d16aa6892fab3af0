"""``isocost check``"""

from typing import Annotated

from typer import Exit

from isocost.cli import options as shared
from isocost.cli.options import listed, shares, text
from isocost.cli.output import print_json, print_notes, print_text
from isocost.tables.options import ReadOptions

FAILED = 1

Require = Annotated[list[str] | None, text("TEXT", "Check this, and not the rule's own. May be repeated.")]
Objective = Annotated[str | None, text("NAME", "Measure this, and not the rule's own objective.")]
Groups = Annotated[
    str | None, text("COLUMN", "Rows with the same value here are not independent.", "--groups", "--group")
]


@shared.reads_tables
def check(
    rule: shared.RuleFile,
    table: shared.LabelledTable,
    *,
    label: shared.LabelOrFile = None,
    labels: shared.LabelsFile = None,
    scores: shared.Scores = None,
    require: Require = None,
    objective: Objective = None,
    priors: shared.Priors = None,
    weight: shared.Weight = None,
    groups: Groups = None,
    as_json: shared.Json = False,
    reading: ReadOptions,
) -> None:
    """Test a saved rule, unchanged, on other labelled rows. The exit status is 1 if it fails."""
    from isocost.assess.check import check as check_rule
    from isocost.base.envelope import open_file
    from isocost.rule.rule import Rule
    from isocost.tables.roles.scores import Roles, open_scores, roles_for_rule

    loaded = Rule.from_file(open_file(rule))
    source, name = open_scores(table, label, labels, reading)
    amounts = (*loaded.data_columns, *(loaded.costs.columns if loaded.costs else ()))
    others = Roles(name, (), tuple(dict.fromkeys(amounts)), weight, groups).with_weights_of(source.columns)
    roles = roles_for_rule(loaded, source.columns, listed(scores, source.names), source.array_columns, others)
    everything = source.read(roles.names, numeric=roles.numeric)
    rows = everything.labelled(name)
    with rows.located():
        result = check_rule(
            loaded, **roles.arguments(rows), priors=shares(priors), require=require, objective=objective
        )
    print_notes(rows.notes)
    if as_json:
        print_json(result.to_dict() | {"unlabelled": len(everything) - len(rows)})
    else:
        print_text(source.describe(len(everything)), result)
    if not result.passed:
        raise Exit(FAILED)
