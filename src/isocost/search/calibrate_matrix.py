"""How each class's score bears on the other classes: a matrix, shrunk as far as cross-validation says."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.decision.recalibration import pieces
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
_LIKENESS = 0.5
_LEAST_SPREAD = 0.05  # the ridge would leave next to nothing along an axis with less
_TOLERANCE, _RELATIVE_TOLERANCE = 0.1, 3e-4  # of the log loss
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
class _Part:
    """A block's inputs to the regression."""

    block: Block
    offsets: Floats  # (classes, rows): the log scores under the curve and biases
    features: Floats  # (features, rows)

    def added(self, matrices: Floats) -> Floats:
        """What (fits, classes, features) matrices add to the log scores."""
        return (matrices.reshape(-1, len(self.features)) @ self.features).reshape(-1, *self.offsets.shape)

    def measure(self, matrices: Floats, weights: Floats) -> tuple[float, Floats, Floats]:
        """Under each fit's row weights: the loss in all, its gradient, and the probabilities."""
        log = self.added(matrices)
        log += self.offsets
        chances, losses = probabilities(log)
        losses -= log.reshape(len(log), -1).take(self.block.own, axis=1)
        residuals = np.subtract(chances, self.block.indicators, out=log)
        residuals *= weights[:, None]
        gradient = residuals.reshape(-1, len(self.block)) @ self.features.T
        return float(np.vdot(losses, weights)), gradient.ravel(), chances

    def curvatures(self, chances: Floats, weights: Floats) -> Floats:
        variances = chances * (1 - chances) * weights[:, None]
        return (variances.reshape(-1, len(self.block)) @ np.square(self.features).T).ravel()


@dataclass(frozen=True, eq=False)
class _Point:
    loss: float
    gradient: Floats
    chances: tuple[Floats, ...]  # for each part


class _Features:
    """The pieces of the log probabilities, centred and turned to their principal axes, and a constant.

    Those axes make the Hessian nearly diagonal, and a ridge is the same along any axes.
    """

    def __init__(self, sample: Block, knots: Floats) -> None:
        self._knots = knots.astype(np.float32)
        values = self._pieces(sample)
        self._means = values @ (sample.weights / sample.weights.sum())
        values -= self._means[:, None]
        values *= np.sqrt(sample.weights)
        steps = np.arange(len(knots) - 1)
        # Each piece counts from 0 to 1, and neighbouring pieces are expected to act alike.
        root = np.linalg.cholesky(_LIKENESS ** np.abs(steps[:, None] - steps)).T / np.diff(knots)
        prior = np.kron(root, np.eye(len(sample.log)))
        spreads, axes = np.linalg.eigh(prior @ (values @ values.T) @ prior.T)
        self._axes = (axes[:, spreads > _LEAST_SPREAD].T @ prior).astype(np.float32)

    def _pieces(self, block: Block) -> Floats:
        return pieces(block.log, self._knots).reshape(-1, len(block))

    def part(self, curve: CurveFit, block: Block) -> _Part:
        features = np.ones((len(self._axes) + 1, len(block)), np.float32)
        np.matmul(self._axes, self._pieces(block) - self._means[:, None], out=features[:-1])
        return _Part(block, curve.log_scores(block), features)

    def in_pieces(self, matrix: Floats) -> tuple[Floats, Floats]:
        """The weights of the plain pieces, and the intercepts."""
        weights = matrix[:, :-1].astype(np.float64) @ self._axes
        return weights, matrix[:, -1] - weights @ self._means


class _Regression:
    """Multinomial regressions on the same rows under (fits, rows) weights, solved as one."""

    def __init__(self, parts: list[_Part], weights: Floats) -> None:
        ends = np.cumsum([len(part.block) for part in parts])
        self._parts, self._weights = parts, np.split(weights, ends[:-1], axis=1)
        self.shape = (len(weights), len(parts[0].offsets), len(parts[0].features))

    def measure(self, ridge: float, flat: Floats) -> _Point:
        pairs = zip(self._parts, self._weights, strict=True)
        losses, gradients, chances = zip(
            *(part.measure(flat, weights) for part, weights in pairs), strict=True
        )
        return _Point(sum(losses) + ridge * float(flat @ flat) / 2, sum(gradients, ridge * flat), chances)

    def diagonal(self, ridge: float, point: _Point) -> Floats:
        """Of the Hessian."""
        parts = map(_Part.curvatures, self._parts, point.chances, self._weights)
        return sum(parts, np.full_like(point.gradient, ridge))

    def solve(self, ridge: float, start: Floats | None) -> tuple[Floats, _Point]:
        flat = np.zeros(np.prod(self.shape), np.float32) if start is None else start.ravel()
        first = self.measure(ridge, flat)
        tolerance = max(_TOLERANCE * self.shape[0], _RELATIVE_TOLERANCE * first.loss)
        direction = QuasiNewton(self.diagonal(ridge, first))
        found, point = descend(partial(self.measure, ridge), flat, direction, tolerance, first)
        return found.reshape(self.shape), point


