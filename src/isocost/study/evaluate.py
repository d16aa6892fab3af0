"""Testing one classifier on rows that it has not seen, and fitting it for use."""

from collections.abc import Mapping
from typing import Any

from isocost.study.comparison import WITH_RULE
from isocost.study.result import Evaluation
from isocost.study.study import read_learning, read_study


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    repeats: int = 1,
    test_size: float | None = None,
    test: Any = None,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    objective: Any = "accuracy",
    positive: Any = None,
    classes: Any = None,
    data: Any = None,
    least_cost: bool = False,
    param_grid: Any = None,
    inner_cv: Any = 5,
    rule: bool | Mapping[str, Any] = False,
    refit: bool = True,
    confidence: float = 0.95,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Predict rows with copies of a model that were fitted without them, and then fit it on all rows.

    Parameters
    ----------
    model : classifier
        Any scikit-learn classifier or pipeline. It is not changed.
    X, y
        What the model's `fit` takes: a frame, an array or a `Database`, and each row's class.
    cv : int, str, splitter or list of (training rows, test rows), default=10
        A number of stratified folds, "holdout", "loo" (leave-one-out), or "time" (the rows are in order).
    repeats : int
        How often to draw the folds or the holdout.
    test_size : float, optional
        The share of a holdout, a third by default. It implies ``cv="holdout"``.
    test : (X, y) or dict, optional
        A separate test set, instead of splits. A dict may also have "sample_weight", "groups" and "data".
    groups : array-like, optional
        No group is on both sides of any split, inner ones included.
    time : array-like, optional
        Numbers or dates. Each of `cv` blocks, or the holdout, is then predicted from earlier rows only.
    sample_weight : array-like, optional
        Used in every figure, and in fitting if the model takes weights.
    objective, positive, classes, data
        As for `isocost.tune`. The objective leads the summary, and chooses parameters and the rule.
    least_cost : bool
        With a `Costs` objective, take the action with the least expected cost instead of `model.predict`.
    param_grid : dict or list of dicts, optional
        Values to choose among, by `inner_cv` within each training set.
    inner_cv : int, "holdout", "loo" or splitter
    rule : bool or dict
        Learn a decision rule on top of the model in each training set. A dict has `TunedClassifier` options.
    refit : bool
        False skips the final fit, and with it the training figures.
    confidence : float
        The level of the intervals.
    n_jobs : int, optional
        How many splits run at once, through joblib.
    random_state : int

    Examples
    --------
    >>> import isocost
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> result = evaluate(isocost.MixedKNN(), X, y, param_grid={"n_neighbors": [1, 5, 15]})
    >>> result.accuracy > 0.9, list(result.best_params)
    (True, ['n_neighbors'])
    """
    options = dict(locals())
    for own in ("model", "param_grid", "rule"):
        del options[own]
    study = read_study(**options)
    recipe = study.learning.recipe(model, param_grid, rule)
    return study.run(type(model).__name__ + ("" if rule is False else WITH_RULE), recipe, rule)


def train(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    time: Any = None,
    sample_weight: Any = None,
    objective: Any = "accuracy",
    positive: Any = None,
    classes: Any = None,
    data: Any = None,
    least_cost: bool = False,
    param_grid: Any = None,
    inner_cv: Any = 5,
    rule: bool | Mapping[str, Any] = False,
    random_state: int = 0,
) -> Any:
    """The final model of `evaluate` with the same arguments, without the test.

    It is a fitted copy of `model`, inside a `TunedClassifier` if there is a `rule`.

    Examples
    --------
    >>> import isocost
    >>> X, y = [[0], [1], [2], [10], [11], [12]], list("aaabbb")
    >>> train(isocost.MixedKNN(), X, y, param_grid={"n_neighbors": [5, 1]}, inner_cv="loo")
    MixedKNN(n_neighbors=1)
    """
    learning, _ = read_learning(
        {"X": X, "y": y, "sample_weight": sample_weight, "groups": groups, "time": time, "data": data},
        objective=objective,
        positive=positive,
        classes=classes,
        inner_cv=inner_cv,
        least_cost=least_cost,
        random_state=random_state,
    )
    return learning.recipe(model, param_grid, rule).fit(learning.rows)[0]
