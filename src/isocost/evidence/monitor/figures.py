"""What one period's scores, and any labels that have arrived, say of a rule with one class on a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.lazy import lazy
from isocost.evidence.monitor import period
from isocost.evidence.monitor.period import Cause, Labels, Period
from isocost.evidence.monitor.watch import Slice, Watch
from isocost.goal.objectives import share
from isocost.goal.requirements import Bound, ColumnRequirement
from isocost.goal.totals import Totals
from isocost.rule.drift.adapting import as_in_tuning, largest_moves
from isocost.rule.drift.digest import AMOUNTS, COUNT, MASS, Digest
from isocost.rule.drift.estimate import Estimate, PartEstimate
from isocost.rule.drift.explanation import Explanation
from isocost.rule.profile import needed
from isocost.rule.stages.segments import or_zero

_BALANCING_ROUNDS = 5


@dataclass(frozen=True, eq=False)
class Figures:
    """Of the rows of one slice."""

    digest: Digest
    watch: Watch
    seed: int = 0
    whole: "Figures | None" = None  # for a segment that takes its period's class mix, that period

    def period(self, name: Slice, level: float, segments: Sequence["Figures"]) -> Period:
        """`level` is the chance of a false alarm that this period may take; at 0, none is looked for."""
        estimate, by_action = self._estimate, self._expected.confusion.sum(axis=0)
        groups = segments if self.watch.over_segments else ()
        values = self._measures(self._expected, [each._expected for each in groups])[:, 0]
        draws = self._measures(self._drawn, [each._drawn for each in groups])
        real = np.full(len(values), np.nan)
        if self._labelled.any():
            real = self._measures(self._real, [each._real for each in groups])[:, 0]
        real[0] = np.nan if self._is_blind.any() else real[0]
        for place, bound in enumerate(self.watch.bounds, 1):
            parts = groups if groups and isinstance(bound, ColumnRequirement) else [self]
            if _needs_no_labels(bound):
                real[place] = values[place]
            elif any(bound.measure.whole[:, each._is_blind].any() for each in parts):
                real[place] = np.nan
        alarm, reason = self._alarm(level) if level else (None, "")
        return Period(
            name=name,
            rows=self.digest.observations,
            shares=by_action / by_action.sum(),
            drift=self._explanation.drift,
            mix=period.intervals(estimate.mix, *estimate.mix_bounds()),
            estimated=period.around(values, draws),
            labelled=round(float(self.digest.sums[COUNT, self._labelled].sum())),
            labels=self._coverage[0],
            real=real.tolist(),
            alarm=alarm,
            reason=reason,
        )

    @lazy
    def _alone(self) -> Estimate:
        rule = self.watch.rule
        return Estimate(self.digest, needed(rule.profile), rule.floor, rule.goal.priors)

    @lazy
    def _estimate(self) -> Estimate:
        alone = self._alone
        if self.whole is None:
            return alone
        return PartEstimate(self.digest, alone.profile, alone.floor, alone.stated, self._chances)

    @lazy
    def _explanation(self) -> Explanation:
        return Explanation(self._estimate)

    @lazy
    def _chances(self) -> Floats:
        return self._chances_at((self.whole or self)._class_factors)

    @property
    def _bias(self) -> Floats | None:
        segments = self.watch.rule.segments
        return None if segments is None else segments.bias

    def _chances_at(self, factors: Floats) -> Floats:
        """Each row's probabilities, with what the rule knows of its segment."""
        chances = self._alone.chances_at(factors)
        if self._bias is None:
            return chances
        chances *= np.exp(or_zero(self._bias).clip(-30, 30))[self.digest.segments]
        return share(chances, chances.sum(axis=1, keepdims=True))

    @lazy
    def _class_factors(self) -> Floats:
        """A segment's bias moves probability between rows, and must leave the mix as it is."""
        estimate, factors = self._alone, self._alone.trusted
        for _ in range(0 if self._bias is None else _BALANCING_ROUNDS):
            factors = factors * share(estimate.mix, estimate.weights @ self._chances_at(factors))
        return factors

    @lazy
    def _labelled(self) -> Flags:
        return self.digest.strata[3, :] > 0

    @lazy
    def _expected(self) -> Totals:
        return self._totals(self._chances, slice(None))

    @lazy
    def _seen(self) -> Totals:
        codes = np.arange(1, len(self._estimate.mix) + 1)
        return self._totals(1.0 * (self.digest.strata[3][self._labelled, None] == codes), self._labelled)

    def _totals(self, chances: Floats, rows: Flags | slice) -> Totals:
        """The totals of some rows, each of which is of each class with these chances."""
        objective = self.watch.goal.objective
        decided, sums = self.digest.strata[2, rows], self.digest.sums[:, rows]
        costs, actions = objective.costs, len(objective.actions)
        weight = np.array([np.bincount(decided, sums[MASS] * column, actions) for column in chances.T], float)
        if costs is None or not costs.formulas:
            return Totals(weight[None])
        paid, texts = weight * costs.constant, sorted({each.text for each in costs.formulas.values()})
        for (code, action), formula in costs.formulas.items():
            amounts = sums[AMOUNTS + texts.index(formula.text)]
            paid[code, action] += (chances[:, code] * (decided == action)) @ amounts
        return Totals(weight[None], paid[None])

    def _measures(self, totals: Totals, groups: Sequence[Totals]) -> Floats:
        """(measures, slices). Without `groups`, a requirement over a column gets the rows' own figure."""
        lines = [totals.by_slice(self.watch.goal.objective)]
        for bound in self.watch.bounds:
            is_over = groups and isinstance(bound, ColumnRequirement)
            weights = np.stack([each.weight for each in groups], axis=1) if is_over else totals.weight
            lines.append(bound.value(weights) if is_over else bound.measure.value(weights))
        return np.array(lines)

    @lazy
    def _drawn(self) -> Totals:
        """Draw the mix, and how each class is decided, as unsure as these and the tuning rows leave them."""
        estimate, weight, rng = self._estimate, self._expected.confusion, np.random.default_rng(self.seed)
        count, rows = period.draws_for(weight.size), self.digest.independent_rows
        rates = share(weight, weight.sum(axis=1, keepdims=True))
        sizes = rates / (1 / np.maximum(estimate.profile.sizes, 1) + 1 / (rows * estimate.mix + 0.1))[:, None]
        drawn = rng.gamma(sizes + 0.5 / rates.shape[1], size=(count, *rates.shape))
        mixes = estimate.mix_at(rng.standard_normal((count, len(rates))))
        drawn *= share(mixes, drawn.sum(axis=2))[:, :, None]
        # How often each action is taken is seen, so only the rows' own number leaves it in doubt.
        taken = rng.gamma(rows * weight.sum(axis=0) / weight.sum(), size=(count, rates.shape[1]))
        drawn *= share(taken, drawn.sum(axis=1))[:, None]
        if (paid := self._expected.paid) is None:
            return Totals(drawn)
        # A cell's mean amount is as uncertain as its count, and then some.
        return Totals(
            drawn, drawn * share(paid[0], weight) * rng.gamma(sizes + 1, 1 / (sizes + 1), drawn.shape)
        )

    @lazy
    def _coverage(self) -> tuple[Labels, Floats]:
        """The kind of labels, and the share of each action's rows whose labels can stand for it."""
        if not self._labelled.any():
            return "none", 1.0 * (self._expected.confusion.sum(axis=0) == 0)
        known = share(self._seen.confusion.sum(axis=0), self._expected.confusion.sum(axis=0), 1.0)
        complete = known >= period.COMPLETE
        if complete.all():
            return "all", known
        is_selected = self._p_foreseen(~complete) < period.SELECTED
        return ("selected", known * complete) if is_selected else ("some", known)

    @property
    def _is_blind(self) -> Flags:
        """The actions that were taken, and of whose rows no labels tell."""
        return np.equal(self._coverage[1], 0)

    @lazy
    def _real(self) -> Totals:
        """Each action's labelled rows stand for all its rows."""
        seen, factors = self._seen, share(1.0, self._coverage[1])
        return Totals(seen.weight * factors, None if seen.paid is None else seen.paid * factors)

    def _p_foreseen(self, actions: Flags) -> float:
        """The p-value of "these actions' labelled rows are of their likeliest class as often as foreseen"."""
        estimate, seen, digest = self._estimate, self._seen.confusion, self.digest
        if not (total := float(seen[:, actions].sum())):
            return 1.0
        foreseen = self._totals(self._chances[self._labelled], self._labelled).confusion
        cells = foreseen.argmax(axis=0)[actions], np.flatnonzero(actions)
        real, expected = (
            math.asin(math.sqrt(min(each[cells].sum() / total, 1.0))) for each in (seen, foreseen)
        )
        by_class = foreseen[:, actions].sum(axis=1) / total
        tuning = by_class @ share(estimate.mix, np.maximum(estimate.profile.sizes, 1))
        unsure_mix = float(by_class @ share(estimate.errors**2, estimate.mix * (1 - estimate.mix)))
        variance = ((1 / digest.independent_rows + tuning) * digest.sums[MASS].sum() / total + unsure_mix) / 4
        return math.erfc(abs(real - expected) / math.sqrt(2 * variance))

    def _alarm(self, level: float) -> tuple[Cause | None, str]:
        explanation = self._explanation
        if (digest := as_in_tuning(self.watch.rule, self.digest)) is not self.digest:
            explanation = Explanation(replace(self._estimate, digest=digest))
        if explanation.p_value < level * period.FOR_ANOTHER:
            return "scores", explanation.fault("its rows")
        complete = self._coverage[1] >= period.COMPLETE
        if self._labelled.any() and self._p_foreseen(complete) < level * period.FOR_ANOTHER:
            return "labels", period.NOT_AS_FORETOLD
        if explanation.estimate.p_same_mix >= level * period.FOR_MIX:
            return None, ""
        if doubt := explanation.doubt("its rows"):
            return "scores", doubt
        return "mix", f"the class mix has moved: {largest_moves(explanation.estimate)}."


def _needs_no_labels(bound: Bound) -> bool:
    return all((cells == cells[0]).all() for cells in (bound.measure.part, bound.measure.whole))
