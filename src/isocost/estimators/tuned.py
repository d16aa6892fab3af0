"""A scikit-learn classifier whose decision rule is learned on cross-fitted scores."""

import warnings
from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, column_or_1d, get_tags, indexable
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from isocost.base.arrays import Array, Floats, Ints
from isocost.base.atomic import FilePath
from isocost.base.errors import InputError
from isocost.estimators.handing import last_step, parameter_name, read_split, rows_of_whole, take_rows
from isocost.estimators.responses import Response, best_response, check_scorer, scores_of
from isocost.goal.options import with_defaults
from isocost.goal.search import Search, read_seed
from isocost.inputs.frames import as_frame, as_series, row_weights
from isocost.inputs.labels import (
    Label,
    LabelIndex,
    as_label,
    distinct_labels,
    encode_labels,
    label_array,
    sort_labels,
)
from isocost.inputs.rows import read_groups
from isocost.rule.rule import Rule
from isocost.search.problem.folds import assign_folds, splits
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn

_PARTS_WITH_A_GUARANTEE = 3
_INNER_FOLDS = 5  # what cv=None means to a search


class TunedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Wrap a classifier, and learn its decision rule on scores for rows that it was not fitted on.

    The rule is learned on cross-fitted scores, and the classifier is then refitted on all rows. With a
    `confidence` a refit would void the guarantee, so the classifier is fitted on two thirds of the rows
    (or on the first split of `cv`), and kept.

    Parameters
    ----------
    estimator : classifier
        It needs ``predict_proba``, ``predict_log_proba`` or ``decision_function``. Wrap a fitted one in
        ``sklearn.frozen.FrozenEstimator``; all rows then go to the rule, so they must be new to it.
    objective, method
        As for `isocost.tune`.
    cv : int, splitter or list of splits
        A number gives stratified folds that keep groups whole.
    require, confidence, classes, positive, priors, trained_priors, reject, reject_cost, class_order, \
