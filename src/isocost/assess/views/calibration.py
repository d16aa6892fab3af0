"""The data of a reliability plot: for two classes the positive one's probability, otherwise the highest."""

from collections.abc import Iterable

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.display.plots.base import Look, short
from isocost.display.plots.reliability import RARE, Reliability, ReliabilityPlot
from isocost.inputs.scores import softmax
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import share_intervals

_MOST_CELLS = 4_000_000
_BLOCK_CELLS = 1 << 16
_EVEN_EDGES = np.linspace(0.1, 0.9, 9)
_RARE_EDGES = np.append(10.0 ** np.arange(-7, -0.9, 0.5), [0.25, 0.5, 0.75])
_FEWEST_ROWS = 25
_FEWEST_EXPECTED = 3

_READING = (
    "Rows with similar probabilities are grouped; the bars are 95% intervals. Points on the dotted line mean "
    "that a probability can be taken at its word, and points below it that it is too high."
)


def step_for(problem: Problem) -> int:
    """Of very many scores, one row in this many says as much as all of them."""
    return -(-len(problem) * problem.shape[0] // _MOST_CELLS)


def reliability_of(problem: Problem, parts: Iterable[tuple[Rule, Ints]], look: Look) -> Reliability:
    """Each rule gives the probabilities of its own rows."""
    step, size = step_for(problem), max(256, _BLOCK_CELLS // problem.shape[0])
    stated, claimed, used = [], [], []
    for rule, rows in parts:
        if step > 1:
            rows = np.sort(
                np.random.default_rng(problem.seed).choice(rows, -(-len(rows) // step), replace=False)
            )
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            probabilities = softmax(rule.log_scores(problem.scores, block))
            claimed.append(_claimed_classes(problem, probabilities))
            stated.append(probabilities[np.arange(len(block)), claimed[-1]])
        used.append(rows)
    rows = np.concatenate(used)
    weights = None if problem.weights is None else problem.weights[rows]
    groups = None if problem.groups is None else problem.groups[rows]
    happened = np.concatenate(claimed) == problem.codes[rows]
    return _binned(np.concatenate(stated), happened, weights, groups, look)


def _binned(
    stated: Floats, happened: Flags, weights: Floats | None, groups: Ints | None, look: Look
) -> Reliability:
    rare = bool(np.average(happened, weights=weights) < RARE)
    bins = _merged((_RARE_EDGES if rare else _EVEN_EDGES).searchsorted(stated, "right"), stated, rare)
    totals = np.bincount(bins, weights).astype(np.float64)
    sums = np.bincount(bins, stated if weights is None else stated * weights)
    observed = share_intervals(happened, bins, len(totals), weights=weights, groups=groups)
    used = totals.nonzero()[0]
    return Reliability(sums[used] / totals[used], [observed[place] for place in used], totals[used], look)


def _merged(bins: Ints, stated: Floats, rare: bool) -> Ints:
    """Join neighbours until each has rows enough to say something. The outcomes have no say in this."""
    rows, expected = np.bincount(bins), np.bincount(bins, stated)
    fewest = min(_FEWEST_ROWS, len(bins) / 5)
    merged, start = np.zeros(len(rows), np.intp), 0
    for end in range(1, len(rows)):
        full = rows[start:end].sum() >= fewest and (not rare or expected[start:end].sum() >= _FEWEST_EXPECTED)
        if full and rows[end:].sum() >= fewest:
            merged[end:] += 1
            start = end
    return merged[bins]


def _claimed_classes(problem: Problem, probabilities: Floats) -> Ints:
    if problem.shape[0] == 2:
        return np.full(len(probabilities), problem.format.ladder[1])
    likeliest: Ints = probabilities.argmax(axis=1)
    return likeliest


def reliability_plot(problem: Problem, series: dict[str, Reliability], rows: str) -> ReliabilityPlot:
    positive, step = short(problem.format.classes[problem.format.ladder[1]]), step_for(problem)
    two = problem.shape[0] == 2
    return ReliabilityPlot(
        title="Reliability of the probabilities",
        rows=rows + f"; a random 1 in {step}" * (step > 1),
        explanation=_READING,
        series=series,
        stated=f"Stated probability of {positive if two else 'the likeliest class'}",
        observed=f"Share that really is {positive if two else 'that class'}",
    )
