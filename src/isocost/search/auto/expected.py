"""The decisions with the best expected value of a metric that does not add up over rows.

Near any confusion matrix such a metric acts like a table of costs: its slopes. The best rule takes the least
expected cost under the slopes at its own expected confusion matrix, so the two are improved in turn.
"""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import in_threads
from isocost.goal.objectives import MacroF1, Matthews, Objective, UserFunction, share
from isocost.inputs.scores import softmax
from isocost.rule.recalibration import Recalibration
from isocost.search.problem.problem import Problem

_MOST_ROUNDS = 16
_MOST_PROBED_CELLS = 1_024  # a user's function is called once for each cell in each round
_FEW_CLASSES = 32
_BLOCK_CELLS = 1 << 17
_PROBE = 0.01
_TIE_BREAK = 1e-6
_SETTLED = 0.02  # the share of the rows that a settled rule may still move in a round


@dataclass(frozen=True, eq=False)
class Forecast:
    """Rows with a probability for each class in place of a label."""

    chances: Floats  # (rows, classes)
    weights: Floats

    @classmethod
    def of(cls, problem: Problem, recalibration: Recalibration | None) -> "Forecast":
        rule, scores = problem.plain_rule(None, recalibration), problem.scores
        chances = np.empty((len(problem), problem.shape[0]), np.float32)

        def fill(rows: slice) -> None:
            chances[rows] = softmax(rule.log_scores(scores, rows)) + 1e-30

        in_threads(fill, scores.blocks())
        return cls(chances, np.ones(len(problem)) if problem.weights is None else problem.weights)

    def decide(self, gains: Floats) -> Ints:
        """The action with the highest expected gain in each row."""
        gains = gains.astype(np.float32)
        if gains.shape[0] == gains.shape[1] > _FEW_CLASSES:
            hit, missed = np.diag(gains), np.diag(np.roll(gains, 1, axis=0))
            if np.count_nonzero(gains != missed) == np.count_nonzero(hit != missed):
                return self._decide_on_hits(hit - missed, missed.copy())
        decisions: Ints = (self.chances @ gains).argmax(axis=1)
        return decisions

    def _decide_on_hits(self, bonus: Floats, missed: Floats) -> Ints:
        """Where an action gains the same for every class but its own, no matrix product is needed."""
        blocks = np.array_split(self.chances, self.chances.size // _BLOCK_CELLS + 1)
        return np.concatenate(in_threads(lambda block: (block * bonus + missed).argmax(axis=1), blocks))

    def confusion(self, decisions: Ints, actions: int) -> Floats:
        """The expected confusion matrix."""
        weights = self.weights / self.weights.max()
        order = np.argsort(decisions.astype(np.uint16), kind="stable")
        ends = np.cumsum(np.bincount(decisions, minlength=actions)).tolist()
        runs = (order[start:end] for start, end in zip([0, *ends], ends, strict=False))
        columns = [weights[rows].astype(np.float32) @ self.chances[rows] for rows in runs]
        confusion: Floats = np.array(columns, np.float64).T * self.weights.max()
        return confusion


def best_expected_costs(problem: Problem, forecast: Forecast) -> tuple[Floats, bool]:
    """The (classes, actions) costs to decide by, and whether the search for them settled."""
    objective, present = problem.objective, problem.totals > 0

    def expect(gains: Floats) -> Floats:
        return forecast.confusion(forecast.decide(gains), gains.shape[1]) * present[:, None]

    best = 1.0 * objective.correct if objective.costs is None else -objective.costs.constant
    centre = expect(best)
    most, moved = float(objective.merit(centre)), 1.0
    probed = isinstance(objective, UserFunction)
    for turn in range(0 if probed and best.size > _MOST_PROBED_CELLS else _MOST_ROUNDS):
        gains = _slopes(objective, centre)
        if not (spread := np.ptp(gains, axis=1).max()) > 0:
            break
        gains = _with_neutral(problem, gains / spread) + _TIE_BREAK * objective.correct
        reached = expect(gains)
        if (merit := float(objective.merit(reached))) >= most:
            best, most = gains, merit
        moved = float(np.abs(reached - centre).sum() / centre.sum()) / 2
        if moved < 1e-3:
            break
        centre += (reached - centre) * (1.0 if turn < 2 else 3 / (turn + 3))  # damping ends any swinging
    return best.max(axis=1, keepdims=True) - best, moved < _SETTLED or not probed


def _slopes(objective: Objective, confusion: Floats) -> Floats:
    """What a row in each cell adds to the metric, up to a common factor and a constant for each class."""
    actual, correct = confusion.sum(axis=1), objective.correct
    if (ratio := objective.ratio_tables(actual)) is not None:
        return ratio[0] - float(objective.value(confusion)) * ratio[1]
    decided = confusion.sum(axis=0)
    if isinstance(objective, MacroF1):
        sizes = actual @ correct + decided
        half_f1 = share((confusion * correct).sum(axis=0), sizes)
        return (correct - half_f1) * share(1.0, sizes)
    if isinstance(objective, Matthews):
        actual, decided = actual / actual.sum(), decided / decided.sum()
        ratio_of_spreads = share(1 - actual @ actual, max(1 - decided @ decided, 1e-3))
        slopes: Floats = correct - actual + objective.value(confusion) * np.sqrt(ratio_of_spreads) * decided
        return slopes
    return _probed_slopes(objective, confusion)


def _probed_slopes(objective: Objective, confusion: Floats) -> Floats:
    """Move a little of each class's weight to each action in turn, and see what the metric does."""
    classes, actions = confusion.shape
    totals, codes = confusion.sum(axis=1), np.arange(classes)
    probes = np.broadcast_to(confusion, (classes, actions, classes, actions)).copy()
    probes[codes, :, codes] += _PROBE * (totals[:, None, None] * np.eye(actions) - confusion[:, None])
    merits = objective.merit(probes)
    if not np.isfinite(merits).all():
        return np.zeros(confusion.shape)
    return share(merits - merits.max(axis=1, keepdims=True), totals[:, None])


def _with_neutral(problem: Problem, gains: Floats) -> Floats:
    """Give each class that has no rows the gains of a typical class."""
    absent, own = (problem.totals == 0).nonzero()[0], problem.objective.own_action
    if not absent.size or len(absent) >= len(gains) - 1 or (own < 0).any():
        return gains
    mix, misses = problem.totals / problem.totals.sum(), ~problem.objective.correct
    missed = (mix @ (gains * misses)) / (mix @ misses)
    missed[own[absent]] = mix @ missed[own]
    neutral = gains.copy()
    neutral[absent] = missed
    neutral[:, own[absent]] = missed[own[absent]]
    neutral[absent, own[absent]] = mix @ gains[np.arange(len(gains)), own]
    return neutral
