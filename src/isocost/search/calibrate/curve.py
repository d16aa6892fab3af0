"""A curve that all classes share, and a bias for each: the part of a recalibration that needs few rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.kernels import in_threads
from isocost.rule.recalibration import Curve, pieces
from isocost.search.calibrate.descent import QuasiNewton, Slope, descend
from isocost.search.calibrate.rows import Block, Rows
from isocost.search.calibrate.support import probabilities, softened

# Log probabilities. Each step down is about twice the last, as differences matter less and less.
_KNOTS = np.array([-750.0, -300, -120, -50, -20, -10, -5, -2.5, -1, 0])
_BEND = 4.0  # in nats below an even share
_SHAPE_PRECISION = 0.4
_BIAS_PRECISION = 2.0
_SHAPES = 4
_MOST_COUPLED_CLASSES = 64  # with more, one bias hardly affects the best value of another
_LEAST_BLOCKS, _BLOCK_SHARE = 8, 8  # a few bends need far fewer rows than a bias for each class does
_TOLERANCE = 0.05  # for each parameter, in nats


def _knots(rows: Rows) -> Floats:
    """The lowest knot lies below every score seen, and is where exact zeros end up."""
    lowest = min(rows.lowest - 1, -np.log(rows.classes) - 3)
    return np.append(lowest, _KNOTS[0.8 * lowest < _KNOTS])


@dataclass(frozen=True, eq=False)
class Shapes:
    """Curves over the same knots: first the one that changes nothing, then the ways to bend it."""

    knots: Floats
    slopes: Floats  # (1 + _SHAPES, pieces)
    start: Floats  # what is added to each class before anything is learned

    @classmethod
    def of(cls, rows: Rows, start: Floats) -> "Shapes":
        knots = _knots(rows)
        unchanged = softened(knots, -np.log(rows.classes) - _BEND)
        temperature = np.maximum(knots, -20) / 4
        heights = [unchanged, temperature, -np.log1p(-knots), np.exp(knots), np.exp(knots / 4)]
        return cls(knots, np.diff(heights) / np.diff(knots), start)

    @cached_property
    def _single(self) -> tuple[Floats, Floats, Floats]:
        return self.knots.astype(np.float32), self.slopes.astype(np.float32), self.start.astype(np.float32)

    def at(self, block: Block) -> tuple[Floats, Floats]:
        """The log scores before learning, (classes, rows), and each bend's value, (bends, classes, rows)."""
        knots, slopes, start = self._single
        values = (slopes @ pieces(block.log.ravel(), knots)).reshape(-1, *block.log.shape)
        values[0] += start[:, None]
        return values[0], values[1:]


@dataclass(frozen=True, eq=False)
class _Point(Slope):
    """The loss at some parameters: first the amount of each bend, then the biases."""

    by_shape: Floats  # the Hessian's rows for the bends
    by_bias: Floats  # its block for the biases, or only that block's diagonal

    def solve(self, gradients: Floats) -> Floats:
        """The inverse Hessian times (parameters, any) gradients."""
        own, cross = self.by_shape[:, :_SHAPES], self.by_shape[:, _SHAPES:]
        if self.by_bias.ndim == 2:
            hessian = np.vstack([self.by_shape, np.hstack([cross.T, self.by_bias])])
            solved: Floats = np.linalg.inv(hessian) @ gradients
            return solved
        scaled = cross / self.by_bias
        bends = np.linalg.solve(own - scaled @ cross.T, gradients[:_SHAPES] - scaled @ gradients[_SHAPES:])
        return np.vstack([bends, gradients[_SHAPES:] / self.by_bias[:, None] - scaled.T @ bends])


@dataclass(frozen=True, eq=False)
class CurveFit:
    shapes: Shapes
    parameters: Floats
    point: _Point

    @property
    def bends(self) -> Floats:
        """What the fit adds to the slopes of the curve that changes nothing."""
        return self.parameters[:_SHAPES] @ self.shapes.slopes[1:]

    @property
    def biases(self) -> Floats:
        return self.parameters[_SHAPES:]

    def log_scores(self, block: Block) -> Floats:
        slopes = self.shapes.slopes[0] + self.bends
        log = Curve(tuple(self.shapes.knots.tolist()), tuple(slopes.tolist()))(block.log)
        log += (self.shapes.start + self.biases).astype(np.float32)[:, None]
        return log

    def left_out(self, block: Block, design_effect: float) -> tuple[Floats, Floats]:
        """The log scores before learning; and the fitted ones, had each row's evidence been left out.

        One Newton step from the fit stands in for each refit.
        """
        start, bends = self.shapes.at(block)
        fitted = start + _correction(bends, self.parameters)
        residuals, _ = probabilities(fitted)
        residuals.ravel()[block.own] -= 1
        residuals *= block.weights * np.float32(design_effect)
        gradients = np.vstack([np.einsum("skn,kn->sn", bends, residuals), residuals])
        steps = self.point.solve(gradients).astype(np.float32)
        return start, fitted + np.einsum("skn,sn->kn", bends, steps[:_SHAPES]) + steps[_SHAPES:]


