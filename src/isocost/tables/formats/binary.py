"""The formats that a library reads for us: Parquet, NumPy arrays and JSON Lines."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from isocost.base.arrays import Array
from isocost.base.errors import InputError
from isocost.tables.formats.content import Block, Content, with_last
from isocost.tables.options import ReadOptions
from isocost.tables.parsing.names import check_width, column_names, numbered
from isocost.tables.parsing.numbers import Decimal
from isocost.tables.reader import Part, chunk_rows
from isocost.tables.table import FileTable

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


def _typed_table(cells: pl.DataFrame, file: str, start: int, options: ReadOptions) -> FileTable:
    lines = np.arange(start + 1, start + 1 + cells.height)
    decimal = Decimal(options.decimal or Decimal.LIKELY_POINT)
    return FileTable(cells, file, lines, (f"{file}, row",), typed=True, decimal=decimal, options=options)


class ParquetReader:
    has_names = True

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options, self._data = content, options, content.whole()
        with reading(content.name, "Parquet", OSError):
            stored = _scan_parquet(self._data).collect_schema().names()
            self._rows: int = _scan_parquet(self._data).select(pl.len()).collect().item()
        self.names = column_names(stored, content.name)
        self._places = {name: place for place, name in enumerate(self.names)}
        self.details = ["Parquet"]

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        step = chunk_rows(len(names), share)
        places = {name: self._places[name] for name in names}
        for start in range(0, max(1, self._rows), step):
            yield partial(_read_parquet, self._data, self._content.name, places, start, step, self._options)


def _scan_parquet(data: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(data, glob=False, hive_partitioning=False)


def _read_parquet(
    data: Path | bytes, file: str, places: dict[str, int], start: int, rows: int, options: ReadOptions
) -> FileTable:
    with reading(file, "Parquet", OSError):
        wanted = [pl.nth(place).alias(name) for name, place in places.items()]
        cells = _scan_parquet(data).slice(start, rows).select(wanted).collect()
    return _typed_table(cells, file, start, options)


class ArrayReader:
    """A ``.npy`` file. Its columns are named by their numbers, from 0."""

    has_names = False

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options, self._data = content, options, content.whole()
        self._rows, columns = _load_array(self._data, content.name).shape
        check_width(columns, content.name)
        self.names = numbered(columns)
        self.details = ["NumPy array"]

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        step = chunk_rows(len(self.names), share)
        for start in range(0, max(1, self._rows), step):
            yield partial(_read_array, self._data, self._content.name, names, start, step, self._options)


def _load_array(data: Path | bytes, file: str) -> Array:
    with reading(file, "a NumPy array of numbers or text", ValueError, EOFError):
        array: Array = np.load(data, mmap_mode="r") if isinstance(data, Path) else np.load(io.BytesIO(data))
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufU" or not array.size:
        raise InputError(
            f"{file} must hold rows and columns of numbers or text; got {array.dtype} of shape {array.shape}."
        )
    return array.reshape(len(array), -1)


def _read_array(
    data: Path | bytes, file: str, names: Sequence[str], start: int, rows: int, options: ReadOptions
) -> FileTable:
    array = _load_array(data, file)[start : start + rows]
    native = array.dtype.newbyteorder("=")
    cells = pl.DataFrame({name: np.array(array[:, int(name)], dtype=native) for name in names})
    return _typed_table(cells, file, start, options)


class JsonLinesReader:
    """One object to a line. The columns are the keys that occur in the first block."""

    has_names = True

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options = content, options
        block = next(content.blocks(quoted=False), Block(1, b""))
        with _json_lines(block, content.name):
            keys = list({key: None for row in _JSON_OBJECT.decode_lines(block.read()) for key in row})
        if not keys:
            raise InputError(f"{content.name} is empty.")
        self.names = column_names(keys, content.name)
        self._keys = dict(zip(self.names, keys, strict=True))
        self.details = ["JSON Lines"]

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        keys = {name: self._keys[name] for name in names}
        for block, is_last in with_last(self._content.blocks(quoted=False, share=share)):
            yield partial(_read_json_lines, block, is_last, self._content.name, keys, self._options)


@contextmanager
def _json_lines(block: Block, file: str) -> Iterator[None]:
    """The libraries do not say which line is at fault, so look for it."""
    try:
        with reading(file, "JSON Lines", ValueError, RecursionError):
            yield
    except InputError:
        for number, line in enumerate(block.read().split(b"\n"), block.first_line):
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
    block: Block, is_last: bool, file: str, keys: dict[str, str], options: ReadOptions
) -> FileTable:
    data = block.read()
    if options.every_row and data.strip():
        data = re.sub(rb"(?m)^[ \t]*\n", b"{}\n", data.rstrip() + b"\n" if is_last else data)
    lines = np.flatnonzero([bool(line.strip()) for line in data.split(b"\n")]) + block.first_line
    schema = dict.fromkeys(keys.values(), pl.String)
    with _json_lines(block, file):
        cells = pl.read_ndjson(data, schema=schema) if len(lines) else pl.DataFrame(schema=schema)
        if cells.height != len(lines):
            raise InputError(f"{file} must have one JSON object on each line.")
    cells.columns = list(keys)
    return FileTable(cells, file, lines, (f"{file}, line",), options=options)


class LoadedReader:
    """A format that is read all at once."""

    def __init__(self, table: FileTable, details: list[str], has_names: bool = True) -> None:
        self._table, self.has_names = table, has_names
        self.names = table.cells.columns
        self.details = details

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterator[Part]:
        yield partial(self._table.select, names)
