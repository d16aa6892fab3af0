"""Opening a saved rule or model."""

from pkgutil import resolve_name
from typing import Any

import msgspec

from isocost.base.atomic import FilePath
from isocost.base.envelope import SavedFile, open_file
from isocost.base.errors import InputError, check_choice
from isocost.estimators.own import MODEL_FORMAT, MODEL_VERSION, SavedModel, fresh
from isocost.goal.options import ModelOptions, only
from isocost.inputs.labels import LabelIndex
from isocost.rule.rule import Rule

# Each class has a `saved_shape`, and `to_saved` and `from_saved`. Only the one that is needed is imported.
KINDS = {
    "naive-bayes": "isocost.models.bayes.naive:NaiveBayes",
    "joint-bayes": "isocost.models.bayes.joint:JointBayes",
    "knn": "isocost.models.knn.classifier:MixedKNN",
    "relational-bayes": "isocost.models.relational.bayes:RelationalBayes",
}


def load(path: FilePath) -> Any:
    """Open a file written by a ``save`` method, `isocost tune` or `isocost train`.

    Returns
    -------
    Rule, or a fitted classifier

    Raises
    ------
    ValueError
        If the file is damaged, was edited, or comes from a newer release.

    Examples
    --------
    >>> from pathlib import Path
    >>> path = Path("rule.json")
    >>> from isocost import Rule
    >>> Rule.from_threshold(0.8).save(path)
    >>> load(path).threshold
    0.8
    """
    document = open_file(path)
    return load_model(document, bare=False) if document.format == MODEL_FORMAT else Rule.from_file(document)


def load_model(document: SavedFile, *, bare: bool = True) -> Any:
    """The fitted classifier, inside a `TunedClassifier` if it was saved with a rule."""
    saved = document.content(MODEL_FORMAT, MODEL_VERSION, SavedModel)
    rule = None if saved.rule is None else Rule.from_file(document, saved.rule)
    try:
        check_choice("the kind of model", saved.kind, KINDS)
        path = KINDS[saved.kind]
        kind = resolve_name(path if bare else "isocost.models.public:" + path.partition(":")[2])
        classifier = kind.from_saved(msgspec.convert(saved.model, kind.saved_shape))
        return classifier if rule is None else _with_rule(classifier, rule)
    except (InputError, msgspec.ValidationError) as error:
        raise document.damaged(str(error)) from None


def _with_rule(classifier: Any, rule: Rule) -> Any:
    from isocost.estimators.wrapping import tuned

    places = list(map(LabelIndex(rule.format.classes).find, classifier.classes_.tolist()))
    if None in places or rule.format.single or rule.format.kind == "raw":
        raise InputError("its rule is not for the scores of its model")
    options = only(ModelOptions, rule.goal.options() | rule.search.options())
    return tuned(fresh(classifier), options).keep(classifier, rule)
