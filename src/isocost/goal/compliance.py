"""How decisions stand against requirements of every kind. Audits of separate chunks of rows add up."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.text import percent
from isocost.goal.goal import Goal
from isocost.goal.requirements import Capacity, ColumnRequirement, Condition
from isocost.goal.totals import count_confusion, mix_factors
from isocost.inputs.keys import Key
from isocost.inputs.labels import Label, sort_labels
from isocost.inputs.rows import Rows

_MOST_MEASURES, _MOST_GROUPS = 3, 4


class Reading(NamedTuple):
    requirement: Condition
    value: float  # NaN if there are no rows to take the share of
    met: bool

    @classmethod
    def of(cls, requirement: Condition, value: float) -> "Reading":
        return cls(requirement, value, not requirement.shortfall_at(value))

    @property
    def shortfall(self) -> float:
        return float(self.requirement.shortfall_at(self.value))


@dataclass(frozen=True, eq=False)
class ByValue:
    """Sums for each value of a column."""

    names: tuple[Label, ...]
    sums: Floats

    def __add__(self, other: "ByValue") -> "ByValue":
        names = sort_labels({*self.names, *other.names})
        places = {name: place for place, name in enumerate(names)}
        sums = np.zeros((len(names), *self.sums.shape[1:]))
        for part in (self, other):
            sums[[places[name] for name in part.names]] += part.sums
        return ByValue(names, sums)


@dataclass(frozen=True, eq=False)
class Audit:
    """What the requirements need to know of some decisions, at the rows' own class mix."""

    confusion: Floats
    groups: Mapping[str, ByValue]  # a confusion matrix for each value of each column that is mentioned
    periods: ByValue | None  # the places taken in each period of a capacity

    @classmethod
    def of(cls, goal: Goal, rows: Rows, decisions: Ints) -> "Audit":
        shape, periods = goal.objective.correct.shape, None
        groups = {
            column: ByValue(rows.keys[column].names, by_group(rows.keys[column], rows, decisions, shape))
            for column in {each.column for each in goal.over_columns}
        }
        if goal.capacity is not None:
            key, taken = rows.keys[goal.capacity.column], decisions == goal.capacity.action
            counts = None if rows.counts is None else rows.counts[taken]
            periods = ByValue(key.names, 1.0 * np.bincount(key.codes[taken], counts, len(key.names) + 1)[:-1])
        return cls(count_confusion(rows.codes, decisions, rows.mass, (shape[0], shape[1])), groups, periods)

    def __add__(self, other: "Audit") -> "Audit":
        groups = {column: sums + other.groups[column] for column, sums in self.groups.items()}
        periods = None if self.periods is None or other.periods is None else self.periods + other.periods
        return Audit(self.confusion + other.confusion, groups, periods)

    def readings(self, goal: Goal) -> list[Reading]:
        """One for each of the goal's `conditions`, at the class mix in use."""
        factors = mix_factors(goal.priors, self.confusion.sum(axis=1))[:, None]
        confusion = self.confusion * factors

        def value(each: Condition) -> float:
            if isinstance(each, Capacity):
                assert self.periods is not None
                return float(self.periods.sums.max(initial=0))
            if isinstance(each, ColumnRequirement):
                return float(each.value(self.groups[each.column].sums * factors))
            return float(each.value(confusion))

        return [Reading.of(each, value(each)) for each in goal.conditions]


def who_gains(goal: Goal, free: Audit, bound: Audit) -> str:
    """How the requirements over a column move each group's figure; of many groups, those moved most."""
    factors, sentences = mix_factors(goal.priors, free.confusion.sum(axis=1))[:, None], []
    for each in goal.over_columns[:_MOST_MEASURES]:
        names = free.groups[each.column].names
        old, new = (each.measure.value(audit.groups[each.column].sums * factors) for audit in (free, bound))
        moved = np.nan_to_num(new - old)
        shown = np.argsort(-abs(moved), kind="stable")[: min(np.count_nonzero(moved), _MOST_GROUPS)]
        moves = [f"from {percent(old[at])} to {percent(new[at])} for {names[at]}" for at in shown]
        sentences += [f"{each.measure.name} by {each.column} goes {', '.join(moves)}."] if moves else []
    return " ".join(["Who gains and loses:", *dict.fromkeys(sentences)]) if sentences else ""


def compliance(goal: Goal, rows: Rows, decisions: Ints) -> list[Reading]:
    return Audit.of(goal, rows, decisions).readings(goal)


def by_group(key: Key, rows: Rows, decisions: Ints, shape: tuple[int, ...]) -> Floats:
    """The weight by group, class and action. Rows where the column is blank are in no group."""
    (classes, actions), slices = shape, len(key.names) + 1
    cells = key.codes.astype(np.intp) * classes + rows.codes
    return count_confusion(cells, decisions, rows.mass, (slices * classes, actions)).reshape(-1, *shape)[:-1]
