"""The data of a threshold plot: the objective on a grid of thresholds, with a jackknife band."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.lazy import lazy
from isocost.base.text import capitalised
from isocost.display.plots.base import short
from isocost.display.plots.threshold import Placement, Profile, ThresholdPlot
from isocost.evidence.views.ranking import score_name
from isocost.goal.objectives import share
from isocost.goal.requirements import total_shortfall
from isocost.inputs.scores import expit
from isocost.rule.stages.cuts import Cuts
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import t_quantile

_STEPS = 240
_BLOCKS = 40
_MOST_SPREAD = 200_000
_MOST_PROFILES = 8
_NEAR_AN_END = 0.04
_LOG_ODDS_MARGIN = 4.0
_CERTAIN = 37.0  # beyond these log odds, a probability rounds to 1
_MOST_LOG_ODDS = 700.0

_READING = (
    "A flat stretch means that the exact threshold matters little. The band is the uncertainty from having "
    "only these rows. The best point of the curve is picked in hindsight, so it flatters."
)


def threshold_plot(problem: Problem, stage: Cuts, placements: list[Placement], rows: str) -> ThresholdPlot:
    """Move each cut of `stage` in turn; one may start at inf. Thresholds are on the problem's axis."""
    scale = _Scale(problem, [cut for each in placements for cut in each.thresholds] + list(stage.cuts))
    sums = _BlockSums(problem, scale.grid)
    bins = len(scale.grid) + 1
    edges = [0, *np.append(scale.grid, np.inf).searchsorted(stage.cuts, "right").tolist(), bins]
    cuts = len(stage.cuts)
    moved = np.linspace(0, cuts - 1, min(cuts, _MOST_PROFILES)).round().astype(int).tolist()
    profiles = [sums.profile(edges, stage.choices, cut) for cut in moved]
    title = str(problem.objective)
    several = " Each curve moves one threshold and holds the others." if cuts > 1 else ""
    names = [short(problem.objective.actions[choice], 14) for choice in stage.choices]
    steps = [f"{low} to {high}" for low, high in pairwise(names)]
    return ThresholdPlot(
        title=f"{capitalised(title)} against the threshold",
        rows=f"{rows}; {len(moved)} of the {cuts} thresholds" if cuts > len(moved) else rows,
        explanation=_READING + several,
        profiles=[replace(each, thresholds=scale.shown(each.thresholds)) for each in profiles],
        placements=[scale.placed(each) for each in placements],
        score=score_name(problem) + (f": {', then '.join(steps)}" if cuts <= 2 else ""),
        measure=title,
        maximize=problem.objective.maximize,
        log_odds=scale.log_odds,
    )


@dataclass(frozen=True, eq=False)
class _Scale:
    """Which thresholds to try, and how to show them. The grid holds all the finite `cuts`."""

    problem: Problem
    cuts: list[float]

    def shown(self, thresholds: Floats) -> Floats:
        if self.log_odds:
            return self._finite_log_odds(thresholds)
        if self.problem.format.direction == "lower":
            return -thresholds
        return thresholds / (1 + thresholds) if self._on_odds else thresholds

    def _finite_log_odds(self, thresholds: Floats) -> Floats:
        log_odds = self.problem.format.log_odds(thresholds, self.problem.scores.axis)
        finite: Floats = np.nan_to_num(log_odds, neginf=-_CERTAIN, posinf=_CERTAIN)
        return finite.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)

    def placed(self, rule: Placement) -> Placement:
        low, high = self.grid[[0, -1]]
        ends = rule.interval and self.shown(np.clip(rule.interval, low, high)).tolist()
        thresholds = tuple(self.shown(np.array(rule.thresholds)).tolist())
        return replace(rule, thresholds=thresholds, interval=ends and (ends[0], ends[1]))

    @property
    def _on_odds(self) -> bool:
        return self.problem.scores.axis == "odds"

    @lazy
    def _finite_cuts(self) -> Floats:
        return np.array([cut for cut in self.cuts if np.isfinite(cut)])

    @lazy
    def _landmarks(self) -> Floats:
        """The log odds of the cuts or, with none, of the class mix."""
        if len(self._finite_cuts):
            return self._finite_log_odds(self._finite_cuts)
        negatives, positives = self.problem.totals[list(self.problem.format.ladder)]
        return np.log([positives / negatives])

    @lazy
    def log_odds(self) -> bool:
        probability = self.problem.format.kind == "probability"
        return probability and bool(np.abs(self._landmarks).max() > np.log(1 / _NEAR_AN_END - 1))

    @lazy
    def grid(self) -> Floats:
        even: Floats
        if self.problem.format.kind != "probability":
            even = np.linspace(*self._raw_range(), _STEPS)
        elif self.log_odds:
            margin = _LOG_ODDS_MARGIN + np.ptp(self._landmarks) / 3
            steps = np.linspace(self._landmarks.min() - margin, self._landmarks.max() + margin, _STEPS)
            steps = steps.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
            even = np.exp(steps) if self._on_odds else expit(steps)
        else:
            even = np.linspace(0, 1, _STEPS)
            even = even / np.maximum(1 - even, np.exp(-_CERTAIN)) if self._on_odds else even
        return np.union1d(even, self._finite_cuts)

    def _raw_range(self) -> tuple[float, float]:
        """The bulk of every class, however rare, and the cuts."""
        line, codes = self.problem.scores.line(self.problem.scores.axis), self.problem.codes
        finite = np.isfinite(line)
        parts = (line[finite & (codes == code)] for code in range(self.problem.shape[0]))
        bulk = [np.quantile(part, [0.01, 0.99], method="nearest") for part in parts if len(part)]
        ends = np.concatenate([*bulk, self._finite_cuts]).clip(-1e300, 1e300).tolist() or [0.0]
        margin = 0.04 * (max(ends) - min(ends)) or max(abs(ends[0]), 1.0)
        return min(ends) - margin, max(ends) + margin


