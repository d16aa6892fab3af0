"""The `Digest` of a table of any size, in one pass."""

from collections.abc import Mapping, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from isocost.assess.monitor.watch import Watch, check_slices
from isocost.base.errors import InputError, Option
from isocost.inputs.frames import EPOCH
from isocost.inputs.rows import Reads
from isocost.rule.drift.digest import Digest
from isocost.streaming.opening import open_chunks
from isocost.streaming.passes.checked import Checked, CheckedChunks
from isocost.streaming.passes.deciding import Decider
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.times import is_time
from isocost.tables.roles.scores import Roles
from isocost.tables.table import FileTable


def digest_of_table(
    watch: Watch, table: Any, named: Mapping[str, Any], scores: Sequence[str], reading: ReadOptions | None
) -> tuple[Digest, tuple[str, ...]]:
    """With the reader's notes. `named` may name the columns "label", "time", "sample_weight" and "counts"."""
    for option, name in named.items():
        if name is not None and not isinstance(name, str):
            raise InputError("For a file or a Dask frame, ", Option(option), " is the name of a column.")
    chunks, time = open_chunks(table, reading), named.get("time")
    first = chunks.first()
    dated = time is not None and _holds_dates(first, time)
    if time is not None and not dated:
        watch.refuse_length()
    roles = Roles(
        label=named.get("label"),
        scores=tuple(scores),
        weight=named.get("sample_weight"),
        counts=named.get("counts"),
        time=time if dated else None,
    )
    key = None if dated else time
    reads = watch.reads | Reads(keys=() if key is None else (key,))
    checked = CheckedChunks.for_rule(watch.rule, chunks, roles, reads, keeps_unlabelled=True)
    work = partial(_digest, watch, Decider.of(watch.rule, checked), key)
    return reduce(_added, checked.map(work, "Reading the scores")), tuple(first.notes)


def _holds_dates(first: FileTable, name: str) -> bool:
    column = first.column(name).drop_nulls().head(100)
    return column.dtype.is_temporal() or (column.dtype == pl.String and bool(is_time(column).all()))


def _digest(watch: Watch, decide: Decider, key: str | None, chunk: Checked) -> Digest:
    rows, periods = chunk.rows, None if key is None else chunk.rows.keys[key]
    if rows.time is not None:  # in days
        periods = watch.periods(
            np.datetime64(EPOCH, "s") + np.rint(rows.time * 86_400).astype("timedelta64[s]")
        )
    with chunk.located():
        return watch.digest(chunk.scores, rows, periods, decide(chunk))


def _added(total: Digest, more: Digest) -> Digest:
    check_slices(len(total.names))
    return total + more
