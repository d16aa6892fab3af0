"""A temporary copy of a text table's columns, so that only the first pass has to parse it."""

import io
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import polars as pl

from isocost.base.arrays import Ints
from isocost.tables.formats.content import scratch_folder
from isocost.tables.reader import Part
from isocost.tables.table import FileTable

_HELD_IN_MEMORY = 1 << 25


@dataclass(frozen=True)
class Packed:
    """A chunk with its cells as Parquet. Its line numbers are kept only where they jump."""

    empty: FileTable
    rows: int
    jumps: Ints  # those rows, and by how much
    data: bytes

    @classmethod
    def of(cls, chunk: FileTable) -> "Packed":
        chunk.cells.write_parquet(buffer := io.BytesIO(), compression="uncompressed", statistics=False)
        steps = np.diff(chunk.lines, prepend=0)
        jumps = np.flatnonzero(steps != 1)
        empty = replace(chunk, cells=pl.DataFrame(), lines=jumps[:0].copy())
        return cls(empty, len(chunk), np.array([jumps, steps[jumps]]), buffer.getvalue())

    def unpack(self) -> FileTable:
        steps = np.ones(self.rows, np.int64)
        steps[self.jumps[0]] = self.jumps[1]
        return replace(self.empty, cells=pl.read_parquet(self.data), lines=steps.cumsum(out=steps))


class ParsedCopy:
    """It is only a shortcut: if the disk has no room for it, the text is parsed again."""

    def __init__(self, names: list[str], numeric: list[str]) -> None:
        self.names, self.numeric = names, numeric
        self.is_complete = self.has_failed = False
        self._chunks: list[tuple[Packed, int]] = []
        self._file = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY, dir=scratch_folder())  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def add(self, packed: Packed) -> None:
        if self.has_failed:
            return
        try:
            self._file.write(packed.data)
            self._file.flush()
        except OSError:
            self.has_failed = True
            _discard(self._file)
        self._chunks.append((replace(packed, data=b""), len(packed.data)))

    def parts(self) -> Iterator[Part]:
        self._file.seek(0)
        return (replace(packed, data=self._file.read(size)).unpack for packed, size in self._chunks)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # closing tries once more to write what did not fit
        file.close()
