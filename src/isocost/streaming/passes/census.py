"""The first pass over a table: its labels, and how many rows each has."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError
from isocost.inputs.labels import MAX_CLASSES, Label, code_type
from isocost.inputs.score_input import class_codes
from isocost.streaming.passes.chunks import Chunks
from isocost.tables.roles.scores import Roles
from isocost.tables.table import FileTable, concatenate

_FEW_SPELLINGS = 4  # comparing with each of these is quicker than a look-up
_FIRST_ROWS = 5_000


class Positions:
    """Where chunks lie in the table. A Parquet file's chunks are shorter when more columns are read."""

    def __init__(self) -> None:
        self._marks: dict[str, list[tuple[int, int]]] = {}  # for each file: (a line, the rows before it)
        self._rows = 0

    def add(self, firsts: FileTable, rows: int) -> None:
        self._marks.setdefault(firsts.line_words[0], []).append((int(firsts.lines[0]), self._rows))
        self._rows += rows

    def rows_before(self, chunk: FileTable) -> int:
        marks, line = self._marks[chunk.line_words[0]], int(chunk.lines[0])
        marked, before = marks[bisect(marks, line, key=lambda mark: mark[0]) - 1]
        return before + line - marked


@dataclass(frozen=True, eq=False)
class Census:
    """Each way in which the label column is filled in, blanks included, is a spelling."""

    firsts: FileTable  # the first row with each spelling
    rows: Ints  # for each spelling
    weight: Floats  # for each spelling
    positions: Positions = field(default_factory=Positions)

    @cached_property
    def labels(self) -> list[Label | None]:
        """The label that each spelling stands for."""
        return self.firsts.labels(self.firsts.cells.columns[0]).to_list()

    @cached_property
    def classes(self) -> list[Label]:
        """The labels, commonest first."""
        rows: dict[Label, int] = {}
        for label, count in zip(self.labels, self.rows.tolist(), strict=True):
            if label is not None:
                rows[label] = rows.get(label, 0) + count
        return sorted(rows, key=lambda label: (-rows[label], str(label)))

    @cached_property
    def labelled(self) -> int:
        return sum(
            count for label, count in zip(self.labels, self.rows.tolist(), strict=True) if label is not None
        )

    def where(self, label: Label | None) -> str:
        """Where the label first occurs."""
        return self.firsts.where(self.labels.index(label))

    def coder(self, classes: Sequence[Label]) -> "Coder":
        """Gives each label its place among `classes`, and rows with no label the next code."""
        spelled = [place for place, label in enumerate(self.labels) if label is not None]
        seen = [label for label in self.labels if label is not None]
        codes = np.full(len(self.labels), len(classes), code_type(len(classes) + 1))
        with self.firsts.take(np.array(spelled, np.intp)).located():
            codes[spelled] = class_codes(seen, np.arange(len(seen)), classes)
        return Coder(self.firsts.cells.to_series(), codes, len(classes))


@dataclass(frozen=True, eq=False)
class Coder:
    """Gives each row's class as a code, the same in every chunk."""

    spellings: pl.Series
    codes: Ints  # for each spelling
    blank: int

    def __call__(self, table: FileTable) -> Ints:
        column = table.column(self.spellings.name).cast(self.spellings.dtype)
        if len(self.spellings) > _FEW_SPELLINGS:
            places = column.replace_strict(self.spellings, range(len(self.codes)), return_dtype=pl.UInt32)
            return self.codes.take(places.to_numpy())
        codes = np.zeros(len(column), self.codes.dtype)
        for place in self.codes.nonzero()[0].tolist():
            codes += column.eq_missing(self.spellings[place : place + 1]).to_numpy() * self.codes[place]
        return codes

    def totals(self, amounts: Floats | Ints) -> Floats:
        """An amount for each spelling, added up for each class."""
        return np.bincount(self.codes, amounts, self.blank + 1)[:-1].astype(np.float64)


def label_codes(chunk: FileTable, label: str, classes: Sequence[Label]) -> Ints:
    """Each row's place among `classes`, or the next code if it has no label."""
    return _count(label, (), chunk).coder(classes)(chunk)


def take_census(chunks: Chunks, roles: Roles) -> Census:
    assert roles.label is not None
    factors = [name for name in (roles.weight, roles.counts) if name is not None]
    positions = Positions()
    parts: list[Census] = []
    for found in chunks.map(
        partial(_count, roles.label, factors), [roles.label, *factors], factors, "Counting"
    ):
        if len(found.rows):
            positions.add(found.firsts, int(found.rows.sum()))
            parts.append(found)
        if sum(len(part.rows) + 100 for part in parts) > 4 * MAX_CLASSES:  # merging has a fixed cost
            parts = [_together(parts)]
    if not parts or not (census := _together(parts)).labelled:
        raise InputError(f"{found.firsts.name} has no row with a label in column {roles.label!r}.")
    return replace(census, positions=positions)


def _together(parts: list[Census]) -> Census:
    rows, weights = (
        np.concatenate([part.rows for part in parts]),
        np.concatenate([part.weight for part in parts]),
    )
    return _grouped(concatenate([part.firsts for part in parts]), rows, weights)


def _count(label: str, factors: Sequence[str], chunk: FileTable) -> Census:
    column = chunk.column(label)
    if not (column.dtype.is_numeric() or column.dtype in (pl.String, pl.Boolean)):
        column = chunk.as_text(column)
    weights = None
    if factors:  # they are checked when the rows are used
        known = chunk.texts(label).is_not_null().to_numpy()
        weights = np.where(known, np.nan_to_num(chunk.numbers(factors).to_numpy().prod(axis=1)), 0.0)
    labels = replace(chunk, cells=column.to_frame())
    return (weights is None and _compared(labels)) or _grouped(labels, None, weights)


def _compared(table: FileTable) -> Census | None:
    """The census by comparison, which is much quicker, if the first rows show all of a few spellings."""
    column = table.cells.to_series()
    firsts = column.head(_FIRST_ROWS).arg_unique().to_numpy()
    if len(firsts) > _FEW_SPELLINGS:
        return None
    rows = np.array(
        [column.eq_missing(column[first : first + 1]).sum() for first in firsts.tolist()], np.int64
    )
    return Census(table.take(firsts), rows, rows.astype(np.float64)) if rows.sum() == len(column) else None


def _grouped(table: FileTable, rows: Ints | None, weights: Floats | None) -> Census:
    """The census of a table of one column, each of whose rows may stand for many."""
    columns = {"spelling": table.cells.to_series(), "rows": rows, "weight": weights}
    frame = pl.DataFrame({name: column for name, column in columns.items() if column is not None})
    size = pl.len() if rows is None else pl.col("rows").sum()
    weight = size if weights is None else pl.col("weight").sum()
    groups = (
        frame.lazy()
        .with_row_index("first")
        .group_by("spelling")
        .agg(pl.col("first").min(), rows=size.cast(pl.Int64), weight=weight.cast(pl.Float64))
        .sort("first")
        .collect()
    )
    if groups.height > 2 * MAX_CLASSES:
        raise InputError(
            f"Column {table.cells.columns[0]!r} has more than {MAX_CLASSES:,} different values, which is the "
            "limit on classes. Check that it is the column of true classes."
        )
    firsts = table.take(groups["first"].to_numpy())
    return Census(firsts, groups["rows"].to_numpy(), groups["weight"].to_numpy())
