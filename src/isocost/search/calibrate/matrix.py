"""How each class's score bears on the other classes: a matrix, shrunk as far as cross-validation says."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from isocost.base.arrays import Array, Floats, Ints
from isocost.rule.recalibration import pieces
from isocost.search.calibrate.curve import CurveFit
from isocost.search.calibrate.descent import QuasiNewton, Slope, descend
from isocost.search.calibrate.rows import Block, Rows
from isocost.search.calibrate.support import capped_log_loss, posterior, probabilities
from isocost.search.problem.folds import assign_folds

_MOST_FEATURES = 256
_MOST_PIECES = 6
_FOLDS = 5
_FOLD_CELLS = 150_000  # folds are tested until they add up to about this many scores
_RIDGES = 0.5 * 4.0 ** np.arange(3, -3, -1)  # the first stands for no matrix
_USUAL_RIDGE, _RIDGE_DOUBT = 0.5, 1.7  # a log-normal prior, which steadies the choice on few rows
_LIKENESS = 0.5
_LEAST_SPREAD = 0.05  # the ridge would leave next to nothing along an axis with less
_TOLERANCE, _RELATIVE_TOLERANCE = 0.1, 3e-4  # of the log loss
_VALIDATED_ROWS = 16_000
_LEAST_SIGNAL = 2.0  # standard errors


@dataclass(frozen=True, eq=False)
class MatrixFit:
    knots: Floats
    weights: Floats  # (classes, pieces × classes)
    intercepts: Floats
    held_out: list[tuple[Block, Floats]]  # rows that a fold left out, and what its matrix adds to them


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

    def own_chances(self, chances: Floats) -> Floats:
        return chances.reshape(len(chances), -1).take(self.block.own, axis=1)

    def held_out(self, matrices: Floats, folds: Ints) -> tuple[Block, Floats]:
        rows = (folds < len(matrices)).nonzero()[0]
        return self.block.take(rows), self.added(matrices)[folds[rows], :, rows].T

    def curvatures(self, chances: Floats, weights: Floats) -> Floats:
        variances = chances * (1 - chances) * weights[:, None]
        return (variances.reshape(-1, len(self.block)) @ np.square(self.features).T).ravel()


@dataclass(frozen=True, eq=False)
class _Point(Slope):
    chances: tuple[Floats, ...]  # for each part
    ridge: float

    def under(self, ridge: float, flat: Floats) -> "_Point":
        """The measure at the same parameters, under another ridge."""
        extra = (ridge - self.ridge) * flat
        return _Point(self.loss + float(extra @ flat) / 2, self.gradient + extra, self.chances, ridge)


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
        self._parts, self._weights = parts, _by_part(parts, weights)
        self.shape = (len(weights), len(parts[0].offsets), len(parts[0].features))

    def measure(self, ridge: float, flat: Floats) -> _Point:
        pairs = zip(self._parts, self._weights, strict=True)
        losses, gradients, chances = zip(
            *(part.measure(flat, weights) for part, weights in pairs), strict=True
        )
        return _Point(sum(losses), sum(gradients[1:], gradients[0]), chances, 0.0).under(ridge, flat)

    def diagonal(self, ridge: float, point: _Point) -> Floats:
        """Of the Hessian."""
        parts = map(_Part.curvatures, self._parts, point.chances, self._weights)
        return sum(parts, np.full_like(point.gradient, ridge))

    def solve(self, ridge: float, start: Floats, known: _Point | None = None) -> tuple[Floats, _Point]:
        """`known` is the measure at `start` under any ridge."""
        flat = start.ravel()
        first = self.measure(ridge, flat) if known is None else known.under(ridge, flat)
        tolerance = max(_TOLERANCE * self.shape[0], _RELATIVE_TOLERANCE * first.loss)
        direction = QuasiNewton(self.diagonal(ridge, first))
        found, point = descend(partial(self.measure, ridge), flat, direction, tolerance, first)
        return found.reshape(self.shape), point


def fit_matrix(rows: Rows, curve: CurveFit, seed: int) -> MatrixFit | None:
    """None if there are too many classes, or if held-out rows do best without a matrix."""
    knots = _matrix_knots(curve.shapes.knots, rows.classes)
    if len(knots) < 3:
        return None
    # The best ridge hardly depends on the number of rows, so the first few blocks are enough to choose it.
    early = rows.first(_VALIDATED_ROWS)
    sample = Block.joined(early)
    features = _Features(sample, knots)
    parts = [features.part(curve, block) for block in early]
    tested_folds = min(max(_FOLD_CELLS // sample.log.size, 1), _FOLDS)
    if tested_folds == 1 and _signal(parts, sample, seed) < _LEAST_SIGNAL:
        return None
    folds = assign_folds(sample.codes, sample.groups, _FOLDS, seed)
    if (chosen := _cross_validate(parts, sample, folds, min(tested_folds, int(folds.max()) + 1))) is None:
        return None
    ridge, matrices = chosen
    held_out = [part.held_out(matrices, own) for part, own in zip(parts, _by_part(parts, folds), strict=True)]
    parts += [features.part(curve, block) for block in rows.blocks[len(parts) :]]
    weights = np.concatenate([block.weights for block in rows.blocks])
    final, _ = _Regression(parts, weights[None]).solve(ridge, matrices.mean(axis=0))
    return MatrixFit(knots, *features.in_pieces(final[0]), held_out)


def _by_part(parts: list[_Part], values: Array) -> list[Array]:
    """Split the last axis, which runs over the rows."""
    ends = list(accumulate((len(part.block) for part in parts), initial=0))
    return [values[..., start:end] for start, end in pairwise(ends)]


def _matrix_knots(knots: Floats, classes: int) -> Floats:
    """The curve's highest knots; with many classes, only some of them, so that the matrix stays small."""
    knots = knots[-1 - _MOST_PIECES :]
    count = min(len(knots) - 1, _MOST_FEATURES // classes)
    return knots.take(np.linspace(0, len(knots) - 1, count + 1).round().astype(np.intp))


def _signal(parts: list[_Part], sample: Block, seed: int) -> float:
    """In standard errors: how much a first step, taken on half of the rows, helps the other half."""
    first_half = assign_folds(sample.codes, sample.groups, 2, seed) == 0
    regression = _Regression(parts, (sample.weights * first_half)[None])
    point = regression.measure(0.0, np.zeros(np.prod(regression.shape), np.float32))
    step = point.gradient / regression.diagonal(float(_RIDGES[1]), point)
    by_part = [
        np.einsum("fkn,fkn->n", part.added(step), chances - part.block.indicators)
        for part, chances in zip(parts, point.chances, strict=True)
    ]
    gains = np.concatenate(by_part) * sample.weights * ~first_half
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))


