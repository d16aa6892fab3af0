"""One period's figures with many labels on a row. Each label is two classes, seen in bands around its cut."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.lazy import lazy
from isocost.base.text import percent
from isocost.evidence.monitor import period
from isocost.evidence.monitor.period import Cause, Labels, Period
from isocost.evidence.monitor.watch import Slice, Watch
from isocost.goal.objectives import share
from isocost.rule.drift.chi_squared import chi_squared_tail, root_gaps
from isocost.rule.drift.estimate import angle, from_angle
from isocost.rule.drift.explanation import CELL_TOLERANCE
from isocost.rule.drift.label_digest import FIRST_GIVEN, HAS, LABELLED, LACKS, MASS, LabelDigest
from isocost.rule.profile import needed
from isocost.stats.intervals import Interval

_UNSEEN_ROWS = 0.02
_UNSEEN_MISTAKES = 0.25
_TOGETHER = 1.4
_BORROWED_ROWS = 1.0  # each label's positives are drawn this far towards those of all the labels


@dataclass(frozen=True, eq=False)
class LabelFigures:
    """Of the rows of one slice. Tables are shaped (labels, bands)."""

    digest: LabelDigest
    watch: Watch
    seed: int = 0
    whole: "LabelFigures | None" = None  # as for `Figures`

    def period(self, name: Slice, level: float, segments: Sequence["LabelFigures"]) -> Period:
        """As `Figures.period`."""
        mix, errors = self._expected[:, 1].sum(axis=1), self._move[1]
        reach = 1.96 * share(errors, 2 * np.sqrt(mix * (1 - mix)), 1.0)
        labels, known = self._coverage
        alarm, reason = self._alarm(level) if level else (None, "")
        return Period(
            name=name,
            rows=len(self.digest),
            shares=self._expected[:, :, 1].sum(axis=1),
            drift=float(np.abs(self._new - self._old).sum(axis=1).max() / 2),
            mix=period.intervals(mix, from_angle(angle(mix) - reach), from_angle(angle(mix) + reach)),
            estimated=self._estimated(),
            labelled=round(float(self.digest.sums[0, LABELLED])),
            labels=labels,
            real=self._real(known),
            alarm=alarm,
            reason=reason,
        )

    @lazy
    def _tuning(self) -> Floats:
        """(labels, bands, has it): shares of the tuning rows."""
        table = needed(self.watch.rule.profile).table
        return table.T.reshape(table.shape[1], -1, 2)

    @lazy
    def _tuning_rows(self) -> float:
        return max(float(needed(self.watch.rule.profile).sizes[0]), 1.0)

    @lazy
    def _old(self) -> Floats:
        old: Floats = self._tuning.sum(axis=2)
        return old

    @lazy
    def _new(self) -> Floats:
        new: Floats = self.digest.weight[0].sum(axis=2) / self.digest.sums[0, MASS]
        return new

    @lazy
    def _scale(self) -> float:
        return 1 / self.digest.independent_rows + 1 / self._tuning_rows

    @lazy
    def _by_class(self) -> Floats:
        """(labels, bands, has it): how the rows without a label, and those with it, are spread."""
        rows = self._tuning * self._tuning_rows + 1e-9
        typical = (rows / rows.sum(axis=1, keepdims=True)).mean(axis=0)
        rows += _BORROWED_ROWS * typical
        # A cut set on a few rows looks better on them than it is.
        rows[:, FIRST_GIVEN:, 0] += _UNSEEN_MISTAKES
        by_class: Floats = rows / rows.sum(axis=1, keepdims=True)
        return by_class

    @lazy
    def _usual(self) -> Floats:
        having: Floats = self._tuning[:, :, 1].sum(axis=1)
        return (having + 0.5 / self._tuning_rows) / (1 + 1 / self._tuning_rows)

    @lazy
    def _move(self) -> tuple[Floats, Floats]:
        """How far each label's share has moved, by weighted least squares on the bands; and the error."""
        slopes = self._by_class[:, :, 1] - self._by_class[:, :, 0]
        weighted = slopes / (np.maximum(self._old, self._new) + self._scale)
        information = (weighted * slopes).sum(axis=1) + 1e-9
        move = (weighted * (self._new - self._old)).sum(axis=1) / information
        variance = self._scale / information + move**2 / (self._usual * self._tuning_rows + 1)
        return move.clip(-self._usual, 1 - self._usual), np.sqrt(variance)

    @lazy
    def _expected(self) -> Floats:
        """(labels, has it, is given it), as shares of the rows. A faint move counts in part."""
        move, error = (self.whole or self)._move
        mix = (self._usual + move * (1 - 1 / np.maximum(np.square(move / error), 1.0))).clip(1e-9, 1 - 1e-9)
        joint = self._by_class * np.column_stack([1 - mix, mix])[:, None]
        return _by_decision(joint * (self._new / joint.sum(axis=2))[:, :, None])

    def _estimated(self) -> list[Interval]:
        """The mean over whole numbers of rows: with a rare label's expected counts, F would come out high."""
        expected, rng = self._expected, np.random.default_rng(self.seed)
        shape = (period.draws_for(expected.size), *expected.shape)
        drawn = rng.gamma(expected * self._tuning_rows + _UNSEEN_ROWS, size=shape)
        drawn[:, :, 1] *= rng.lognormal(0.0, self._unsure_odds, shape[:2])[:, :, None]
        taken = np.rint(expected.sum(axis=1) * min(self.digest.independent_rows, 1e15)).astype(np.int64)

        def counted(weights: Floats) -> Floats:
            having = rng.binomial(taken, share(weights[:, :, 1], weights.sum(axis=2)))
            return self._measures(np.stack([taken - having, having], axis=2).astype(float))

        plain, draws = counted(np.broadcast_to(expected, shape)), counted(drawn)
        means = share(np.nansum(plain, axis=1), np.isfinite(plain).sum(axis=1), np.nan)
        draws = np.where(np.isnan(draws), means[:, None], draws)
        # The labels are drawn one by one, but real ones go wrong together.
        wider = means[:, None] + _TOGETHER * (draws - np.median(draws, axis=1, keepdims=True))
        return period.around(means, wider.clip(0, None if self.watch.goal.objective.name == "cost" else 1))

    @lazy
    def _unsure_odds(self) -> Floats:
        """The error of each label's log odds, beyond that of counting its rows."""
        mix = self._expected[:, 1].sum(axis=1)
        spread = mix * (1 - mix) + 1e-12
        errors: Floats = np.sqrt((self._move[1] ** 2 - spread * self._scale).clip(0)) / spread
        return errors.clip(max=1.0)

    def _measures(self, confusions: Floats) -> Floats:
        """(measures, confusions). A requirement on every label has the figure of the worst that is on."""
        goal, on = self.watch.goal, ~self.watch.rule.as_label_cuts.off
        worst = [
            [limit.worst(limit.values(each)[on[limit.labels]]) for each in confusions]
            for limit in goal.label_limits.each
        ]
        return np.array([goal.label_objective.value(confusions), *worst])

    def _real(self, known: Floats) -> list[float]:
        """Only precision can do without labels for the rows that are not given a label."""
        real, blind = self._seen * share(1.0, known)[:, None], known == 0
        unknown = [
            blind[limit.labels, int(limit.measure == "precision") :].any()
            for limit in self.watch.goal.label_limits.each
        ]
        values: list[float] = np.where(
            [blind.any(), *unknown], np.nan, self._measures(real[None])[:, 0]
        ).tolist()
        return values

    @lazy
    def _seen(self) -> Floats:
        return _by_decision(self.digest.weight[0][:, :, [LACKS, HAS]] / self.digest.sums[0, MASS])

    @lazy
    def _coverage(self) -> tuple[Labels, Floats]:
        """As `Figures._coverage`, for each label and whether it is given."""
        known = share(self._seen.sum(axis=1), self._expected.sum(axis=1), 1.0)
        complete = known >= period.COMPLETE
        if not self._seen.any() or complete.all():
            return "all" if complete.all() else "none", known
        bands = self.digest.weight[0][:, :, [LACKS, HAS]].sum(axis=2) / self.digest.sums[0, MASS]
        unlike = root_gaps(bands, self._new * bands[0].sum(), 1 / self.digest.independent_rows, 0.0)
        is_fair = (
            min(_worst(unlike, bands.shape[1] - 1)[1], self._p_foreseen(known * ~complete)) >= period.SELECTED
        )
        return ("some", known) if is_fair else ("selected", known * complete)

    def _p_foreseen(self, known: Floats) -> float:
        """The p-value of "these shares of the rows have the labels that their scores foretell"."""
        foreseen, known = self._expected * known[:, None], known[:, None]
        scale = self._scale + foreseen * self._unsure_odds[:, None, None] ** 2
        return _worst(root_gaps(self._seen * (known > 0), foreseen, scale, 2 * CELL_TOLERANCE), 2)[1]

    def _alarm(self, level: float) -> tuple[Cause | None, str]:
        (move, _), names, known = self._move, self.watch.goal.format.classes, self._coverage[1]
        fitted = (self._old + move[:, None] * np.diff(self._by_class, axis=2)[:, :, 0]).clip(0)
        before, after = (
            root_gaps(self._new, each, self._scale, CELL_TOLERANCE) for each in (self._old, fitted)
        )
        moved, p_same = _worst(before - after, 1)
        if p_same < level * period.FOR_MIX and _worst(after[[moved]], after.shape[1] - 1)[1] >= level:
            shares = percent(self._usual[moved]), percent(self._expected[moved, 1].sum())
            return "mix", f"the share of rows with {names[moved]} went from {shares[0]} to {shares[1]}."
        odd, p_explained = _worst(after, after.shape[1] - 1)
        if p_same < level * period.FOR_MIX or p_explained < level * period.FOR_ANOTHER:
            cause = "the model or its inputs have changed"
            return "scores", f"no new share of {names[odd]} explains its scores, so {cause}."
        if self._p_foreseen(known * (known >= period.COMPLETE)) < level * period.FOR_ANOTHER:
            return "labels", period.NOT_AS_FORETOLD
        return None, ""


def _by_decision(table: Floats) -> Floats:
    """From (labels, bands, has it) to (labels, has it, is given it)."""
    return np.add.reduceat(table, [0, FIRST_GIVEN], axis=1).swapaxes(1, 2)


def _worst(parts: Floats, freedom: int) -> tuple[int, float]:
    """The label with the largest chi-squared statistic, and its p-value among all the labels."""
    statistics = parts.reshape(len(parts), -1).sum(axis=1)
    return int(statistics.argmax()), len(parts) * chi_squared_tail(float(statistics.max()), freedom)
