"""How each class's score bears on the other classes: a matrix, shrunk as far as cross-validation says."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.decision.recalibration import pieces
from isocost.kernels import in_threads
from isocost.search.calibrate_curve import CurveFit
from isocost.search.calibration_rows import Block, Rows
from isocost.search.descent import QuasiNewton, descend
from isocost.search.folds import assign_folds
from isocost.search.support import capped_log_loss, posterior, probabilities

_MOST_FEATURES = 256
_MOST_PIECES = 6
_FOLDS = 5
_FOLD_CELLS = 150_000  # folds are tested until they add up to about this many scores
_RIDGES = 0.5 * 4.0 ** np.arange(2, -3, -1)
_USUAL_RIDGE, _RIDGE_DOUBT = 0.5, 1.7  # a log-normal prior, which steadies the choice on few rows
_TOLERANCE = 0.1
_SCREENED_ROWS = 16_000
_LEAST_SIGNAL = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class MatrixFit:
    knots: Floats
    weights: Floats  # (classes, pieces × classes)
    intercepts: Floats
    tested: Block  # the rows that some fold left out
    held_out: Floats  # what the matrix of that fold adds to their log scores


@dataclass(frozen=True, eq=False)
class _Point:
    loss: float
    gradient: Floats
    added: Floats  # (fits, classes, rows): what the matrices add to the log scores
    chances: Floats
    residuals: Floats  # weighted


class _Regression:
    """Multinomial regressions on the same rows under several sets of row weights, solved as one."""

    def __init__(self, rows: Rows, blocks: list[Block], curve: CurveFit, knots: Floats) -> None:
        self.block = Block.joined(blocks)
        self._offsets = np.hstack(in_threads(curve.log_scores, blocks))
        widths = np.repeat(np.diff(knots), rows.classes)
        weights = self.block.weights
        features = pieces(self.block.log, knots.astype(np.float32)).reshape(len(widths), -1)
        means = features @ (weights / weights.sum())
        features -= means[:, None]
        # Principal axes make the Hessian nearly diagonal, and the ridge is the same along any axes.
        part = features[:, :_SCREENED_ROWS] * np.sqrt(weights[:_SCREENED_ROWS])
        spreads, axes = np.linalg.eigh((part @ part.T) / np.outer(widths, widths))
        self._axes = axes[:, spreads > 0.05].T / widths
        self._means = means
        self._features = np.ones((len(self._axes) + 1, len(weights)), np.float32)
        np.matmul(self._axes.astype(np.float32), features, out=self._features[:-1])
        self._squares = np.square(self._features)

    def zeros(self, fits: int) -> Floats:
        return np.zeros((fits, len(self._offsets), len(self._features)), np.float32)

    def measure(self, weights: Floats, ridge: float, parameters: Floats) -> _Point:
        fits, features = len(weights), self._features
        added = (parameters.reshape(-1, len(features)) @ features).reshape(fits, *self._offsets.shape)
        log = added + self._offsets
        chances, divisors = probabilities(log)
        divisors -= log.reshape(fits, -1).take(self.block.own, axis=1)
        loss = float((divisors * weights).sum(dtype=np.float64))
        residuals = np.subtract(chances, self.block.indicators, out=log)
        residuals *= weights[:, None]
        gradient = (residuals.reshape(-1, features.shape[1]) @ features.T).ravel() + ridge * parameters
        return _Point(loss + ridge * float(parameters @ parameters) / 2, gradient, added, chances, residuals)

    def curvatures(self, weights: Floats, point: _Point) -> Floats:
        variances = point.chances * (1 - point.chances) * weights[:, None]
        return (variances.reshape(-1, variances.shape[-1]) @ self._squares.T).ravel()

    def solve(self, weights: Floats, ridge: float, start: Floats) -> tuple[Floats, _Point]:
        measure = partial(self.measure, weights, ridge)
        first = measure(start.ravel())
        direction = QuasiNewton(self.curvatures(weights, first) + ridge)
        tolerance = len(weights) * max(_TOLERANCE, 3e-4 * first.loss / len(weights))
        found, point = descend(measure, start.ravel(), direction, tolerance, first)
        return found.reshape(start.shape), point

    def signal(self, folds: Ints) -> float:
        """In standard errors: how much the first step on half of the rows helps the other half."""
        weights = self.block.weights * np.stack([folds % 2 == 0, folds % 2 == 1])
        point = self.measure(weights, 0.0, self.zeros(2).ravel())
        steps = (point.gradient / (self.curvatures(weights, point) + _RIDGES[0])).reshape(self.zeros(2).shape)
        gains = np.einsum("kn,kn->n", steps[0] @ self._features, point.residuals[1])
        return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))

    def in_pieces(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The weights of the plain pieces, and the intercepts."""
        weights = parameters[:, :-1] @ self._axes
        return weights, parameters[:, -1] - weights @ self._means


def fit_matrix(rows: Rows, curve: CurveFit, seed: int) -> MatrixFit | None:
    """None if there are too many classes, or many rows that show no sign of anything to learn."""
    knots = _matrix_knots(curve.shapes.knots, rows.classes)
    if len(knots) < 3:
        return None
    tested_folds = min(max(_FOLDS * _FOLD_CELLS // (_FOLDS * len(rows) * rows.classes), 1), _FOLDS)
    if tested_folds == 1:
        screen = _Regression(rows, rows.first(_SCREENED_ROWS), curve, knots)
        if screen.signal(assign_folds(screen.block.codes, screen.block.groups, 2, seed)) < _LEAST_SIGNAL:
            return None
    regression = _Regression(rows, rows.blocks, curve, knots)
    block = regression.block
    folds = assign_folds(block.codes, block.groups, _FOLDS, seed)
    tested = (folds < tested_folds).nonzero()[0]
    ridge, start, held_out = _cross_validate(regression, folds, tested)
    parameters, _ = regression.solve(block.weights[None], ridge, start[None])
    return MatrixFit(knots, *regression.in_pieces(parameters[0]), block.take(tested), held_out)


def _matrix_knots(knots: Floats, classes: int) -> Floats:
    """The curve's highest knots; with many classes, only some of them, so that the matrix stays small."""
    knots = knots[-1 - _MOST_PIECES :]
    count = min(len(knots) - 1, _MOST_FEATURES // classes)
    return knots[np.linspace(0, len(knots) - 1, count + 1).round().astype(int)]


def _cross_validate(regression: _Regression, folds: Ints, tested: Ints) -> tuple[float, Floats, Floats]:
    """Loosen the ridge while held-out rows gain. Gives its mean under the evidence, with the folds' fit."""
    block, own_fold = regression.block, folds[tested]
    weights = block.weights * (folds != np.arange(int(own_fold.max()) + 1)[:, None])
    parameters, fits, held_out, losses = regression.zeros(len(weights)), [], [], []
    for ridge in _RIDGES.tolist():
        parameters, point = regression.solve(weights, ridge, parameters)
        fits.append(parameters.mean(axis=0))
        held_out.append(point.added[own_fold, :, tested].T)
        loss = capped_log_loss(point.chances[own_fold, block.codes[tested], tested], block.weights[tested])
        losses.append(loss + (np.log(ridge / _USUAL_RIDGE) / _RIDGE_DOUBT) ** 2 / 2)
        if losses[-1] > min(losses):
            break
    shares = posterior(np.array(losses)).astype(np.float32)
    ridge = float(np.exp(shares @ np.log(_RIDGES[: len(shares)])))
    return ridge, np.tensordot(shares, fits, 1), np.tensordot(shares, held_out, 1)
