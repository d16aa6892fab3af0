"""Score tables: which column plays which part, and the columns as the library's arguments."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from isocost.base.atomic import FilePath
from isocost.base.errors import InputError, Option
from isocost.base.text import counted, listing
from isocost.inputs.labels import Label, label_text
from isocost.inputs.rows import Reads
from isocost.inputs.score_columns import columns_for, match_columns
from isocost.rule.rule import Rule
from isocost.tables.formats.content import Content
from isocost.tables.formats.delimited import NO_SEPARATOR
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.names import ROW_WEIGHT, Columns, fold, is_unnamed, tidy
from isocost.tables.parsing.numbers import Decimal, is_blank, try_numbers
from isocost.tables.reader import Part
from isocost.tables.source import Source
from isocost.tables.table import FileTable, label_type

_SAMPLE = 1_000
_ROUNDING = 0.005
_MOST_STRAY_LABELS = 5


@dataclass(frozen=True)
class Roles:
    """The columns of a score table, by the part that they play."""

    label: str | None = None
    scores: tuple[str, ...] = ()
    data: tuple[str, ...] = ()  # those that cost cells mention
    weight: str | None = None
    groups: str | None = None
    time: str | None = None
    by_position: bool = False  # whether the scores are an array's columns, whose names mean nothing
    counts: str | None = None
    keys: tuple[str, ...] = ()  # columns of categories, such as a segment or an earlier decision

    @property
    def numeric(self) -> list[str]:
        """The columns that are needed as numbers only."""
        numbers, others = (*self.scores, *self.data, self.weight, self.counts), self._not_numeric
        return [name for name in dict.fromkeys(numbers) if name is not None and name not in others]

    @property
    def _not_numeric(self) -> list[str]:
        return [name for name in dict.fromkeys((self.label, self.groups, self.time, *self.keys)) if name]

    @property
    def names(self) -> list[str]:
        return self._not_numeric + self.numeric

    def reading(self, reads: Reads) -> "Roles":
        """With these further columns of ``data``."""
        reads |= Reads(self.data, self.keys)
        return replace(self, data=reads.numbers, keys=reads.keys)

    def with_weights_of(self, columns: Columns) -> "Roles":
        """With the weights that an ARFF file gives its rows, unless a column is named for them."""
        return replace(self, weight=self.weight or columns.find(ROW_WEIGHT))

    def score_values(self, table: FileTable) -> Any:
        frame = table.numbers(self.scores)
        return frame.to_numpy() if self.by_position else frame

    def data_values(self, table: FileTable) -> dict[str, pl.Series]:
        """The ``data`` argument."""
        keys = {name: table.keys(name) for name in self.keys}
        return keys | {name: table.number_column(name) for name in self.data}

    def row_options(self, table: FileTable) -> dict[str, Any]:
        """The options of `isocost.tune` that hold rows. A part with no column is left out."""
        readers: dict[str, tuple[str | None, Callable[[str], Any]]] = {
            "sample_weight": (self.weight, table.weights),
            "counts": (self.counts, table.number_column),
            "groups": (self.groups, table.keys),
            "time": (self.time, table.times),
        }
        options = {option: read(name) for option, (name, read) in readers.items() if name is not None}
        if "time" in options and (blank := options["time"].is_null()).any():
            raise table.error(blank, f"{self.time!r} is missing. Fill it in or drop the row.")
        return options | ({"data": self.data_values(table)} if self.data or self.keys else {})

    def arguments(self, table: FileTable) -> dict[str, Any]:
        """The table's labelled rows as arguments of `isocost.assess`."""
        assert self.label is not None
        return {"y": table.labels(self.label), "scores": self.score_values(table), **self.row_options(table)}


def roles_for_rule(
    rule: Rule, columns: Columns, stated: Sequence[str], array_columns: Sequence[str], others: Roles
) -> Roles:
    """`others`, with the columns that the rule reads."""
    if stated or array_columns:
        scores = tuple(map(columns.require, stated or array_columns))
        return replace(others, scores=scores, by_position=not stated or not _named_for(rule, scores))
    saved = rule.format.columns
    if saved and all(map(columns.find, saved)):
        return replace(others, scores=saved)
    taken = set(map(columns.require, others.names))
    free = [name for name in columns if name not in taken and not is_unnamed(name)]
    return replace(others, scores=tuple(columns_for(rule.format, free, ("Name them in ", Option("scores")))))


def _named_for(rule: Rule, names: Sequence[str]) -> bool:
    try:
        columns_for(rule.format, names)
    except InputError:
        return False
    return True


def find_scores(
    table: FileTable, classes: Sequence[Label], taken: Collection[str], kind: str, positive: Label | None
) -> tuple[str, ...]:
    """The columns named after `classes` (commonest first), or the only numeric one of a two-class table."""
    table = table.filter(np.arange(len(table)) < _SAMPLE)
    taken = set(map(table.columns.require, taken))
    free = [name for name in table.cells.columns if name not in taken and not is_unnamed(name)]
    numeric = [name for name in free if _is_numeric(table.column(name))]
    if match := match_columns(numeric, classes) or match_columns(free, classes):
        prefix, named = match
        others = [name for name in numeric if name not in named and name.lower().startswith(prefix.lower())]
        chosen = {*named, *_unseen_classes(table, named, others, prefix, kind)}
        return tuple(name for name in free if name in chosen)
    if len(numeric) == 1:
        return (numeric[0],)
    if len(classes) == 2 and (single := _named_for_positive(numeric, 1 if positive is None else positive)):
        return (single,)
    for count in range(len(classes) - 1, max(1, len(classes) - 1 - _MOST_STRAY_LABELS), -1):
        if match := match_columns(numeric, classes[:count]):
            raise NoScoreColumnError(classes[count], match[1])
    raise InputError(
        f"Cannot tell which columns of {table.name} hold the scores: the classes are {listing(classes)}, and "
        f"the numeric columns are {listing(numeric) or 'none'}. Name them in ",
        Option("scores"),
        ", and if they are not named after the classes, give each one's class in ",
        Option("classes"),
        ".",
    )


