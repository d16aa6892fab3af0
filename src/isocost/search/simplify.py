"""A rule of a few amount bands with round cuts, as near as can be to a rule with costs by row.

It is fitted to the full rule's expected costs, not to the labels, so it adds no overfitting of its own.
"""

from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError, Option
from isocost.goal.requirements import Requirement
from isocost.inputs.scores import expit, softmax
from isocost.rule.rule import Rule
from isocost.rule.stages.bands import Bands
from isocost.rule.stages.cuts import Cuts, plain_axis
from isocost.rule.stages.short import shortest
from isocost.search.problem.problem import Problem

_SIMPLIFY = Option("simplify")
_ROUND_SHARES = [
    float(f"{digit}e-{power}") for power in range(1, 6) for digit in (1, 1.5, 2, 2.5, *range(3, 10))
]
_MIXED_IN = 0.05  # the weight of imagined rows, which pair every score with every amount
_PRICE_OF_A_DIGIT, _PRICE_OF_A_BAND = 5e-5, 5e-4  # as shares of what the rule saves on a constant decision
_MOST_ROUNDS, _FIRST_STEP, _GROWTH = 60, 1e-3, 1.25


def check_simplify(problem: Problem) -> None:
    goal, costs = problem.goal, problem.objective.costs
    if problem.shape[0] != 2 or costs is None or len(costs.columns) != 1:
        raise InputError(
            _SIMPLIFY,
            " makes bands of an amount, so it needs two classes and costs that mention one column, such as "
            '"amount + 15". With fixed costs, a rule for two classes is plain cuts already.',
        )
    if goal.by or goal.over_columns or goal.confidence is not None:
        words = Option("by"), ", ", Option("confidence"), " or a requirement over a column"
        raise InputError("A rule from ", _SIMPLIFY, " has too few numbers to serve ", *words, ". Drop one.")


def simplified(problem: Problem, rule: Rule, most: int) -> Rule:
    """`rule` has offsets on expected costs. The result keeps its recalibration, and any capacity."""
    grid = _Grid.of(problem, rule)
    targets = [_with_margin(each, problem, rule) for each in problem.requirements]
    prices, step = np.zeros(len(targets)), _FIRST_STEP * grid.stake / grid.expected.sum()
    without_margin = None
    for _ in range(_MOST_ROUNDS):
        rewards = sum(
            (price * each.slack_table for price, each in zip(prices, targets, strict=True)),
            np.zeros(problem.shape),
        )
        bands = grid.best_bands(grid.losses - grid.expected @ rewards, most)
        simple = replace(rule, stage=bands if rule.capacity is None else replace(rule.capacity, inner=bands))
        missed = [each.shortfall(problem.outcome(simple).confusion) > 0 for each in targets]
        if not any(missed):
            return simple
        if without_margin is None and not problem.outcome(simple).shortfall:
            without_margin = simple
        prices = np.where(missed, prices * _GROWTH + step, prices)
    if without_margin is not None:
        return without_margin
    raise InputError(
        f"No rule of {most} bands with round cuts was found that meets the requirements. Raise ",
        _SIMPLIFY,
        " or drop it.",
    )


def _with_margin(requirement: Requirement, problem: Problem, full: Rule) -> Requirement:
    """Keep the full rule's margin for new rows, up to a standard error."""
    confusion, level = problem.outcome(full).confusion, requirement.level
    rows = (confusion * requirement.measure.whole).sum() / confusion.sum() * problem.rows.observations
    error = np.sqrt(level * (1 - level) / max(rows, 1))
    margin = np.clip(np.nan_to_num(requirement.measure.value(confusion) - level), -error, error)
    return replace(
        requirement, level=level + float(max(margin, 0) if requirement.at_least else min(margin, 0))
    )


