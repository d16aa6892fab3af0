"""Polars' threads do not survive a fork, and a child that calls it waits for them for ever."""

import os

from isocost.base.errors import InputError

_readers: set[int] = set()  # a forked child inherits this


def refuse_if_forked() -> None:
    """Call before any work with polars."""
    if _readers - {os.getpid()}:
        raise InputError(
            "This process was forked from one that had already read a table, so reading another would hang. "
            'Start processes with multiprocessing.get_context("spawn"), or use threads.'
        )
    _readers.add(os.getpid())
