"""How one rule did on test rows: its objective, its confusion matrix and each requirement."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.compliance import Reading, compliance
from isocost.goal.confusion import Confusion
from isocost.goal.requirements import Capacity, ColumnRequirement, Condition
from isocost.stats.decisions import Decisions
from isocost.stats.intervals import Interval, for_each_of, wilson_interval


@dataclass(frozen=True)
class Compliance:
    """How a requirement held.

    Attributes
    ----------
    value : Interval
        The measure that the requirement is about.
    met : bool
        Whether it held on these rows.
    hits, cases : int
        The observations that the measure is a share of, and those of them that count towards it. For a
        requirement over a column they are those of the worst group, and for a capacity of the busiest period.
    """

    condition: Condition
    value: Interval
    met: bool
    hits: int
    cases: int

    @property
    def requirement(self) -> str:
        return str(self.condition)

    @property
    def within_chance(self) -> bool:
        """Whether the interval reaches the level."""
        return not self._shortfalls.all()

    @property
    def confirmed(self) -> bool:
        """Whether the whole interval meets the level."""
        return not self._shortfalls.any()

    @property
    def too_few(self) -> bool:
        """Whether so few cases could not confirm it, even if every one of them went its way."""
        level = self.condition.level if self.condition.at_least else 1 - self.condition.level
        return not self.confirmed and not wilson_interval(self.cases, self.cases).low >= min(level, 0.999)

    @property
    def _shortfalls(self) -> Floats:
        return self.condition.shortfall_at(np.array([self.value.low, self.value.high]))

    def to_dict(self) -> dict[str, Any]:
        facts = {name: getattr(self, name) for name in ("met", "confirmed", "hits", "cases")}
        return {"requirement": self.requirement, **self.value.to_dict(), **facts}


@dataclass(frozen=True)
class Performance:
    """One rule on some rows. `value` is the objective, with its 95% interval."""

    value: Interval
    confusion: Confusion
    requirements: tuple[Compliance, ...] = ()

    @classmethod
    def of(cls, decisions: Decisions) -> "Performance":
        """A row that was tested several times counts once."""
        confusion = replace(decisions.confusion, counts=decisions.confusion.counts / decisions.repeats)
        goal = decisions.goal
        readings = compliance(goal, decisions.rows, decisions.codes) if goal.has_requirements else []
        return cls(decisions.interval(), confusion, tuple(_compliance(decisions, each) for each in readings))

    @property
    def total(self) -> float:
        """The value times the rows' weight: for costs, the total cost."""
        return self.value.value * float(self.confusion.counts.sum())

    @property
    def meets_requirements(self) -> bool:
        return all(each.met for each in self.requirements)

    @property
    def clearly_misses(self) -> bool:
        """Whether it misses a requirement by more than chance."""
        return not all(each.met or each.within_chance for each in self.requirements)

    @property
    def shortfall(self) -> float:
        """How far it is from the requirements, in all."""
        return sum(float(each.condition.shortfall_at(each.value.value)) for each in self.requirements)

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.value.to_dict(),
            "confusion": self.confusion.to_dict(),
            "requirements": [each.to_dict() for each in self.requirements],
        }


def _compliance(decisions: Decisions, reading: Reading) -> Compliance:
    condition, value, met = reading
    if isinstance(condition, Capacity):
        most = value // decisions.repeats
        return Compliance(
            condition, Interval(most, most, most), most <= condition.limit, int(most), int(most)
        )
    if isinstance(condition, ColumnRequirement):
        interval, worst = _over_groups(decisions, condition)
    else:
        interval, worst = decisions.interval(condition.measure), decisions
    hits, cases = (round(float(each)) for each in condition.measure.counts(worst.observations))
    return Compliance(condition, replace(interval, value=value), met, hits, cases)


def _over_groups(decisions: Decisions, condition: ColumnRequirement) -> tuple[Interval, Decisions]:
    """An interval that allows for having picked the extreme groups, and the decisions in the worst one."""
    key = decisions.rows.keys[condition.column]
    count = len(key.names)

    def shares(tests: int) -> Floats:
        found = decisions.shares_by(condition.measure, key, for_each_of(max(tests, 1)), exact=tests > 1)
        return np.array([each.figures for each in found]).reshape(-1, 3)

    each = condition.form == "each"
    plain, strict = shares(1), shares(count if each else count * (count - 1) // 2)
    present = np.flatnonzero(np.isfinite(plain[:, 0]))
    if not len(present):
        return Interval(np.nan, np.nan, np.nan), decisions.take(slice(0))
    (values, lows, highs), (_, far_lows, far_highs) = plain[present].T, strict[present].T
    if each:
        low, high = (lows.min(), far_highs.min()) if condition.at_least else (far_lows.max(), highs.max())
    elif condition.form == "gap":
        low, high = _widest(values, far_lows, far_highs)[0], _widest(values, lows, highs)[1]
    else:  # the ratio is a gap between logarithms
        near, far = (np.log(table[present].T.clip(1e-12)) for table in (plain, strict))
        low, high = np.exp(-_widest(*near)[1]), np.exp(-_widest(*far)[0])
    worst = present[values.argmax() if each and not condition.at_least else values.argmin()]
    return Interval(np.nan, float(low), float(high)), decisions.take(np.flatnonzero(key.codes == worst))


def _widest(values: Floats, lows: Floats, highs: Floats) -> tuple[float, float]:
    """The ends for the largest difference between two groups, by Newcombe's method."""
    gaps, below, above = values[:, None] - values, values - lows, highs - values
    ends = gaps - np.hypot(below[:, None], above), gaps + np.hypot(above[:, None], below)
    pairs = ~np.eye(len(values), dtype=bool)
    return float(ends[0][pairs].max(initial=0)), float(ends[1][pairs].max(initial=0))
