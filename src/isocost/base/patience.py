"""How long a process makes do with the kernels' stand-ins: about as long as the wait that they spare it."""

from dataclasses import dataclass


@dataclass
class Patience:
    cells: int = 100_000  # in the arrays of one call
    seconds: float = 0.5  # for all kernels together, before numba is loaded
    spent: float = 0.0


patience = Patience()
