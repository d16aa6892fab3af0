"""Tuning on a table whose rows may have several labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import polars as pl

from isocost.base.arrays import Flags
from isocost.base.errors import InputError
from isocost.base.text import json_number
from isocost.evidence.assess import assess
from isocost.evidence.assessment import Assessment
from isocost.evidence.labels.ledger import LabelLedger
from isocost.evidence.labels.results import LabelAssessment
from isocost.evidence.labels.testing import LabelCheckPlan
from isocost.goal.search import read_seed
from isocost.inputs.labels import Label, sort_labels
from isocost.inputs.nested import Pairs, unnested
from isocost.inputs.score_classes import typed_like
from isocost.rule.rule import Rule
from isocost.search.tune import tune
from isocost.streaming.passes.census import Positions
from isocost.streaming.passes.checked import (
    GROUP_BUCKETS,
    Checked,
    CheckedChunks,
    Checker,
    Incomplete,
    complete_rows,
    group_buckets,
)
from isocost.streaming.passes.chunks import Chunks
from isocost.streaming.passes.sample import row_draws, sample_size, score_count
from isocost.streaming.tuning.result import TableTuning
from isocost.streaming.usage import Usage
from isocost.tables.roles.finding import find_label_scores
from isocost.tables.roles.label_sets import has_labels, label_sets
from isocost.tables.roles.scores import Roles
from isocost.tables.table import FileTable, concatenate


@dataclass(frozen=True, eq=False)
class _Sampler:
    """Draws each row, or each group, at one rate."""

    roles: Roles
    rate: float
    positions: Positions
    seed: int
    missing: Incomplete

    def drawn(self, chunk: FileTable) -> Flags:
        if self.rate == 1 or self.roles.groups is None:
            return row_draws(chunk, self.positions, self.seed) < self.rate
        buckets = group_buckets(chunk, self.roles.groups)
        return np.random.default_rng(self.seed).random(GROUP_BUCKETS).take(buckets) < self.rate

    def __call__(self, chunk: FileTable) -> tuple[FileTable, Usage]:
        used = has_labels(chunk, str(self.roles.label)).copy()
        labelled = chunk.filter(used)
        with labelled.located():
            numbers = labelled.with_numbers(self.roles.measured)
            used[used] = complete_rows(numbers, None if self.missing == "skip" else "skip")
        aside = {"unlabelled": len(chunk) - len(labelled), "incomplete": len(labelled) - int(used.sum())}
        usage = Usage(read="", roles=self.roles, rows=int(used.sum()), notes=tuple(chunk.notes), **aside)
        return chunk.filter(used & self.drawn(chunk)), usage


def tune_many(
    chunks: Chunks, roles: Roles, options: Mapping[str, Any], missing: Incomplete, judging: Mapping[str, Any]
) -> TableTuning:
    """`judging` has the `cv`, `baseline` and `breakdown` of `isocost.assess`."""
    first = chunks.first()
    roles = replace(roles, many=True).resolved(chunks.columns, chunks.array_columns).with_pairs_of(first)
    names, rows, positions = _census(chunks, roles)
    if not roles.scores:
        roles = replace(roles, scores=find_label_scores(first, names, roles.names))
    rate = sample_size(rows, score_count(roles, first)) / rows
    sampler = _Sampler(roles, rate, positions, read_seed(options.get("random_state")), missing)
    tables, usages = zip(*chunks.map(sampler, roles.names, roles.numeric, "Reading"), strict=True)
    table, usage = concatenate(tables), replace(sum(usages[1:], usages[0]), read=chunks.describe(rows))
    del tables
    arguments: dict[str, Any] = {**roles.arguments(table), **options, "multilabel": True}
    if rate < 1 and roles.paired:  # the sample may lack some
        arguments["classes"] = options.get("classes") or sort_labels(names)
    with table.located():
        in_folds = judging["cv"] is not None and (rate == 1 or roles.time is not None)
        assessment = assess(**arguments, **judging) if in_folds else None
        rule = tune(**arguments) if assessment is None else assessment.rule
    if rate < 1:
        rule, on_others = _on_all_rows(rule, chunks, sampler, judging)
        if judging["cv"] is not None:
            assessment = replace(assessment or cast(Assessment, on_others), rule=rule)
        usage = replace(usage, sampled=len(table))
    return TableTuning(rule, assessment, arguments, **vars(usage))


def _census(chunks: Chunks, roles: Roles) -> tuple[list[Label], int, Positions]:
    """The labels, the number of rows, and where each chunk lies."""
    names: dict[Label, None] = {}
    positions, rows = Positions(), 0
    columns = [str(roles.label), *(roles.scores if roles.paired else ())]
    for found, start, size in chunks.map(partial(_labels_in, roles), columns, (), "Counting"):
        names |= dict.fromkeys(found)
        rows += size
        if size:
            positions.add(start, size)
    if not names:
        raise InputError(f"No row has a label in column {roles.label!r}.")
    return list(names), rows, positions


def _labels_in(roles: Roles, chunk: FileTable) -> tuple[list[Label], FileTable, int]:
    y = label_sets(chunk, str(roles.label))
    names = y.columns if isinstance(y, pl.DataFrame) else y.explode().drop_nulls().unique().sort().to_list()
    if roles.paired and isinstance(pairs := unnested(roles.score_values(chunk).drop_nulls()), Pairs):
        names = list(dict.fromkeys([*pairs.names, *typed_like(names, pairs.names)]))
    return list(names), chunk.take(slice(1)), len(chunk)


def _on_all_rows(
    rule: Rule, chunks: Chunks, sampler: _Sampler, judging: Mapping[str, Any]
) -> tuple[Rule, LabelAssessment]:
    """The rule with its value on all the rows, and how it does on those outside its sample."""
    plan = LabelCheckPlan.of(rule, judging["baseline"], judging["breakdown"], {})
    table = CheckedChunks(chunks, Checker(rule.format, sampler.roles, sampler.missing == "skip"))
    parts = table.map(partial(_ledgers, plan, sampler), "Checking all rows")
    own, others = next(parts)
    for more_own, more_others in parts:
        own, others = own + more_own, others + more_others
    whole = own + others
    value, default = (json_number(whole.interval(name).value) for name in ("learned", "default"))
    note = f"The thresholds, and any requirements, were set on a sample of {own.observations:,} rows."
    rule = rule.recording(note, rows=whole.observations, value=value, default_value=default, certificate=None)
    return rule, LabelAssessment(rule=rule, goal=rule.goal, ledger=others, scheme="all outside the sample")


def _ledgers(plan: LabelCheckPlan, sampler: _Sampler, chunk: Checked) -> tuple[LabelLedger, ...]:
    drawn = sampler.drawn(chunk.chunk)[chunk.used]
    parts = np.flatnonzero(drawn), np.flatnonzero(~drawn)
    return tuple(plan.ledger(chunk.scores.take(part), chunk.rows.take(part)) for part in parts)
