"""What a rule is judged by. Every metric takes confusion matrices shaped (..., classes, actions)."""

from collections.abc import Callable
from dataclasses import field
from typing import Any, ClassVar

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.errors import InputError
from isocost.base.lazy import lazy
from isocost.base.records import record
from isocost.goal.costs import MAX_COST, Costs
from isocost.goal.parsing.measures import MeasureCells, Measures
from isocost.inputs.labels import Label, LabelIndex

_MOST_PROBED_CELLS = 1_600  # the metric is worked out once for each cell
_PROBE = 0.01


def share(part: Any, whole: Any, undefined: float = 0.0) -> Floats:
    """part / whole, or `undefined` where the whole is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.asarray(np.divide(part, whole))
    np.copyto(shares, undefined, where=whole == 0)
    return shares


def weighted_sum(confusion: Floats, table: Floats | Flags) -> Floats:
    """The sum over cells of confusion × table, for each matrix of a stack."""
    total: Floats = confusion.reshape(*confusion.shape[:-2], table.size) @ table.ravel().astype(np.float64)
    return total


@record
class Objective:
    """A metric over the confusion matrix of sorted `classes` and sorted `actions`.

    The searches use its form: `loss_table` if it adds up over rows, `ratio_tables` if it is a ratio of two
    such sums. Both take the total weight of each class, which no rule can change.
    """

    name: str  # as `bind_objective` takes it
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    costs: Costs | None = field(default=None, kw_only=True)  # its own, or else those of mistakes, if any
    unpriced: int | None = field(default=None, kw_only=True)  # a reject option that is free among real costs

    title: ClassVar[str] = ""
    maximize: ClassVar[bool] = True

    def __str__(self) -> str:
        return self.title or self.name

    def value(self, confusion: Floats) -> Floats:
        raise NotImplementedError

    def merit(self, confusion: Floats) -> Floats:
        """The value, signed so that higher is better."""
        return self.value(confusion) if self.maximize else -self.value(confusion)

    def loss_table(self, totals: Floats) -> Floats | None:
        """A (classes, actions) table whose sum over the rows is to be made least."""
        return None

    def ratio_tables(self, totals: Floats) -> tuple[Floats, Floats] | None:
        """Two such tables, the ratio of whose sums is the value."""
        return None

    def slopes(self, confusion: Floats) -> Floats:
        """What a row in each cell adds to the merit, up to a common factor and a constant for each class.

        All are zero if that cannot be told.
        """
        totals = confusion.sum(axis=1)
        if (loss := self.loss_table(totals)) is not None:
            return -loss
        if (ratio := self.ratio_tables(totals)) is not None:
            return ratio[0] - float(self.value(confusion)) * ratio[1]
        if confusion.size > _MOST_PROBED_CELLS:
            return np.zeros(confusion.shape)
        # Move a little of each class's weight to each action in turn, and see what the metric does.
        codes, probes = np.arange(len(totals)), np.broadcast_to(confusion, confusion.shape * 2).copy()
        probes[codes, :, codes] += _PROBE * (
            totals[:, None, None] * np.eye(len(self.actions)) - confusion[:, None]
        )
        merits = self.merit(probes)
        if not np.isfinite(merits).all():
            return np.zeros(confusion.shape)
        return share(merits - merits.max(axis=1, keepdims=True), totals[:, None])

    @property
    def needs_limit(self) -> bool:
        """Whether it is best at an extreme, so that the rule without requirements is none to compare with."""
        leaves_rows_free = self.unpriced is not None or (
            isinstance(self, Accuracy) and self.costs is not None
        )
        return leaves_rows_free or isinstance(self, OneSided)

    @lazy
    def barred(self) -> Floats:
        """What the default rule adds to each action's cost. A free reject option would get every row."""
        return np.where(np.arange(len(self.actions)) == self.unpriced, MAX_COST, 0.0)

    @lazy
    def default_costs(self) -> Costs | None:
        """What the default rule minimises, if anything."""
        if self.costs is None or self.unpriced is None:
            return self.costs
        return self.costs.with_constant(self.costs.constant + self.barred)

    @lazy
    def measures(self) -> Measures:
        return Measures(self.classes, self.actions, self.correct)

    @lazy
    def own_action(self) -> Ints:
        """The action that names each class, or -1."""
        places = map(LabelIndex(self.actions).find, self.classes)
        return np.array([-1 if place is None else place for place in places])

    @lazy
    def correct(self) -> Flags:
        """The cells in which the action names the actual class."""
        correct: Flags = self.own_action[:, None] == np.arange(len(self.actions))
        return correct

    @lazy
    def decided(self) -> Flags:
        """The cells in which the action names any class."""
        decided: Flags = self.correct | self.correct.any(axis=0)
        return decided

    def _margins(self, confusion: Floats) -> tuple[Floats, Floats, Floats]:
        """For each class: its hits, its rows, and the rows given its name."""
        hits = confusion[..., np.arange(len(self.classes)), self.own_action]
        predicted = np.einsum("...ca->...a", confusion)[..., self.own_action]
        return hits, np.einsum("...ca->...c", confusion), predicted


