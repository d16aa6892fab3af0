"""Recalibrating two classes: a rising curve from the score's log odds to the true log odds.

It is the Bayesian average of the logistic models listed here, of which temperature and Platt scaling are two,
and is then made isotonic. It assumes that a higher score never makes the positive class less likely.
"""

from dataclasses import replace

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.records import record
from isocost.inputs.scores import ScoreFormat
from isocost.rule.recalibration import Curve, Recalibration
from isocost.search.calibrate.evidence import PLAUSIBLE, Calibration, odds_in_words, softened
from isocost.search.calibrate.laplace import model_weights
from isocost.search.calibrate.logistic import fit_logistic
from isocost.search.calibrate.table import LineTable, distinct_knots, read_table
from isocost.search.problem.problem import Problem

_PIECES = 16
_GRID = 32  # steps for each piece, in finding an interval
_TAIL_KNOTS = np.array([-30.0, -15, -9, -4, 0, 4, 9, 15, 30])

# Each line is a model: its prior weight; how much of the log odds, and of the softened ones, it
# starts from; and its standard deviation for a shift, those two, their arcsinh, the ranks, the standardised
# score, its arcsinh, and each piece's own rise.
_OF_ODDS = np.array(
    [
        [0.37, 1, 0, 0.0, 0.0, 0, 0, 0, 0, 0, 0.0],  # right as they are
        [0.03, 0, 1, 0.0, 0.0, 0, 0, 0, 0, 0, 0.0],  # right, but for tails where few rows could show it
        [0.12, 1, 0, 0.0, 0.5, 0, 0, 0, 0, 0, 0.0],  # too sure or too timid
        [0.10, 0, 1, 0.0, 0.0, 1, 2, 0, 0, 0, 0.0],  # the same, and more so in the tails
        [0.11, 1, 0, 1.5, 0.0, 0, 0, 0, 0, 0, 0.0],  # made for another class mix
        [0.14, 1, 0, 1.5, 0.5, 0, 0, 0, 0, 0, 0.0],  # both
        [0.03, 0, 0, 3.0, 0.0, 0, 0, 4, 1, 1, 0.1],  # on no known scale, if they say anything
        [0.06, 0, 1, 2.0, 0.0, 1, 2, 3, 0, 0, 0.1],  # any smooth curve
        [0.03, 0, 1, 2.0, 0.0, 1, 2, 3, 0, 0, 0.4],
        [0.01, 0, 1, 2.0, 0.0, 1, 2, 3, 0, 0, 1.6],  # a rough one
    ]
)
_OF_RAW = np.array(
    [
        [0.30, 0, 0, 3.0, 0, 0, 0, 0, 0, 0, 0.0],  # they say nothing
        [0.25, 0, 0, 3.0, 0, 0, 0, 0, 4, 0, 0.0],  # a straight line
        [0.25, 0, 0, 3.0, 0, 0, 0, 6, 2, 2, 0.1],
        [0.15, 0, 0, 3.0, 0, 0, 0, 6, 2, 2, 0.4],
        [0.05, 0, 0, 3.0, 0, 0, 0, 6, 2, 2, 1.6],
    ]
)


@record
class TwoClassCalibration(Calibration):
    """Knots are the score's log odds for the positive class, and heights are the calibrated ones."""

    table: LineTable
    knots: Floats
    heights: Floats
    estimate: Floats  # the heights by the models with pieces alone, before they are made to rise
    covariance: Floats  # of the estimate

    def log_odds(self, places: Floats) -> Floats:
        return np.interp(places, self.knots, self.heights)

    def crossings(self, log_odds: Floats) -> Floats:
        """Where the curve reaches `log_odds`; infinite if it never does."""
        return np.interp(log_odds, self.heights, self.knots, left=-np.inf, right=np.inf)

    def redrawn(self, knots: Floats, heights: Floats, positive: int) -> "TwoClassCalibration":
        return replace(self, recalibration=_saved(knots, heights, positive), knots=knots, heights=heights)

    def shifted(self, bias: Floats, format: ScoreFormat) -> "TwoClassCalibration":
        negative, positive = format.ladder
        lead = bias[positive] - bias[negative]
        return replace(self.redrawn(self.knots, self.heights + lead, positive), estimate=self.estimate + lead)

    def interval(self, log_odds: float, z: float) -> tuple[float, float]:
        """The stretch in which the estimate is within `z` standard errors of `log_odds`."""
        grid = np.linspace(self.knots[:-1], self.knots[1:], _GRID, endpoint=False).T.ravel()
        # Between two knots the estimate is a blend of their heights, so only neighbours' covariances count.
        far, own = np.arange(_GRID) / _GRID, self.covariance.diagonal()
        ends = np.column_stack([own[:-1], self.covariance.diagonal(1), own[1:]])
        variances = (ends @ [(1 - far) ** 2, 2 * far * (1 - far), far**2]).ravel()
        above = (np.interp(grid, self.knots, self.estimate) - log_odds) / np.sqrt(variances.clip(1e-30))
        low = grid[above < -z].max(initial=-np.inf)
        return float(low), float(grid[(above > z) & (grid > low)].min(initial=np.inf))


