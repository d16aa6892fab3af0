"""The first stage of a rule: a correction of the log scores."""

import numpy as np

from isocost.decision.arrays import Floats
from isocost.decision.documents import Strict
from isocost.decision.errors import InputError


class Recalibration(Strict, frozen=True):
    """``slope * log score + bias``, with one bias for each class in sorted order."""

    slope: float
    bias: tuple[float, ...]

    @classmethod
    def shift(cls, bias: Floats) -> "Recalibration":
        """Add `bias` and do nothing else, as a change of class mix does."""
        return cls(1.0, tuple(bias.tolist()))

    def apply(self, log: Floats) -> Floats:
        """Correct what `Scores.log` gives, which may be overwritten. Rows need not come out normalised."""
        return self.slope * log + np.array(self.bias)

    def check(self, classes: int) -> None:
        """Refuse saved values that do not fit a rule with this many classes."""
        if len(self.bias) != classes or self.slope <= 0:
            raise InputError("its recalibration does not fit its classes")
