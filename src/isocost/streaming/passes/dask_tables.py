"""Dask frames and arrays as chunks, which are worked on wherever Dask keeps them."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from isocost.base.errors import InputError
from isocost.base.text import counted
from isocost.streaming.passes.chunks import Chunks, Result, Work
from isocost.tables.parsing.names import Columns, numbered
from isocost.tables.table import FileTable

ARRAY_LABEL = "label"

_NAME = "the Dask collection"


def is_dask(value: object) -> bool:
    return hasattr(value, "__dask_graph__")


def is_frame(collection: Any) -> bool:
    return hasattr(collection, "columns")


class DaskChunks(Chunks):
    """A Dask DataFrame; or a Dask array of scores, with an array of labels."""

    def __init__(self, collection: Any, labels: Any = None) -> None:
        self._collection = collection if labels is None else _as_frame(collection, labels)
        names = [str(name) for name in self._collection.columns]
        super().__init__(Columns(names, _NAME), [] if labels is None else names[:-1], self._describe)

    def map(
        self, work: Work[Result], names: Sequence[str], numeric: Collection[str], task: str
    ) -> Iterator[Result]:
        from dask.base import compute
        from dask.delayed import delayed

        wanted = set(map(self.columns.require, names))
        frame = self._collection[[name for name in self._collection.columns if str(name) in wanted]]
        run = delayed(_work_on, traverse=False)
        yield from compute(*(run(_Opaque(work), *numbered) for numbered in enumerate(frame.to_delayed())))

    def first(self) -> FileTable:
        for index in range(self._collection.npartitions):
            if len(head := self._collection.partitions[index].head(1_000)):
                break
        return as_table(head, index)

    def _describe(self, rows: int) -> str:
        return f"Read {counted(rows, 'row')} in {counted(self._collection.npartitions, 'Dask partition')}."


class _Opaque:
    """Keeps Dask from taking a function's arguments apart in search of tasks."""

    def __init__(self, work: Work[Any]) -> None:
        self.work = work


def _work_on(opaque: _Opaque, index: int, partition: Any) -> Any:
    return opaque.work(as_table(partition, index))


def as_table(partition: Any, index: int) -> FileTable:
    cells = pl.from_pandas(partition.rename(columns=str))
    return FileTable(cells, _NAME, np.arange(1, len(cells) + 1), (f"Partition {index}, row",), typed=True)


def _as_frame(scores: Any, labels: Any) -> Any:
    import dask.array
    import dask.dataframe

    labels = dask.array.asarray(labels)
    if scores.ndim not in (1, 2) or labels.shape != scores.shape[:1]:
        raise InputError(
            f"The scores have shape {scores.shape} and the labels {labels.shape}; each row needs "
            "one label. If a size is unknown, call compute_chunk_sizes()."
        )
    scores = (scores[:, None] if scores.ndim == 1 else scores).rechunk({1: -1})
    frame = dask.dataframe.from_dask_array(scores, columns=numbered(scores.shape[1]))
    return frame.assign(**{ARRAY_LABEL: dask.dataframe.from_dask_array(labels.rechunk(scores.chunks[:1]))})
