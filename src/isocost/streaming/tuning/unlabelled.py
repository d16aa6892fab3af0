"""Tuning on a table that has no labels, from its class mix."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from isocost.inputs.scores import Axis
from isocost.rule.drift.digest import Digest
from isocost.search.unlabelled import digest_of, read_without_labels, rule_for_mix
from isocost.streaming.passes.checked import Checked, CheckedChunks, Checker, complete_rows
from isocost.streaming.passes.chunks import Chunks
from isocost.streaming.tuning.result import TableTuning
from isocost.streaming.usage import Usage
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
    work = partial(_digest, roles, scores.axis if goal.format.takes_cuts else None)
    parts = CheckedChunks(chunks, Checker(goal.format, roles, skips)).map(work, "Reading")
    digest, usage = next(parts)
    for more, used in parts:
        digest, usage = digest + more, usage + used
    usage = replace(usage, read=chunks.describe(usage.rows + usage.incomplete), notes=tuple(first.notes))
    return TableTuning(rule_for_mix(digest, goal, options), None, {}, **vars(usage))


def _digest(roles: Roles, axis: Axis | None, chunk: Checked) -> tuple[Digest, Usage]:
    return digest_of(chunk.scores, chunk.rows, axis), Usage.of(roles, chunk)
