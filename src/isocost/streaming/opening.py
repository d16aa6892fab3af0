"""From what a user passes as a table to its chunks."""

from typing import Any, Protocol, TypeAlias

from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.streaming.passes.chunks import Chunks, FileChunks
from isocost.streaming.passes.dask_tables import ARRAY_LABEL, DaskChunks, is_dask, is_frame
from isocost.tables.options import ReadOptions
from isocost.tables.roles.joining import open_scores
from isocost.tables.source import Source


class DaskCollection(Protocol):
    def __dask_graph__(self) -> Any: ...


LargeTable: TypeAlias = FilePath | Source | DaskCollection


def open_chunks(table: Any, reading: ReadOptions | None = None) -> Chunks:
    """A file, a folder or a Dask DataFrame."""
    if is_dask(table):
        return DaskChunks(table)
    return FileChunks(table if isinstance(table, Source) else Source(table, reading))


def open_labelled(
    table: Any, label: Any, labels: FilePath | None, key: str | None, reading: ReadOptions | None
) -> tuple[Chunks, str]:
    """The same with labels, and the name of their column. A `Source` is one that `open_scores` gave."""
    if not is_dask(table) and not isinstance(table, Source):
        table, label = open_scores(table, label, labels, reading or ReadOptions(), key)
    elif is_dask(table) and (label is None or is_frame(table) != isinstance(label, str)):
        raise InputError("label must be a column's name for a Dask DataFrame, and an array for a Dask array.")
    return (open_chunks(table), label) if isinstance(label, str) else (DaskChunks(table, label), ARRAY_LABEL)
