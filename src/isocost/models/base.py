"""What isocost's own classifiers share: targets, scikit-learn's conventions and saving."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning, NotFittedError

from isocost.base.arrays import Array, Ints
from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.inputs.frames import check_length
from isocost.inputs.labels import Label, encode_labels, label_array
from isocost.models.columns.encoding import Columns, Encoded


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that takes numbers, text and blanks as they come."""

    classes_: Array
    columns_: Columns

    def save(self, path: FilePath) -> None:
        """Write the fitted model as versioned JSON, which `isocost.load` reads."""
        from isocost.models.saved import save_model  # it imports every model

        save_model(self, path)

    def _learn_classes(self, y: Any, rows: int) -> Ints:
        """Set `classes_`, and return each row's position in it."""
        labels, codes = read_target(y, rows)
        self.classes_ = label_array(labels)
        return codes

    def _keep_columns(self, columns: Columns) -> None:
        self.columns_ = columns
        self.n_features_in_ = len(columns.names)
        if columns.named:
            self.feature_names_in_ = np.array(columns.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _check_fitted(self) -> None:
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _encode(self, X: Any) -> Encoded:
        self._check_fitted()
        return self.columns_.encode(X, type(self).__name__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags


def read_target(y: Any, rows: int) -> tuple[tuple[Label, ...], Ints]:
    """The sorted classes and each row's position among them. The wording follows scikit-learn's checks."""
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. It was flattened."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    labels, codes = encode_labels(y)
    check_length(codes, "y", rows)
    if fractions := [label for label in labels if isinstance(label, float) and not label.is_integer()]:
        raise InputError(
            f"Unknown label type: y is continuous, with values such as {fractions[0]!r}. "
            "Give classes, as text or whole numbers."
        )
    return labels, codes
