"""A file's bytes and text, wherever they come from: a path, gzip, a pipe or standard input."""

import codecs
import gzip
import io
import math
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from isocost.base.errors import InputError, Option

MAX_LINE_BYTES = 1 << 24
BLOCK_BYTES = 1 << 23

_EVIDENCE_BYTES = 1 << 16
_EVIDENCE_PIECES = 1 << 12
_ASCII_RUN = re.compile(rb"([\t\n\r -~]{8})[\t\n\r -~]+([\t\n\r -~]{8})")
_CACHED_BYTES = 1 << 18
_LINES_IN_A_CELL = 10_000


@dataclass(frozen=True)
class Block:
    """Whole lines of text in UTF-8: the bytes themselves, or where any process can read them."""

    first_line: int
    source: bytes | tuple[Path, int, int]

    def read(self) -> bytes:
        """The lines, each ended by a line feed."""
        if isinstance(self.source, bytes):
            data = self.source
        else:
            path, start, size = self.source
            with path.open("rb") as stream:
                data = _read_at(stream, start, size)
        data = _with_line_feeds(data)
        return data if data.endswith(b"\n") else data + b"\n"


class Content:
    """What a file holds. A pipe can be read only once, so it is copied to a temporary file."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.name = "standard input" if str(path) == "-" else str(path)
        self.suffixes = [suffix.lower() for suffix in path.suffixes]
        self.is_lasting = str(path) != "-" and path.is_file()
        self.path = path.absolute() if self.is_lasting else self._copy_of(path)
        self._stated_encoding = encoding
        self._addresses: list[Block] | None = None  # known after one pass over a file in UTF-8
        with self.path.open("rb") as stream:
            self.is_gzip = stream.read(2) == b"\x1f\x8b"

    def _copy_of(self, path: Path) -> Path:
        if str(path) != "-" and not path.exists():
            raise InputError(f"There is no file {self.name}.")
        with tempfile.NamedTemporaryFile(prefix="isocost-", dir=scratch_folder(), delete=False) as copy:
            weakref.finalize(self, Path(copy.name).unlink, missing_ok=True)
            if str(path) == "-":
                shutil.copyfileobj(sys.stdin.buffer, copy)
            else:
                with path.open("rb") as stream:
                    shutil.copyfileobj(stream, copy)
        return Path(copy.name)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            with gzip.open(self.path) if self.is_gzip else self.path.open("rb") as stream:
                yield cast(BinaryIO, stream)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self.name} is damaged or cut short: {error}.") from None

    def start(self, size: int) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def whole(self) -> Path | bytes:
        """For readers that jump about in the file."""
        return self.start(-1) if self.is_gzip else self.path

    @cached_property
    def encoding(self) -> str:
        if self._stated_encoding is not None:
            return codecs.lookup(self._stated_encoding).name
        evidence = self._evidence()
        if re.fullmatch(rb"[\t\n\r -~]*", evidence):  # loading chardet takes longer than reading most files
            return "utf-8"
        import chardet

        found = chardet.detect(evidence, compat_names=False)["encoding"]
        return "utf-8" if found in (None, "ascii") else codecs.lookup(str(found)).name

    def _evidence(self) -> bytes:
        """The first stretch with more than ASCII in it, less its long runs of ASCII, which tell nothing."""
        with self.open() as stream:
            pieces = islice(iter(partial(stream.read, _EVIDENCE_BYTES), b""), _EVIDENCE_PIECES)
            piece = next((piece for piece in pieces if not piece.isascii()), self.start(_EVIDENCE_BYTES))
        return _ASCII_RUN.sub(rb"\1\2", piece)

    @contextmanager
    def open_text(self) -> Iterator[io.TextIOWrapper]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with self.open() as stream, io.TextIOWrapper(stream, encoding) as text:
                yield text
        except UnicodeError:
            raise undecodable(self.name, self.encoding) from None

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            for line in iter(partial(text.readline, MAX_LINE_BYTES + 1), ""):
                if len(line) > MAX_LINE_BYTES:
                    raise self._long_line()
                yield line

    def blocks(self, *, quoted: bool, share: float = 1) -> Iterator[Block]:
        """The text in blocks of whole lines, each of that `share` of the usual size.

        If `quoted`, a line break between quotes ends no block.
        """
        if share < 1 or not self.is_lasting or self.is_gzip or self.encoding not in ("utf-8", "utf-8-sig"):
            return self._decoded_blocks(quoted, math.ceil(share * BLOCK_BYTES))
        return self._blocks_in_place(quoted) if self._addresses is None else iter(self._addresses)

    def _blocks_in_place(self, quoted: bool) -> Iterator[Block]:
        addresses: list[Block] = []
        line, size = 1, BLOCK_BYTES
        with self.open() as stream:
            start = 3 if stream.read(3) == codecs.BOM_UTF8 else 0
            while data := _read_at(stream, start, size):
                end = self._block_end(data, quoted) if len(data) == size else len(data)
                if end:
                    addresses.append(Block(line, (self.path, start, end)))
                    yield addresses[-1]
                start, line = start + end, line + _count_lines(data, end)
                size = BLOCK_BYTES if end else size + BLOCK_BYTES
        self._addresses = addresses

    def _decoded_blocks(self, quoted: bool, size: int) -> Iterator[Block]:
        line, data = 1, b""
        with self.open_text() as text:
            while data := data + (piece := text.read(size)).encode():
                end = self._block_end(data, quoted) if len(piece) == size else len(data)
                if end:
                    yield Block(line, data[:end])
                line, data = line + _count_lines(data, end), data[end:]

    def _block_end(self, data: bytes, quoted: bool) -> int:
        """Where the last whole row ends; 0 if more must be read first."""
        end = _last_line_end(data, quoted)
        if len(data) - end > MAX_LINE_BYTES:
            raise self._long_line()
        return end

    def _long_line(self) -> InputError:
        return InputError(f"{self.name} has a line longer than the limit of {MAX_LINE_BYTES:,} bytes.")


def with_last(blocks: Iterable[Block]) -> Iterator[tuple[Block, bool]]:
    """Each block, and whether it is the last."""
    return ((block, after is None) for block, after in pairwise(chain(blocks, [None])) if block is not None)


def scratch_folder() -> str | None:
    """Where large temporary files go, or None for Python's choice. On many systems /tmp is held in memory."""
    return "/var/tmp" if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK) else None


