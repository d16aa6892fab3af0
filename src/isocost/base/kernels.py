"""Declaring numba kernels, and running them on every core."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import Any, TypeVar, cast

import numpy as np

from isocost.base.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "isocost-worker"
_INNER: list[Callable[..., Any]] = []  # those that numba does not know of yet


class _Kernel:
    """Stands in for numba's dispatcher until it is called: loading numba takes half a second."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function
        self.__doc__ = function.__doc__

    @cached_property
    def _dispatcher(self) -> Any:
        from isocost.base.compiling import compiled

        return compiled(self.py_func, _INNER)

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return self._dispatcher._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self._dispatcher(*arguments)


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where a folder is writable.

    Division follows NumPy, so dividing by zero gives inf or NaN. Arguments are checked by the caller.
    """
    return cast(Function, _Kernel(function))


def inner(function: Function) -> Function:
    """Compile a function into the kernels that call it, without counting references to arrays.

    That halves the time of a tight search. Such a function cannot allocate arrays.
    """
    _INNER.append(function)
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


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map `work` over `items` on all cores, in order. Unlike numba's own threads, this survives a fork."""
    items = list(items)
    if len(items) < 2 or cores() < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [work(item) for item in items]
    return list(_pool(os.getpid()).map(work, items))


def row_parts(rows: int, *, least: int, most_parts: int = 8) -> list[slice]:
    """Split rows for `in_threads`. The split ignores the core count, so sums agree between machines."""
    parts = max(1, min(most_parts, rows // max(least, 1)))
    return [slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(cores(), thread_name_prefix=_THREAD_NAME)
