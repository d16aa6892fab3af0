"""Strata of a pool, by what a row's label has at stake and by how likely it is to be a surprise.

A surprise is the positive class of two, any but the likeliest class of more, or any label on the other side
of 1/2. A row's stake is how far one would move the goal's figures, by their influence functions.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.kernels import in_threads
from isocost.base.records import record
from isocost.goal.expected import Forecast
from isocost.goal.goal import Goal
from isocost.goal.labels.objective import LabelF, LabelLoss
from isocost.goal.objectives import share
from isocost.inputs.ragged import ScoreBlock, block_rows
from isocost.inputs.rows import Rows
from isocost.inputs.scores import Scores, expit, logit, softmax
from isocost.rule.rule import Rule
from isocost.rule.stages.capacity import CapacityStage

_REACH, _STEPS = 40, 16  # the bins to each side of even odds, and of the usual stake
ODDS = 3 * np.sinh(np.arange(-_REACH, _REACH + 1) / 12)  # finest near 0
STAKES = 2 ** (np.arange(-_STEPS, _STEPS + 1) / 2)
SHAPE = 2, len(STAKES), len(ODDS)  # the first is whether the baseline decides otherwise
CELLS = 2 * len(STAKES) * len(ODDS)

# The stake of any label, beside the goal's: other figures are shown too, and a cut may be yet to come.
_WITH_A_RULE, _WITHOUT = 0.1, 0.5


@record
class SamplingStrata:
    """It is small and holds no labels, so it serves each chunk of a table alike."""

    goal: Goal
    rule: Rule | None
    quantiles: Floats  # of a raw score
    tables: list[Floats]  # each figure's influence by class and action; with many labels, by label
    scales: Floats  # what makes each figure's stakes average 1

    @classmethod
    def of(cls, goal: Goal, rule: Rule | None, scores: Scores, rows: Rows) -> Self:
        """From an even glance at the pool."""
        if rule is not None and isinstance(rule.stage, CapacityStage):  # it would need all the rows at once
            rule = replace(rule, stage=rule.stage.layers[0].inner)
        quantiles = np.sort(scores.values) if goal.format.kind == "raw" else np.empty(0)
        strata = cls(goal, rule, quantiles, [], np.empty(0))
        strata = replace(strata, tables=strata._influences(scores, rows))
        odds, stakes = strata._at_stake(scores, rows)
        spread = np.sqrt(expit(odds) * expit(-odds)) + 1e-9
        parts = np.append(np.ones(len(strata.tables)), _WITH_A_RULE if rule else _WITHOUT)
        return replace(strata, scales=parts * share(spread.sum(), stakes @ spread))

    def cells(self, scores: Scores, rows: Rows, differs: Flags | None = None) -> Ints:
        """Each row's place in `SHAPE`. `differs` has the rows that a baseline decides otherwise."""

        def of_block(run: slice) -> Ints:
            odds, stakes = self._at_stake(scores.take(run), rows.take(run))
            stake = np.rint(2 * np.log2((self.scales @ stakes).clip(STAKES[0], STAKES[-1]))) + _STEPS
            band = np.rint(12 * np.arcsinh(odds.clip(ODDS[0], ODDS[-1]).astype(np.float32) / 3)) + _REACH
            return np.asarray((stake * len(ODDS) + band).astype(np.uint16))

        cells: Ints = np.concatenate([np.empty(0, np.uint16), *in_threads(of_block, block_rows(scores))])
        return cells if differs is None else np.where(differs, cells + CELLS // 2, cells)

    def surprises(self, scores: Scores, rows: Rows) -> Flags:
        """Of labelled rows."""
        if not self.goal.format.multilabel:
            return np.asarray(rows.codes != self._usual(self._probabilities(scores, rows))[0])
        block, truth = ScoreBlock.of(scores, slice(None), dense=True), rows.label_sets
        wrong = (self._of_labels(block) >= 0.5) != block.truth(truth)
        return np.asarray((wrong & ~block.truth(truth.unknown)).any(axis=1))

    def _probabilities(self, scores: Scores, rows: Rows) -> Floats:
        """A raw score that no rule has calibrated gets a guess from its rank: its classes follow in turn."""
        format, rule = self.goal.format, self.rule
        if rule is not None and (format.kind != "raw" or rule.recalibration is not None):
            return softmax(rule.log_scores_of(scores, rows))
        if format.kind != "raw":
            return softmax(scores.log(-100.0))
        count, size = len(format.classes), len(self.quantiles) + 1
        rank = (self.quantiles.searchsorted(scores.values) + 0.5) / size
        steps = 2 * (logit(rank)[:, None] - logit(np.arange(1, count) / count if count > 2 else np.r_[0.9]))
        return softmax(np.pad(steps, ((0, 0), (1, 0))).cumsum(axis=1)[:, np.argsort(format.ladder)])

    def _of_labels(self, block: ScoreBlock) -> Floats:
        return block.values.clip(0, 1) if self.goal.format.kind == "probability" else expit(block.values)

    def _usual(self, chances: Floats) -> tuple[Ints | int, Ints | slice]:
        """Each row's class that is no surprise, as an index into (classes, rows)."""
        if chances.shape[1] == 2:
            return self.goal.format.ladder[0], slice(None)
        return chances.argmax(axis=1), np.arange(len(chances))

    def _decided(self, scores: Scores, rows: Rows, chances: Floats) -> Ints:
        if self.rule is not None:
            return self.rule.decide(scores, rows)
        costs = self.goal.objective.default_costs
        gains = chances if costs is None else -costs.expected(chances, costs.amounts(rows))
        return np.asarray(gains.argmax(axis=1))

    def _influences(self, scores: Scores, rows: Rows) -> list[Floats]:
        """The objective's, and then each requirement's, if the scores are right."""
        objective = self.goal.objective
        if self.goal.format.multilabel:
            block = ScoreBlock.of(scores, slice(None))
            chances = self._of_labels(block)
            labels = np.broadcast_to(block.labels, chances.shape).ravel()
            rarity = 1 / (1 + np.bincount(labels, chances.ravel(), len(objective.classes)))
            pooled = objective.missed + objective.wrong if isinstance(objective, LabelLoss) else rarity**0
            macro = isinstance(objective, LabelF) and objective.average == "macro"
            limited = (
                np.isin(np.arange(len(rarity)), np.asarray(each.labels)) for each in self.goal.over_labels
            )
            return [rarity if macro else pooled, *(rarity * own for own in limited)]
        chances = self._probabilities(scores, rows)
        forecast = Forecast(chances, np.ones(len(rows)) if rows.mass is None else rows.mass + 1e-300)
        expected = forecast.confusion(self._decided(scores, rows, chances), len(objective.actions)) + 1e-9
        shares = [each.measure for each in self.goal.bounds]
        return [
            _slopes(self.goal, expected),
            *(each.part - each.value(expected) * each.whole for each in shares),
        ]

    def _at_stake(self, scores: Scores, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's log odds of a surprise, and (figures, rows) stakes. The last figure is any other."""
        odds, stakes = (self._by_label if self.goal.format.multilabel else self._by_class)(scores, rows)
        every = np.array([*stakes, np.ones(len(rows))])
        return odds, every if rows.mass is None else every * rows.mass

    def _by_label(self, scores: Scores, rows: Rows) -> tuple[Floats, list[Floats]]:
        block = ScoreBlock.of(scores, slice(None))
        chances = self._of_labels(block)
        variances = chances * (1 - chances) + 1e-12
        doubt = variances.sum(axis=1).clip(max=1.0)
        variances *= ((1 + doubt) ** 2 / doubt)[:, None]  # over the variance of a surprise at those odds
        stakes = [np.sqrt((variances * each[block.labels] ** 2).sum(axis=1)) for each in self.tables]
        return np.log(doubt), stakes

    def _by_class(self, scores: Scores, rows: Rows) -> tuple[Floats, list[Floats]]:
        chances, costs = self._probabilities(scores, rows), self.goal.objective.costs
        decided, usual = self._decided(scores, rows, chances), self._usual(chances)
        others = chances.T + 1e-30
        expected, others[usual] = others[usual].copy(), 0.0
        values = [table.take(decided, axis=1) for table in self.tables]
        for (code, action), formula in costs.formulas.items() if costs else ():
            values[0][code] -= formula.evaluate(rows.numbers) * (decided == action)
        for own, each in zip(values[1:], self.goal.bounds, strict=True):
            own *= rows.numbers.get(each.measure.weighted_by, 1.0)
        doubt = others.sum(axis=0)
        stakes = [np.sqrt((others * (own - own[usual]) ** 2).sum(axis=0) / doubt) for own in values]
        return np.log(doubt / expected), stakes


def _slopes(goal: Goal, confusion: Floats) -> Floats:
    """What a row in each cell adds to the objective, with the class totals free to move."""
    objective = goal.objective
    if objective.costs is not None and objective.name == "cost":
        return -objective.costs.constant
    step, slopes = 1e-4 * confusion.sum(), objective.slopes(confusion)
    if confusion.size > 400:
        return slopes - share(np.vecdot(slopes, confusion), confusion.sum(axis=1))[:, None]
    probes = confusion + step * np.eye(confusion.size).reshape(-1, *confusion.shape)
    return np.nan_to_num(objective.merit(probes).reshape(confusion.shape))
