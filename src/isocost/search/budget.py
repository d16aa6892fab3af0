"""What `exact` may spend on a proof."""

import time
from dataclasses import dataclass, field

from isocost.goal.search import Search
from isocost.rule.record import BY_INTERRUPT

_DEFAULT_WORK = 1_000_000_000


@dataclass
class Budget:
    """Work is counted in comparisons, so it is the same on every machine."""

    work_limit: float
    seconds: float | None = None
    work: int = 0
    interrupted: bool = False
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def of(cls, search: Search) -> "Budget":
        """A time limit alone replaces the default limit on work."""
        default = _DEFAULT_WORK if search.time_limit is None else 1e30
        return cls(search.work_limit or default, search.time_limit)

    @property
    def used(self) -> float:
        """The share of the nearer limit; 1 or more when the search must stop."""
        timed = 0.0 if self.seconds is None else (time.monotonic() - self.started) / self.seconds
        return 1.0 if self.interrupted else max(self.work / self.work_limit, timed)

    @property
    def stopped_by(self) -> str:
        if self.interrupted:
            return BY_INTERRUPT
        timed = self.seconds is not None and self.used > self.work / self.work_limit
        return "the time limit" if timed else "the work limit"
