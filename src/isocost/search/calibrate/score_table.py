"""The rows of a two-class problem, gathered at a few hundred scores, so that a fit is quick at any size."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import fixed, in_threads, kernel
from isocost.goal.objectives import share
from isocost.inputs.scores import LOWEST_LOG_PROBABILITY, LOWEST_LOGIT
from isocost.search.calibrate.support import design_effect, weight_unit
from isocost.search.problem.problem import Problem

_POINTS = 256  # a power of two, for the bisection
_SAMPLED_ROWS = 8_000  # of each class
_SURE = 3.0  # in log odds
_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True, eq=False)
class ScoreTable:
    """The first axis is (negative, positive). Weights are in rows' worth of evidence."""

    points: Floats  # rising log odds; each row counts at the nearest
    counts: Floats  # (2, points)
    units: Floats  # (2, points): the weight that leaves with one row, or with its whole group
    certain: tuple[bool, bool]  # whether the first and the last point stand for exact zeros and ones


def read_table(problem: Problem) -> ScoreTable:
    format, axis = problem.format, problem.scores.axis
    line, weights = problem.scores.line(axis), problem.sample_weight
    scores = _spread_scores(line, problem.codes, weights)
    end = -(LOWEST_LOG_PROBABILITY if format.kind == "probability" else LOWEST_LOGIT)
    points, first = np.unique(format.log_odds(scores, axis).clip(-end, end), return_index=True)
    edges = np.full(_POINTS, np.nan)  # no score reaches these, not even infinite odds
    edges[: len(first) - 1] = _between(scores[first])
    unit = weight_unit(weights)

    def gather(rows: slice) -> tuple[Floats, Ints]:
        part = _NO_WEIGHTS if weights is None else weights[rows] / unit
        return _gather(
            fixed(line[rows].astype(np.float64, copy=False)), fixed(problem.codes[rows]), fixed(part), edges
        )

    parts = in_threads(gather, problem.parts())
    counts, squares = np.sum([part[0] for part in parts], axis=0)[:, list(format.ladder), : len(points)]
    effect = 1.0
    if problem.groups is not None:
        effect = _design_effect(problem, counts, np.concatenate([part[1] for part in parts]))
    certain = (bool(points[0] == -end), bool(points[-1] == end))
    finite = points[np.abs(points) < end]
    # A probability of exactly 0 or 1 is seldom much surer than the most extreme of the others.
    points = points.clip(finite.min(initial=-_SURE) - 1, finite.max(initial=_SURE) + 1)
    return ScoreTable(points, counts / effect, share(squares, counts), certain)


def _spread_scores(line: Floats, codes: Ints, weights: Floats | None) -> Floats:
    """Sorted scores from each class. They lie closer in a class's tails, where it meets the other."""
    ones, found = np.count_nonzero(codes), []
    for code, size in enumerate((len(codes) - ones, ones)):
        every = slice(None, None, size // _SAMPLED_ROWS | 1)
        own = codes[every] == code
        scores = np.sort(line[every][own if weights is None else own & (weights[every] > 0)])
        if len(scores) > _POINTS // 2:
            reach = np.log(len(scores) / 2)
            ranks = 1 / (1 + np.exp(np.linspace(reach, -reach, _POINTS // 2 - 2)))
            scores = scores[np.r_[0, (ranks * len(scores)).astype(int), -1]]
        found.append(scores)
    return np.sort(np.concatenate(found) if sum(map(len, found)) else line[:1]).astype(np.float64)


def _between(scores: Floats) -> Floats:
    """Edges with ``below < edge <= above``."""
    with np.errstate(over="ignore", invalid="ignore"):
        middles = scores[:-1] / 2 + scores[1:] / 2
    return np.where(middles > scores[:-1], middles, scores[1:])


def _design_effect(problem: Problem, counts: Floats, places: Ints) -> float:
    """Residuals are taken from the share of positives among the neighbouring scores."""
    window = np.ones(max(counts.shape[1] // 4, 1))
    positives, totals = (np.convolve(row, window, "same") for row in (counts[1], counts.sum(axis=0)))
    residuals = (problem.codes == problem.format.ladder[1]) - share(positives, totals)[places]
    weights = np.ones(len(problem)) if problem.sample_weight is None else problem.sample_weight
    return design_effect(residuals[None], weights / weights.max(), problem.groups)


@kernel
def _gather(line: Floats, codes: Ints, weights: Floats, edges: Floats) -> tuple[Floats, Ints]:
    """The sums of the weights and of their squares, (2, classes, points); and each row's point."""
    sums, places = np.zeros((2, 2, _POINTS)), np.empty(len(line), np.uint8)
    for row in range(len(line)):
        place = 0
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            place += step * (line[row] >= edges[np.uint32(place + step - 1)])
        weight = weights[row] if len(weights) else 1.0
        sums[0, codes[row], np.uint32(place)] += weight
        sums[1, codes[row], np.uint32(place)] += weight * weight
        places[row] = place
    return sums, places
