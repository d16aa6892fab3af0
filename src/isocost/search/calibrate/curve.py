"""A curve that all classes share, and a bias for each: the part of a recalibration that needs few rows."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.kernels import in_threads
from isocost.rule.recalibration import Curve, pieces
from isocost.search.calibrate.blocks import Block, Sample
from isocost.search.calibrate.descent import QuasiNewton, Slope, descend
from isocost.search.calibrate.evidence import posterior, softened
from isocost.search.calibrate.quadratic import Beliefs, Quadratic

# Log probabilities. Each step down is about twice the last, as differences matter less and less.
KNOTS = np.array([-750.0, -300, -120, -50, -20, -10, -5, -2.5, -1, 0])
_BEND = 4.0  # in nats below an even share
_LEAST_REACH = -30.0  # new rows may be this sure, whatever the tuning rows were
_LEAST_SLOPE = 1e-3
_MOST_DOUBT = 1.5  # in nats; a normal posterior would let the curve turn back far from the rows
_MOST_COUPLED_CLASSES = 64  # with more, one bias hardly affects the best value of another
_TOLERANCE = 0.1  # for each parameter, in nats

_TEMPERATURE_DOUBT, _BEND_DOUBT = 0.5, 1.6
_BIAS_DOUBTS = np.array([0.0, 0.25, 0.7, 2.0])
_FITTED_BIAS_DOUBT = 0.7
_EVENING_DOUBTS = (0.0, 1.0, 0.5, 0.0)  # beside each of those: for biases that even out the mean scores
# The accounts' weights beforehand, with a column for each of `_BIAS_DOUBTS`.
_PRIORS = np.array(
    [
        [0.35, 0.02, 0.04, 0.02],  # as sure as they should be
        [0.15, 0.02, 0.05, 0.03],  # off by a temperature
        [0.15, 0.04, 0.08, 0.05],  # off by any smooth curve
    ]
)
UNBIASED: Flags = np.tile(_BIAS_DOUBTS == 0, len(_PRIORS))


@dataclass(frozen=True, eq=False)
class CurveFit:
    """What each account believes. The first is that nothing is wrong."""

    knots: Floats
    weights: Floats
    heights: Floats  # (accounts, knots): of the mean probability beside a sure class's
    biases: Floats  # (accounts, classes)

    def mean(self, among: Flags | slice = slice(None)) -> tuple[Curve, Floats]:
        """The curve and the biases. In the tail, the account that gives the most chance has the most say."""
        weights = self.weights[among] / self.weights[among].sum()
        heights, typical = self.heights[among], weights @ self.heights[among]
        mixed = np.log(weights @ np.exp(heights.clip(-700, 700)))
        tail = 1 - np.exp(self.knots / 4)  # among large probabilities it would bend the curve by chance
        heights = typical + tail * (mixed - typical) - _LEAST_SLOPE * self.knots
        slopes = np.diff(np.minimum.accumulate(heights[::-1])[::-1]) / np.diff(self.knots) + _LEAST_SLOPE
        return Curve(tuple(self.knots.tolist()), tuple(slopes.tolist())), weights @ self.biases[among]


def fit_curve(sample: Sample, start: Floats) -> CurveFit:
    """`start` is added to each class before anything is learned."""
    knots, blocks = _knots(sample), sample.first
    plain, bent = np.array([knots, _TEMPERATURE_DOUBT * knots]), _bent_shapes(knots, sample.classes)
    unchanged, place, loss = _fitted(blocks, knots, plain, start, np.zeros(1 + sample.classes))
    evening = _evening(blocks[0], start)
    tempered = _beliefs(loss, place, evening, [0.0, 1.0])
    tempered.evidence[0] = -unchanged if sample.slope == 1 else -np.inf
    warm = np.append(_nearest_bends(knots, bent, plain[0] + place[0] * plain[1]), place[1:])
    _, place, loss = _fitted(blocks, knots, bent, start, warm)
    curved = _beliefs(loss, place, evening, [1.0])
    fit = CurveFit(
        knots,
        posterior(np.append(tempered.evidence, curved.evidence) + np.log(_PRIORS.ravel())),
        np.vstack([_heights(plain, tempered), _heights(bent, curved)]),
        np.vstack([tempered.biases, curved.biases]),
    )
    return fit if len(blocks) == len(sample.blocks) else _with_biases_of_all(fit, sample, start)


def log_scores(block: Block, curve: Curve, biases: Floats) -> Floats:
    log = curve(block.log)
    log += biases.astype(np.float32)[:, None]
    return log


def _knots(sample: Sample) -> Floats:
    """The lowest knot lies below every score seen, and is where exact zeros end up."""
    lowest = min(sample.lowest - 1, -np.log(sample.classes) - 3 if sample.has_zeros else _LEAST_REACH)
    return np.append(lowest, KNOTS[0.8 * lowest < KNOTS])


def _bent_shapes(knots: Floats, classes: int) -> Floats:
    """Heights at the knots: of the curve to start from, and of one standard deviation of each bend."""
    bends = [np.maximum(knots, -20) / 4, -np.log1p(-knots), np.expm1(knots), np.expm1(knots / 4)]
    return np.vstack([softened(knots, -np.log(classes) - _BEND), _BEND_DOUBT * np.array(bends)])


def _nearest_bends(knots: Floats, shapes: Floats, heights: Floats) -> Floats:
    """Those that follow `heights` where the probabilities are not tiny."""
    weighted = shapes[1:] * np.exp(heights.clip(max=0) / 2 + knots / 20) * 30
    bends: Floats = np.linalg.solve(
        weighted @ shapes[1:].T + np.eye(len(weighted)), weighted @ (heights - shapes[0])
    )
    return bends


def _evening(block: Block, start: Floats) -> Floats:
    """The biases that would give each class the same mean score. Language models often need just those."""
    log = np.log(np.exp(block.log) @ block.weights / block.weights.sum() + 0.05 / len(start)) + start
    evening: Floats = log.mean() - log
    return evening


def _beliefs(loss: Quadratic, place: Floats, evening: Floats, bend_doubts: list[float]) -> Beliefs:
    """For each of `bend_doubts`, under each doubt about the biases."""
    count = len(loss.by_bend)
    doubts = np.array([[*[doubt] * count, even] for doubt in bend_doubts for even in _EVENING_DOUBTS])
    evidence, bends, covariances, biases = loss.with_bend(evening).beliefs(
        np.insert(place, count, 0.0), doubts, np.tile(_BIAS_DOUBTS, len(bend_doubts))
    )
    return Beliefs(evidence, bends[:, :-1], covariances[:, :-1, :-1], biases + bends[:, -1:] * evening)


def _heights(shapes: Floats, beliefs: Beliefs) -> Floats:
    """Doubt about a small probability's log raises its mean."""
    variances = ((beliefs.covariances @ shapes[1:]) * shapes[1:]).sum(axis=1)
    heights: Floats = (
        shapes[0] + beliefs.bends @ shapes[1:] + variances / (1 + variances / _MOST_DOUBT**2) / 2
    )
    return heights


