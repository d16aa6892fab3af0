"""The flags that `adapt` and `monitor` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from isocost.base.errors import InputError
from isocost.cli.flags.building import text
from isocost.cli.flags.shared import COLUMNS
from isocost.tables.options import ReadOptions

if TYPE_CHECKING:
    from isocost.rule.rule import Rule

Weight = Annotated[str | None, text("COLUMN", "Row weights, if the rule was tuned with them.", under=COLUMNS)]
Counts = Annotated[str | None, text("COLUMN", "How many observations each row stands for.", under=COLUMNS)]
Reference = Annotated[
    Path | None, text("FILE", "Labelled scores to compare with, in place of the rule's tuning rows.")
]
ReferenceLabel = Annotated[str | None, text("COLUMN", "That file's column of true classes.")]


def rule_with_reference(
    path: Path, reference: Path | None, label: str | None, scores: Sequence[str], reading: ReadOptions
) -> "Rule":
    from isocost.base.envelope import open_file
    from isocost.rule.rule import Rule

    rule = Rule.from_file(open_file(path))
    if reference is None:
        return rule
    if label is None:
        raise InputError("--reference needs its column of true classes, in --reference-label.")
    from isocost.search.profiling import with_reference
    from isocost.tables.roles.scores import Roles, open_scores, roles_for_rule

    source, label = open_scores(reference, label, None, reading.for_other_file())
    roles = roles_for_rule(rule, source.columns, scores, source.array_columns, Roles(label))
    rows = source.read(roles.names, numeric=roles.numeric).labelled(label)
    with rows.located():
        return with_reference(rule, rows.labels(label), roles.score_values(rows))
