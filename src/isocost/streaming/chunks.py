"""Running a function on each chunk of a table, on this machine's cores or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol, TypeAlias, TypeVar

from isocost.decision.progress import Progress
from isocost.decision.text import counted
from isocost.files.reader import Part
from isocost.files.source import Source
from isocost.files.table import Table
from isocost.streaming.cluster import current_client

Result = TypeVar("Result")
Work: TypeAlias = Callable[[Table], Result]
"""Takes a chunk. On a cluster it is pickled, and may run twice."""

_MOST_THREADS = 4  # each holds a chunk


class Chunks(Protocol):
    """A table that can be gone through again and again."""

    names: list[str]
    array_columns: list[str]

    def map(
        self, work: Work[Result], names: Sequence[str], numeric: Collection[str], task: str
    ) -> Iterator[Result]:
        """The result for each chunk, in order. Only `names` are read; `numeric` ones may come as floats."""

    def first(self) -> Table:
        """The first chunk, with all its columns."""

    def describe(self, rows: int) -> str:
        """A sentence on what was read."""


class FileChunks:
    """A file or folder. If a Dask client is open, its workers read the chunks."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.names, self.array_columns = source.names, source.array_columns

    def map(
        self, work: Work[Result], names: Sequence[str], numeric: Collection[str], task: str
    ) -> Iterator[Result]:
        progress = Progress(task)
        parts = self._source.parts(names, numeric=numeric)
        for done, result in enumerate(_in_order(work, parts), 1):
            progress.update(f"{counted(done, 'chunk')} done")
            yield result

    def first(self) -> Table:
        return next(self._source.chunks())

    def describe(self, rows: int) -> str:
        return self._source.describe(rows)


def _in_order(work: Work[Result], parts: Iterable[Part]) -> Iterator[Result]:
    """Only a few chunks are under way at once, which is what bounds memory."""
    pending: deque[Future[Result]] = deque()
    with _executor() as (executor, width):
        try:
            for part in parts:
                pending.append(executor.submit(_read_and_work, work, part))
                if len(pending) > width:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def _read_and_work(work: Work[Result], part: Part) -> Result:
    return work(part())


@contextmanager
def _executor() -> Iterator[tuple[Executor, int]]:
    """Where chunks run, and how many should be under way."""
    if (client := current_client()) is not None:
        yield client.get_executor(pure=False), 2 * max(1, sum(client.nthreads().values()))
        return
    threads = min(_MOST_THREADS, os.cpu_count() or 1)
    # Kernels that are called from threads of this name start no threads of their own.
    with ThreadPoolExecutor(threads, thread_name_prefix="isocost-worker") as executor:
        yield executor, threads