def _fitted(
    blocks: list[Block], knots: Floats, shapes: Floats, start: Floats, place: Floats
) -> tuple[float, Floats, Quadratic]:
    """Newton's method under a middling prior: the loss at `place`, the place reached, and the loss there."""
    values = in_threads(lambda block: (block, _values(block, knots, shapes, start)), blocks)
    precisions = np.append(np.ones(len(shapes) - 1), np.full(len(start), _FITTED_BIAS_DOUBT**-2))

    def measure(place: Floats) -> Quadratic:
        return reduce(add, in_threads(lambda pair: _measure(place, *pair), values)).with_ridge(
            place, precisions
        )

    first = measure(place)
    place, loss = descend(measure, place, lambda _, at: at.newton_step(), _TOLERANCE * len(place), first)
    return first.loss, place, loss.with_ridge(place, -precisions)


def _values(block: Block, knots: Floats, shapes: Floats, start: Floats) -> Floats:
    """(shapes, classes, rows)."""
    slopes = (np.diff(shapes) / np.diff(knots)).astype(np.float32)
    if (slopes == slopes[:, :1]).all():
        slopes, knots = slopes[:, :1], knots[[0, -1]]
    values: Floats = np.dot(slopes, pieces(block.log.ravel(), knots.astype(np.float32))).reshape(
        -1, *block.log.shape
    )
    values[0] += start.astype(np.float32)[:, None]
    return values


