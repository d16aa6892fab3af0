"""The classifier that looks at no column."""

from typing import Any, Self

import numpy as np

from isocost.base.arrays import Floats
from isocost.estimators.examples import count_rows
from isocost.inputs.frames import row_weights
from isocost.models.base import TableClassifier


class Majority(TableClassifier):
    """Gives every row the classes' `priors`, or else their training shares."""

    def __init__(self, priors: dict[Any, float] | None = None) -> None:
        self.priors = priors

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._codes = self._learn_classes(y, count_rows(X))
        self._totals = np.bincount(self._codes, row_weights(sample_weight, len(self._codes))).astype(float)
        if self.priors is not None:
            self._totals = np.array([self.priors[label] for label in self.classes_.tolist()]) + 1e-300
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.tile(self._totals / self._totals.sum(), (count_rows(X), 1))

    def leave_one_out_proba(self, X: Any, y: Any, sample_weight: Any = None) -> Floats | None:
        rows = len(self.fit(X, y, sample_weight)._codes)
        totals = np.tile(self._totals, (rows, 1))
        if self.priors is None:
            totals[np.arange(rows), self._codes] -= 1 if sample_weight is None else sample_weight
        left = totals.sum(axis=1, keepdims=True)
        return totals / left if left.all() else None
