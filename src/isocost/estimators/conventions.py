"""What turns a bare classifier into one of scikit-learn's."""

import copyreg
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from isocost.base.pickling import rebuilt_by
from isocost.estimators.own import is_own


class Estimator(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A pickle names the class by its public name, so that it outlives moves of the code."""

    def __reduce__(self) -> tuple[Any, ...]:
        if not is_own(self):
            return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]
        return *rebuilt_by(f"{type(self).__name__}.unset"), self.__getstate__()

    @classmethod
    def unset(cls) -> "Estimator":
        """An instance without parameters, for a pickle to fill in."""
        return object.__new__(cls)
