"""Getting scores out of any scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.inputs.labels import Label, LabelIndex

_METHODS = ("predict_proba", "predict_log_proba", "decision_function")
_ROWS_PROBED = 16


@dataclass(frozen=True)
class Response:
    """Scores with a column for each class, as probabilities or on the log scale."""

    values: Floats
    kind: str

    def as_kind(self, kind: str) -> Floats:
        with np.errstate(divide="ignore"):
            return self.values if kind == self.kind else np.log(self.values)


def check_scorer(estimator: Any) -> None:
    if not any(hasattr(estimator, method) for method in _METHODS):
        raise InputError(
            f"{type(estimator).__name__} gives no scores. It needs one of {', '.join(_METHODS)}."
        )


def best_response(estimator: Any, X: Any, classes: Sequence[Label]) -> Response:
    """Probabilities, unless there are none or some have rounded to 0 where the log scores have not."""
    if hasattr(estimator, "predict_proba"):
        probabilities = np.asarray(estimator.predict_proba(X))
        if not _underflows(estimator, X, probabilities):
            return Response(align_columns(probabilities, estimator, classes, 0.0), "probability")
    return Response(scores_of(estimator, X, classes, "logit"), "logit")


def scores_of(estimator: Any, X: Any, classes: Sequence[Label], kind: str) -> Floats:
    """The scores of one kind. A class that the estimator never saw has probability zero."""
    if kind == "probability":
        return align_columns(estimator.predict_proba(X), estimator, classes, 0.0)
    if hasattr(estimator, "predict_log_proba"):
        with np.errstate(divide="ignore"):
            return align_columns(estimator.predict_log_proba(X), estimator, classes, -np.inf)
    margins = np.asarray(estimator.decision_function(X))
    margins = np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins
    return align_columns(margins, estimator, classes, -np.inf)


def _underflows(estimator: Any, X: Any, probabilities: Floats) -> bool:
    if probabilities.all() or not hasattr(estimator, "predict_log_proba"):
        return False
    rows = (probabilities == 0).any(axis=1).nonzero()[0][:_ROWS_PROBED]
    with np.errstate(divide="ignore"):
        log = np.asarray(estimator.predict_log_proba(_safe_indexing(X, rows)))
    return bool(np.isfinite(log[probabilities[rows] == 0]).any())


def align_columns(given: Any, estimator: Any, classes: Sequence[Label], absent: float) -> Floats:
    values, index = np.asarray(given), LabelIndex(classes)
    columns = [index.require(label, "A class of the estimator") for label in estimator.classes_]
    if values.shape[1:] != (len(columns),) or (
        getattr(estimator, "decision_function_shape", "") == "ovo" and len(columns) > 2
    ):
        raise InputError(
            f"{type(estimator).__name__} does not give one score for each class. "
            'For a support vector machine, set decision_function_shape="ovr".'
        )
    if columns == list(range(len(classes))):
        return values
    aligned = np.full((len(values), len(classes)), absent)
    aligned[:, columns] = values
    return aligned
