"""The saved form of a model, with or without a rule. docs/reference/model-format.md describes it."""

from typing import Any

import msgspec
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from isocost.base.atomic import FilePath
from isocost.base.envelope import SavedFile, Strict, save_file
from isocost.base.errors import InputError, check_choice
from isocost.estimators.tuned import TunedClassifier
from isocost.inputs.labels import LabelIndex, label_array
from isocost.models.bayes.joint import JointBayes
from isocost.models.bayes.naive import NaiveBayes
from isocost.models.knn.classifier import MixedKNN
from isocost.models.relational.bayes import RelationalBayes
from isocost.rule.rule import Rule

MODEL_FORMAT = "isocost-model"
MODEL_VERSION = 2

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
    rule: Any  # a `SavedRule` of the same version, or None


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
    saved = SavedModel(kind, classifier.to_saved(), model.rule_.to_saved() if tuned else None)
    save_file(path, MODEL_FORMAT, MODEL_VERSION, saved, indent=-1)


def load_model(document: SavedFile) -> Any:
    """The fitted classifier, inside a `TunedClassifier` if it was saved with a rule."""
    saved = document.content(MODEL_FORMAT, MODEL_VERSION, SavedModel)
    rule = None if saved.rule is None else Rule.from_file(document, saved.rule)
    try:
        check_choice("the kind of model", saved.kind, _KINDS)
        kind = _KINDS[saved.kind]
        classifier = kind.from_saved(msgspec.convert(saved.model, kind.saved_shape))
        return classifier if rule is None else _with_rule(classifier, rule)
    except (InputError, msgspec.ValidationError) as error:
        raise document.damaged(str(error)) from None


def _unwrapped(model: Any) -> Any:
    """The classifier inside a `FrozenEstimator` or a parameter search, which predict just as it does."""
    if isinstance(model, FrozenEstimator):
        return _unwrapped(model.estimator)
    return _unwrapped(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _with_rule(classifier: Any, rule: Rule) -> TunedClassifier:
    classes = rule.format.classes
    places = list(map(LabelIndex(classes).find, classifier.classes_.tolist()))
    if None in places or rule.format.single or rule.format.kind == "raw":
        raise InputError("its rule is not for the scores of its model")
    options = rule.goal.options() | rule.search.options()
    del options["by"]
    tuned = TunedClassifier(clone(classifier), **options)
    tuned.estimator_, tuned.rule_, tuned.classes_ = classifier, rule, label_array(classes)
    return tuned