@dataclass(frozen=True, eq=False)
class _Grid:
    """The rows, summed in the cells between round amounts and round scores."""

    like: Bands  # has the column and the axis
    edges: Floats
    cuts: Floats
    expected: Floats  # (amounts, scores, classes): the weight that the rule expects
    losses: Floats  # (amounts, scores, actions)
    ladder: list[int]  # the actions, as they suit rising scores

    @classmethod
    def of(cls, problem: Problem, rule: Rule) -> "_Grid":
        stage, format = rule.as_offsets, problem.format
        assert stage.costs is not None
        (column,), axis = stage.costs.columns, plain_axis(format)
        amount, line = problem.rows.numbers[column], problem.scores.line(axis)
        edges = _round_numbers(amount, np.linspace(-3, 7, 21))
        cuts = _round_numbers(line, np.linspace(-8, 8, 65))
        cuts = np.union1d(cuts, _ROUND_SHARES) if format.kind == "probability" else cuts
        across, along = edges.searchsorted(amount, "right"), cuts.searchsorted(line, "right")
        shape, weights = (len(edges) + 1, len(cuts) + 1), 1.0 if problem.weights is None else problem.weights

        def summed(columns: Floats) -> Floats:
            cells = across * shape[1] + along
            sums = [np.bincount(cells, each * weights, shape[0] * shape[1]) for each in columns.T]
            return np.stack(sums, axis=-1, dtype=np.float64).reshape(*shape, -1)

        probabilities = softmax(rule.log_scores(problem.scores, slice(None)))
        expected = summed(probabilities)
        losses = summed(stage.costs.expected(probabilities, problem.amounts) - stage.offsets)
        each_class = (np.full(len(problem), code) for code in range(2))
        tables = np.stack(
            [
                summed(stage.costs.incurred(codes, problem.amounts) - stage.offsets).sum(axis=1)
                for codes in each_class
            ],
            axis=1,
        )
        # Large amounts are few, and would leave their cuts anywhere between the scores that they have.
        losses += _MIXED_IN * expected.sum(axis=0) / expected.sum() @ tables
        negative, positive = tables.sum(axis=0)[list(format.ladder)]
        ladder = np.argsort(negative - positive, kind="stable").tolist()
        return cls(Bands(column, (), (Cuts(axis, (), (0,)),)), edges, cuts, expected, losses, ladder)

    @property
    def stake(self) -> float:
        """What the rule could save on the best constant decision."""
        return float(self.losses.sum(axis=(0, 1)).min() - self.losses.min(axis=2).sum()) or 1.0

    def best_bands(self, losses: Floats, most: int) -> Bands:
        below = np.concatenate([np.zeros_like(losses[:1]), losses.cumsum(axis=0)])
        spans = list(combinations(range(len(below)), 2))
        totals, places = self._best_cuts(np.array([below[stop] - below[start] for start, stop in spans]))
        cost = dict(zip(spans, totals + _PRICE_OF_A_BAND * self.stake, strict=True))
        best: dict[int, tuple[float, tuple[int, ...]]] = {0: (0.0, (0,))}  # the cheapest way to each edge
        for _ in range(most):
            best |= {
                stop: min(
                    (total + cost[start, stop], (*path, stop))
                    for start, (total, path) in best.items()
                    if start < stop
                )
                for stop in range(1, len(below))
            }
        path, cuts = best[len(below) - 1][1], np.array([-np.inf, *self.cuts, np.inf])
        axis = self.like.bands[0].axis
        bands = [
            Cuts.of(axis, cuts[places[spans.index(span)]].tolist(), self.ladder) for span in pairwise(path)
        ]
        return replace(
            self.like, edges=tuple(float(self.edges[at - 1]) for at in path[1:-1]), bands=tuple(bands)
        )

    def _best_cuts(self, losses: Floats) -> tuple[Floats, Ints]:
        """For each table of (scores, actions): the least loss, and how many scores lie below each cut."""
        below = np.pad(losses[:, :, self.ladder].cumsum(axis=1), ((0, 0), (1, 0), (0, 0))).transpose(2, 0, 1)
        digits = [len(f"{cut:.15e}".split("e")[0].strip("-0").replace(".", "")) for cut in self.cuts]
        price = _PRICE_OF_A_DIGIT * self.stake * np.array([0, *digits, 0])
        total, openings = below[0], []
        for action in below[1:]:
            openings.append(total - action + price)
            total = np.minimum.accumulate(openings[-1], axis=1) + action
        places = [np.full(len(losses), len(price) - 1)]
        for opening in reversed(openings):
            places.insert(
                0, np.where(np.arange(len(price)) <= places[0][:, None], opening, np.inf).argmin(axis=1)
            )
        return total[:, -1], np.column_stack(places[:-1])


def _round_numbers(values: Floats, log_odds: Floats) -> Floats:
    """The shortest number between each two of the quantiles at these log odds."""
    marks = np.unique(
        np.quantile(values.astype(np.float64).clip(-1e300, 1e300), expit(log_odds), method="lower")
    )
    return np.unique(
        [
            shortest(high / 2 + low / 2, np.nextafter(low, high), high)
            for low, high in pairwise(marks.tolist())
        ]
    )
