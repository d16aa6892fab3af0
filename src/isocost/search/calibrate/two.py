"""Recalibrating two classes: a rising curve from the score's log odds to the true log odds."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from isocost.base.arrays import Floats
from isocost.rule.recalibration import Curve, Recalibration
from isocost.search.calibrate.descent import Slope, descend
from isocost.search.calibrate.score_table import ScoreTable, read_table
from isocost.search.calibrate.support import (
    LEAST_ROWS,
    Calibration,
    blend_losses,
    capped_log_loss,
    posterior,
    softened,
    strength,
    supported_share,
)
from isocost.search.problem.problem import Problem

_LEAST_PIECES, _MOST_PIECES = 10, 24
_TAIL_KNOTS = np.array([-30.0, -9, -4, 4, 9, 30])
_BEND = -9.0  # two-class models are often rightly this sure, as when positives are rare
# Prior standard deviations: of the bias, the temperature, a drawing in of the tails, a slope over the ranks.
_SMOOTH_DOUBTS = np.array([2.0, 1.0, 2.0, 3.0])
_RAW_DOUBTS = np.array([2.0, 2.0, 2.0, 6.0])
_ROUGHNESS = np.array([0.1, 0.4, 1.6])  # the same for each piece's own rise; held-out rows weigh these
_GRID = 32  # steps for each piece, in finding an interval
_SIGNS = np.array([[1.0], [-1.0]])


@dataclass(frozen=True, eq=False)
class TwoClassCalibration(Calibration):
    """Knots are the score's log odds for the positive class, and heights are the calibrated ones."""

    table: ScoreTable
    knots: Floats
    heights: Floats
    estimate: Floats  # the heights before they are drawn back towards no change and made to rise
    covariance: Floats  # of the estimate

    def log_odds(self) -> Floats:
        """The calibrated log odds at the table's points."""
        return np.interp(self.table.points, self.knots, self.heights)

    def crossing(self, log_odds: float) -> float:
        """Where the curve reaches `log_odds`; infinite if it never does."""
        return float(np.interp(log_odds, self.heights, self.knots, left=-np.inf, right=np.inf))

    def errors_above(self, log_odds: Floats | float, places: Floats) -> Floats:
        """By how many standard errors the estimate exceeds `log_odds` at each place."""
        blend = _interpolation(places, self.knots)
        variances = ((blend @ self.covariance) * blend).sum(axis=1)
        errors: Floats = (blend @ self.estimate - log_odds) / np.sqrt(np.maximum(variances, 1e-30))
        return errors

    def interval(self, log_odds: float, errors: float) -> tuple[float, float]:
        """The stretch in which the estimate is within this many standard errors of `log_odds`."""
        count = len(self.knots)
        grid = np.interp(np.linspace(0, count - 1, _GRID * count), np.arange(count), self.knots)
        above = self.errors_above(log_odds, grid)
        low = grid[above < -errors].max(initial=-np.inf)
        return float(low), float(grid[(above > errors) & (grid > low)].min(initial=np.inf))


@dataclass(frozen=True, eq=False)
class _Point(Slope):
    inverse: Floats  # (fits, parameters, parameters): the inverse Hessians
    log_odds: Floats  # (fits, points)
    chances: Floats


@dataclass(frozen=True, eq=False)
class _Fit:
    """The mean of the fits at each roughness, weighted by how they do on left-out rows."""

    change: Floats  # of the height at each knot
    covariance: Floats
    information: Floats  # how firmly the rows hold each knot
    share: float  # of the change that left-out rows support


def calibrate_two(problem: Problem, start: Floats) -> TwoClassCalibration:
    """Learn a correction of the log scores plus `start`. A raw score starts out as saying nothing."""
    table, raw = read_table(problem), problem.format.kind == "raw"
    negative, positive = problem.format.ladder
    knots, totals = _knots(table, raw), table.counts.sum(axis=1)
    if raw:
        before = np.full(len(knots), np.log((totals[1] + 0.5) / (totals[0] + 0.5)))
    else:
        before = _softened_odds(knots) + start[positive] - start[negative]
    fit = _fit(table, knots, before, raw)
    too_few = not totals.all() or (totals.sum() < LEAST_ROWS and not raw)
    share = 0.0 if too_few else fit.share
    heights = _rising(before + share * fit.change, fit.information)
    finding = (
        f"Learned a rising curve from the score to the probability of {problem.format.classes[positive]}; "
        f"held-out rows support this {strength(share)}."
    )
    recalibration = _saved(knots, heights, positive) if share or raw else None
    findings = (finding,) if share else ()
    return TwoClassCalibration(
        recalibration, findings, too_few, table, knots, heights, before + fit.change, fit.covariance
    )


def _fit(table: ScoreTable, knots: Floats, before: Floats, raw: bool) -> _Fit:
    shapes, precisions = _shapes(knots, table.points, raw)
    blend = _interpolation(table.points, knots)
    design, offsets = blend @ shapes, blend @ before
    measure = partial(_measure, design, offsets, table.counts, precisions)
    found, point = descend(measure, np.zeros(precisions.size), _newton, tolerance=0.05)
    held_out = _left_out(design, point, table)
    own = 1 / (1 + np.exp((held_out * _SIGNS).clip(-60, 60)))
    weights = posterior(capped_log_loss(own.reshape(len(own), -1), table.counts.ravel()))
    variances = weights @ (point.chances * (1 - point.chances)) * table.counts.sum(axis=0)
    return _Fit(
        shapes @ (weights @ found.reshape(precisions.shape)),
        shapes @ np.einsum("f,fij->ij", weights, point.inverse) @ shapes.T,
        variances @ blend + 1e-3,
        _supported_share(offsets, np.einsum("f,fcp->cp", weights, held_out), table.counts),
    )


