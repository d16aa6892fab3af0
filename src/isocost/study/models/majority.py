"""The classifier that looks at no column."""

from typing import Any, Self

import numpy as np

from isocost.base.arrays import Array, Floats
from isocost.inputs.frames import row_weights
from isocost.models.base import TableClassifier
from isocost.study.dataset import count_rows


class Majority(TableClassifier):
    """Gives every row the classes' training shares. It can leave one out without refitting."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._codes = self._learn_classes(y, count_rows(X))
        self._totals = np.bincount(self._codes, row_weights(sample_weight, len(self._codes))).astype(float)
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.tile(self._totals / self._totals.sum(), (count_rows(X), 1))

    def predict(self, X: Any) -> Array:
        return self.classes_[[self._totals.argmax()]].repeat(count_rows(X))

    def leave_one_out_proba(self, X: Any, y: Any, sample_weight: Any = None) -> Floats | None:
        rows = len(self.fit(X, y, sample_weight)._codes)
        totals = np.tile(self._totals, (rows, 1))
        totals[np.arange(rows), self._codes] -= 1 if sample_weight is None else sample_weight
        left = totals.sum(axis=1, keepdims=True)
        return totals / left if left.all() else None
