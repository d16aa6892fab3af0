"""From log joint scores to probabilities and decisions, for all the Bayes classifiers."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from isocost.base.arrays import Array, Floats
from isocost.base.errors import InputError, check_choice
from isocost.base.kernels import in_threads, row_parts
from isocost.base.text import listing
from isocost.inputs.frames import finite_column, row_weights
from isocost.inputs.labels import Label, LabelIndex, as_label, distinct_labels, label_array, sort_labels
from isocost.models.base import TableClassifier
from isocost.models.bayes.counts import MAX_COUNT, Target, saved_matrix
from isocost.models.columns.bins import MAX_BINS
from isocost.models.columns.encoding import ROWS_FOR_A_THREAD, ColumnTypes, Encoded, learn_columns

Priors: TypeAlias = str | Mapping[Any, float] | Sequence[float] | None

# Scores this close differ only by the order in which their terms were added.
_TIE = 1e-13


class BayesClassifier(TableClassifier):
    """A classifier whose `predict_joint_log_proba` gives log P(class, row)."""

    class_count_: Floats
    smoothing: float
    numbers: str
    bins: int
    _number_choices: tuple[str, ...]

    def predict_joint_log_proba(self, X: Any) -> Floats:
        raise NotImplementedError

    def predict_log_proba(self, X: Any) -> Floats:
        """log P(class | row), in the order of `classes_`. It stays exact where probabilities round to 0."""
        return normalised(self.predict_joint_log_proba(X))

    def predict_proba(self, X: Any) -> Floats:
        """P(class | row), in the order of `classes_`."""
        scores = self.predict_log_proba(X)
        return np.exp(scores, out=scores)

    def _check_options(self) -> None:
        if not isinstance(self.smoothing, Real) or not 0 <= self.smoothing <= MAX_COUNT:
            raise InputError(f"smoothing must be a number, 0 or more; got {self.smoothing!r}.")
        check_choice("numbers", self.numbers, self._number_choices)
        if not isinstance(self.bins, Integral) or not 2 <= self.bins <= MAX_BINS:
            raise InputError(f"bins must be a whole number from 2 to {MAX_BINS}; got {self.bins!r}.")

    def _learn_table(
        self, X: Any, y: Any, sample_weight: Any, types: ColumnTypes | None
    ) -> tuple[Encoded, Target]:
        self._check_options()
        columns, rows = learn_columns(X, types, numbers_as_categories=self.numbers == "categories")
        target = self._learn_target(y, sample_weight, len(rows))
        self._keep_columns(columns)
        return rows, target

    def _learn_target(self, y: Any, sample_weight: Any, rows: int) -> Target:
        weights = row_weights(sample_weight, rows)
        if weights is not None:
            weights = np.array(weights)
            if weights.max() > MAX_COUNT / rows:
                raise InputError("sample_weight is too large to add up. Divide the weights by a constant.")
        codes = self._learn_classes(y, rows).astype(np.int32)
        target = Target(codes, weights, len(self.classes_))
        self.class_count_ = target.totals()
        return target

    def _restore_target(self, classes: Sequence[Label], counts: Sequence[float]) -> None:
        if distinct_labels(classes, "the list of classes") != sort_labels(classes) or not any(counts):
            raise InputError("the classes must be sorted, and at least one must have rows")
        self.classes_ = label_array(classes)
        self.class_count_ = saved_matrix([counts], 1, len(classes))[0]


def normalised(scores: Floats) -> Floats:
    """Turn log joint scores into log probabilities, in place."""
    parts = row_parts(len(scores), least=ROWS_FOR_A_THREAD, most_parts=len(scores))
    in_threads(lambda part: _normalise(scores[part]), parts)
    return scores


def stated_priors(priors: Priors, classes: Array) -> Floats | None:
    """The `priors` option as a share for each class, or None if they are to be counted."""
    if priors is None:
        return None
    if isinstance(priors, str):
        if priors != "uniform":
            raise InputError(f"priors must be None, 'uniform' or a share for each class; got {priors!r}.")
        return np.full(len(classes), 1 / len(classes))
    if hasattr(priors, "items"):
        named, labels = dict(priors.items()), classes.tolist()
        index, shares = LabelIndex([as_label(name) for name in named]), list(named.values())
        places = [place for label in labels if (place := index.find(label)) is not None]
        if len(places) < len(labels):
            raise InputError(f"priors must name every class ({listing(labels)}); got {listing(named)}.")
        priors = [shares[place] for place in places]
    stated = finite_column(priors, "priors", len(priors) if np.ndim(priors) else 0)
    if len(stated) != len(classes) or (stated <= 0).any():
        raise InputError(
            f"priors must give a positive share to each class ({listing(classes.tolist())}); "
            f"got {listing(stated.tolist())}."
        )
    return np.asarray(stated / stated.sum())


def log_priors(totals: Floats, stated: Floats | None, smoothing: float) -> Floats:
    """log P(class) from (..., classes) training weights. A class without weight is impossible."""
    shares = np.where(totals > 0, totals + smoothing if stated is None else stated, 0.0)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(shares / shares.sum(axis=-1, keepdims=True)))


def _normalise(scores: Floats) -> None:
    """The best class is left out of the sum, so its log stays exact where its probability rounds to 1."""
    gaps = scores.T.copy()
    top = gaps.max(axis=0)
    gaps -= top
    tied = gaps >= -_TIE * (1 + abs(top))
    np.copyto(gaps, 0.0, where=tied)
    others = (np.exp(gaps) - tied).sum(axis=0) + (tied.sum(axis=0) - 1)
    np.subtract(gaps, np.log1p(others), out=scores.T)