def _softened_odds(log_odds: Floats) -> Floats:
    softer: Floats = -np.sign(log_odds) * softened(-np.abs(log_odds), _BEND)
    return softer


def _knots(table: ScoreTable, raw: bool) -> Floats:
    """Evenly spaced among the points; unless the score is raw, also a few to follow it beyond them."""
    points = table.points
    count = min(max(int(table.counts.sum() ** (1 / 3)), _LEAST_PIECES), _MOST_PIECES)
    knots = points[np.arange(count + 1) * (len(points) - 1) // count]
    if not raw:
        low, high = np.where(table.certain, points[[0, -1]], [-np.inf, np.inf])
        knots = np.append(knots, _TAIL_KNOTS[(low < _TAIL_KNOTS) & (high > _TAIL_KNOTS)])
    knots = np.sort(knots)
    knots = knots[np.append(True, np.diff(knots) > 1e-10 * np.abs(knots[1:]) + 1e-200)]
    return np.append(knots, [] if len(knots) > 1 else knots[0] + max(abs(knots[0]), 1.0))


def _shapes(knots: Floats, points: Floats, raw: bool) -> tuple[Floats, Floats]:
    """Each way to change the curve, as (knots, shapes) heights; and their precisions at each roughness."""
    ranks = np.interp(knots, points, np.linspace(-0.5, 0.5, len(points)))
    if raw:
        low, middle, high = points[np.array([1, 2, 3]) * len(points) // 4]
        units = (knots - middle) / max(high - low, 1e-9 * (knots[-1] - knots[0]))
        smooth = [units.clip(-10, 10), np.arcsinh(units)]
    else:
        smooth = [_softened_odds(knots), np.arcsinh(knots)]
    rises = np.tri(len(knots), len(knots) - 1, -1)
    rises -= rises[np.abs(ranks).argmin()]
    doubts = np.empty((len(_ROUGHNESS), len(_RAW_DOUBTS) + len(knots) - 1))
    doubts[:], doubts[:, : len(_RAW_DOUBTS)] = _ROUGHNESS[:, None], _RAW_DOUBTS if raw else _SMOOTH_DOUBTS
    return np.column_stack([np.ones(len(knots)), *smooth, ranks, rises]), doubts**-2


def _interpolation(points: Floats, knots: Floats) -> Floats:
    """The (points, knots) matrix that turns heights at the knots into heights at the points."""
    places = np.interp(points, knots, np.arange(len(knots)))
    blend: Floats = np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)
    return blend


def _measure(design: Floats, offsets: Floats, counts: Floats, precisions: Floats, flat: Floats) -> _Point:
    parameters, totals = flat.reshape(precisions.shape), counts[0] + counts[1]
    log_odds = parameters @ design.T + offsets
    divisors = np.logaddexp(0, log_odds)
    chances = np.exp(log_odds - divisors)
    pulls = precisions * parameters
    loss = (divisors @ totals - log_odds @ counts[1]).sum() + pulls.ravel() @ flat / 2
    hessians = (design.T * (chances * (1 - chances) * totals)[:, None]) @ design
    hessians += precisions[:, None] * np.eye(precisions.shape[1])
    gradient = (chances * totals - counts[1]) @ design + pulls
    return _Point(float(loss), gradient.ravel(), np.linalg.inv(hessians), log_odds, chances)


def _newton(_: Floats, point: _Point) -> Floats:
    return (point.inverse @ point.gradient.reshape(len(point.inverse), -1, 1)).ravel()


def _left_out(design: Floats, point: _Point, table: ScoreTable) -> Floats:
    """(fits, classes, points): the log odds had one row's evidence of that class been left out there."""
    leverages = ((design @ point.inverse) * design).sum(axis=2)[:, None] * table.units
    chances = point.chances[:, None]
    steps = leverages / np.maximum(1 - leverages * chances * (1 - chances), 0.1)
    held_out: Floats = point.log_odds[:, None] + (chances - [[0], [1]]) * steps
    return held_out


def _supported_share(before: Floats, held_out: Floats, counts: Floats) -> float:
    codes, places = counts.nonzero()
    pairs = np.zeros((2, 2, len(codes)))
    pairs[:, 1] = before[places], held_out[codes, places]
    return supported_share(blend_losses(pairs[0], pairs[1], codes, counts[codes, places]))


def _rising(heights: Floats, weights: Floats) -> Floats:
    """The nearest strictly rising heights, by the max-min formula of isotonic regression."""
    if (np.diff(heights) < 0).any():
        sums, totals = (np.append(0.0, np.cumsum(values)) for values in (heights * weights, weights))
        runs = ~np.tri(len(heights), k=-1, dtype=bool)  # from a first knot to a last
        means = (sums[1:] - sums[:-1, None]) / np.where(runs, totals[1:] - totals[:-1, None], 1.0)
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        heights = np.where(runs, least, -np.inf).max(axis=0)
    rising: Floats = np.maximum.accumulate(heights) + 1e-9 * np.arange(len(heights))
    return rising


def _saved(knots: Floats, heights: Floats, positive: int) -> Recalibration:
    """A recalibration compares the second class with the first, whichever is positive."""
    if positive == 0:
        knots, heights = -knots[::-1], -heights[::-1]
    slopes = np.diff(heights) / np.diff(knots)
    bias = float(heights[0] - slopes @ knots[:-1])
    beyond = 1e-12 / max(float(np.abs(knots).max()), 1.0)  # keeps the order of scores past the outer knots
    return Recalibration(beyond, (0.0, bias), Curve(tuple(knots.tolist()), tuple(slopes.tolist())))
