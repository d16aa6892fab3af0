"""Several rules' decisions on the same test rows, in a short form that adds up over chunks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.goal.goal import Goal
from isocost.goal.totals import count_confusion
from isocost.inputs.rows import Rows
from isocost.rule.rule import Rule
from isocost.stats.decisions import Decisions, priced
from isocost.stats.merging import joined, merged


@dataclass(frozen=True, eq=False)
class Ledger:
    """Rows that are alike are merged, so its size does not grow with theirs. Every total stays exact.

    The stated class mix is applied only when figures are asked for, so a chunk may lack a class.
    """

    goal: Goal
    rows: Rows
    decided: Mapping[str, Ints]
    repeats: float = 1.0  # see `Splits.repeats`

    @classmethod
    def of(cls, goal: Goal, rows: Rows, decided: Mapping[str, Ints], repeats: float = 1.0) -> "Ledger":
        """Figures can later be sliced by any of the rows' keys."""
        return cls(goal, priced(goal, rows), decided, repeats)._merged()

    def __add__(self, other: "Ledger") -> "Ledger":
        decided = {name: np.concatenate([codes, other.decided[name]]) for name, codes in self.decided.items()}
        return replace(self, rows=joined(self.rows, other.rows), decided=decided)._merged()

    def __getitem__(self, name: str) -> Decisions:
        return Decisions(self.goal, self.rows, self.decided[name], self.repeats)

    def by(self, name: str, rule: Rule | None) -> Decisions:
        """The decisions, knowing what kind of rule made them."""
        return replace(self[name], weighs_amounts=rule is not None and bool(rule.stage.reads.numbers))

    def __contains__(self, name: str) -> bool:
        return name in self.decided

    @property
    def observations(self) -> int:
        """How many distinct ones were tested."""
        return round(self.rows.observations / self.repeats)

    def moves(self, before: str, after: str) -> Floats:
        """The observations by the one rule's decision and the other's."""
        assert self.rows.counts is not None
        shape = (len(self.goal.objective.actions),) * 2
        return count_confusion(
            self.decided[before], self.decided[after], self.rows.counts / self.repeats, shape
        )

    def _merged(self) -> "Ledger":
        rows, decided = merged(self.rows, list(self.decided.values()))
        return replace(self, rows=rows, decided=dict(zip(self.decided, decided, strict=True)))
