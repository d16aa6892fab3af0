"""``isocost adapt``"""

import sys
from pathlib import Path
from typing import Annotated

from isocost.base.errors import InputError
from isocost.cli.flags import shared
from isocost.cli.flags.building import argument, text
from isocost.cli.flags.reference import Counts, Reference, ReferenceLabel, Weight, rule_with_reference
from isocost.cli.flags.values import listed, shares
from isocost.cli.output import print_json, print_text, refuse_standard_output

UNEXPLAINED = 1

Unlabelled = Annotated[Path | None, argument("[TABLE]", "New scores, from which the class mix is estimated.")]
Priors = Annotated[str | None, text("CLASS=SHARE,...", "The new class mix, if it is known.")]
NewCosts = Annotated[Path | None, text("FILE", "New costs.")]


def adapt(
    rule: shared.RuleFile,
    table: Unlabelled = None,
    *,
    priors: Priors = None,
    costs: NewCosts = None,
    scores: shared.Scores = None,
    missing: shared.OnIncomplete = "error",
    weight: Weight = None,
    counts: Counts = None,
    reference: Reference = None,
    reference_label: ReferenceLabel = None,
    output: shared.RuleOutput = None,
    as_json: shared.Json = False,
    reading: shared.Reading,
    scheduler: shared.Scheduler = None,
) -> None:
    """Set a saved rule for a new class mix or new costs. Scores that no mix explains give the status 1."""
    from isocost.streaming.monitor import adapt_large
    from isocost.streaming.passes.cluster import connected
    from isocost.tables.destinations import check_outputs
    from isocost.tables.roles.costs import read_costs

    if (table and priors) or not (table or priors or costs or reference):
        raise InputError(
            "Give a table of new scores, or the new mix in --priors; or only --costs or --reference."
        )
    refuse_standard_output("--output", output, "To print the rule, give --json.")
    check_outputs([output], [rule, table, costs, reference])
    new = rule_with_reference(
        rule, reference, reference_label, listed(scores), reading, missing, weight, counts
    )
    if costs is not None:
        new = new.with_costs(read_costs(costs, reading.for_other_file()))
    if mix := shares(priors):
        new = new.with_priors(mix)
    if table is not None:
        with connected(scheduler):
            new = adapt_large(
                new,
                table,
                sample_weight=weight,
                counts=counts,
                columns=listed(scores),
                reading=reading,
                missing=missing,
            )
        if new.adaptation is not None and new.adaptation.finding == "unexplained":
            sys.exit(UNEXPLAINED)  # the warning has said why
    if output is not None:
        new.save(output)
    if as_json:
        print_json(new.to_dict())
    else:
        print_text(new, wrote=[output])
