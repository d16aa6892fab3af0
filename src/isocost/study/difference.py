"""Whether one model did better than another on the same splits."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.base.text import printable
from isocost.stats.intervals import Interval, t_quantile
from isocost.stats.significance import (
    Significance,
    corrected_t_test,
    interval_test,
    mcnemar_test,
    paired_t_test,
    standard_error,
)
from isocost.study.result import Evaluation

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    """Two models, by name.

    Attributes
    ----------
    gain : Interval
        How much better `first` is, pooled: its objective less the other's, or the cost that it saves. The
        interval belongs to the test, and is not corrected for many comparisons.
    significance : Significance
    p_value : float
        After the correction for many comparisons.
    significant : bool
    """

    first: str
    second: str
    gain: Interval
    significance: Significance
    p_value: float
    significant: bool

    def __str__(self) -> str:
        finding = "significant" if self.significant else "not significant"
        return printable(
            f"{self.first} against {self.second}: gain {self.gain}, p = {self.p_value:.3g}, {finding}."
        )

    def reversed(self) -> "Difference":
        test = Significance(
            self.significance.test, 0.0 - self.significance.statistic, self.significance.p_value
        )
        return Difference(self.second, self.first, -self.gain, test, self.p_value, self.significant)

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first,
            "second": self.second,
            "gain": self.gain.to_dict(),
            **self.significance.to_dict(),
            "corrected_p_value": self.p_value,
            "significant": self.significant,
        }


def measure_difference(first: Evaluation, second: Evaluation, test: str) -> tuple[Interval, Significance]:
    """The gain of `first`, and the test of it."""
    sign = 1 if first.objective.maximize else -1
    by_split = sign * (first.by_split() - second.by_split())
    by_split = by_split[np.isfinite(by_split)]
    if test in ("corrected", "paper") and len(by_split) < 2:
        raise InputError(
            f"The {test} t-test needs the objective in two or more splits. Use folds, or the test 'auto'."
        )
    if test != "mcnemar" and len(by_split) > 1:
        gain = sign * (first.value - second.value)
        return _over_splits(first, 0.0 if abs(gain) <= _ROUNDING * abs(first.value) else gain, by_split, test)
    gained = first.outcomes.gain_over(second.outcomes, first.confidence, first.seed)
    gained = gained if sign > 0 else -gained
    ours, theirs = first.outcomes.by_row(), second.outcomes.by_row()
    plain_rows = first.outcomes.weights is None and first.outcomes.units is None
    if ours is not None and theirs is not None and ours.dtype == bool and plain_rows:
        return gained, mcnemar_test(int((ours & ~theirs).sum()), int((theirs & ~ours).sum()))
    if test == "mcnemar":
        raise InputError(
            "McNemar's test needs accuracy, without weights, groups or repeats. Use the test 'auto'."
        )
    return gained, interval_test(gained)


def _over_splits(
    first: Evaluation, gain: float, by_split: Floats, test: str
) -> tuple[Interval, Significance]:
    overlap = 0.0 if test == "paper" else first.plan.test_to_train
    reach = standard_error(by_split, overlap) * float(t_quantile(len(by_split) - 1, first.confidence))
    found = (
        paired_t_test(by_split, one_sided=True) if test == "paper" else corrected_t_test(by_split, overlap)
    )
    return Interval(gain, gain - reach, gain + reach, first.confidence), found
