"""The part of a rule that decides. A stage may hold other stages."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeAlias

from isocost.base.arrays import Floats, Ints
from isocost.base.envelope import Strict
from isocost.goal.costs import Costs
from isocost.goal.goal import Goal
from isocost.inputs.labels import Label
from isocost.inputs.rows import Reads, Rows
from isocost.inputs.scores import ScoreFormat, Scores
from isocost.rule.recalibration import Recalibration

# Turns the saved form of an inner stage into that stage.
LoadStage: TypeAlias = Callable[[Any], "Stage"]


@dataclass(frozen=True, eq=False, repr=False)
class Basis:
    """What all the stages of one rule share."""

    goal: Goal
    floor: float  # stands in for log 0
    recalibration: Recalibration | None

    @property
    def format(self) -> ScoreFormat:
        return self.goal.format

    @property
    def actions(self) -> tuple[Label, ...]:
        """The possible decisions, sorted. A tie goes to the first."""
        return self.goal.objective.actions

    @property
    def costs(self) -> Costs | None:
        """The costs that the default rule minimises."""
        return self.goal.objective.costs

    def log_scores(self, scores: Scores, rows: Ints | slice) -> Floats:
        log = scores.log(self.floor, rows)
        return log if self.recalibration is None else self.recalibration.apply(log)


class Stage(ABC):
    saved_shape: ClassVar[type[Strict]]  # a tagged struct
    row_by_row: ClassVar[bool] = True  # whether a row's decision depends on no other row

    @property
    def reads(self) -> Reads:
        """The columns that it needs beside the scores."""
        return Reads()

    def identity(self, basis: Basis) -> Hashable:
        """Equal only for stages that decide alike."""
        return id(basis.recalibration), id(self)

    @abstractmethod
    def decide(self, basis: Basis, scores: Scores, rows: Rows) -> Ints:
        """Each row's decision, as a position in the actions. It never looks at the labels."""

    @abstractmethod
    def to_saved(self) -> Strict: ...

    @classmethod
    @abstractmethod
    def from_saved(cls, saved: Any, basis: Basis, load: LoadStage) -> Self:
        """Parts that do not fit each other raise an `InputError`."""
