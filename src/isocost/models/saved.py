"""The saved form of a model, with or without a rule. docs/model-format.md describes it."""

from typing import Any

import msgspec
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from isocost.base.atomic import FilePath
from isocost.base.envelope import Document, Strict, save_document
from isocost.base.errors import InputError, check_choice
from isocost.estimators.tuned import TunedClassifier
from isocost.inputs.labels import LabelIndex, label_array
from isocost.models.bayes.joint import JointBayes
from isocost.models.bayes.naive import NaiveBayes
from isocost.models.knn.classifier import MixedKNN
from isocost.models.relational.bayes import RelationalBayes
from isocost.rule import saved as rule_file
from isocost.rule.rule import Rule

MODEL_FORMAT = "isocost-model"
MODEL_VERSION = 1

# Each has a `saved_shape`, and `to_saved` and `from_saved` to convert to and from it.
_KINDS: dict[str, Any] = {
    "naive-bayes": NaiveBayes,
    "joint-bayes": JointBayes,
    "knn": MixedKNN,
    "relational-bayes": RelationalBayes,
}


class SavedModel(Strict, frozen=True):
    kind: str
    model: Any  # the `saved_shape` of that kind
    rule: rule_file.SavedRule | None


def save_model(model: Any, path: FilePath) -> None:
    """Write one of isocost's fitted classifiers, alone or inside a `TunedClassifier`."""
    check_is_fitted(model)
    tuned = isinstance(model, TunedClassifier)
    classifier = _unwrapped(model.estimator_ if tuned else model)
    kind = next((kind for kind in _KINDS if type(classifier) is _KINDS[kind]), None)
    if kind is None:
        raise InputError(
            f"Only {', '.join(known.__name__ for known in _KINDS.values())} can be saved as JSON, not "
            f"{type(classifier).__name__}. Save it with its own library's tools"
            + (", and the rule with .rule_.save(path)." if tuned else ".")
        )
    saved = SavedModel(kind, classifier.to_saved(), rule_file.to_saved(model.rule_) if tuned else None)
    save_document(path, MODEL_FORMAT, MODEL_VERSION, saved, indent=-1)


def load_model(document: Document) -> Any:
    """The fitted classifier, inside a `TunedClassifier` if it was saved with a rule."""
    saved = document.content(MODEL_FORMAT, MODEL_VERSION, SavedModel)
    try:
        check_choice("the kind of model", saved.kind, _KINDS)
        kind = _KINDS[saved.kind]
        classifier = kind.from_saved(msgspec.convert(saved.model, kind.saved_shape))
        return classifier if saved.rule is None else _with_rule(classifier, rule_file.from_saved(saved.rule))
    except (InputError, msgspec.ValidationError) as error:
        raise document.damaged(str(error)) from None


def _unwrapped(model: Any) -> Any:
    """The classifier inside a `FrozenEstimator` or a parameter search, which predict just as it does."""
    if isinstance(model, FrozenEstimator):
        return _unwrapped(model.estimator)
    return _unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _with_rule(classifier: Any, rule: Rule) -> TunedClassifier:
    classes, record = rule.format.classes, rule.record
    places = list(map(LabelIndex(classes).find, classifier.classes_.tolist()))
    if None in places or rule.format.single or rule.format.kind == "raw":
        raise InputError("its rule is not for the scores of its model")
    tuned = TunedClassifier(
        clone(classifier),
        objective=record.objective if rule.costs is None else rule.costs,
        method=record.method,
        require=tuple(result.requirement for result in record.requirements),
        confidence=record.confidence,
        classes=list(rule.classes),
        positive=None if rule.format.positive is None else classes[rule.format.positive],
        priors=record.priors and dict(zip(classes, record.priors, strict=True)),
        random_state=record.seed or 0,
    )
    tuned.estimator_, tuned.rule_, tuned.classes_ = classifier, rule, label_array(classes)
    return tuned
