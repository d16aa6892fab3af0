"""A log loss near some parameters. Under any normal prior, its posterior and its evidence take no new fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Floats
from isocost.search.calibrate.descent import Slope


class Beliefs(NamedTuple):
    """One for each prior."""

    evidence: Floats  # the log of the labels' probability
    bends: Floats
    covariances: Floats  # of the bends
    biases: Floats


@dataclass(frozen=True, eq=False)
class Quadratic(Slope):
    """The parameters are the amount of each bend, and then a bias for each class."""

    by_bend: Floats  # the Hessian's rows for the bends
    by_bias: Floats  # its block for the biases, or only that block's diagonal

    def __add__(self, other: "Quadratic") -> "Quadratic":
        return Quadratic(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def newton_step(self) -> Floats:
        count = len(self.by_bend)
        own, cross = self.by_bend[:, :count], self.by_bend[:, count:]
        right = np.vstack([cross, self.gradient[count:]]).T
        solved = (
            np.linalg.solve(self.by_bias, right) if self.by_bias.ndim == 2 else right / self.by_bias[:, None]
        )
        bends = np.linalg.solve(own - cross @ solved[:, :-1], self.gradient[:count] - cross @ solved[:, -1])
        return np.concatenate([bends, solved[:, -1] - solved[:, :-1] @ bends])

    def with_ridge(self, place: Floats, precisions: Floats) -> "Quadratic":
        """With a normal prior around zero added or, if `precisions` are negative, taken away."""
        count, pull = len(self.by_bend), precisions * place
        ridge = precisions[count:] if self.by_bias.ndim == 1 else np.diag(precisions[count:])
        by_bend = self.by_bend + precisions * np.eye(*self.by_bend.shape)
        return Quadratic(
            self.loss + float(pull @ place) / 2, self.gradient + pull, by_bend, self.by_bias + ridge
        )

    def with_bend(self, direction: Floats) -> "Quadratic":
        """With a further bend, now at zero, that moves the biases in `direction`."""
        count = len(self.by_bend)
        with_bends, with_biases = self.by_bend[:, count:] @ direction, self._times_bias(direction)
        by_bend = np.vstack([self.by_bend, np.concatenate([with_bends, with_biases])])
        by_bend = np.insert(by_bend, count, np.append(with_bends, with_biases @ direction), axis=1)
        gradient = np.insert(self.gradient, count, self.gradient[count:] @ direction)
        return Quadratic(self.loss, gradient, by_bend, self.by_bias)

    def _times_bias(self, biases: Floats) -> Floats:
        return self.by_bias @ biases if self.by_bias.ndim == 2 else self.by_bias * biases

    def beliefs(self, place: Floats, bend_doubts: Floats, bias_doubts: Floats) -> Beliefs:
        """Under priors around zero, with standard deviations for each bend and one for all the biases."""
        count, dense = len(self.by_bend), self.by_bias.ndim == 2
        own, cross = self.by_bend[:, :count], self.by_bend[:, count:]
        curved = np.concatenate(
            [self.by_bend @ place, place[:count] @ cross + self._times_bias(place[count:])]
        )
        at_zero = self.loss + (curved / 2 - self.gradient) @ place
        on_bends, pull = (curved - self.gradient)[:count], (curved - self.gradient)[count:]
        information, axes = np.linalg.eigh(self.by_bias) if dense else (self.by_bias, None)
        if axes is not None:  # along which the biases are independent
            cross, pull = cross @ axes, pull @ axes
        shrinking = 1 + bias_doubts[:, None] ** 2 * information.clip(0)
        variances = bias_doubts[:, None] ** 2 / shrinking
        scales = bend_doubts[:, :, None] * bend_doubts[:, None]
        spreads, turns = np.linalg.eigh((own - (cross * variances[:, None]) @ cross.T) * scales)
        spreads = 1 + spreads.clip(0)
        covariances = (turns / spreads[:, None]) @ turns.transpose(0, 2, 1) * scales
        on_bends = on_bends - (variances * pull) @ cross.T
        bends = (covariances @ on_bends[..., None])[..., 0]
        biases = variances * (pull - bends @ cross)
        gain = variances @ pull**2 + (on_bends * bends).sum(axis=1)
        evidence = (gain - np.log(shrinking).sum(axis=1) - np.log(spreads).sum(axis=1)) / 2 - at_zero
        return Beliefs(evidence, bends, covariances, biases if axes is None else biases @ axes.T)
