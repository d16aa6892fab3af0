"""Decisions beside the truth, and the figures that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.errors import InputError
from isocost.goal.objectives import Objective, bind_objective, share
from isocost.goal.requirements import Proportion, is_proportion, parse_proportion
from isocost.goal.totals import count_confusion
from isocost.inputs.rows import Rows
from isocost.stats.intervals import (
    Interval,
    mean_difference_interval,
    mean_interval,
    metric_difference_interval,
    metric_interval,
    share_intervals,
)
from isocost.study.dataset import Dataset
from isocost.study.resampling import Plan

_MOST_SPLITS_MEASURED = 10_000
_SIGNED = ("mcc", "kappa", "quadratic_kappa")


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One entry for each time that a row was tested. A metric's name of None stands for the objective."""

    objective: Objective
    positive: int | None
    order: tuple[int, ...] | None
    actual: Ints
    decided: Ints
    splits: Ints
    weights: Floats | None
    units: Ints | None  # entries that are not independent: those of a group, or of a row tested again
    paid: Floats | None  # each decision's cost, if there are costs

    @classmethod
    def of(cls, rows: Dataset, plan: Plan | None, decided: Ints) -> "Outcomes":
        """For decisions in the order of ``plan.tested``; without a plan, for one decision on each row."""
        tested = np.arange(len(rows)) if plan is None else plan.tested
        splits = (
            np.zeros(len(rows), np.intp)
            if plan is None
            else np.repeat(np.arange(len(plan)), np.diff(plan.starts))
        )
        repeated = tested if np.bincount(tested).max() > 1 else None
        costs, paid = rows.objective.costs, None
        if costs is not None and costs.formulas:
            paid = costs.incurred(rows.codes, costs.amounts(Rows(len(rows), numbers=rows.data or {})))[
                tested, decided
            ]
        elif costs is not None:
            paid = costs.constant[rows.codes[tested], decided]
        weights = None if rows.weights is None else rows.weights[tested]
        if weights is not None and not weights.any():
            raise InputError("Every test row has the weight 0. Drop such rows, or give more rows a weight.")
        units = repeated if rows.groups is None else rows.groups[tested]
        return cls(
            rows.objective,
            rows.positive,
            rows.order,
            rows.codes[tested],
            decided,
            splits,
            weights,
            units,
            paid,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.objective.classes), len(self.objective.actions)

    @property
    def names_classes(self) -> bool:
        """Whether every class can be a decision, so that recall and its kin have a meaning."""
        return bool(self.objective.own_action.min() >= 0)

    @cached_property
    def counts(self) -> Floats:
        return count_confusion(self.actual, self.decided, self.weights, self.shape)

    @property
    def merit(self) -> float:
        """The objective, signed so that higher is better."""
        return -self.value("cost") if self.paid is not None else float(self.objective.merit(self.counts))

    def value(self, name: Any = None) -> float:
        measure = self._measure(name)
        if isinstance(measure, np.ndarray):
            return float(np.average(measure, weights=self.weights))
        return float(measure.value(self.counts))

    def interval(self, name: Any, confidence: float, seed: int) -> Interval:
        measure, options = self._measure(name), self._options(confidence)
        if isinstance(measure, np.ndarray):
            return mean_interval(measure, **options)
        if isinstance(measure, Proportion):
            hits, counted = self._cells(measure)
            return share_intervals(hits, counted, 2, **options)[1]
        lowest = -1.0 if measure.name in _SIGNED else 0.0
        bounds = (-np.inf, np.inf) if measure.name == "function" else (lowest, 1.0)
        return metric_interval(
            measure.value, self.actual, self.decided, self.shape, bounds=bounds, random_state=seed, **options
        )

    def gain_over(self, other: "Outcomes", confidence: float, seed: int) -> Interval:
        """The objective here, less that of other decisions on the same rows."""
        ours, theirs, options = self.by_row(), other.by_row(), self._options(confidence)
        if ours is not None and theirs is not None:
            return mean_difference_interval(theirs, ours, **options)
        return metric_difference_interval(
            self.objective.value,
            self.actual,
            other.decided,
            self.decided,
            self.shape,
            random_state=seed,
            **options,
        )

    def by_row(self) -> Array | None:
        """What each entry adds to the objective, if that is a mean over rows."""
        if self.objective.name == "accuracy" and self.objective.decided.all():
            hits: Array = self.objective.correct[self.actual, self.decided]
            return hits
        return self.paid

    def by_split(self, name: Any = None) -> Floats:
        """The metric in each split; NaN where it is undefined, as F1 is for single rows."""
        measure, count = self._measure(name), int(self.splits[-1]) + 1
        if not isinstance(measure, Objective):
            part, whole = (
                (measure, np.ones(len(measure))) if isinstance(measure, np.ndarray) else self._cells(measure)
            )
            weights = 1.0 if self.weights is None else self.weights
            parts, wholes = (np.bincount(self.splits, each * weights, count) for each in (part, whole))
            return share(parts, wholes, np.nan)
        if count == len(self.splits) or count > _MOST_SPLITS_MEASURED:
            return np.full(count, np.nan)
        starts = np.searchsorted(self.splits, np.arange(count + 1))
        return np.array([self._within(measure, slice(*starts[at : at + 2])) for at in range(count)])

    def by_class(self, confidence: float) -> dict[str, list[Interval]]:
        """Each class's recall, precision and F1."""
        own, (classes, actions) = self.objective.own_action, self.shape
        hits, options = own[self.actual] == self.decided, self._options(confidence)
        precisions = share_intervals(hits, self.decided, actions, **options)
        # F1 is 2J / (1 + J), where J is the share of hits among the rows that have the class or are given it.
        named = np.full(actions, classes)
        named[own] = np.arange(classes)
        entries = np.concatenate([np.arange(len(hits)), np.flatnonzero(~hits)])
        keys = np.concatenate([self.actual, named[self.decided[~hits]]])
        overlaps = share_intervals(hits[entries], keys, classes + 1, **self._options(confidence, entries))
        return {
            "recall": share_intervals(hits, self.actual, classes, **options),
            "precision": [precisions[action] for action in own],
            "f1": [
                Interval(_f1(each.value), _f1(each.low), _f1(each.high), confidence) for each in overlaps[:-1]
            ],
        }

    def _measure(self, name: Any) -> Floats | Proportion | Objective:
        """Each entry's cost, or a function of the confusion matrix."""
        goal = self.objective
        name = goal.name if name is None else name
        if name == "cost":
            if self.paid is None:
                raise InputError("There is no cost to report. Evaluate with a Costs as the objective.")
            return self.paid
        if isinstance(name, str) and is_proportion(name):
            return parse_proportion(name, goal, self.positive)
        if name == goal.name:
            return goal
        other = bind_objective(name, goal.classes, positive=self.positive, order=self.order)
        if (
            other.costs is not None
            or not self.names_classes
            or (goal.actions != goal.classes and other.name in _SIGNED)
        ):
            raise InputError(
                f"{other} cannot be measured on these decisions. Evaluate with it as the objective."
            )
        return replace(other, actions=goal.actions)

    def _cells(self, measure: Proportion) -> tuple[Array, Array]:
        return measure.part[self.actual, self.decided], measure.whole[self.actual, self.decided].view(
            np.uint8
        )

    def _within(self, measure: Objective, entries: slice) -> float:
        weights = None if self.weights is None else self.weights[entries]
        counts = count_confusion(self.actual[entries], self.decided[entries], weights, self.shape)
        return float(measure.value(counts)) if counts.any() else np.nan

    def _options(self, confidence: float, entries: Ints | slice = slice(None)) -> dict[str, Any]:
        weights, groups = (None if each is None else each[entries] for each in (self.weights, self.units))
        return {"weights": weights, "groups": groups, "confidence": confidence}


def _f1(overlap: float) -> float:
    return 2 * overlap / (1 + overlap)
