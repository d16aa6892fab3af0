"""Keeping BLAS to one thread.

Our products are small, so its threads gain nothing; and as they spin while they wait, two jobs on one machine
slow each other forty-fold.
"""

import sys
import threading
from contextlib import ContextDecorator
from functools import cache
from typing import Any


class _OneThread(ContextDecorator):
    """The setting belongs to the process, so the last of several threads to finish restores it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._before: list[tuple[Any, int]] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [
                    (each, each.num_threads) for each in _libraries("scipy.linalg" in sys.modules)
                ]
                for library, _ in self._before:
                    library.set_num_threads(1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            for library, threads in [] if self._users else self._before:
                library.set_num_threads(threads)


@cache
def _libraries(with_scipy: bool) -> list[Any]:
    """Finding them takes milliseconds. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


one_blas_thread = _OneThread()
