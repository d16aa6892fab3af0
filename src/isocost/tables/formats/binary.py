"""The formats that a library reads for us: Parquet and JSON Lines."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from isocost.base.errors import InputError
from isocost.tables.formats.content import Block, Content, with_last
from isocost.tables.formats.members import may_nest
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.names import column_names
from isocost.tables.parsing.numbers import Decimal
from isocost.tables.reader import Part, chunk_rows
from isocost.tables.table import FileTable

_MOST_DIGITS = 38
_NOT_FINITE = re.compile(rb'"(?:[^"\\\n]|\\.)*"|(NaN)|(Infinity)')
_JSON_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


@contextmanager
def reading(file: str, kind: str, *errors: type[BaseException]) -> Iterator[None]:
    errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException, *errors)
    try:
        yield
    except InputError:
        raise
    except errors as error:
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{file} cannot be read as {kind}; it may be damaged or cut short: {reason}"
        ) from None


def typed_table(cells: pl.DataFrame, file: str, start: int, options: ReadOptions) -> FileTable:
    lines = np.arange(start + 1, start + 1 + cells.height)
    decimal = Decimal(options.decimal or Decimal.LIKELY_POINT)
    return FileTable(cells, file, lines, (f"{file}, row",), typed=True, decimal=decimal, options=options)


class ParquetReader:
    has_names = True

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options, self._data = content, options, content.whole()
        with reading(content.name, "Parquet", OSError):
            schema = _scan_parquet(self._data).collect_schema()
            self._rows: int = _scan_parquet(self._data).select(pl.len()).collect().item()
        self.names = column_names(schema.names(), content.name)
        self.nested = [
            name for name, kind in zip(self.names, schema.dtypes(), strict=True) if kind.is_nested()
        ]
        self._kinds = dict(zip(self.names, enumerate(schema.dtypes()), strict=True))
        self.details = ["Parquet"]

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        step = chunk_rows(len(names), share)
        wanted = [self._column(name, is_glance=share < 1).alias(name) for name in names]
        for start in range(0, max(1, self._rows), step):
            yield partial(_read_parquet, self._data, self._content.name, wanted, start, step, self._options)

    def _column(self, name: str, is_glance: bool) -> pl.Expr:
        place, kind = self._kinds[name]
        if isinstance(kind, pl.Decimal) and (kind.precision or 0) > _MOST_DIGITS:
            if is_glance:  # a first look at every column must not fail on one that is never used
                return pl.repeat(0.0, pl.len())
            raise InputError(
                f"Column {name!r} of {self._content.name} holds decimals of {kind.precision} digits; "
                "the limit "
                f"is {_MOST_DIGITS}. Save it as DOUBLE."
            )
        if isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
            return pl.nth(place).cast(pl.Int64).cast(pl.Datetime(kind.time_unit, "UTC"))
        return pl.nth(place).ext.storage() if isinstance(kind, pl.BaseExtension) else pl.nth(place)


def _scan_parquet(data: Path | bytes) -> pl.LazyFrame:
    # Otherwise polars panics on a file with any column in a zone such as +05:30. Moments are kept in UTC.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    return pl.scan_parquet(data, glob=False, hive_partitioning=False)


def _read_parquet(
    data: Path | bytes, file: str, wanted: list[pl.Expr], start: int, rows: int, options: ReadOptions
) -> FileTable:
    with reading(file, "Parquet", OSError):
        cells = _scan_parquet(data).slice(start, rows).select(wanted).collect()
    return typed_table(cells, file, start, options)


class JsonLinesReader:
    """One object to a line, or one list of them. The columns are the keys that occur in the first block."""

    has_names = True

    def __init__(self, content: Content, options: ReadOptions, *, is_list: bool) -> None:
        self._content, self._options = content, options
        self._listed = _as_lines(content) if is_list else None
        block = self._listed or next(content.blocks(quoted=False), Block(1, b""))
        with _json_lines(block, content.name):
            rows = _JSON_OBJECT.decode_lines(_strict(block.read()))
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        if not keys:
            raise InputError(f"{content.name} is empty.")
        self.names = column_names(keys, content.name)
        self._keys = dict(zip(self.names, keys, strict=True))
        nested = {
            key for row in rows[:100] for key, cell in row.items() if may_nest(chr(memoryview(cell)[0]))
        }
        self.nested = [name for name, key in self._keys.items() if key in nested]
        self.details = ["JSON" if self._listed else "JSON Lines"]

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        keys = {name: self._keys[name] for name in names}
        blocks = [self._listed] if self._listed else self._content.blocks(quoted=False, share=share)
        file = self._content.name
        words = f"{file}, {'item' if self._listed else 'line'}"
        for block, is_last in with_last(blocks):
            yield partial(_read_json_lines, block, is_last, file, words, keys, self._options)


def _strict(data: bytes) -> bytes:
    """Python writes NaN and Infinity, which JSON lacks. They become null and the largest number."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    return _NOT_FINITE.sub(lambda m: b"null" if m[1] else b"1.7976931348623157e308" if m[2] else m[0], data)


def _as_lines(content: Content) -> Block:
    """Each item of a list on a line. One that is no object, such as a row's scores, gets the key "scores"."""
    with (
        content.open_text() as text,
        reading(content.name, "one JSON list", msgspec.DecodeError, RecursionError),
    ):
        items = msgspec.json.decode(_strict(text.read().encode()), type=list[msgspec.Raw])
    lines = (bytes(item).translate(None, b"\r\n") for item in items)
    return Block(1, b"\n".join(line if line.startswith(b"{") else b'{"scores":%s}' % line for line in lines))


@contextmanager
def _json_lines(block: Block, file: str) -> Iterator[None]:
    """The libraries do not say which line is at fault, so look for it."""
    try:
        with reading(file, "JSON Lines", ValueError, RecursionError):
            yield
    except InputError:
        for number, line in enumerate(_strict(block.read()).split(b"\n"), block.first_line):
            if line.strip() and not _is_json_object(line):
                raise InputError(
                    f"{file}, line {number}: this is not a JSON object. JSON Lines has one whole object on "
                    "each line, with null for a missing value."
                ) from None
        raise


def _is_json_object(line: bytes) -> bool:
    try:
        _JSON_OBJECT.decode(line)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json_lines(
    block: Block, is_last: bool, file: str, words: str, keys: dict[str, str], options: ReadOptions
) -> FileTable:
    data = _strict(block.read())
    if options.every_row and data.strip():
        data = re.sub(rb"(?m)^[ \t]*\n", b"{}\n", data.rstrip() + b"\n" if is_last else data)
    lines = np.flatnonzero([bool(line.strip()) for line in data.split(b"\n")]) + block.first_line
    schema = dict.fromkeys(keys.values(), pl.String)
    with _json_lines(block, file):
        cells = pl.read_ndjson(data, schema=schema) if len(lines) else pl.DataFrame(schema=schema)
        if cells.height != len(lines):
            raise InputError(f"{file} must have one JSON object on each line.")
    cells.columns = list(keys)
    return FileTable(cells, file, lines, (words,), options=options)


class LoadedReader:
    """A format that is read all at once."""

    def __init__(self, table: FileTable, details: list[str], has_names: bool = True) -> None:
        self._table, self.has_names = table, has_names
        self.names, self.nested = (
            table.cells.columns,
            [column.name for column in table.cells if column.dtype.is_nested()],
        )
        self.details = details

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        table, step = self._table.select(names), chunk_rows(len(names), share)
        for start in range(0, max(1, len(table)), step):
            yield partial(table.take, slice(start, start + step))