def _named_for_positive(names: Sequence[str], positive: Label) -> str | None:
    """The one column with a name like ``p_fraud``. A name like ``is_fraud`` is no score's."""
    pattern = rf"(p|prob|proba|probability|score)_{re.escape(fold(label_text(positive)))}"
    named = [name for name in names if re.fullmatch(pattern, fold(name))]
    return named[0] if len(named) == 1 else None


class NoScoreColumnError(InputError):
    """The commoner labels have score columns, and this one has none."""

    def __init__(self, label: Label, columns: Sequence[str]) -> None:
        super().__init__(
            f"the label {label!r} has no score column beside {listing(columns)}. "
            "Correct it, or give that class a column."
        )
        self.label = label


def _is_numeric(column: pl.Series) -> bool:
    """Mostly numbers: a stray word is reported later, with its line."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric() and column.count() > 0
    return bool(2 * try_numbers(column, Decimal.POINT).count() > (~is_blank(column)).sum())


def _unseen_classes(
    table: FileTable, named: Sequence[str], others: list[str], prefix: str, kind: str
) -> list[str]:
    """Which of `others` are the scores of classes that no row has."""
    if kind != "probability":
        doubtful = [name for name in others if (try_numbers(_text(table, name), Decimal.POINT) % 1 > 0).any()]
        if prefix or not doubtful:
            return others if prefix else []
        table.note(f"Did not take {listing(doubtful)} for scores. If they are, name all the score columns.")
        return []
    if not others:
        return []
    left = 1 - table.numbers(named).sum_horizontal()

    def fits(name: str) -> bool:
        values = try_numbers(_text(table, name), table.decimal)
        return bool(values.is_between(0, left + _ROUNDING).all() and (prefix or (values > 0).any()))

    return list(filter(fits, others))


def _text(table: FileTable, name: str) -> pl.Series:
    return table.column(name).cast(pl.String)


class LabelledSource(Source):
    """Scores in one file and, row for row, their labels (and any other columns) in another."""

    def __init__(self, path: FilePath, labels: FilePath, label: str | None, options: ReadOptions) -> None:
        super().__init__(path, options)
        self._own = self.names
        rows = sum(len(part()) for part in super()._parts(self._own[:1], (), 1))
        self._beside, self.label = _read_labels(Path(labels), label, rows, options)
        self.names = list(dict.fromkeys([*self._own, *self._beside.columns]))
        self.columns = Columns(self.names, f"{self.name} with {labels}")

    def _parts(self, names: Sequence[str] | None, numeric: Collection[str], share: float) -> Iterator[Part]:
        wanted = self.names if names is None else list(dict.fromkeys(map(self.columns.require, names)))
        own = [name for name in wanted if name not in self._beside] or self._own[:1]
        start = 0
        for part in super()._parts(own, numeric, share):
            table = part()
            beside = self._beside.slice(start, len(table))
            columns = [(beside if name in beside else table.cells).get_column(name) for name in wanted]
            yield partial(replace, table, cells=pl.DataFrame(columns))
            start += len(table)


def _read_labels(path: Path, label: str | None, rows: int, options: ReadOptions) -> tuple[pl.DataFrame, str]:
    """The labels file's columns, and which holds the labels. A plain list of labels needs no header."""
    is_list = label is None and path.suffix.lower() == ".txt"
    source = Source(path, replace(options.for_other_file(), separator=NO_SEPARATOR if is_list else None))
    table = source.read()
    if table.cells.width > 1 and label is None:
        raise InputError(
            f"{path} has the columns {listing(source.names)}. Name one in ", Option("label"), "."
        )
    name = source.names[0] if table.cells.width == 1 else table.columns.require(label or "")
    labels = table.labels(name)
    if table.cells.width == 1 and len(table) == rows - 1 and not table.typed:
        labels = pl.concat([pl.Series([name]), table.texts(name)])
        labels = labels.cast(label_type(labels.unique()))
    if len(labels) != rows:
        raise InputError(f"{path} has {counted(len(labels), 'label')}, for {counted(rows, 'row')} of scores.")
    if table.cells.width == 1:
        return labels.alias(label or "label").to_frame(), label or "label"
    return table.cells.with_columns(labels), name


def read_class_names(path: Path, options: ReadOptions) -> list[str]:
    """A text file with one class on each line."""
    return [tidy(line) for line in Content(path, options.encoding).lines() if line.strip()]


def open_scores(
    path: FilePath, label: str | None, labels: FilePath | None, options: ReadOptions
) -> tuple[Source, str]:
    """A table of scores with their labels, and the name of the labels' column."""
    if labels is not None:
        joined = LabelledSource(path, labels, label, options)
        return joined, joined.label
    source = Source(path, options)
    if source.array_columns or label is None:
        raise InputError(
            f"Give the true classes of {source.name}: a column in ",
            Option("label"),
            ", or a file in ",
            Option("labels"),
            ". ",
            ("" if source.array_columns else f"Its columns are {listing(source.names, most=20)}."),
        )
    return source, source.columns.require(label)