def _in_blocks(problem: Problem) -> tuple[Problem, Ints]:
    """The rows, and each one's random block. The observations of one row are spread over the blocks."""
    rng, counts, groups = np.random.default_rng(problem.seed), problem.rows.counts, problem.groups
    if groups is None and counts is not None and len(problem) <= _MOST_SPREAD:
        pieces = rng.multinomial(counts, np.full(_BLOCKS, 1 / _BLOCKS))
        rows, blocks = pieces.nonzero()
        return problem.take(rows, pieces[rows, blocks]), blocks
    blocks = rng.permutation(len(problem) if groups is None else int(groups.max()) + 1) % _BLOCKS
    return problem, blocks if groups is None else blocks[groups]


class _BlockSums:
    """Totals below each threshold: of all rows, then without each random block of rows or groups."""

    def __init__(self, problem: Problem, grid: Floats) -> None:
        problem, blocks = _in_blocks(problem)
        self._problem, self._grid, self._count = problem, grid, int(blocks.max()) + 1
        bins = grid.searchsorted(problem.scores.line(problem.scores.axis), "right")
        self._keys = blocks * (len(grid) + 1) + bins
        classes = problem.shape[0]
        self._weights = self._below(self._keys * classes + problem.codes, problem.weights, classes)

    def _below(self, keys: Ints, values: Floats | None, width: int) -> Floats:
        """Shaped (1 + blocks, edges, width). Edge i has the first i bins below it."""
        shape = self._count, len(self._grid) + 1, width
        sums = np.bincount(keys, values, np.prod(shape)).reshape(shape).astype(np.float64)
        total = sums.sum(axis=0, keepdims=True)
        return np.pad(np.concatenate([total, total - sums]).cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))

    def profile(self, edges: list[int], choices: tuple[int, ...], cut: int) -> Profile:
        moved = np.arange(max(edges[cut], 1), min(edges[cut + 2], len(self._grid)) + 1)
        confusions = np.zeros((1 + self._count, len(moved), *self._problem.shape))
        bounds = [moved if place == cut + 1 else [edge] for place, edge in enumerate(edges)]
        bands = list(zip(bounds[:-1], bounds[1:], choices, strict=True))
        for start, end, action in bands:
            confusions[..., action] += self._weights[:, end] - self._weights[:, start]
        if self._problem.row_costs is None:
            values = self._problem.objective.value(confusions)
        else:
            paid = [(self._paid(action), start, end) for start, end, action in bands]
            total = sum(below[:, end] - below[:, start] for below, start, end in paid)
            values = share(total, confusions.sum(axis=(-2, -1)))
        meets = np.broadcast_to(total_shortfall(self._problem.requirements, confusions[0]) == 0, len(moved))
        freedom = self._count - 1
        reach = np.sqrt(freedom * values[1:].var(axis=0)) * t_quantile(freedom, 0.95)
        ceiling = 1.0 if self._problem.objective.name not in ("cost", "function") else np.inf
        return Profile(
            self._grid[moved - 1], values[0], values[0] - reach, np.minimum(values[0] + reach, ceiling), meets
        )

    def _paid(self, action: int) -> Floats:
        assert self._problem.row_costs is not None
        weights = 1.0 if self._problem.weights is None else self._problem.weights
        return self._below(self._keys, self._problem.row_costs[:, action] * weights, 1)[..., 0]
