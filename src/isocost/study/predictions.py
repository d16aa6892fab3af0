"""What a fitted classifier says, lined up with the classes and actions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError, Option
from isocost.estimators.examples import Examples
from isocost.estimators.nesting import last_step
from isocost.estimators.own import is_own
from isocost.estimators.responses import action_codes, align_columns, scores_of
from isocost.inputs.aliases import Kind
from isocost.inputs.labels import label_array
from isocost.models.base import TableClassifier
from isocost.rule.stages.offsets import Offsets
from isocost.study.models.majority import Majority

_METHODS: dict[Kind, str] = {"probability": "predict_proba", "logit": "decision_function"}


@dataclass(frozen=True)
class Predicted:
    """Positions among the actions and, if the model has them, scores with a column for every class."""

    decided: Ints
    scores: Floats | None = None
    kind: Kind = "probability"

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        scores = [part.scores for part in parts if part.scores is not None and part.kind == parts[0].kind]
        decided = np.concatenate([part.decided for part in parts])
        return cls(decided, np.concatenate(scores) if len(scores) == len(parts) else None, parts[0].kind)

    def take(self, rows: Ints) -> "Predicted":
        return Predicted(self.decided[rows], None if self.scores is None else self.scores[rows], self.kind)


def has_shortcuts(model: Any) -> bool:
    """Whether it is one of isocost's own, which decide by probability."""
    return isinstance(model, TableClassifier) and is_own(model)


def predict_rows(model: Any, examples: Examples, *, least_cost: bool, scores: bool = True) -> Predicted:
    """What a fitted model says. `least_cost` replaces its decisions, unless it has a rule of its own."""
    last, objective = last_step(model), examples.goal.objective
    asked = (least_cost and not hasattr(last, "rule_")) or isinstance(model, Majority)
    least_cost = asked and objective.costs is not None
    if least_cost and not hasattr(model, "predict_proba"):
        problem = f" needs probabilities, and {type(last).__name__} gives none. Use "
        raise InputError(Option("least_cost"), problem, Option("rule", True), ".")
    if least_cost or has_shortcuts(last):
        return from_probabilities(model.predict_proba(examples.X), model, examples, least_cost=least_cost)
    extras = {"data": data} if hasattr(last, "rule_") and (data := examples.rows.data) else {}
    decided = action_codes(model.predict(examples.X, **extras), objective.actions)
    for kind, method in _METHODS.items():
        if scores and hasattr(model, method) and hasattr(model, "classes_"):
            with suppress(InputError):  # such as one score for each pair of classes
                return Predicted(
                    decided, scores_of(model, examples.X, examples.classes, kind, **extras), kind
                )
    return Predicted(decided)


def from_probabilities(shares: Floats, model: Any, examples: Examples, *, least_cost: bool) -> Predicted:
    """The most probable class, or the action with the least expected cost."""
    objective, aligned = examples.goal.objective, align_columns(shares, model, examples.classes, 0.0)
    if least_cost and (costs := objective.costs) is not None:
        values = -costs.expected(aligned, costs.amounts(examples.rows))
        return Predicted(Offsets(np.zeros(len(costs.actions)), costs).choose(values), aligned)
    best = aligned.argmax(axis=1)
    if objective.own_action.min() < 0:
        return Predicted(action_codes(label_array(examples.classes)[best], objective.actions), aligned)
    return Predicted(objective.own_action[best], aligned)
