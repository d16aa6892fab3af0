"""What every file format provides."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol, TypeAlias

from isocost.tables.table import FileTable

Part: TypeAlias = Callable[[], FileTable]
"""Reads one chunk when called. It can be pickled, and called in another process."""

CHUNK_CELLS = 1 << 21


class Reader(Protocol):
    """One file, opened far enough to know its columns."""

    names: list[str]
    has_names: bool  # if not, the columns are numbered from 0
    nested: list[str]  # the columns that may hold lists or records
    details: list[str]  # the format, and whatever is unusual about this file's use of it

    def parts(self, names: Sequence[str], numeric: Collection[str], share: float) -> Iterable[Part]:
        """At least one part with these columns, each of that `share` of the usual size.

        Columns in `numeric` may come as floats, if that is faster.
        """


def chunk_rows(columns: int, share: float = 1) -> int:
    return max(1, int(share * CHUNK_CELLS) // max(2, columns))