class Accuracy(Objective):
    """Among the rows decided, if some can be rejected."""

    def value(self, confusion: Floats) -> Floats:
        return share(weighted_sum(confusion, self.correct), weighted_sum(confusion, self.decided))

    def loss_table(self, totals: Floats) -> Floats | None:
        return 1.0 - self.correct if self.actions == self.classes else None

    def ratio_tables(self, totals: Floats) -> tuple[Floats, Floats] | None:
        return None if self.actions == self.classes else (1.0 * self.correct, 1.0 * self.decided)


class BalancedAccuracy(Objective):
    title = "balanced accuracy"

    def value(self, confusion: Floats) -> Floats:
        hits, actual, _ = self._margins(confusion)
        return share(share(hits, actual).sum(axis=-1), (actual > 0).sum(axis=-1))

    def loss_table(self, totals: Floats) -> Floats:
        return ~self.correct * share(totals.sum() / np.count_nonzero(totals), totals)[:, None]


class Youden(BalancedAccuracy):
    """Sensitivity + specificity - 1. With more classes, balanced accuracy rescaled so that chance is 0."""

    title = "Youden's index"

    def value(self, confusion: Floats) -> Floats:
        present = (confusion.sum(axis=-1) > 0).sum(axis=-1)
        return share(present * super().value(confusion) - 1, present - 1)

    def loss_table(self, totals: Floats) -> Floats:
        present = int(np.count_nonzero(totals))
        return super().loss_table(totals) * (present / max(present - 1, 1))


@record
class OneSided(Objective):
    """A measure such as recall, which is best at an extreme unless a requirement limits it."""

    cells: MeasureCells

    def __str__(self) -> str:
        return self.cells.name

    def value(self, confusion: Floats) -> Floats:
        return share(weighted_sum(confusion, self.cells.part), weighted_sum(confusion, self.cells.whole))

    def loss_table(self, totals: Floats) -> Floats | None:
        part, whole = self.cells.part, self.cells.whole
        if (whole != whole[:, :1]).any():
            return None
        return (whole & ~part) * share(totals.sum(), totals @ whole[:, 0])

    def ratio_tables(self, totals: Floats) -> tuple[Floats, Floats] | None:
        return (1.0 * self.cells.part, 1.0 * self.cells.whole) if self.loss_table(totals) is None else None


class Coverage(Objective):
    def value(self, confusion: Floats) -> Floats:
        return share(weighted_sum(confusion, self.decided), confusion.sum(axis=(-2, -1)))

    def loss_table(self, totals: Floats) -> Floats:
        return 1.0 - self.decided


class MeanCost(Objective):
    """Where costs vary by row, this is their constant part only: `Problem.measure` adds the rest."""

    title = "cost per row"
    maximize = False

    def value(self, confusion: Floats) -> Floats:
        assert self.costs is not None
        return share(weighted_sum(confusion, self.costs.constant), np.einsum("...ca->...", confusion))

    def loss_table(self, totals: Floats) -> Floats:
        assert self.costs is not None
        return self.costs.constant


@record
class FBeta(Objective):
    beta: float
    positive: int

    def __str__(self) -> str:
        return f"F{self.beta:g} for class {self.classes[self.positive]}"

    def value(self, confusion: Floats) -> Floats:
        return share(weighted_sum(confusion, self._tables[0]), weighted_sum(confusion, self._tables[1]))

    def ratio_tables(self, totals: Floats) -> tuple[Floats, Floats]:
        return self._tables

    @lazy
    def _tables(self) -> tuple[Floats, Floats]:
        actual = (np.arange(len(self.classes)) == self.positive)[:, None]
        flagged = self.correct[self.positive]
        return (1 + self.beta**2) * (actual & flagged), self.beta**2 * actual + flagged


