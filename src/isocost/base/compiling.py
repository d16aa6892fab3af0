"""Handing kernels to numba, and keeping its cache true."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

_REGISTERING = threading.Lock()


def compiled(function: Callable[..., Any], inner: list[Callable[..., Any]]) -> Any:
    """numba's dispatcher for `function`. It first registers the `inner` functions, and empties that list."""
    with _REGISTERING:
        while inner:
            register_jitable(_nrt=False)(inner.pop())
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**options)(function)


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
