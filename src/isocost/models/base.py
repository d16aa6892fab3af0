"""What isocost's own classifiers share: targets, columns and saving."""

from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.atomic import FilePath
from isocost.estimators.examples import read_target
from isocost.estimators.own import Model, save_model
from isocost.inputs.labels import label_array
from isocost.models.columns.encoding import Columns, Encoded


class TableClassifier(Model):
    """A classifier that takes numbers, text and blanks as they come."""

    classes_: Array
    columns_: Columns

    def predict_proba(self, X: Any) -> Floats:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The most probable class of each row. A tie goes to the class that sorts first."""
        best: Ints = self.predict_proba(X).argmax(axis=1)
        return self.classes_.take(best)

    def save(self, path: FilePath) -> None:
        """Write the fitted model as versioned JSON, which `isocost.load` reads."""
        self._check_fitted()
        save_model(self, None, path)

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

    def _encode(self, X: Any) -> Encoded:
        self._check_fitted()
        return self.columns_.encode(X, type(self).__name__)