restarts, work_limit, time_limit, random_state
        As for `isocost.tune`. `classes` is needed only to declare an order, or classes with no rows.
    n_jobs : int, optional
        How many folds to fit at once, through joblib.

    Attributes
    ----------
    estimator_ : classifier
    rule_ : Rule
    classes_ : ndarray

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_digits(return_X_y=True)
    >>> plain, tuned = (m.fit(X[::2], y[::2]) for m in (GaussianNB(), TunedClassifier(GaussianNB())))
    >>> tuned.score(X[1::2], y[1::2]) > plain.score(X[1::2], y[1::2])
    True
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": True, "data": True}
    __metadata_request__predict: ClassVar = {"data": True}

    def __init__(
        self,
        estimator: Any,
        objective: Any = "accuracy",
        method: str = "auto",
        cv: Any = 5,
        *,
        require: Any = (),
        confidence: float | None = None,
        classes: Any = None,
        positive: Any = None,
        priors: Any = None,
        trained_priors: Any = None,
        reject: Any = None,
        reject_cost: float | None = None,
        class_order: Any = "largest",
        restarts: int = 0,
        work_limit: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.objective = objective
        self.method = method
        self.cv = cv
        self.require = require
        self.confidence = confidence
        self.classes = classes
        self.positive = positive
        self.priors = priors
        self.trained_priors = trained_priors
        self.reject = reject
        self.reject_cost = reject_cost
        self.class_order = class_order
        self.restarts = restarts
        self.work_limit = work_limit
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, data: Any = None, **params: Any
    ) -> Self:
        """Learn the rule and fit the classifier.

        Cost cells take their columns from `data`, or else from `X`. Other `params` go to the classifier.
        """
        options = self.get_params(deep=False)
        for name in ("estimator", "cv", "n_jobs", "classes"):
            del options[name]
        Search.read(with_defaults(options))  # refuses a bad option before any long work
        check_scorer(self.estimator)
        X, y = indexable(X, _targets(y))
        seen, codes = encode_labels(y)
        classes = self._classes(seen)
        weights = row_weights(sample_weight, len(y))
        group_codes = None if groups is None else read_groups(groups, len(y))
        params = self._fit_params(weights, groups, params)
        fitted, rows, response = self._held_out_scores(
            X, y, classes, params, group_codes, self._splits(X, y, codes, group_codes)
        )
        with rows_of_whole(rows):
            problem = read_problem(
                y[rows],
                response.values,
                classes=classes,
                kind=response.kind,
                sample_weight=None if weights is None else weights[rows],
                groups=None if group_codes is None else group_codes[rows],
                data=self._cost_columns(X if data is None else data, rows),
                **options,
            )
        if (
            self.classes is None
            and problem.objective.name == "quadratic_kappa"
            and isinstance(classes[-1], str)
        ):
            raise InputError(
                "quadratic_kappa needs the classes' order. Pass classes=[...], from low to high."
            )
        self.rule_: Rule = learn(problem)
        self.estimator_ = _fit(self.estimator, X, y, params, group_codes) if fitted is None else fitted
        self.classes_ = label_array(problem.format.classes)
        return self

    def predict(self, X: Any, data: Any = None) -> Array:
        """The rule's decision for each row: a class, or another action."""
        return self._rule().predict(self._scores(X), X if data is None else data)

    def predict_proba(self, X: Any) -> Floats:
        """The rule's recalibrated probabilities. `predict` need not pick the largest."""
        rule = self._rule()
        return rule.predict_proba(self._scores(X))[:, np.argsort(rule.format.declared)]

    def save(self, path: FilePath) -> None:
        """Write the model and its rule as JSON. The classifier must be one of isocost's own."""
        from isocost.models.saved import save_model

        save_model(self, path)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self.estimator_.feature_names_in_)

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(
            estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit")
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_") and hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        return tags

    def _rule(self) -> Rule:
        check_is_fitted(self)
        return self.rule_

    def _scores(self, X: Any) -> Floats:
        return scores_of(self.estimator_, X, self.rule_.classes, self.rule_.format.kind)

    def _classes(self, seen: tuple[Label, ...]) -> tuple[Label, ...]:
        if self.classes is not None:
            return distinct_labels(self.classes, "classes")
        known = self.estimator.classes_ if isinstance(self.estimator, FrozenEstimator) else ()
        named = [*known, *getattr(self.objective, "classes", ())]
        index = LabelIndex(seen)
        classes = sort_labels(
            {*seen, *(label for label in map(as_label, named) if index.find(label) is None)}
        )
        if len(classes) < 2:
            raise InputError(f"y has only one class, {classes[0]!r}. A decision needs at least two.")
        return classes

    def _fit_params(self, weights: Floats | None, groups: Any, params: dict[str, Any]) -> dict[str, Any]:
        if isinstance(self.estimator, FrozenEstimator):
            return {}
        shared = {name: v for name, v in (("sample_weight", weights), ("groups", groups)) if v is not None}
        if sklearn.get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **shared, **params).estimator.fit)
        names = {name: parameter_name(self.estimator, name) for name in shared}
        if weights is not None and names["sample_weight"] is None:
            name = type(self.estimator).__name__
            warnings.warn(f"{name} takes no sample_weight, so only the rule is weighted.", stacklevel=3)
        return {name: shared[key] for key, name in names.items() if name is not None} | params

    def _splits(self, X: Any, y: Array, codes: Ints, groups: Ints | None) -> list[tuple[Ints, Ints]]:
        if isinstance(self.estimator, FrozenEstimator):
            return []
        if isinstance(self.cv, int | np.integer) and self.cv >= 2:
            count = int(self.cv) if self.confidence is None else _PARTS_WITH_A_GUARANTEE
            folds = list(splits(assign_folds(codes, groups, count, read_seed(self.random_state))))
        elif isinstance(self.cv, str) or not (hasattr(self.cv, "split") or isinstance(self.cv, Iterable)):
            raise InputError(f"cv must be 2 or more folds, a splitter or a list of splits; got {self.cv!r}.")
        else:
            given = self.cv.split(X, y, groups) if hasattr(self.cv, "split") else self.cv
            folds = [read_split(pair, len(y)) for pair in given]
        if not folds or not all(len(train) for train, _ in folds):
            raise InputError("A fold has no rows to train on. Cross-fitting needs two rows, or two groups.")
        if groups is not None and any(np.isin(groups[test], groups[train]).any() for train, test in folds):
            raise InputError(
                "cv puts a group on both sides of a split. Give a number of folds, or GroupKFold."
            )
        return folds if self.confidence is None else folds[:1]

    def _held_out_scores(
        self,
        X: Any,
        y: Array,
        classes: tuple[Label, ...],
        params: dict[str, Any],
        groups: Ints | None,
        folds: list[tuple[Ints, Ints]],
    ) -> tuple[Any, Ints, Response]:
        """The classifier to keep, if there is to be no refit; the rows scored; and their scores."""
        if not folds:
            return self.estimator, np.arange(len(y)), best_response(self.estimator, X, classes)
        keep = self.confidence is not None
        jobs = (
            delayed(_score_fold)(self.estimator, X, y, classes, params, groups, fold, keep) for fold in folds
        )
        fitted, responses = zip(*Parallel(n_jobs=self.n_jobs)(jobs), strict=True)
        kind = "logit" if any(response.kind == "logit" for response in responses) else "probability"
        rows = np.concatenate([test for _, test in folds])
        order = np.argsort(rows, kind="stable")
        values = np.concatenate([response.as_kind(kind) for response in responses])
        return fitted[0], rows[order], Response(values[order], kind)

    def _cost_columns(self, data: Any, rows: Ints) -> Any:
        if not getattr(self.objective, "formulas", None):
            return None
        if isinstance(data, dict):
            return {name: np.asarray(column)[rows] for name, column in data.items()}
        return None if as_frame(data) is None else take_rows(data, rows)


