"""Nearest neighbours on numbers, categories, ordered categories and blanks."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.envelope import Strict
from isocost.base.errors import InputError, check_choice
from isocost.inputs.aliases import Column
from isocost.inputs.labels import Label, distinct_labels, label_array, sort_labels
from isocost.models.base import TableClassifier
from isocost.models.columns.encoding import Columns, ColumnTypes, learn_columns
from isocost.models.knn.explanation import Neighbours
from isocost.models.knn.points import TrainingRows, Voting, as_values, learn_distance


class SavedKNN(Strict, frozen=True):
    n_neighbors: int
    weights: Literal["uniform", "distance"]
    ranges: dict[str, tuple[float, float]]
    column_weights: dict[str, float]
    classes: list[Label]
    columns: Columns
    row_classes: list[int]
    rows: list[list[float | None]]  # in the order of `columns.used`; a category is its position


class MixedKNN(TableClassifier):
    """The k nearest training rows vote. The distance is a weighted sum of one local distance per column.

    The local distance is ``|a - b| / range`` for numbers, the same on ranks for ordered categories, and 0
    or 1 for other categories and constant columns. A blank on either side gives 1. Rows that tie for the
    last places share them equally, so the order of the rows never matters.

    Parameters
    ----------
    n_neighbors : int
        With fewer training rows than this, all of them vote.
    weights : {"uniform", "distance"}
        One vote for each neighbour, or 1 / distance. Then, if any rows are at distance 0, only they vote.
    ranges : dict, optional
        ``{column: (low, high)}``, instead of the training range. Values outside a range are not clipped.
    column_weights : dict, optional
        ``{column: weight}``. Other columns have weight 1.
    column_types : dict, optional
        ``{column: "number" | "category" | "ignore" | [values in order]}``.

    Examples
    --------
    >>> rows = [[2, "grey"], [4, "grey"], [2, "white"], [10, "black"]]
    >>> model = MixedKNN(3, ranges={0: (0, 10)}, column_types={1: ["white", "grey", "black"]})
    >>> model = model.fit(rows, ["clean", "clean", "tainted", "tainted"])
    >>> print(model.explain([[8, "white"]]))
    Row 0: clean, with 2 of 3 votes.
    neighbour  class    distance  vote
    2          tainted       0.6     1
    1          clean         0.9     1
    0          clean         1.1     1
    """

    saved_kind, saved_shape = "knn", SavedKNN
    free_parameters = frozenset({"n_neighbors", "weights"})  # those that `predict_proba_each` can vary

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Literal["uniform", "distance"] = "uniform",
        ranges: Mapping[Any, tuple[Any, Any]] | None = None,
        column_weights: Mapping[Any, float] | None = None,
        column_types: ColumnTypes | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.ranges = ranges
        self.column_weights = column_weights
        self.column_types = column_types

    def fit(self, X: Any, y: Column) -> Self:
        """Keep a copy of the rows of a frame or array, and learn each column's range."""
        self._voting({})
        columns, rows = learn_columns(X, self.column_types)
        self._keep_rows(columns, as_values(columns, rows), self._learn_classes(y, len(rows)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the votes, in the order of `classes_`."""
        return self.predict_proba_each(X, [{}])[0]

    def predict_proba_each(self, X: Any, settings: Sequence[Mapping[str, Any]]) -> list[Floats]:
        """`predict_proba` for each setting, such as ``{"n_neighbors": 3}``, from one neighbour search."""
        queries = self._values(X)
        return self._rows.shares(queries, [self._voting(setting) for setting in settings])

    def leave_one_out_proba(self, X: Any, y: Column, sample_weight: Column | None = None) -> Floats | None:
        """Fit, and give each row the probabilities that a fit without that row would give it."""
        if sample_weight is not None:
            raise InputError("MixedKNN takes no row weights. Repeat the rows instead.")
        each = self.leave_one_out_proba_each(X, y, [{}])
        return None if each is None else each[0]

    def leave_one_out_proba_each(
        self, X: Any, y: Column, settings: Sequence[Mapping[str, Any]]
    ) -> list[Floats] | None:
        """`leave_one_out_proba` for each setting, from one neighbour search. None for a single row."""
        if len(self.fit(X, y)._rows.values) < 2:
            return None
        return self._rows.left_out_shares([self._voting(setting) for setting in settings], self._learned)

    def kneighbors(self, X: Any, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances to the nearest training rows, and their positions, both shaped (rows, k).

        Of rows at the same distance, the first are given. `explain` lists all that vote.
        """
        queries = self._values(X)
        k = self._voting({} if n_neighbors is None else {"n_neighbors": n_neighbors}).k
        distances, positions = self._rows.nearest(queries, k)
        return (distances, positions) if return_distance else positions

    def explain(self, X: Any) -> Neighbours:
        """Each row's neighbours, with their distances, classes and votes."""
        queries = self._values(X)
        return Neighbours(self.classes_, *self._rows.voters(queries, self._voting({})))

    def to_saved(self, kept: slice = slice(None)) -> SavedKNN:
        rows, voting, names = self._rows, self._voting({}), self.columns_.used
        return SavedKNN(
            voting.k,
            self.weights,
            self._declared_ranges,
            {name: w for name, w in zip(names, rows.distance.weights.tolist(), strict=True) if w != 1},
            self.classes_.tolist(),
            self.columns_,
            rows.classes[kept].tolist(),
            np.where(np.isnan(rows.values[kept]), np.array(None), rows.values[kept]).tolist(),
        )

    @classmethod
    def from_saved(cls, saved: SavedKNN, rows: tuple[Floats, Ints] | None = None) -> Self:
        """`rows` are the training rows' values and classes, if they were not saved with the rest."""
        model = cls(
            saved.n_neighbors,
            weights=saved.weights,
            ranges=saved.ranges or None,
            column_weights=saved.column_weights or None,
            column_types=saved.columns.declared(),
        )
        model._voting({})
        classes, width = distinct_labels(saved.classes, "classes"), len(saved.columns.used)
        used = set(saved.row_classes if rows is None else np.unique(rows[1]).tolist())
        if not classes or classes != sort_labels(classes) or used != set(range(len(classes))):
            raise InputError("the rows' classes do not match the list of classes")
        if len(saved.rows) != len(saved.row_classes) or any(len(row) != width for row in saved.rows):
            raise InputError("the rows do not match the columns")
        model.classes_ = label_array(classes)
        model._keep_rows(
            saved.columns, *rows or (np.array(saved.rows, dtype=np.float64), np.array(saved.row_classes))
        )
        return model

    def _keep_rows(self, columns: Columns, values: Floats, classes: Ints) -> None:
        distance, self._declared_ranges = learn_distance(columns, values, self.ranges, self.column_weights)
        self._keep_columns(columns)
        self._rows = TrainingRows(values, classes, len(self.classes_), distance)

    @property
    def _learned(self) -> list[int]:
        """The columns whose range comes from the training rows."""
        return [
            place for place, name in enumerate(self.columns_.numeric) if name not in self._declared_ranges
        ]

    def _values(self, X: Any) -> Floats:
        rows = self._encode(X)
        return as_values(self.columns_, rows)

    def _voting(self, setting: Mapping[str, Any]) -> Voting:
        for name in setting:
            check_choice("A parameter that varies without refitting", name, sorted(self.free_parameters))
        k, weights = setting.get("n_neighbors", self.n_neighbors), setting.get("weights", self.weights)
        if isinstance(k, bool) or not isinstance(k, int | np.integer) or not 1 <= k < 2**62:
            raise InputError(f"n_neighbors must be a whole number, 1 or more; got {k!r}.")
        check_choice("weights", weights, ("uniform", "distance"))
        return Voting(int(k), weights == "distance")
