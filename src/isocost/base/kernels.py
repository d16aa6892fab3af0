"""Compiling numba kernels, and running them on every core."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from isocost.base.arrays import Array

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

_THREAD_NAME = "isocost-worker"


def kernel(function: Function) -> Function:
    """Compile on first use: serial, without the GIL, and cached on disk where a folder is writable.

    Division follows NumPy, so dividing by zero gives inf or NaN. Arguments are checked by the caller.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(**options)(function))


def inner(function: Function) -> Function:
    """Compile a function into the kernels that call it, without counting references to arrays.

    That halves the time of a tight search. Such a function cannot allocate arrays.
    """
    return register_jitable(_nrt=False)(function)


def fixed(array: Array) -> Array:
    """A contiguous, read-only view. numba would compile again for each layout, and for read-only input."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def cores() -> int:
    """The number of threads to use: the cores available, or ``NUMBA_NUM_THREADS``."""
    return int(getattr(numba.config, "NUMBA_NUM_THREADS", 1))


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


class _CompileAnnouncer(event.Listener):
    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""  # generated functions have none
        if not self.announced and module.startswith("isocost."):
            self.announced = True
            logging.getLogger("isocost").warning(
                "isocost is compiling its fast routines. This takes a few seconds, the first time only."
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileAnnouncer())
