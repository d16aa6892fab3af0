"""The formats that a library reads for us: Parquet, NumPy arrays, JSON Lines and workbooks."""

import io
import json
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from isocost.decision.arrays import Array
from isocost.decision.errors import InputError
from isocost.decision.text import listing
from isocost.files.content import Block, Content
from isocost.files.layout import SAMPLE_ROWS, find_header, is_empty, title_notes, without_totals
from isocost.files.names import check_width, column_names, unnamed
from isocost.files.numbers import Decimal, find_decimal
from isocost.files.options import ReadOptions
from isocost.files.reader import Part, chunk_rows
from isocost.files.table import Table

MAX_WORKBOOK_BYTES = 1 << 30


@contextmanager
def _reading(file: str, kind: str, *errors: type[BaseException]) -> Iterator[None]:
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


def _typed_table(cells: pl.DataFrame, file: str, start: int, options: ReadOptions) -> Table:
    lines = np.arange(start + 1, start + 1 + cells.height)
    decimal = Decimal(options.decimal) if options.decimal else Decimal.LIKELY_POINT
    return Table(cells, file, lines, (f"{file}, row",), typed=True, decimal=decimal, options=options)


class ParquetReader:
    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options, self._data = content, options, content.whole()
        with _reading(content.name, "Parquet", OSError):
            stored = _scan_parquet(self._data).collect_schema().names()
            self._rows: int = _scan_parquet(self._data).select(pl.len()).collect().item()
        self.names = column_names(stored, content.name)
        self._places = {name: place for place, name in enumerate(self.names)}
        self.details = ["Parquet"]

    def parts(self, names: Sequence[str], numeric: Collection[str]) -> Iterator[Part]:
        step = chunk_rows(len(names))
        places = {name: self._places[name] for name in names}
        for start in range(0, max(1, self._rows), step):
            yield partial(_read_parquet, self._data, self._content.name, places, start, step, self._options)


def _scan_parquet(data: Path | bytes) -> pl.LazyFrame:
    return pl.scan_parquet(data, glob=False, hive_partitioning=False)


def _read_parquet(
    data: Path | bytes, file: str, places: dict[str, int], start: int, rows: int, options: ReadOptions
) -> Table:
    with _reading(file, "Parquet", OSError):
        wanted = [pl.nth(place).alias(name) for name, place in places.items()]
        cells = _scan_parquet(data).slice(start, rows).select(wanted).collect()
    return _typed_table(cells, file, start, options)


