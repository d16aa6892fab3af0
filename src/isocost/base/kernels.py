"""Declaring numba kernels, and running them on every core.

A kernel is one function, which Python interprets for small jobs and numba compiles for large ones. Where it
can, it loops with `each`, branches with `pick` and accumulates with `fold`. Interpreted, these take all the
rows at once, at NumPy's speed; compiled, they are a plain loop. Both ways must give the same bits, so no
result may rest on the last bit of `np.exp` or `np.log`.
"""

import concurrent.futures
import os
import sys
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import cache
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from isocost.base import sizes
from isocost.base.arrays import Array, Floats, Ints
from isocost.base.lazy import lazy

Function = TypeVar("Function", bound=Callable[..., Any])
Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")

_IN_ALL = 32_000_000  # interpreting this many cells takes about as long as loading numba
_CALL = 3_000  # what a call costs beside its cells
_ONE_BY_ONE = 64  # how many times slower a cell is without `each`
_ONCE_LOADED = 8  # how many times sooner a kernel is compiled, if another has loaded numba
_CELLS = 1 << 13
_THREAD_NAME = "isocost-worker"


def each(count: int) -> Iterable[Any]:
    """``range(count)``, for a loop whose rounds meet only through `fold`."""
    return (np.arange(count),)


def pick(condition: Any, chosen: Any, other: Any) -> Any:
    """``chosen if condition else other``"""
    return np.where(condition, chosen, other)


def highest(value: Any) -> Any:
    """The most that `value` is in the rounds that run together: a bound for a loop inside `each`."""
    return np.max(value, initial=0)


def fold(operation: Callable[[Any, Any], Any], array: Array, place: Any, value: Any) -> None:
    """``array[place] = operation(array[place], value)``, for `min`, `max` or `np.add`."""
    (np.minimum if operation is min else np.maximum if operation is max else np.add).at(array, place, value)


def _fold_one(operation: Callable[[Any, Any], Any], array: Array, place: Any, value: Any) -> None:
    array[place] = operation(array[place], value)


# What numba is to compile for each function that kernels call. It is emptied as numba is told.
_INNER: dict[Callable[..., Any], Callable[..., Any]] = {
    each: lambda count: range(count),
    pick: lambda condition, chosen, other: chosen if condition else other,
    highest: lambda value: value,
    fold: _fold_one,
}


class kernel(Generic[Arguments, Result]):
    """Interpret a function until its arguments are large, in one call or added up; then compile it.

    Compiled code is serial, releases the GIL, and is cached on disk where a folder is writable. Division
    follows NumPy, so dividing by zero gives inf or NaN. Arguments are checked by the caller.
    """

    def __init__(self, function: Callable[Arguments, Result]) -> None:
        self.py_func, self.__doc__, self._allowance = function, function.__doc__, _IN_ALL
        # What an interpreted cell costs. Raise it for a kernel that passes over its cells many times.
        self.slowness = 1 if "each" in function.__code__.co_names else _ONE_BY_ONE

    @lazy
    def compiled(self) -> Callable[Arguments, Result]:
        """numba holds it only weakly while it compiles a caller, so it must never be replaced."""
        from isocost.base.compiling import compiled

        return compiled(self.py_func, _INNER)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self.compiled._numba_type_  # type: ignore[attr-defined]

    def repays_compiling(self, cells: int, slowness: int = 1) -> bool:
        """Count a job of this size, and say whether to compile for it. Once true, it stays so."""
        work = cells * slowness + _CALL if cells < sizes.LARGE else _IN_ALL
        self._allowance -= work * (_ONCE_LOADED if "isocost.base.compiling" in sys.modules else 1)
        return self._allowance <= 0

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        if self._allowance <= 0 or self.repays_compiling(_cells(arguments), self.slowness):
            return self.compiled(*arguments, **named)
        with np.errstate(all="ignore"):
            return self.py_func(*arguments, **named)


def _cells(value: Any) -> int:
    return sum(map(_cells, value)) if isinstance(value, tuple) else getattr(value, "size", 0)


def inner(function: Function) -> Function:
    """Compile a function into the kernels that call it, without counting references to arrays.

    That halves the time of a tight search. Such a function cannot allocate arrays.
    """
    _INNER[function] = function
    return function


def fixed(array: Array) -> Array:
    """A contiguous, read-only view. numba would compile again for each layout, and for read-only input."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


@cache
def cores() -> int:
    """The number of threads to use: the cores available, or ``NUMBA_NUM_THREADS``."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("NUMBA_NUM_THREADS") or available)


class Workers(Executor):
    """A pool of threads. Once the main thread has ended Python allows none, and the caller does the work."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    @lazy
    def _pool(self) -> Executor:
        """Even importing the class raises by then."""
        return concurrent.futures.ThreadPoolExecutor(self._threads, _THREAD_NAME)

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **options: Any) -> Future[Result]:
        with suppress(RuntimeError):
            return self._pool.submit(work, *arguments, **options)
        done = Future[Result]()
        done.set_result(work(*arguments, **options))
        return done

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with suppress(RuntimeError):
            self._pool.shutdown(wait, cancel_futures=cancel_futures)


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over `items` on all cores, in order. Unlike numba's own threads, this survives a fork."""
    items = list(items)
    if len(items) < 2 or cores() < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


def places_among(edges: Floats, values: Floats) -> Ints:
    """``edges.searchsorted(values, "right")`` for values that are not NaN, several times faster."""
    finite = edges[np.isfinite(edges)]
    span = float(finite[-1]) - float(finite[0]) if len(finite) else 0.0
    if len(values) < _CELLS / 2 or not 1e-200 < span < 1e200:
        return edges.searchsorted(values, side="right")

    def cell(numbers: Floats) -> Ints:
        scaled = np.subtract(numbers, finite[0], dtype=np.float64)
        scaled *= _CELLS / span
        return np.asarray(scaled.clip(0, _CELLS, out=scaled), np.intp)

    within = np.bincount(cell(edges[~np.isnan(edges)]), minlength=_CELLS + 1)
    places: Ints = np.where(within, -1, within.cumsum()).take(cell(values))
    beside_an_edge = np.flatnonzero(places < 0)
    places[beside_an_edge] = edges.searchsorted(values[beside_an_edge], side="right")
    return places


def row_parts(rows: int, *, least: int, most_parts: int = 8) -> list[slice]:
    """Split rows for `in_threads`. The split ignores the core count, so sums agree between machines."""
    parts = max(1, min(most_parts, rows // max(least, 1)))
    return [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


@cache
def _pool(process: int) -> Workers:
    """One pool for each process, since a forked child inherits no threads."""
    return Workers(cores())
