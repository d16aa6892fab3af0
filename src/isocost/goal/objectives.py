"""What a rule is judged by. Every metric takes confusion matrices shaped (..., classes, actions)."""

import inspect
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.errors import InputError, Option
from isocost.base.lazy import lazy
from isocost.base.text import listing
from isocost.goal.costs import Costs
from isocost.goal.parsing.measures import Cells, Measures, measure_name, split_measure
from isocost.inputs.labels import Label, LabelIndex

_MOST_PROBED_CELLS = 1_600  # the metric is worked out once for each cell
_PROBE = 0.01


def share(part: Any, whole: Any, undefined: float = 0.0) -> Floats:
    """part / whole, or `undefined` where the whole is zero."""
    if isinstance(part, float) and isinstance(whole, float):
        return np.array(part / whole if whole else undefined)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = np.asarray(np.divide(part, whole))
    np.copyto(shares, undefined, where=whole == 0)
    return shares


def weighted_sum(confusion: Floats, table: Floats | Flags) -> Floats:
    """The sum over cells of confusion × table, for each matrix of a stack."""
    total: Floats = confusion.reshape(*confusion.shape[:-2], table.size) @ table.ravel().astype(np.float64)
    return total


@dataclass(frozen=True, eq=False)
class Objective:
    """A metric over the confusion matrix of sorted `classes` and sorted `actions`.

    The searches use its form: `loss_table` if it adds up over rows, `ratio_tables` if it is a ratio of two
    such sums. Both take the total weight of each class, which no rule can change.
    """

    name: str  # as `bind_objective` takes it
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    costs: Costs | None = field(default=None, kw_only=True)  # what the default rule minimises, if anything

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
        return np.broadcast_to(self.correct.any(axis=0), self.correct.shape)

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


@dataclass(frozen=True, eq=False)
class OneSided(Objective):
    """A measure such as recall, which is best at an extreme unless a requirement limits it."""

    cells: Cells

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


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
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


_FEW_CLASSES = 100
_PLAIN = {
    "accuracy": Accuracy,
    "balanced_accuracy": BalancedAccuracy,
    "coverage": Coverage,
    "macro_f1": MacroF1,
    "mcc": Matthews,
    "weighted_f1": WeightedF1,
    "youden": Youden,
}
_ALIASES = {
    "f1_macro": "macro_f1",
    "f1_weighted": "weighted_f1",
    "youden_index": "youden",
    "youden_j": "youden",
    "informedness": "youden",
    "matthews_corrcoef": "mcc",
    "cohen_kappa": "kappa",
    "qwk": "quadratic_kappa",
}
_RANKING = re.compile(r"(roc_|pr_)?auc.*|average_precision|(neg_)?(log_?loss|brier.*)|cross_entropy")
_ONE_SIDED = ("recall", "sensitivity", "specificity", "precision", "npv")


def bind_objective(
    objective: Any,
    classes: tuple[Label, ...],
    *,
    positive: int | None = None,
    order: Sequence[int] | None = None,
    reject: Label | None = None,
    reject_cost: float | None = None,
) -> Objective:
    """Turn a name, a `Costs` or a function into an `Objective` over the sorted `classes`.

    `order` lists the codes in the order that the user declared, if they did.
    """
    if isinstance(objective, str) and reject is None and reject_cost is None and len(classes) <= _FEW_CLASSES:
        return _named(objective, positive, None if order is None else tuple(order), *classes)
    return _bind(objective, classes, positive, order, reject, reject_cost)


@lru_cache(maxsize=32, typed=True)
def _named(objective: str, positive: int | None, order: tuple[int, ...] | None, *classes: Label) -> Objective:
    """Cross-validation binds one objective hundreds of times."""
    return _bind(objective, classes, positive, order, None, None)