def fit_matrix(rows: Rows, curve: CurveFit, seed: int) -> MatrixFit | None:
    """None if there are too many classes, or many rows that show no sign of anything to learn."""
    knots = _matrix_knots(curve.shapes.knots, rows.classes)
    if len(knots) < 3:
        return None
    early = rows.first(_SCREENED_ROWS)
    features = _Features(Block.joined(early), knots)
    parts = [features.part(curve, block) for block in early]
    tested_folds = min(max(_FOLD_CELLS // (len(rows) * rows.classes), 1), _FOLDS)
    if tested_folds == 1 and _signal(parts, seed) < _LEAST_SIGNAL:
        return None
    parts += [features.part(curve, block) for block in rows.blocks[len(parts) :]]
    every = Block.joined(rows.blocks)
    folds = assign_folds(every.codes, every.groups, _FOLDS, seed)
    tested = (folds < tested_folds).nonzero()[0]
    ridge, matrices = _cross_validate(parts, every, folds, tested)
    held_out = np.concatenate([part.added(matrices) for part in parts], axis=2)[folds[tested], :, tested]
    final, _ = _Regression(parts, every.weights[None]).solve(ridge, matrices.mean(axis=0))
    return MatrixFit(knots, *features.in_pieces(final[0]), every.take(tested), held_out.T)


def _matrix_knots(knots: Floats, classes: int) -> Floats:
    """The curve's highest knots; with many classes, only some of them, so that the matrix stays small."""
    knots = knots[-1 - _MOST_PIECES :]
    count = min(len(knots) - 1, _MOST_FEATURES // classes)
    return knots[np.linspace(0, len(knots) - 1, count + 1).round().astype(int)]


def _signal(parts: list[_Part], seed: int) -> float:
    """In standard errors: how much a first step, taken on half of the rows, helps the other half."""
    every = Block.joined([part.block for part in parts])
    first_half = assign_folds(every.codes, every.groups, 2, seed) == 0
    regression = _Regression(parts, (every.weights * first_half)[None])
    point = regression.measure(0.0, np.zeros(np.prod(regression.shape), np.float32))
    step = point.gradient / regression.diagonal(float(_RIDGES[0]), point)
    by_part = [
        np.einsum("fkn,fkn->n", part.added(step), chances - part.block.indicators)
        for part, chances in zip(parts, point.chances, strict=True)
    ]
    gains = np.concatenate(by_part) * every.weights * ~first_half
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))


def _cross_validate(parts: list[_Part], every: Block, folds: Ints, tested: Ints) -> tuple[float, Floats]:
    """Loosen the ridge while held-out rows gain. Gives the mean ridge and each fold's mean matrix."""
    own_fold = folds[tested]
    regression = _Regression(parts, every.weights * (folds != np.arange(int(own_fold.max()) + 1)[:, None]))
    fits: list[Floats] = []
    losses: list[float] = []
    for ridge in _RIDGES.tolist():
        matrices, point = regression.solve(ridge, fits[-1] if fits else None)
        pairs = zip(parts, point.chances, strict=True)
        own = np.hstack(
            [chances.reshape(len(chances), -1).take(part.block.own, axis=1) for part, chances in pairs]
        )
        doubt = (np.log(ridge / _USUAL_RIDGE) / _RIDGE_DOUBT) ** 2 / 2
        fits.append(matrices)
        losses.append(capped_log_loss(own[own_fold, tested], every.weights[tested]) + doubt)
        if losses[-1] > min(losses):
            break
    weights = posterior(np.array(losses))
    ridge = float(np.exp(weights @ np.log(_RIDGES[: len(weights)])))
    return ridge, np.einsum("r,rfkd->fkd", weights.astype(np.float32), fits)
