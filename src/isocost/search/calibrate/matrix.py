"""Matrix scaling: how each class's score bears on each class, shrunk as far as left-out rows say.

The evidence that weighs the other models would pass over a useful matrix, since few of its many entries
matter. So it is judged by approximate leave-one-out, which assumes that one Newton step undoes a row: Rad and
Maleki (2020), "A scalable estimate of the out-of-sample prediction error via approximate leave-one-out
cross-validation", Journal of the Royal Statistical Society B 82. The Hessian is too large to form, so the fit
is by L-BFGS, from that of each class on its own.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.kernels import in_threads
from isocost.base.lazy import lazy
from isocost.base.records import record
from isocost.rule.recalibration import Matrix, pieces
from isocost.search.calibrate.blocks import CalibrationSample, LogBlock
from isocost.search.calibrate.curve import CurveFit, knots_of
from isocost.search.calibrate.evidence import PLAUSIBLE
from isocost.search.calibrate.laplace import MOST_STEPS, TOLERANCE, model_weights

_MOST_FEATURES = 256
_RIDGES = (1.0, 0.25, 0.0625)  # tried in turn, while left-out rows gain
_SHARES = (1 / 3, 2 / 3, 1.0)  # of a fitted matrix
_LEAST_SIGNAL = 1.5  # in standard errors
_MOST_LEVERAGE = 0.9
# Past so many rows × classes, a Hessian is taken from this many rows for each feature, and a row with a
# smaller residual than this is taken to have no influence.
_EXACT_CELLS, _HESSIAN_ROWS, _SLIGHT_RESIDUAL = 10_000, 8, 0.07


@record
class _MatrixRows:
    """A block's inputs to the regression."""

    block: LogBlock
    offsets: Floats  # (classes, rows): the log scores under the curve and biases
    features: Floats  # (rows, features)

    @lazy
    def without_matrix(self) -> tuple[float, Floats]:
        """The loss, and the probabilities."""
        return self.block.judged(self.offsets.copy())

    def measure(self, matrix: Floats) -> tuple[float, Floats, Floats]:
        """The loss, its gradient, and the probabilities."""
        loss, chances = self.block.judged(matrix @ self.features.T + self.offsets)
        return loss, (self.block.residuals(chances) * self.block.weights) @ self.features, chances

    def hessian_roots(self, curvatures: Floats, rows_worth: Floats) -> list[Floats]:
        """For each class on its own. Rows of less than `rows_worth` are pooled, and one stands for all."""
        masses = curvatures * self.block.weights
        pools = np.minimum(masses / rows_worth[:, None], 1).cumsum(axis=1, dtype=np.float64).astype(np.int32)
        found = []
        for mass, worth, taken in zip(masses, rows_worth, np.diff(pools, prepend=0), strict=True):
            rows = taken.nonzero()[0]
            found.append(self.features.take(rows, axis=0) * np.sqrt(np.maximum(mass[rows], worth))[:, None])
        return found

    def left_out(
        self, matrix: Floats, covariances: Floats, chances: Floats, curvatures: Floats, slight: float
    ) -> list[float]:
        """The loss under each of `_SHARES`."""
        residuals, reach = self.block.residuals(chances), np.zeros_like(chances)
        for code, matters in enumerate(np.abs(residuals) > slight):
            features = self.features.take(rows := matters.nonzero()[0], axis=0)
            reach[code, rows] = np.einsum("nf,nf->n", features @ covariances[code], features)
        reach *= self.block.cluster_weights
        leverage = np.minimum(reach * curvatures, _MOST_LEVERAGE)
        added = matrix @ self.features.T + residuals * reach / (1 - leverage)
        return [self.block.judged(self.offsets + each * added)[0] for each in _SHARES]


