"""The best single cut for two classes, exactly, without sorting all the rows.

Rows are tallied in buckets. A cut inside a bucket can do no better than the bucket's best corner, which takes
its positives and leaves its negatives, so only buckets whose corners reach the best edge are looked into.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import kernel, stands_in_for
from isocost.goal.objectives import Objective, UserFunction, share, weighted_sum
from isocost.goal.requirements import Requirement, total_shortfall
from isocost.inputs.scores import Axis, ScoreFormat
from isocost.roc.tally import Line, Tally, TallySource, Zoom
from isocost.rule.stages.cuts import action_ladder, cut_between
from isocost.search.problem.problem import Problem

ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class CutGoal:
    """What cuts are judged by. It holds no rows, so it also serves rows that are not in memory."""

    objective: Objective
    requirements: tuple[Requirement, ...]
    class_factors: Floats
    format: ScoreFormat
    axis: Axis
    forecast: tuple[Floats, Floats] | None = None  # rising scores, and the second class's chance at each

    @classmethod
    def of(cls, problem: Problem) -> "CutGoal":
        return cls(
            problem.objective,
            problem.requirements,
            problem.class_factors,
            problem.format,
            problem.scores.axis,
        )

    @property
    def ladder(self) -> list[int]:
        return action_ladder(self.objective, self.format)

    def believed(self, tally: Tally) -> Tally:
        """The tally that the objective is judged on: with a `forecast`, the classes that it expects."""
        if self.forecast is None:
            return tally
        scores, low, high = (ends.clip(-1e300, 1e300) for ends in (self.forecast[0], tally.low, tally.high))
        chances = np.interp(low / 2 + high / 2, scores, self.forecast[1])
        expected = np.column_stack([1 - chances, chances]) * (tally.counts @ self.class_factors)[:, None]
        return Tally(tally.low, tally.high, share(expected, self.class_factors))

    def confusions(self, tally: Tally, actions: Sequence[int], kinds: int = 1) -> Floats:
        """(kinds, edges, classes, actions): the first of two actions below each edge, the other above."""
        lower, upper = actions
        return _confusions(tally.counts, self.class_factors, lower, upper, len(self.objective.actions), kinds)

    def cut_at(self, tally: Tally, edge: int, preferred: float | None = None) -> float:
        """A cut with `edge` groups below it: `preferred`, if that is one. The ends are infinite."""
        below = tally.high[edge - 1] if edge else -np.inf
        above = tally.low[edge] if edge < len(tally) else np.inf
        if preferred is not None and below < preferred <= above and preferred < np.inf:
            return preferred
        if edge in (0, len(tally)):
            return np.inf if edge else -np.inf
        return cut_between(self.format, self.axis, float(below), float(above))


def cut_before(format: ScoreFormat, axis: Axis, scores: Floats, place: int) -> float:
    """A cut with `place` of the sorted scores below it. The ends are infinite."""
    if place in (0, len(scores)):
        return np.inf if place else -np.inf
    return cut_between(format, axis, float(scores[place - 1]), float(scores[place]))


def line_of(problem: Problem) -> Line:
    return Line(
        problem.scores.line(problem.scores.axis), problem.codes, problem.sample_weight, problem.shape[0]
    )


def best_edge(
    source: TallySource, goal: CutGoal, actions: tuple[int, int], default: float
) -> tuple[Tally, int]:
    """A tally, and how many of its groups should get the first of `actions`, the rest getting the second.

    The edge comes nearest to the requirements, then has the best objective, then lies nearest `default`.
    """
    zoom = Zoom(source, distinct=isinstance(goal.objective, UserFunction))  # corners bound no such function
    totals = np.ones(len(zoom.tally)) @ zoom.tally.counts * goal.class_factors
    loss = goal.objective.loss_table(totals)
    while True:
        tally, kinds = zoom.tally, 3 if zoom.open.any() else 1
        confusions = goal.confusions(tally, actions, kinds)
        judged = (
            confusions if goal.forecast is None else goal.confusions(goal.believed(tally), actions, kinds)
        )
        merits = goal.objective.merit(judged) if loss is None else weighted_sum(judged, -loss)
        reached = merits[0]
        if goal.requirements:
            shortfalls = total_shortfall(goal.requirements, confusions[0])
            least = shortfalls.min() + ROUNDING
            reached = np.where(shortfalls <= least, np.maximum(reached, -1e300), -np.inf)
        best = float(reached.max())
        best -= ROUNDING * abs(best) if best < np.inf else 0.0
        if kinds == 1:
            break
        promising = _best_corner(merits) >= best
        if goal.requirements:
            bound = -sum(_best_corner(-each.shortfall(confusions)) for each in goal.requirements)
            promising = (bound < least - 2 * ROUNDING) | (promising & (bound <= least))
        groups = (zoom.open & promising).nonzero()[0]
        if not groups.size:
            break
        zoom.look_into(groups)
    return tally, _nearest(tally, (reached >= best).nonzero()[0], default)


def _best_corner(values: Floats) -> Floats:
    """For each group, the highest value at its two edges and two other corners."""
    best: Floats = np.maximum(values.max(axis=0)[:-1], values[0, 1:])
    return best


def _nearest(tally: Tally, edges: Ints, default: float) -> int:
    if len(edges) == 1 or not np.isfinite(default):
        return int(edges[-1] if default > 0 else edges[0])
    after = int(edges.searchsorted(tally.low.searchsorted(default)))
    if after in (0, len(edges)):
        return int(edges[-1] if after else edges[0])
    lower, upper = int(edges[after - 1]), int(edges[after])
    return lower if default - tally.low[lower] < tally.high[upper - 1] - default else upper


@kernel
def _confusions(counts: Floats, factors: Floats, lower: int, upper: int, actions: int, kinds: int) -> Floats:
    """The confusion matrix at each edge. Kinds 1 and 2 also move class 0 or 1 of the next group below."""
    groups = len(counts)
    confusions = np.zeros((kinds, groups + 1, 2, actions))
    for code in range(2):
        below = above = 0.0
        for step in range(groups):
            below += counts[step, code] * factors[code]
            above += counts[groups - 1 - step, code] * factors[code]
            confusions[0, step + 1, code, lower] = below
            confusions[0, groups - 1 - step, code, upper] = above
        for kind in range(1, kinds):
            for edge in range(groups + 1):
                like = min(edge + 1, groups) if kind == code + 1 else edge
                confusions[kind, edge, code, lower] = confusions[0, like, code, lower]
                confusions[kind, edge, code, upper] = confusions[0, like, code, upper]
    return confusions


@stands_in_for(_confusions)
def _confusions_in_numpy(
    counts: Floats, factors: Floats, lower: int, upper: int, actions: int, kinds: int
) -> Floats:
    confusions, weights = np.zeros((kinds, len(counts) + 1, 2, actions)), counts * factors
    confusions[:, 1:, :, lower] = weights.cumsum(axis=0)
    confusions[:, :-1, :, upper] = weights[::-1].cumsum(axis=0)[::-1]
    for kind in range(1, kinds):
        confusions[kind, :-1, kind - 1] = confusions[0, 1:, kind - 1]
    return confusions
