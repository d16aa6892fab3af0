"""Fitting any scikit-learn classifier on a dataset, and lining up what it says with the classes."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError
from isocost.base.text import listing
from isocost.estimators.handing import last_step, parameter_name
from isocost.estimators.responses import align_columns, scores_of
from isocost.estimators.tuned import TunedClassifier
from isocost.inputs.labels import LabelIndex, as_label, encode_labels
from isocost.inputs.rows import Rows
from isocost.models.base import TableClassifier
from isocost.rule.stages.offsets import Offsets
from isocost.study.dataset import Dataset
from isocost.study.models.majority import Majority
from isocost.study.resampling import make_plan

_INNER_FOLDS = 5


@dataclass(frozen=True)
class Predicted:
    """Positions among the actions and, if the model has them, scores with a column for every class."""

    decided: Ints
    scores: Floats | None = None
    kind: str = "probability"


def fit_model(model: Any, rows: Dataset, seed: int) -> Any:
    """Fit a fresh copy. Weights, groups and cost columns go to it if it takes them."""
    if rows.codes.min() == rows.codes.max():  # many models refuse a single class, and none could do better
        return Majority().fit(rows.X, rows.y)
    model = clone(model)
    if rows.groups is not None:
        _keep_groups_whole(last_step(model), rows, seed)
    extras = {"sample_weight": rows.weights, "groups": rows.groups, "data": rows.data}
    names = {name: parameter_name(model, name) for name, value in extras.items() if value is not None}
    with config_context(enable_metadata_routing=False):
        return model.fit(rows.X, rows.y, **{own: extras[name] for name, own in names.items() if own})


def has_shortcuts(model: Any) -> bool:
    """Whether it is one of isocost's own, which decide by probability. A user's subclass may not."""
    return isinstance(model, TableClassifier) and type(model).__module__.startswith("isocost.")


def takes_weights(model: Any) -> bool:
    return parameter_name(model, "sample_weight") is not None


def predict_rows(model: Any, rows: Dataset, *, least_cost: bool, scores: bool = True) -> Predicted:
    """What a fitted model says. `least_cost` replaces its decisions, unless it has a rule of its own."""
    last = last_step(model)
    asked = (least_cost and not hasattr(last, "rule_")) or isinstance(model, Majority)
    least_cost = asked and rows.objective.costs is not None
    if least_cost and not hasattr(model, "predict_proba"):
        raise InputError(
            f"least_cost needs probabilities, and {type(last).__name__} gives none. Use rule=True."
        )
    if least_cost or has_shortcuts(last):
        return from_probabilities(model.predict_proba(rows.X), model, rows, least_cost=least_cost)
    extras = {"data": rows.data} if rows.data and hasattr(last, "rule_") else {}
    decided = _action_codes(model.predict(rows.X, **extras), rows)
    for method, kind in (("predict_proba", "probability"), ("decision_function", "logit")):
        if scores and hasattr(model, method) and hasattr(model, "classes_"):
            with suppress(InputError):  # such as one score for each pair of classes
                return Predicted(decided, scores_of(model, rows.X, rows.objective.classes, kind), kind)
    return Predicted(decided)


def from_probabilities(probabilities: Floats, model: Any, rows: Dataset, *, least_cost: bool) -> Predicted:
    """The most probable class, or the action with the least expected cost."""
    aligned, costs = align_columns(probabilities, model, rows.objective.classes, 0.0), rows.objective.costs
    if least_cost and costs is not None:
        values = -costs.expected(aligned, costs.amounts(Rows(len(rows), numbers=rows.data or {})))
        return Predicted(Offsets(np.zeros(len(costs.actions)), costs).choose(values), aligned)
    decided = rows.objective.own_action[aligned.argmax(axis=1)]
    if (decided < 0).any():
        raise _no_action(rows.objective.classes[aligned[decided.argmin()].argmax()], rows)
    return Predicted(decided, aligned)


def _keep_groups_whole(model: Any, rows: Dataset, seed: int) -> None:
    """Give folds that respect groups to a model that cross-validates in its `fit`, such as a search."""
    cv = model.get_params(deep=False).get("cv", "none")
    if not isinstance(cv, str) and not isinstance(model, TunedClassifier):
        model.set_params(cv=list(make_plan(rows, _INNER_FOLDS if cv is None else cv, seed=seed)))


def _action_codes(decisions: Any, rows: Dataset) -> Ints:
    made, codes = encode_labels(decisions, "The model's prediction")
    places = list(map(LabelIndex(rows.objective.actions).find, made))
    if None in places:
        raise _no_action(made[places.index(None)], rows)
    return np.array(places)[codes]


def _no_action(decision: Any, rows: Dataset) -> InputError:
    return InputError(
        f"The model decides {as_label(decision)!r}, which is not one of {listing(rows.objective.actions)}. "
        "For actions other than the classes, give their Costs as the objective, with least_cost=True."
    )