class MacroF1(Objective):
    """The mean F1 of the classes that occur or are predicted, as in scikit-learn."""

    title = "macro-F1"

    def value(self, confusion: Floats) -> Floats:
        hits, actual, predicted = self._margins(confusion)
        return share(share(2 * hits, actual + predicted).sum(axis=-1), (actual + predicted > 0).sum(axis=-1))

    def slopes(self, confusion: Floats) -> Floats:
        sizes = confusion.sum(axis=1) @ self.correct + confusion.sum(axis=0)
        half_f1 = share((confusion * self.correct).sum(axis=0), sizes)
        return (self.correct - half_f1) * share(1.0, sizes)


class WeightedF1(MacroF1):
    """Each class's F1 counts as much as the class has rows."""

    title = "weighted F1"

    def value(self, confusion: Floats) -> Floats:
        hits, actual, predicted = self._margins(confusion)
        return share((actual * share(2 * hits, actual + predicted)).sum(axis=-1), actual.sum(axis=-1))

    def slopes(self, confusion: Floats) -> Floats:
        slopes: Floats = super().slopes(confusion) * (confusion.sum(axis=1) @ self.correct)
        return slopes


class Matthews(Objective):
    title = "MCC"

    def value(self, confusion: Floats) -> Floats:
        hits, actual, predicted = self._margins(confusion)
        total = actual.sum(axis=-1, keepdims=True)
        hits, actual, predicted = (share(counts, total) for counts in (hits, actual, predicted))
        spreads = [np.maximum((mix * (1 - mix)).sum(axis=-1), 0.0) for mix in (actual, predicted)]
        spread = spreads[0] * spreads[1] * (np.minimum(*spreads) > 1e-13)  # rounding of a one-class mix
        return share((hits - actual * predicted).sum(axis=-1), np.sqrt(spread))

    def slopes(self, confusion: Floats) -> Floats:
        actual, decided = (confusion.sum(axis=axis) / confusion.sum() for axis in (1, 0))
        spreads = share(1 - actual @ actual, max(1 - decided @ decided, 1e-3))
        slopes: Floats = self.correct - actual + self.value(confusion) * np.sqrt(spreads) * decided
        return slopes


@record
class Kappa(Objective):
    disagreement: Floats

    def __str__(self) -> str:
        return self.name.replace("_", " ")

    def value(self, confusion: Floats) -> Floats:
        _, actual, predicted = self._margins(confusion)
        chance = share(((actual @ self.disagreement) * predicted).sum(axis=-1), actual.sum(axis=-1))
        return share(chance - weighted_sum(confusion, self.disagreement), chance)

    def ratio_tables(self, totals: Floats) -> tuple[Floats, Floats]:
        chance = np.broadcast_to(totals @ self.disagreement / totals.sum(), self.disagreement.shape)
        return chance - self.disagreement, chance.copy()


@record
class UserFunction(Objective):
    function: Callable[[Floats], float]
    order: tuple[int, ...]

    def __str__(self) -> str:
        return str(getattr(self.function, "__name__", self.name)).replace("<lambda>", "your function")

    @lazy
    def _cells(self) -> tuple[Ints, Ints]:
        rows = np.array(self.order)
        return rows[:, None], np.concatenate([self.own_action[rows], np.flatnonzero(~self.decided[0])])

    def value(self, confusion: Floats) -> Floats:
        matrices = confusion.reshape(-1, *confusion.shape[-2:])[:, self._cells[0], self._cells[1]]
        with np.errstate(divide="ignore", invalid="ignore"):
            results = [self.function(matrix) for matrix in matrices]
        try:
            return np.array(results, dtype=np.float64).reshape(confusion.shape[:-2])
        except (TypeError, ValueError):
            raise InputError(f"The objective must return one number; got {results[0]!r}.") from None

    def merit(self, confusion: Floats) -> Floats:
        value = self.value(confusion)
        return np.where(np.isnan(value), -np.inf, value)
