"""Connecting to a Dask cluster."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from isocost.base.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Within this block, chunks and folds go to the Dask cluster at `address`. None changes nothing."""
    if address is None:
        yield
        return
    if importlib.util.find_spec("distributed") is None:
        raise InputError("A cluster needs Dask. Install it with: pip install 'dask[distributed]'")
    import joblib
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None
    with client, joblib.parallel_config(backend="dask", n_jobs=-1):
        yield


def current_client() -> Any:
    """The Dask client that is open in this process, or None. Dask is not loaded just to ask."""
    if "distributed" not in sys.modules:
        return None
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None
