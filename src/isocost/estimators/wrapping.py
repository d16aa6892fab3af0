"""Putting a rule on a classifier."""

from collections.abc import Mapping
from typing import Any

from isocost.estimators import tuning
from isocost.estimators.own import is_bare


def tuned(model: Any, options: Mapping[str, Any]) -> tuning.TunedClassifier:
    """A `TunedClassifier` that is as bare as `model`."""
    if is_bare(model):
        return tuning.TunedClassifier(model, **options)
    from isocost.estimators.tuned import TunedClassifier

    return TunedClassifier(model, **options)
