"""Recalibrating two classes: a rising curve from the score's log odds to the true log odds."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from isocost.decision.arrays import Floats
from isocost.decision.recalibration import Curve, Recalibration
from isocost.decision.scores import LOWEST_LOG_PROBABILITY, LOWEST_LOGIT
from isocost.search.descent import descend
from isocost.search.problem import Problem
from isocost.search.score_table import ScoreTable, read_table
from isocost.search.support import Calibration, capped_log_loss, posterior, softened, supported_share

_PIECES = 10
_TAIL_KNOTS = np.array([5.0, 10, 30])
# Prior standard deviations: of the bias, the temperature, a drawing in of the tails, a slope over the ranks.
_SMOOTH_DOUBTS = np.array([1.0, 0.5, 1.0, 2.0])
_RAW_DOUBTS = np.array([1.0, 2.0, 2.0, 6.0])
_ROUGHNESS = np.array([0.1, 0.4, 1.6])  # the same for each piece's own rise; held-out rows weigh these
_NORMAL_95 = 1.96


@dataclass(frozen=True, eq=False)
class TwoClassCalibration(Calibration):
    """Log odds are those of the positive class."""

    knots: Floats = None  # type: ignore[assignment]
    heights: Floats = None  # type: ignore[assignment]
    estimate: Floats = None  # type: ignore[assignment]
    covariance: Floats = None  # type: ignore[assignment]
    table: ScoreTable = None  # type: ignore[assignment]

    def crossing(self, log_odds: float) -> float:
        """The score's log odds at which the curve reaches `log_odds`; infinite if it never does."""
        return float(np.interp(log_odds, self.heights, self.knots, left=-np.inf, right=np.inf))

    def interval(self, log_odds: float) -> tuple[float, float]:
        """The 95% interval of that crossing: the scores at which the rows cannot rule out `log_odds`."""
        count = len(self.knots)
        places = np.linspace(0, count - 1, 32 * count)
        grid = np.interp(places, np.arange(count), self.knots)
        blend = np.maximum(1 - np.abs(places[:, None] - np.arange(count)), 0)
        excess = blend @ self.estimate - log_odds
        reach = _NORMAL_95 * np.sqrt(np.maximum(((blend @ self.covariance) * blend).sum(axis=1), 0))
        too_low, too_high = grid[excess < -reach], grid[excess > reach]
        low = too_low.max(initial=-np.inf)
        return float(low), float(too_high[too_high > low].min(initial=np.inf))


@dataclass(frozen=True, eq=False)
class _Point:
    loss: float
    gradient: Floats
    inverse: Floats  # (fits, parameters, parameters): the inverse Hessians
    log_odds: Floats  # (fits, points)
    chances: Floats


def calibrate_two(problem: Problem, start: Floats) -> TwoClassCalibration:
    """Learn a correction of the log scores plus `start`. A raw score starts out as saying nothing."""
    table, raw = read_table(problem), problem.format.kind == "raw"
    negative, positive = problem.format.ladder
    knots = _knots(table.points, problem.format.kind)
    totals = table.counts.sum(axis=1) + 0.5
    if raw:
        before = np.full(len(knots), np.log(totals[1] / totals[0]))
    else:
        before = _softened_odds(knots) + start[positive] - start[negative]
    shapes, precisions = _shapes(knots, table.points, raw)
    blend = _interpolation(table.points, knots)
    design, offsets = blend @ shapes, blend @ before
    measure = partial(_measure, design, offsets, table.counts, precisions)
    found, point = descend(measure, np.zeros(precisions.size), _newton, tolerance=0.02)
    held_out = _left_out(design, point, table)
    own = 1 / (1 + np.exp(np.clip(held_out * [[1], [-1]], -60, 60)))
    shares = posterior(capped_log_loss(own.reshape(len(own), -1), table.counts.ravel()))
    share = _supported_share(offsets, np.tensordot(shares, held_out, 1), table.counts)
    share *= bool(problem.sample_totals.all())  # a class with no rows stays neutral
    estimate = before + shapes @ (shares @ found.reshape(precisions.shape))
    covariance = shapes @ np.tensordot(shares, point.inverse, 1) @ shapes.T
    variances = shares @ (point.chances * (1 - point.chances)) * table.counts.sum(axis=0)
    heights = _rising(before + share * (estimate - before), variances @ blend + 1e-3)
    recalibration = _saved(knots, heights, positive) if share or raw else None
    words = f"a rising curve from the score to the probability of {problem.format.classes[positive]}"
    return TwoClassCalibration(
        recalibration, words if share else None, knots, heights, estimate, covariance, table
    )


def _softened_odds(log_odds: Floats) -> Floats:
    return -np.sign(log_odds) * softened(-np.abs(log_odds), 100)


def _knots(points: Floats, kind: str) -> Floats:
    """Evenly spaced among the points; unless the score is raw, also a few to follow it beyond them."""
    knots = points[np.linspace(0, len(points) - 1, _PIECES + 1).round().astype(int)]
    if kind != "raw":
        end = -(LOWEST_LOG_PROBABILITY if kind == "probability" else LOWEST_LOGIT)
        finite = points[np.abs(points) < end]
        knots = np.concatenate([knots, finite[:1], finite[-1:], _TAIL_KNOTS, -_TAIL_KNOTS])
    knots = np.unique(knots)
    apart = np.diff(knots) > 1e-10 * np.abs(knots[1:]) + 1e-200
    knots = knots[np.append(True, apart)]
    return knots if len(knots) > 1 else knots + np.array([0, max(abs(knots[0]), 1.0)])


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
    return supported_share(pairs[0], pairs[1], codes, counts[codes, places])


def _rising(heights: Floats, weights: Floats) -> Floats:
    """The nearest strictly rising heights: at each knot, the greatest over starts of the least mean onwards."""
    if (np.diff(heights) < 0).any():
        sums, totals = (np.append(0.0, np.cumsum(values)) for values in (heights * weights, weights))
        runs = ~np.tri(len(heights), k=-1, dtype=bool)  # from a first knot to a last
        means = (sums[1:] - sums[:-1, None]) / np.where(runs, totals[1:] - totals[:-1, None], 1.0)
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        heights = np.where(runs, least, -np.inf).max(axis=0)
    return np.maximum.accumulate(heights) + 1e-9 * np.arange(len(heights))


def _saved(knots: Floats, heights: Floats, positive: int) -> Recalibration:
    """A recalibration compares the second class with the first, whichever is positive."""
    if positive == 0:
        knots, heights = -knots[::-1], -heights[::-1]
    slopes = np.diff(heights) / np.diff(knots)
    bias = float(heights[0] - slopes @ knots[:-1])
    beyond = 1e-12 / max(float(np.abs(knots).max()), 1.0)  # keeps the order of scores past the outer knots
    return Recalibration(beyond, (0.0, bias), Curve(tuple(knots.tolist()), tuple(slopes.tolist())))