class ArrayReader:
    """A ``.npy`` file. Its columns are named by their numbers, from 0."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options, self._data = content, options, content.whole()
        self._rows, columns = _load_array(self._data, content.name).shape
        check_width(columns, content.name)
        self.names = [str(place) for place in range(columns)]
        self.details = ["NumPy array"]

    def parts(self, names: Sequence[str], numeric: Collection[str]) -> Iterator[Part]:
        step = chunk_rows(len(self.names))
        for start in range(0, max(1, self._rows), step):
            yield partial(_read_array, self._data, self._content.name, names, start, step, self._options)


def _load_array(data: Path | bytes, file: str) -> Array:
    with _reading(file, "a NumPy array of numbers or text", ValueError, EOFError):
        array: Array = np.load(data, mmap_mode="r") if isinstance(data, Path) else np.load(io.BytesIO(data))
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufU" or not array.size:
        raise InputError(
            f"{file} must hold rows and columns of numbers or text; got {array.dtype} of shape {array.shape}."
        )
    return array.reshape(len(array), -1)


def _read_array(
    data: Path | bytes, file: str, names: Sequence[str], start: int, rows: int, options: ReadOptions
) -> Table:
    array = _load_array(data, file)[start : start + rows]
    native = array.dtype.newbyteorder("=")
    cells = pl.DataFrame({name: np.array(array[:, int(name)], dtype=native) for name in names})
    return _typed_table(cells, file, start, options)


class JsonLinesReader:
    """One object to a line. The columns are the keys that occur in the first block."""

    def __init__(self, content: Content, options: ReadOptions) -> None:
        self._content, self._options = content, options
        block = next(content.blocks(quoted=False))
        with _json_lines(block, content.name):
            keys = pl.scan_ndjson(block.read(), infer_schema_length=None).collect_schema().names()
        self.names = column_names(keys, content.name)
        self._keys = dict(zip(self.names, keys, strict=True))
        self.details = ["JSON Lines"]

    def parts(self, names: Sequence[str], numeric: Collection[str]) -> Iterator[Part]:
        keys = {name: self._keys[name] for name in names}
        for block in self._content.blocks(quoted=False):
            yield partial(_read_json_lines, block, self._content.name, keys, self._options)


@contextmanager
def _json_lines(block: Block, file: str) -> Iterator[None]:
    """Polars does not say which line is at fault, so look for it."""
    try:
        with _reading(file, "JSON Lines"):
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
        return isinstance(json.loads(line, parse_constant=int), dict)  # int refuses NaN, as JSON does
    except (ValueError, RecursionError):
        return False


def _read_json_lines(block: Block, file: str, keys: dict[str, str], options: ReadOptions) -> Table:
    data = block.read()
    lines = np.flatnonzero([bool(line.strip()) for line in data.split(b"\n")]) + block.first_line
    schema = dict.fromkeys(keys.values(), pl.String)
    with _json_lines(block, file):
        cells = pl.read_ndjson(data, schema=schema) if len(lines) else pl.DataFrame(schema=schema)
        if cells.height != len(lines):
            raise InputError(f"{file} must have one JSON object on each line.")
    cells.columns = list(keys)
    decimal = Decimal(options.decimal) if options.decimal else Decimal.LIKELY_POINT
    return Table(cells, file, lines, (f"{file}, line",), decimal=decimal, options=options)


class LoadedReader:
    """A format that is read all at once."""

    def __init__(self, table: Table, details: list[str]) -> None:
        self._table = table
        self.names = table.cells.columns
        self.details = details

    def parts(self, names: Sequence[str], numeric: Collection[str]) -> Iterator[Part]:
        yield partial(self._table.select, names)


def read_workbook(content: Content, options: ReadOptions) -> LoadedReader:
    """The sheet that is asked for, or else the first with something in it."""
    file = content.name
    sheet, others, cells = _load_sheet(content, options.sheet)
    rows = [[(cell or "").strip() for cell in row] for row in cells.head(SAMPLE_ROWS).rows()]
    if not any(map(any, rows)):
        raise InputError(f"{file} is empty.")
    header = find_header(rows)
    cells.columns = column_names(rows[header], file)
    cells = cells[header + 1 :]
    used = [column for place, column in enumerate(cells) if column.name != unnamed(place) or column.count()]
    notes = title_notes(rows, header, file)
    if others and options.sheet is None:
        notes.append(f"Read the sheet {sheet!r}; --sheet chooses another: {listing(others)}.")
    # A cell that holds a number comes with a point, whatever the commas in cells that hold text.
    shown = find_decimal(cell for row in rows[header + 1 :] for cell in row)
    table = Table(
        pl.DataFrame(used),
        file,
        np.arange(header + 2, header + 2 + cells.height),
        (f"{file}, row",),
        decimal=Decimal(options.decimal) if options.decimal else shown,
        options=options,
        notes=notes,
    )
    table = without_totals(table.filter(~is_empty(cells).to_numpy()))
    return LoadedReader(table, ["workbook", f"sheet {sheet!r}"])


def _load_sheet(content: Content, wanted: str | None) -> tuple[str, list[str], pl.DataFrame]:
    """A sheet's name, the other sheets' names, and its cells as text."""
    import fastexcel

    data = content.start(-1)
    with _reading(content.name, "a workbook", fastexcel.FastExcelError, zipfile.BadZipFile):
        if data.startswith(b"PK"):
            _check_unpacked_size(data, content.name)
        book = fastexcel.read_excel(data)
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{content.name} has no sheet {wanted!r}; it has {listing(book.sheet_names)}.")
        load = partial(book.load_sheet, header_row=None, skip_rows=0)
        for name in book.sheet_names if wanted is None else [wanted]:
            sheet = load(name, dtypes="string")
            if sheet.width and (sheet.visible == "visible" or wanted is not None):
                pairs = zip(sheet.to_polars(), load(name, dtypes="float").to_polars(), strict=True)
                others = [other for other in book.sheet_names if other != name]
                return name, others, pl.DataFrame([_with_all_digits(*pair) for pair in pairs])
    raise InputError(f"{content.name} is empty.")


def _check_unpacked_size(data: bytes, file: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{file} unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV."
            )


def _with_all_digits(text: pl.Series, values: pl.Series) -> pl.Series:
    """fastexcel rounds a number when it gives it as text, which could move a score across a cut."""
    rounded = (text.cast(pl.Float64, strict=False) != values).fill_null(False)
    return values.cast(pl.String).zip_with(rounded, text)