def _cross_validate(
    parts: list[_Part], sample: Block, folds: Ints, count: int
) -> tuple[float, Floats] | None:
    """Loosen the ridge while the first `count` folds gain, starting from no matrix at all.

    Gives the mean ridge under that evidence, and each fold's mean matrix; or None if no matrix does best.
    """
    tested = (folds < count).nonzero()[0]
    regression = _Regression(parts, sample.weights * (folds != np.arange(count)[:, None]))
    fits: list[Floats] = [np.zeros(regression.shape, np.float32)]
    losses: list[float] = []
    point = regression.measure(0.0, fits[0].ravel())
    for ridge in _RIDGES.tolist():
        if losses:
            matrices, point = regression.solve(ridge, fits[-1], point)
            fits.append(matrices)
        own = np.hstack(list(map(_Part.own_chances, parts, point.chances)))[folds[tested], tested]
        doubt = (np.log(ridge / _USUAL_RIDGE) / _RIDGE_DOUBT) ** 2 / 2
        losses.append(capped_log_loss(own, sample.weights[tested]) + doubt)
        if losses[-1] > min(losses):
            break
    if losses[0] == min(losses):
        return None
    weights = posterior(np.array(losses))
    ridge = float(np.exp(weights @ np.log(_RIDGES[: len(weights)])))
    return ridge, np.einsum("r,rfkd->fkd", weights.astype(np.float32), fits)