def fit_matrix(sample: CalibrationSample, fit: CurveFit) -> tuple[Matrix, Floats] | None:
    """With its intercepts. None if there are too many classes, or if doing without one stays plausible."""
    knots = knots_of(sample)
    if (count := min(len(knots) - 1, _MOST_FEATURES // sample.classes)) < 2:
        return None
    knots = knots.take(np.linspace(0, len(knots) - 1, count + 1).round().astype(np.intp))
    widths, first = np.diff(knots).repeat(sample.classes).astype(np.float32), sample.blocks[0]

    def cut_up(block: LogBlock) -> Floats:
        return pieces(block.log, knots.astype(np.float32)).reshape(-1, len(block))

    chances = first.judged(fit.log_scores(first))[1]
    focus = first.weights * (1.001 - np.einsum("kn,kn->n", chances, chances))  # sure rows say little
    means = cut_up(first) @ (focus / focus.sum())

    def rows_of(block: LogBlock) -> _MatrixRows:
        features = np.ones((len(block), len(means) + 1), np.float32)
        np.divide(cut_up(block).T - means, widths, out=features[:, :-1])
        return _MatrixRows(block, fit.log_scores(block), features)

    parts = in_threads(rows_of, sample.first)
    # Scores that need no bias seldom need a matrix, and on many rows a faint signal is not worth the time.
    large = sum(block.weights.sum() for block in sample.blocks) * sample.classes > _EXACT_CELLS
    if _signal(parts, focus) < _LEAST_SIGNAL * (1.0 if large else fit.unbiased):
        return None
    parts += in_threads(rows_of, sample.blocks[len(parts) :])
    fits, losses = _ridge_path(parts, pooled=large)
    gains = sum(part.without_matrix[0] for part in parts) - losses
    prior_odds = (1 - fit.unbiased + 1e-9) / max(fit.unbiased, PLAUSIBLE)
    weights = model_weights(np.append(0.0, gains + np.log(prior_odds / len(_SHARES))))
    if weights[0] > PLAUSIBLE:
        return None
    mean = np.tensordot(weights[1:].reshape(gains.shape) @ _SHARES, fits, 1)
    slopes = (mean[:, :-1] / widths).round(7)
    return Matrix(tuple(knots.tolist()), tuple(map(tuple, slopes.tolist()))), mean[:, -1] - slopes @ means


def _signal(parts: list[_MatrixRows], focus: Floats) -> float:
    """A score test, in standard errors: how far different rows agree on a first step. It spares most fits."""
    scaled = parts[0].features * np.sqrt(focus)[:, None]
    axes = np.linalg.eigh(scaled.T @ scaled)[1]  # along which the Hessian is nearly diagonal

    def sums(part: _MatrixRows) -> Floats:
        block, chances = part.block, part.without_matrix[1]
        turned, residuals = part.features @ axes, block.residuals(chances)
        gradient = (residuals * block.weights) @ turned
        squared = np.vstack([residuals * residuals * block.cluster_weights, chances - chances * chances])
        return np.vstack([gradient, (squared * block.weights) @ np.square(turned, out=turned)])

    gradient, own, curvatures = np.sum(in_threads(sums, parts), axis=0, dtype=float).reshape(3, -1)
    steps = 1 / (curvatures + _RIDGES[0])
    return float(steps @ (gradient * gradient - own) / (np.sqrt(2 * np.square(steps * own).sum()) + 1e-9))


def _ridge_path(parts: list[_MatrixRows], *, pooled: bool) -> tuple[Floats, Floats]:
    """The fits under ever looser ridges, and their (fits, shares) losses on left-out rows."""
    matrix = np.zeros((classes := len(parts[0].offsets), parts[0].features.shape[1]), np.float32)
    chances = [part.without_matrix[1] for part in parts]
    curvatures: list[Floats] = []

    def measure(ridge: float, at: Floats) -> tuple[float, Floats]:
        losses, gradients, chances[:] = zip(*in_threads(lambda part: part.measure(at), parts), strict=True)
        return sum(losses) + ridge * float(np.vdot(at, at)) / 2, sum(gradients, ridge * at)

    def invert(ridge: float) -> Floats:
        curvatures[:] = _curvatures(chances, parts[0].block.weights)
        pairs = list(zip(parts, curvatures, strict=True))
        totals = np.sum([each @ part.block.weights for part, each in pairs], axis=0)
        worth = totals * pooled / (_HESSIAN_ROWS * matrix.shape[1]) + 1e-12
        roots = in_threads(lambda pair: pair[0].hessian_roots(pair[1], worth), pairs)
        hessians = np.array([root.T @ root for root in map(np.vstack, zip(*roots, strict=True))])
        diagonals = np.einsum("kff->kf", hessians)
        diagonals += 1e-5 * diagonals + ridge  # more than rounding
        return np.concatenate(in_threads(np.linalg.inv, np.array_split(hessians, classes // 16 + 1)))

    def left_out(at: int) -> list[float]:
        return parts[at].left_out(matrix, covariances, chances[at], curvatures[at], _SLIGHT_RESIDUAL * pooled)

    covariances, fits, losses = invert(_RIDGES[0]), [], []
    for ridge in _RIDGES:
        matrix = _lbfgs(partial(measure, ridge), matrix, covariances, TOLERANCE * classes * len(parts))
        covariances = invert(ridge)
        fits.append(matrix)
        losses.append(np.sum(in_threads(left_out, range(len(parts))), axis=0))
        slope = losses[-1] @ [1, -4, 3] / 2  # at the whole fit, for a further third of it
        if losses[-1][-1] > np.min(losses) or slope > -TOLERANCE:
            break
    return np.array(fits), np.array(losses)


def _curvatures(chances: list[Floats], weights: Floats) -> list[Floats]:
    """A class's rivals move against it. One rival doubles its curvature, and many add little.

    The rivals are found in the first block, whose rows have these `weights`.
    """
    rivals = (chances[0] * weights @ chances[0].T + 1e-9) * (1 - np.eye(len(chances[0]), dtype=np.float32))
    factors = 1 + np.square(rivals / rivals.sum(axis=0)).sum(axis=0)
    return [factors[:, None] * (each - each * each) for each in chances]


def _lbfgs(
    measure: Callable[[Floats], tuple[float, Floats]], at: Floats, inverses: Floats, tolerance: float
) -> Floats:
    """Minimise a loss whose Hessian has blocks with these `inverses`. It ends where it last measured.

    SciPy's optimisers take longer to import than this takes to run.
    """
    (loss, gradient), scale = measure(at), 1.0
    pairs: list[tuple[Floats, Floats, float]] = []
    for _ in range(MOST_STEPS):
        step, amounts = gradient.copy(), []
        for moved, turned, curvature in reversed(pairs):
            amounts.append(np.vdot(moved, step) / curvature)
            step -= amounts[-1] * turned
        step = scale * np.vecdot(inverses, step[:, None])
        for moved, turned, curvature in pairs:
            step += (amounts.pop() - np.vdot(turned, step) / curvature) * moved
        if not np.vdot(step, gradient) > tolerance:
            break
        while (reached := measure(at - step))[0] > loss and np.vdot(step, gradient) > tolerance:
            step /= 4
        turned = gradient - reached[1]
        if (curvature := np.vdot(step, turned)) > 0:
            pairs.append((step, turned, curvature))
            scale = curvature / np.vdot(turned, np.vecdot(inverses, turned[:, None]))
        at, (loss, gradient) = at - step, reached
    return at