def _targets(y: Any) -> Array:
    if y is None:
        raise InputError("TunedClassifier requires y to be passed, but the target y is None.")
    series = None if as_frame(y) is not None else as_series(y)
    targets: Array = column_or_1d(y if series is None else series.to_numpy(), warn=True)
    if targets.dtype.kind == "f" or (targets.dtype.kind == "O" and not isinstance(targets[:1].sum(), str)):
        check_classification_targets(targets)
    return targets


def _fit(estimator: Any, X: Any, y: Array, params: dict[str, Any], groups: Ints | None) -> Any:
    """Fit a copy. If it cross-validates by a number of folds, as a search does, those keep groups whole."""
    estimator = clone(estimator)
    if groups is not None and np.ptp(groups):
        inner = last_step(estimator)
        if isinstance(cv := inner.get_params(deep=False).get("cv", ""), int) or (
            cv is None and hasattr(inner, "refit")
        ):
            inner.set_params(
                cv=list(splits(assign_folds(encode_labels(y)[1], groups, cv or _INNER_FOLDS, 0)))
            )
    return estimator.fit(X, y, **params)


def _is_by_row(value: Any, rows: int) -> bool:
    # NumPy cannot find the shape of a list such as eval_set=[(X, y)].
    return len(value) == rows if isinstance(value, list | tuple) else np.shape(value)[:1] == (rows,)


def _score_fold(
    estimator: Any,
    X: Any,
    y: Array,
    classes: tuple[Label, ...],
    params: dict[str, Any],
    groups: Ints | None,
    fold: tuple[Ints, Ints],
    keep: bool,
) -> tuple[Any, Response]:
    train, test = fold
    if not keep and (y[train] == y[train[0]]).all():  # most classifiers refuse a single class
        only = label_array(classes) == y[train[0]]
        return None, Response(np.tile(only.astype(np.float64), (len(test), 1)), "probability")
    by_row = {name: _safe_indexing(v, train) for name, v in params.items() if _is_by_row(v, len(y))}
    X_train, X_test = take_rows(X, train), take_rows(X, test)
    if get_tags(estimator).input_tags.pairwise:
        X_train, X_test = (_safe_indexing(part, train, axis=1) for part in (X_train, X_test))
    with rows_of_whole(train):
        fitted = _fit(
            estimator, X_train, y[train], params | by_row, None if groups is None else groups[train]
        )
    with rows_of_whole(test):
        return fitted if keep else None, best_response(fitted, X_test, classes)