def _bind(
    objective: Any,
    classes: tuple[Label, ...],
    positive: int | None,
    order: Sequence[int] | None,
    reject: Label | None,
    reject_cost: float | None,
) -> Objective:
    name = _name(objective)
    if reject is None and (reject_cost is not None or name == "coverage"):
        reject = "reject"
    costs = _costs(objective, name, classes, reject, reject_cost)
    actions = classes if costs is None else costs.actions
    if costs is not None and (name == "cost" or reject_cost is not None):
        return MeanCost("cost", classes, actions, costs=costs)
    if name == "function":
        return UserFunction(
            name, classes, actions, objective, tuple(order or range(len(classes))), costs=costs
        )
    if measure_name(name) in _ONE_SIDED:
        cells = Objective(name, classes, actions).measures.cells(name, positive)
        return OneSided(name, classes, actions, cells, costs=costs)
    if reject is not None and name in ("balanced_accuracy", "youden", "mcc", "kappa", "quadratic_kappa"):
        raise InputError(f"{name} has no meaning for rejected rows. Use accuracy, coverage, F1 or costs.")
    if name in _PLAIN:
        return _PLAIN[name](name, classes, actions, costs=costs)
    if name.endswith("kappa"):
        disagreement = 1 - np.eye(len(classes)) if name == "kappa" else _squared_steps(classes, order)
        return Kappa(name, classes, actions, disagreement)
    if positive is None:
        raise InputError(
            f"{name} is about one class: set ",
            Option("positive"),
            f" to one of {listing(classes)}, or use macro_f1 for all.",
        )
    return FBeta(name, classes, actions, float(name[1:]), positive, costs=costs)


def _name(objective: Any) -> str:
    if isinstance(objective, Costs):
        return "cost"
    if callable(objective):
        _check_takes_one_argument(objective)
        return "function"
    name = re.sub(r"[- ]", "_", objective.strip().lower()) if isinstance(objective, str) else ""
    name = _ALIASES.get(name, name)
    beta = re.fullmatch(r"f([0-9]{1,3}(\.[0-9]{1,6})?)", name)
    if name in _PLAIN or name in ("kappa", "quadratic_kappa") or (beta and float(beta[1]) > 0):
        return name
    if _RANKING.fullmatch(name):
        raise InputError(
            f"{objective} judges the scores themselves, so no threshold or decision rule can change it. "
            "Choose a measure of decisions, such as accuracy, f1 or costs."
        )
    if measure_name(name) in _ONE_SIDED:
        split_measure(objective)  # refuses stray brackets
        return str(objective).strip()
    if name.partition("[")[0] in ("fpr", "fnr"):
        raise InputError(f"For the least {objective}, ask for the highest specificity or recall.")
    raise InputError(
        f"objective must be one of {', '.join(_PLAIN)}, f1, f2 (any beta), kappa, quadratic_kappa, a Costs, "
        f"a function of the confusion matrix or, under a requirement, {', '.join(_ONE_SIDED)}; "
        f"got {objective!r}."
    )


def _check_takes_one_argument(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(
            "An objective function takes one argument, the confusion matrix. For a metric of scikit-learn, "
            'give its name, such as "f1".'
        ) from None
    except ValueError:  # some built-in functions have no signature
        pass


def _costs(
    objective: Any, name: str, classes: tuple[Label, ...], reject: Label | None, reject_cost: Any
) -> Costs | None:
    if reject is None:
        return objective.aligned(classes) if name == "cost" else None
    if reject_cost is None and name == "cost":
        raise InputError("With costs, a reject option needs its ", Option("reject_cost"), ".")
    if reject_cost is not None and name not in ("accuracy", "cost"):
        raise InputError(
            Option("reject_cost"), f" goes with accuracy (a mistake costs 1) or costs, not with {name}."
        )
    if reject_cost is not None and not (isinstance(reject_cost, Real) and math.isfinite(reject_cost)):
        raise InputError(Option("reject_cost"), f" must be a number; got {reject_cost!r}.")
    base = objective if name == "cost" else Costs(1 - np.eye(len(classes)), classes)
    # Without a price, rejecting costs as much as a mistake, so the default rule never does it.
    return base.with_action(reject, 1.0 if reject_cost is None else float(reject_cost)).aligned(classes)


def _squared_steps(classes: tuple[Label, ...], order: Sequence[int] | None) -> Floats:
    if order is None and any(isinstance(label, str) for label in classes):
        raise InputError(
            "quadratic_kappa needs the classes' order. Pass ", Option("classes", ...), ", from low to high."
        )
    grades = np.array(classes if order is None else np.argsort(order), dtype=np.float64)
    return ((grades[:, None] - grades) / np.ptp(grades)) ** 2