def calibrate_two(problem: Problem, start: Floats) -> Calibration:
    """Learn a correction of the log scores plus `start`. A raw score starts out as saying nothing."""
    table, raw = read_table(problem), problem.format.kind == "raw"
    (negative, positive), totals = problem.format.ladder, table.counts.sum(axis=1)
    if not totals.all() or (raw and len(table.points) == 1):
        flat = _saved(
            np.array([0.0, 1.0]), np.log(np.full(2, (totals[1] + 0.5) / (totals[0] + 0.5))), positive
        )
        return Calibration(flat if raw else None, ())
    knots, shapes = _shapes(table, raw)
    listed = _OF_RAW if raw else _OF_ODDS
    prior_sd = listed.take(3 + np.arange(shapes.shape[1]), axis=1, mode="clip")
    prior_mean = np.zeros_like(prior_sd)
    prior_mean[:, 1:3] = listed[:, 1:3]
    shifts = start[positive] - start[negative], np.log(totals[1] / totals[0])
    prior_mean[:, 0] = np.where(prior_mean.any(axis=1), *shifts)
    blend = _interpolation(table.points, knots)
    models = fit_logistic(blend @ shapes, table.counts, prior_mean, prior_sd)
    # The models with pieces assume little of the curve's form, so the interval rests on them.
    rough = model_weights(np.where(listed[:, -1], models.log_evidence, -np.inf))
    estimate = shapes @ (rough @ models.means)
    covariance = shapes @ np.tensordot(rough, models.covariances, 1) @ shapes.T

    def average_models(weights: Floats, *findings: str) -> TwoClassCalibration:
        heights = _rising(models.average(shapes, weights), table.counts.sum(axis=0) @ blend + 1e-6)
        saved = _saved(knots, heights, positive) if raw or findings else None
        return TwoClassCalibration(saved, findings, table, knots, heights, estimate, covariance)

    weights = model_weights(models.log_evidence + np.log(listed[:, 0]))
    name = problem.format.classes[positive]
    learned = f"Learned a rising curve from the scores to the probability of {name}"
    finding = f"{learned}." if raw else f"{learned}; {odds_in_words(weights[0])}."
    null = average_models(np.eye(len(weights))[0]) if weights[0] > PLAUSIBLE else None
    return replace(average_models(weights, finding), null=null)


def _shapes(table: LineTable, raw: bool) -> tuple[Floats, Floats]:
    """The knots, and each way to change the curve as (knots, shapes) heights.

    Knots are evenly spaced among the points. Unless the score is raw, a few more follow it beyond them.
    """
    points, ends = table.points, table.knots(_PIECES)
    low, high = np.where(table.certain, points[[0, -1]], [-np.inf, np.inf])
    knots = (
        ends
        if raw
        else distinct_knots(np.append(ends, _TAIL_KNOTS[(low < _TAIL_KNOTS) & (high > _TAIL_KNOTS)]))
    )
    odds, units = knots.clip(*_TAIL_KNOTS[[0, -1]]) * (not raw), table.units(knots)
    softer = -np.sign(knots) * softened(-np.abs(knots), 2) * (not raw)
    rises = ((knots[:, None] - ends[:-1]) / np.diff(ends)).clip(0, 1)
    rises[:, : len(ends) // 2] -= 1
    smooth = [odds, softer, np.arcsinh(knots), table.ranks(knots), units.clip(-10, 10), np.arcsinh(units)]
    return knots, np.column_stack([np.ones(len(knots)), *smooth, rises])


def _interpolation(points: Floats, knots: Floats) -> Floats:
    """The (points, knots) matrix that turns heights at the knots into heights at the points."""
    places = np.interp(points, knots, np.arange(len(knots)))
    blend: Floats = np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)
    return blend


def _rising(heights: Floats, weights: Floats) -> Floats:
    """The nearest strictly rising heights. SciPy's isotonic regression takes 100 fits' time to import."""
    if (np.diff(heights) < 0).any():
        sums, totals = (np.append(0.0, np.cumsum(values)) for values in (heights * weights, weights))
        runs = ~np.tri(len(heights), k=-1, dtype=bool)  # from a first knot to a last
        means = (sums[1:] - sums[:-1, None]) / np.where(runs, totals[1:] - totals[:-1, None], 1.0).clip(1e-9)
        least = np.minimum.accumulate(means[:, ::-1], axis=1)[:, ::-1]
        heights = np.where(runs, least, -np.inf).max(axis=0)
    rising: Floats = np.maximum.accumulate(heights) + 1e-12 * np.arange(len(heights))
    return rising


def _saved(knots: Floats, heights: Floats, positive: int) -> Recalibration:
    """A recalibration compares the second class with the first, whichever is positive."""
    if positive == 0:
        knots, heights = -knots[::-1], -heights[::-1]
    slopes = np.diff(heights) / np.diff(knots)
    bias = float(heights[0] - slopes @ knots[:-1])
    beyond = 1e-12 / max(float(np.abs(knots).max()), 1.0)  # keeps the order of scores past the outer knots
    return Recalibration(beyond, (0.0, bias), Curve(tuple(knots.tolist()), tuple(slopes.tolist())))
