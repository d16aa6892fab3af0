"""What `check` finds, and whether the rule passes in view of it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from isocost.base.lazy import lazy
from isocost.evidence.findings import Findings
from isocost.goal.objectives import Objective
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import Interval

_FEWEST_CASES = 10


class Status(StrEnum):
    """The verdict of `isocost.check`, as a value. Only the last two fail.

    Examples
    --------
    >>> Status.TOO_FEW == "too_few", Status.TOO_FEW.passed, Status.WORSE.passed
    (True, True, False)
    """

    PASS = "pass"
    TOO_FEW = "too_few"  # nothing speaks against the rule, but so few cases confirm nothing
    DECLINED = "declined"  # it passes, but does clearly worse than when it was tuned
    WORSE = "worse"  # clearly worse than the baseline or default
    MISSES_REQUIREMENTS = "misses_requirements"

    @property
    def passed(self) -> bool:
        return self not in (Status.WORSE, Status.MISSES_REQUIREMENTS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CheckFindings(Findings):
    tuning_value: float | None = None  # the objective on the tuning rows, if it is the one that was checked
    problem: Problem | None = None  # the rows, if they were all in memory

    @property
    def scored(self) -> Problem | None:
        return self.problem

    @property
    def objective(self) -> Objective:
        return self.goal.objective

    @lazy
    def since_tuning(self) -> Interval | None:
        """The objective now, less its value on the tuning rows. Those flatter a rule, the more the fewer."""
        if self.tuning_value is None:
            return None
        now = self.learned.value
        change = now.value - self.tuning_value
        widening = float(
            np.sqrt(1 + self.rows / max(self.rule.record.rows, 1))
        )  # the tuning rows were a sample too
        return Interval(
            change, change - (now.value - now.low) * widening, change + (now.high - now.value) * widening
        )

    @property
    def declined(self) -> bool:
        """Whether the objective is clearly worse than on the tuning rows."""
        change = self.since_tuning
        return change is not None and (change.high < 0 if self.maximize else change.low > 0)

    @property
    def cases(self) -> int:
        """The rows outside the commonest class, which are what limits the evidence."""
        sizes = self.ledger["learned"].observations.sum(axis=1)
        return round(float(sizes.sum() - sizes.max()))

    @property
    def too_few(self) -> bool:
        """Whether the rows are too few to confirm a requirement or, with none, to judge the rule at all."""
        found = self.learned.requirements
        return any(each.too_few for each in found) if found else self.cases < _FEWEST_CASES

    @property
    def status(self) -> Status:
        """The verdict as a value."""
        if not self.learned.meets_requirements:
            return Status.MISSES_REQUIREMENTS
        if not self.learned.requirements and self.gain.high < 0:
            return Status.WORSE
        return Status.DECLINED if self.declined else Status.TOO_FEW if self.too_few else Status.PASS

    @property
    def passed(self) -> bool:
        """Whether every requirement holds or, with none, the rule is not clearly worse than the other."""
        return self.status.passed
