"""Offsets on a value for each action."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.envelope import Strict, expect
from isocost.base.lazy import lazy
from isocost.goal.costs import Amounts, Costs, SavedCosts, take_amounts
from isocost.inputs.labels import code_type
from isocost.inputs.rows import Reads, Rows
from isocost.inputs.scores import Scores, softmax
from isocost.rule.stages.stage import Basis, LoadStage, Stage

TIE = 1e-12  # values this close, relative to their size, differ only by rounding


class SavedOffsets(Strict, frozen=True, tag="offsets"):
    offsets: list[float]
    costs: SavedCosts | None


@dataclass(frozen=True, eq=False)
class Offsets(Stage):
    """One offset for each action, added to its log score or, with `costs`, to minus its expected cost."""

    offsets: Floats
    costs: Costs | None = None

    saved_shape = SavedOffsets

    @property
    def reads(self) -> Reads:
        return Reads() if self.costs is None else self.costs.reads

    @lazy
    def scale(self) -> float:
        return 1.0 if self.costs is None else self.costs.scale

    def choose(self, values: Floats) -> Ints:
        """The first action that is best, or short of it by rounding only. Fastest on column-major values."""
        count = len(self.offsets)
        shifted = values.T + self.offsets[:, None]
        best = shifted.max(axis=0)
        tied = shifted >= best - TIE * (np.abs(best) + self.scale)
        from_last = np.arange(count - 1, -1, -1, dtype=code_type(count))
        choices: Ints = from_last[0] - (tied * from_last[:, None]).max(axis=0)
        return choices

    def values(self, basis: Basis, scores: Scores, amounts: Amounts, rows: Ints | slice) -> Floats:
        """What the offsets are added to: (rows, actions)."""
        log = basis.log_scores(scores, rows)
        if self.costs is None:
            return log
        expected = self.costs.expected(softmax(log), take_amounts(amounts, rows))
        return np.negative(expected, out=expected)

    def identity(self, basis: Basis) -> Hashable:
        return id(basis.recalibration), self.costs, self.offsets.tobytes()

    def decide(self, basis: Basis, scores: Scores, rows: Rows) -> Ints:
        amounts = {} if self.costs is None else self.costs.amounts(rows)
        decisions = np.empty(len(scores), code_type(len(self.offsets)))
        for block in scores.blocks(len(self.offsets)):
            decisions[block] = self.choose(self.values(basis, scores, amounts, block))
        return decisions

    def to_saved(self) -> SavedOffsets:
        return SavedOffsets(self.offsets.tolist(), None if self.costs is None else self.costs.to_saved())

    @classmethod
    def from_saved(cls, saved: SavedOffsets, basis: Basis, load: LoadStage) -> Self:
        classes, actions = basis.format.classes, basis.actions
        expect(
            len(saved.offsets) == len(actions) and (not basis.format.single or len(classes) == 2), "offsets"
        )
        expect(saved.costs is not None or actions == classes, "actions")
        costs = None if saved.costs is None else Costs.from_saved(saved.costs, classes, actions)
        return cls(np.array(saved.offsets), costs)
