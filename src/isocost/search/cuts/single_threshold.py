"""The yardstick for costs that vary by row: the best rule that looks at the score alone and cuts it once."""

from itertools import permutations

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.goal.objectives import share
from isocost.roc.ordering import in_order
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.search.cuts.cut import ROUNDING, cut_before
from isocost.search.problem.problem import Problem, Standing, best_of


def best_single_threshold(problem: Problem) -> Rule:
    """Over all pairs of a lower and an upper action, within the requirements if possible."""
    assert problem.row_costs is not None
    axis = problem.scores.axis
    order, scores = in_order(problem.scores.line(axis))
    codes = problem.codes[order]
    weights = 1.0 if problem.weights is None else problem.weights[order]
    edges = np.concatenate([[0], (scores[1:] > scores[:-1]).nonzero()[0] + 1, [len(scores)]])

    def below(values: Floats | Flags) -> Floats:
        return np.append(0.0, np.cumsum(values * weights)).take(edges)

    costs = [below(column.take(order)) for column in problem.row_costs.T]
    counts = np.array([below(codes == code) for code in range(2)])

    def cells(table: Flags, lower: int, upper: int) -> Floats:
        total: Floats = (1.0 * table[:, lower] - table[:, upper]) @ counts + table[:, upper] @ counts[:, -1]
        return total

    found, standings = [], []
    for lower, upper in permutations(range(problem.shape[1]), 2):
        merits, shortfalls = costs[upper] - costs[lower] - costs[upper][-1], np.zeros(len(edges))
        for each in problem.requirements:
            part, whole = (cells(table, lower, upper) for table in (each.measure.part, each.measure.whole))
            shortfalls += each.shortfall_at(share(part, whole, np.nan))
        best = int(np.where(shortfalls <= shortfalls.min() + ROUNDING, merits, -np.inf).argmax())
        found.append((int(edges[best]), [lower, upper]))
        standings.append(Standing(float(merits[best]), float(shortfalls[best])))
    edge, actions = found[best_of(standings)]
    return problem.rule(Cuts.of(axis, [cut_before(problem.format, axis, scores, edge)], actions))
