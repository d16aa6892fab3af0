"""Minimising smooth convex losses. SciPy's optimisers take longer to import than these fits take to run."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from isocost.base.arrays import Floats

_MOST_STEPS = 50
_MOST_TRIES = 20
_MEMORY = 6


@dataclass(frozen=True, eq=False)
class Slope:
    """A loss and its gradient at some parameters."""

    loss: float
    gradient: Floats


Measured = TypeVar("Measured", bound=Slope)


def descend(
    measure: Callable[[Floats], Measured],
    start: Floats,
    direction: Callable[[Floats, Measured], Floats],
    tolerance: float,
    first: Measured | None = None,
) -> tuple[Floats, Measured]:
    """Step against `direction` until it promises less than `tolerance`. `first` is the measure at `start`."""
    place, point = start, first or measure(start)
    for _ in range(_MOST_STEPS):
        step = direction(place, point)
        promise = float(step @ point.gradient)
        if not promise > tolerance:
            break
        for _ in range(_MOST_TRIES):
            trial = measure(place - step)
            rise = trial.loss - point.loss
            if rise < -1e-4 * promise or promise < tolerance / 10:
                break
            shrink = min(0.5, max(0.1, promise / (2 * (rise + promise))))  # the low point of a parabola
            step, promise = step * shrink, promise * shrink
        if not rise < 0:
            break
        place, point = place - step, trial
    return place, point


class QuasiNewton:
    """Limited-memory BFGS directions, from the inverses of the blocks along the Hessian's diagonal."""

    def __init__(self, inverses: Floats) -> None:
        self._inverses = inverses
        self._scale = 1.0
        self._last: tuple[Floats, Floats] | None = None
        self._pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)

    def __call__(self, place: Floats, point: Slope) -> Floats:
        self._remember(place, point.gradient)
        step, amounts = point.gradient.copy(), []
        for moved, turned, curvature in reversed(self._pairs):
            amounts.append(float(moved @ step) / curvature)
            step -= amounts[-1] * turned
        step = self._scale * self._solved(step)
        for moved, turned, curvature in self._pairs:
            step += (amounts.pop() - float(turned @ step) / curvature) * moved
        return step

    def _solved(self, vector: Floats) -> Floats:
        return (self._inverses @ vector.reshape(len(self._inverses), -1, 1)).ravel()

    def _remember(self, place: Floats, gradient: Floats) -> None:
        if self._last is not None:
            moved, turned = place - self._last[0], gradient - self._last[1]
            if (curvature := float(moved @ turned)) > 0:
                self._pairs.append((moved, turned, curvature))
                self._scale = curvature / float(turned @ self._solved(turned))
        self._last = place, gradient
