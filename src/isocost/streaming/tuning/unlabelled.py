"""Tuning on a table that has no labels, from its class mix."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from isocost.inputs.scores import Axis
from isocost.rule.drift.digest import Digest
from isocost.search.unlabelled import digest_of, read_without_labels, rule_for_mix
from isocost.streaming.passes.checked import Checked, CheckedChunks, Checker, complete_rows
from isocost.streaming.passes.chunks import Chunks
from isocost.streaming.tuning.result import TableTuning
from isocost.tables.roles.scores import Roles


def tune_from_mix(chunks: Chunks, roles: Roles, options: Mapping[str, Any], skips: bool) -> TableTuning:
    """`skips` says whether rows that lack a score are set aside."""
    first, priors = chunks.first(), options["priors"]
    named = list(priors.keys()) if hasattr(priors, "keys") else []
    roles = roles.resolved(chunks.columns, chunks.array_columns)
    roles = roles.finding_scores(first, named or [0, 1], options)
    complete = first.filter(complete_rows(first.with_numbers(roles.measured), None))
    with complete.located():
        scores, goal = read_without_labels(roles.score_values(complete), options)
    work = partial(_digest, scores.axis if goal.format.takes_cuts else None)
    digest, rows, incomplete = None, 0, 0
    for part, used, skipped in CheckedChunks(chunks, Checker(goal.format, roles, skips)).map(work, "Reading"):
        digest, rows, incomplete = (
            part if digest is None else digest + part,
            rows + used,
            incomplete + skipped,
        )
    assert digest is not None
    usage: dict[str, Any] = {"read": chunks.describe(rows + incomplete), "roles": roles, "rows": rows}
    return TableTuning(
        rule_for_mix(digest, goal, options),
        None,
        {},
        incomplete=incomplete,
        notes=tuple(first.notes),
        **usage,
    )


def _digest(axis: Axis | None, chunk: Checked) -> tuple[Digest, int, int]:
    return digest_of(chunk.scores, chunk.rows, axis), len(chunk.rows), chunk.incomplete
