"""The public classifiers: the bare ones, with scikit-learn's conventions."""

from typing import Any

import msgspec
from sklearn.utils import Tags

from isocost.estimators.conventions import Estimator
from isocost.estimators.own import MODEL_VERSION, is_own
from isocost.models.bayes import joint, naive
from isocost.models.knn import classifier
from isocost.models.relational import bayes


class _OnTables(Estimator):
    """What it has learned is pickled in its saved form, which later releases can read."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        if not (is_own(self) and hasattr(self, "classes_")):
            return dict(vars(self))
        requests = {name: value for name, value in vars(self).items() if name == "_metadata_request"}
        return {**self.get_params(), **requests, "learned": (MODEL_VERSION, *self._pickled())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if is_own(self) and "learned" in state:
            self.__dict__.update(vars(self._unpickled(*state.pop("learned")[1:])))
        self.__dict__.update(state)

    def _pickled(self) -> tuple[Any, ...]:
        return (msgspec.json.encode(self.to_saved()),)

    def _unpickled(self, text: bytes, *arrays: Any) -> Any:
        return self.from_saved(msgspec.json.decode(text, type=self.saved_shape), *arrays)


class NaiveBayes(_OnTables, naive.NaiveBayes):
    __doc__ = naive.NaiveBayes.__doc__


class JointBayes(_OnTables, joint.JointBayes):
    __doc__ = joint.JointBayes.__doc__


class RelationalBayes(_OnTables, bayes.RelationalBayes):
    __doc__ = bayes.RelationalBayes.__doc__


class MixedKNN(_OnTables, classifier.MixedKNN):
    __doc__ = classifier.MixedKNN.__doc__

    def _pickled(self) -> tuple[Any, ...]:
        """Its rows may be millions, so they stay arrays."""
        return msgspec.json.encode(self.to_saved(slice(0))), (self._rows.values, self._rows.classes)
