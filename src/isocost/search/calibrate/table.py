"""Rows with one number each, gathered at a few hundred scores, so that a fit is quick at any size."""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import in_threads, places_among
from isocost.base.records import record
from isocost.base.sampling import evenly
from isocost.goal.objectives import share
from isocost.inputs.scores import LOWEST_LOG_PROBABILITY, LOWEST_LOGIT
from isocost.search.calibrate.evidence import SURE
from isocost.search.problem.problem import Problem
from isocost.search.problem.worth import design_effect, weight_unit

_POINTS = 256  # a row's point fits in a byte
_SAMPLED_ROWS = 8_000  # of each class


@record
class LineTable:
    """Each row counts at the nearest score."""

    scores: Floats  # rising, on the problem's axis
    points: Floats  # the same as finite log odds; a raw score stands for itself
    counts: Floats  # (classes from low to high, points), in independent rows' worth of evidence
    certain: tuple[bool, bool]  # whether the first and the last point stand for exact zeros and ones
    design_effect: float
    places: list[Ints]  # each row's point, in parts

    @property
    def edges(self) -> Floats:
        """The cut with this many points below it."""
        return np.concatenate([[-np.inf], _between(self.scores), [np.inf]])

    def knots(self, pieces: int) -> Floats:
        """Evenly spaced among the points."""
        return distinct_knots(self.points[np.arange(pieces + 1) * (len(self.points) - 1) // pieces])

    def ranks(self, places: Floats) -> Floats:
        """From -0.5 at the first point to 0.5 at the last."""
        return np.interp(places, self.points, np.linspace(-0.5, 0.5, len(self.points)))

    def units(self, places: Floats) -> Floats:
        """From the middle point, in interquartile ranges."""
        low, middle, high = self.points[np.array([1, 2, 3]) * len(self.points) // 4]
        spread = max(high - low, 1e-9 * np.ptp(self.points))
        units: Floats = (places - middle) / (spread if spread > 1e-200 else 1.0)
        return units


def distinct_knots(knots: Floats) -> Floats:
    """Sorted, and at least two."""
    knots = np.sort(knots)
    knots = knots[np.append(True, np.diff(knots) > 1e-10 * np.abs(knots[1:]) + 1e-200)]
    return knots if len(knots) > 1 else np.append(knots, knots[0] + max(abs(knots[0]), 1.0))


def read_table(problem: Problem) -> LineTable:
    format, axis = problem.format, problem.scores.axis
    line = problem.scores.line(axis)
    scores = _spread_scores(problem, line)
    end = -(LOWEST_LOG_PROBABILITY if format.kind == "probability" else LOWEST_LOGIT)
    points, first = np.unique(format.log_odds(scores, axis).clip(-end, end), return_index=True)
    counts, places = _gathered(problem, line, _between(scores[first]))
    effect = 1.0 if problem.groups is None else _design_effect(problem, counts, np.concatenate(places))
    certain = (bool(points[0] == -end), bool(points[-1] == end))
    finite = points[np.abs(points) < end]
    # A probability of exactly 0 or 1 is seldom much surer than the most extreme of the others.
    points = points.clip(finite.min(initial=-SURE) - 1, finite.max(initial=SURE) + 1)
    counts = counts[list(format.ladder)] / weight_unit(problem.rows) / effect
    return LineTable(scores[first], points, counts, certain, effect, places)


def _spread_scores(problem: Problem, line: Floats) -> Floats:
    """Sorted scores from each class. They lie closer in a class's tails, where it meets the others."""
    found, most, rows = [], max(_POINTS // problem.shape[0], 2), problem.rows
    for code in range(problem.shape[0]):
        step = int(np.count_nonzero(rows.codes == code)) // _SAMPLED_ROWS
        every = evenly(len(rows), len(rows) // step) if step > 1 else slice(None)
        own = (rows.codes[every] == code) & (True if rows.mass is None else rows.mass[every] > 0)
        scores, sizes = np.unique(sample := line[every].compress(own), return_counts=True)
        if len(scores) > most:
            if rows.counts is not None:
                sizes = np.bincount(scores.searchsorted(sample), rows.counts[every][own])
            passed = sizes.cumsum()
            reach = np.log(passed[-1] / 2)
            ranks = passed[-1] / (1 + np.exp(np.linspace(reach, -reach, most - 2)))
            scores = scores[np.concatenate([[0], passed.searchsorted(ranks), [-1]])]
        found.append(scores)
    return np.sort(np.concatenate(found) if sum(map(len, found)) else line[:1]).astype(np.float64)


def _between(scores: Floats) -> Floats:
    """Edges with ``below < edge <= above``."""
    with np.errstate(over="ignore", invalid="ignore"):
        middles = scores[:-1] / 2 + scores[1:] / 2
    return np.where(middles > scores[:-1], middles, scores[1:])


def _gathered(problem: Problem, line: Floats, edges: Floats) -> tuple[Floats, list[Ints]]:
    """The weight of each class at each point; and each row's point, in parts."""
    classes, points, mass = problem.shape[0], len(edges) + 1, problem.sample_weight

    def gather(rows: slice) -> tuple[Floats, Ints]:
        places = places_among(edges, line[rows])
        cells = problem.codes[rows].astype(np.intp) * points + places
        sums = np.bincount(cells, None if mass is None else mass[rows], classes * points)
        return sums.astype(np.float64), places.astype(np.uint8)

    sums, places = zip(*in_threads(gather, problem.parts()), strict=True)
    return np.sum(sums, axis=0).reshape(classes, points), list(places)


def _design_effect(problem: Problem, counts: Floats, places: Ints) -> float:
    """Residuals are taken from the mean grade among the neighbouring scores."""
    window, grades = np.ones(max(counts.shape[1] // 4, 1)), np.argsort(problem.format.ladder)
    sums, totals = (np.convolve(row, window, "same") for row in (grades @ counts, counts.sum(axis=0)))
    return design_effect((grades[problem.codes] - share(sums, totals)[places])[None], problem.rows)
