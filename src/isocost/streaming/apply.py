"""Applying a rule to a table of any size, chunk by chunk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from isocost.base.atomic import FilePath
from isocost.base.errors import InputError, check_choice
from isocost.inputs.labels import label_array
from isocost.inputs.score_input import read_scores
from isocost.rule.rule import Rule
from isocost.streaming.decisions import Decided, action_column, complete_rows, write_decisions
from isocost.streaming.passes.chunks import FileChunks
from isocost.streaming.passes.dask_tables import as_table, is_dask, is_frame
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.names import Columns
from isocost.tables.roles.scores import Roles, roles_for_rule
from isocost.tables.source import Source
from isocost.tables.table import Table
from isocost.tables.writer import beside


def apply_large(
    rule: Rule,
    table: Any,
    output: FilePath | None = None,
    *,
    scores: Sequence[str] = (),
    keep: Sequence[str] = (),
    missing: str = "error",
    probabilities: bool = False,
    reading: ReadOptions | None = None,
) -> Any:
    """Decide every row of a table that need not fit in memory, keeping the rows in order.

    Parameters
    ----------
    rule : Rule
    table : path, or Dask DataFrame or array
        A file or folder in any format that `read_table` takes. If a Dask client is open, its workers read it.
    output : path, optional
        A CSV or Parquet file for a file's decisions. By default they go to standard output.
    scores : list of str, optional
        The score columns, in the order of ``rule.classes``, if they are not named as when the rule was tuned.
    keep : list of str
        Columns to copy, before the column ``decision``.
    missing : {"error", "empty"}
        What a row with a missing score or amount gets. It never gets a default action.
    probabilities : bool
        Whether to add each class's recalibrated probability.
    reading : ReadOptions, optional

    Returns
    -------
    Applied, or a Dask collection
        For a file, the counts of what was written. For a Dask collection, the decisions, not yet computed.

    Examples
    --------
    >>> import isocost
    >>> rule = isocost.tune([0, 0, 1, 1], [0.1, 0.2, 0.3, 0.4], method="exact")
    >>> path = getfixture("tmp_path") / "new.csv"
    >>> _ = path.write_text("score\\n0.15\\n0.35\\n0.9\\n")
    >>> apply_large(rule, path, path.with_name("decisions.csv")).decisions
    {0: 1, 1: 2}
    """
    check_choice("missing", missing, ("error", "empty"))
    if is_dask(table) and output is not None:
        raise InputError("Decisions on a Dask collection are returned. Write them with its own to_parquet.")
    if is_dask(table) and not is_frame(table):
        return _apply_to_array(rule, table)
    source = None if is_dask(table) else table if isinstance(table, Source) else Source(table, reading)
    columns = source.columns if source else Columns(list(map(str, table.columns)), "the Dask DataFrame")
    array_columns = source.array_columns if source else []
    roles = roles_for_rule(rule, columns, scores, array_columns, Roles(data=tuple(rule.data_columns)))
    kept = list(map(columns.require, keep))
    decider = _Decider(rule, roles, kept, missing == "empty", probabilities)
    if source is None:
        decide = partial(_decide_partition, decider)
        return table.map_partitions(decide, meta=decide(table._meta))
    numeric = [name for name in roles.numeric if columns.require(name) not in kept]
    chunks = FileChunks(source).map(decider, [*kept, *roles.names], numeric, "Deciding")
    return write_decisions(chunks, rule.actions, source.describe, output)


@dataclass(frozen=True)
class _Decider:
    rule: Rule
    roles: Roles
    keep: list[str]
    allows_missing: bool
    probabilities: bool

    def __call__(self, chunk: Table) -> Decided:
        numbers = chunk.with_numbers([*self.roles.scores, *self.roles.data])
        with chunk.located():
            complete = complete_rows(numbers, self.allows_missing)
        rows = numbers.filter(complete)
        scores = self.roles.score_values(rows)
        with rows.located():
            data = self.rule.read_rows(rows.numbers(self.roles.data), len(rows))
            codes = self.rule.decide(read_scores(scores, self.rule.format), data)
        results = [action_column(self.rule.actions).gather(codes)]
        if self.probabilities:
            columns = zip(self.rule.classes, self.rule.predict_proba(scores).T, strict=True)
            results += [pl.Series(f"probability_{name}", column) for name, column in columns]
        counts = np.bincount(codes, minlength=len(self.rule.actions)).tolist()
        return Decided(beside(chunk, self.keep, pl.DataFrame(results), complete), counts, chunk.notes)


def _decide_partition(decider: _Decider, partition: Any, partition_info: Any = None) -> Any:
    index = partition_info["number"] if partition_info else 0
    frame = decider(as_table(partition, index)).frame.with_columns(pl.col(pl.Enum).cast(pl.String))
    return frame.to_pandas(use_pyarrow_extension_array=True).set_axis(partition.index)


def _apply_to_array(rule: Rule, scores: Any) -> Any:
    meta = label_array(rule.actions)[:0]
    if scores.ndim == 1:
        return scores.map_blocks(rule.predict, meta=meta)
    return scores.rechunk({1: -1}).map_blocks(rule.predict, drop_axis=1, meta=meta)