def _measure(place: Floats, block: Block, values: Floats) -> Quadratic:
    count, single = len(values) - 1, place.astype(np.float32)
    log = (np.append(np.float32(1), single[:count]) @ values.reshape(count + 1, -1)).reshape(block.log.shape)
    log += single[count:, None]
    loss, chances = block.judged(log)
    bends = values[1:] - np.einsum("skn,kn->sn", values[1:], chances)[:, None]
    flat, weighted = bends.reshape(count, -1), chances * block.weights
    expected, weighted_bends = weighted.sum(axis=1), bends * weighted
    gradient = np.concatenate([-flat.take(block.own, axis=1) @ block.weights, expected - block.totals])
    by_bend = np.hstack(
        [weighted_bends.reshape(count, -1) @ flat.T, weighted_bends.sum(axis=2)], dtype=np.float64
    )
    if len(log) > _MOST_COUPLED_CLASSES:
        return Quadratic(
            loss, gradient, by_bend, (expected - np.einsum("kn,kn->k", weighted, chances)).clip(0)
        )
    together = (weighted @ chances.T).astype(np.float64)
    return Quadratic(loss, gradient, by_bend, np.diag(together.sum(axis=1)) - together)


def _with_biases_of_all(fit: CurveFit, sample: Sample, start: Floats) -> CurveFit:
    """Judge the biases again, on all the rows. They only rescale the probabilities, so each step is cheap."""
    (curve, before), blocks = fit.mean(), sample.blocks
    chances = in_threads(lambda block: block.judged(log_scores(block, curve, start + before))[1], blocks)
    totals, precision = np.sum([block.totals for block in blocks], axis=0), _FITTED_BIAS_DOUBT**-2

    def measure(biases: Floats) -> Slope:
        factors = np.exp((biases - before).clip(-30, 30)).astype(np.float32)
        loss, gradient = float(precision * biases @ biases / 2 - totals @ biases), precision * biases - totals
        for block, part in zip(blocks, chances, strict=True):
            divisors = factors @ part
            loss += float(np.log(divisors, dtype=np.float64) @ block.weights)
            gradient += factors * (part @ (block.weights / divisors))
        return Slope(loss, gradient)

    place, reached = descend(
        measure, before, QuasiNewton(1 / (totals + precision)[:, None, None]), _TOLERANCE * len(totals) / 8
    )
    information = sum(
        ((part - part * part) @ each.weights for each, part in zip(blocks, chances, strict=True)), 0.0
    )
    loss = Quadratic(
        0.0, reached.gradient - precision * place, np.empty((0, len(place))), np.asarray(information)
    )
    beliefs = loss.beliefs(place, np.empty((len(_BIAS_DOUBTS), 0)), _BIAS_DOUBTS)
    by_curve = fit.weights.reshape(_PRIORS.shape).sum(axis=1)
    weights = np.outer(by_curve, posterior(beliefs.evidence + np.log(_PRIORS.sum(axis=0)))).ravel()
    heights = np.einsum("cb,cbk->ck", *_within_curves(fit)).repeat(len(_BIAS_DOUBTS), axis=0)
    return replace(fit, weights=weights, heights=heights, biases=np.tile(beliefs.biases, (len(_PRIORS), 1)))


def _within_curves(fit: CurveFit) -> tuple[Floats, Floats]:
    weights = fit.weights.reshape(_PRIORS.shape) + 1e-300
    return weights / weights.sum(axis=1, keepdims=True), fit.heights.reshape(*_PRIORS.shape, -1)