def fit_curve(rows: Rows, start: Floats) -> CurveFit:
    """Newton's method on the log loss, with a ridge towards no change."""
    shapes = Shapes.of(rows, start)
    blocks = rows.blocks[: max(len(rows.blocks) // _BLOCK_SHARE, _LEAST_BLOCKS)]
    parameters, point = descend(
        partial(_measure, shapes, blocks),
        np.zeros(_SHAPES + rows.classes),
        lambda _, point: point.solve(point.gradient[:, None])[:, 0],
        _TOLERANCE * (_SHAPES + rows.classes),
    )
    fit = CurveFit(shapes, parameters, point)
    if len(blocks) == len(rows.blocks):
        return fit
    growth = len(rows.blocks) / len(blocks)
    point = replace(point, by_shape=growth * point.by_shape, by_bias=growth * point.by_bias)
    return CurveFit(shapes, np.append(parameters[:_SHAPES], _refitted_biases(rows, fit)), point)


def _refitted_biases(rows: Rows, fit: CurveFit) -> Floats:
    """The best biases on all the rows. They only rescale the probabilities, so each step is cheap."""
    chances = in_threads(lambda block: probabilities(fit.log_scores(block))[0], rows.blocks)
    totals = np.sum([np.bincount(block.codes, block.weights, rows.classes) for block in rows.blocks], axis=0)

    def measure(change: Floats) -> Slope:
        biases, factors = fit.biases + change, np.exp(change.clip(-30, 30)).astype(np.float32)
        loss = float(_BIAS_PRECISION * biases @ biases / 2 - totals @ change)
        gradient = _BIAS_PRECISION * biases - totals
        for block, part in zip(rows.blocks, chances, strict=True):
            divisors = factors @ part
            loss += float(np.log(divisors, dtype=np.float64) @ block.weights)
            gradient += factors * (part @ (block.weights / divisors))
        return Slope(loss, gradient)

    direction = QuasiNewton(totals + _BIAS_PRECISION)
    return fit.biases + descend(measure, np.zeros(rows.classes), direction, _TOLERANCE * rows.classes / 4)[0]


def _correction(bends: Floats, parameters: Floats) -> Floats:
    single = parameters.astype(np.float32)
    correction: Floats = (single[:_SHAPES] @ bends.reshape(_SHAPES, -1)).reshape(bends.shape[1:])
    correction += single[_SHAPES:, None]
    return correction


def _measure(shapes: Shapes, blocks: Sequence[Block], parameters: Floats) -> _Point:
    parts = [_measure_block(shapes, parameters, block) for block in blocks]
    precisions = np.full(len(parameters), _BIAS_PRECISION)
    precisions[:_SHAPES] = _SHAPE_PRECISION
    ridge = precisions[_SHAPES:] if parts[0].by_bias.ndim == 1 else np.diag(precisions[_SHAPES:])
    return _Point(
        sum(part.loss for part in parts) + float(precisions @ parameters**2) / 2,
        sum((part.gradient for part in parts), precisions * parameters),
        sum((part.by_shape for part in parts), _SHAPE_PRECISION * np.eye(_SHAPES, len(parameters))),
        sum((part.by_bias for part in parts), ridge),
    )


def _measure_block(shapes: Shapes, parameters: Floats, block: Block) -> _Point:
    log, bends = shapes.at(block)
    log += _correction(bends, parameters)
    chances, divisors = probabilities(log)
    loss = float((divisors - log.ravel().take(block.own)).astype(np.float64) @ block.weights)
    bends -= np.einsum("skn,kn->sn", bends, chances)[:, None]
    flat, weighted = bends.reshape(_SHAPES, -1), chances * block.weights
    expected, weighted_bends = weighted.sum(axis=1), bends * weighted
    gradient = np.concatenate(
        [
            -flat.take(block.own, axis=1) @ block.weights,
            expected - np.bincount(block.codes, block.weights, len(log)),
        ]
    )
    by_shape = np.hstack([weighted_bends.reshape(_SHAPES, -1) @ flat.T, weighted_bends.sum(axis=2)])
    if len(log) > _MOST_COUPLED_CLASSES:
        return _Point(loss, gradient, by_shape, expected - np.einsum("kn,kn->k", weighted, chances))
    together = (weighted @ chances.T).astype(np.float64)
    return _Point(loss, gradient, by_shape, np.diag(together.sum(axis=1)) - together)