def undecodable(file: str, encoding: str) -> InputError:
    return InputError(
        f"{file} is not all text in {encoding}. Give its ",
        Option("encoding"),
        ", or a table as CSV, TSV, Parquet, xlsx, JSON Lines, ARFF, .npy or .npz.",
    )


def count_bytes(data: bytes, byte: bytes) -> int:
    """Like ``data.count(byte)``, and several times faster."""
    codes = np.frombuffer(data if byte in data else b"", np.uint8)
    pieces = (codes[start : start + _CACHED_BYTES] for start in range(0, len(codes), _CACHED_BYTES))
    return sum(int(np.count_nonzero(piece == ord(byte))) for piece in pieces)


def _read_at(stream: BinaryIO, start: int, size: int) -> bytes:
    stream.seek(start)
    return stream.read(size)


def _count_lines(data: bytes, end: int) -> int:
    if b"\r" in data:
        return count_bytes(_with_line_feeds(data[:end]), b"\n")
    return count_bytes(data, b"\n") - data.count(b"\n", end)


def _with_line_feeds(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _last_line_end(data: bytes, quoted: bool) -> int:
    # A carriage return near the end may be half of a Windows line end.
    last = end = _line_start(data, len(data) - 1)
    quotes = count_bytes(data, b'"') - data.count(b'"', end) if quoted else 0
    for _ in range(_LINES_IN_A_CELL):
        if quotes % 2 == 0 and (end or len(data) < MAX_LINE_BYTES):
            return end
        earlier = _line_start(data, max(0, end - 1))
        quotes, end = quotes - data.count(b'"', earlier, end), earlier
    return last  # the odd quote opens nothing, as in 5" nail


def _line_start(data: bytes, before: int) -> int:
    start = data.rfind(b"\n", 0, before) + 1
    return data.rfind(b"\r", start, max(0, before - 1)) + 1 or start
