"""What one period's scores, and any labels that have arrived, say of the rule."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from isocost.assess.monitor.watch import Slice, Watch
from isocost.base.arrays import Flags, Floats
from isocost.goal.goal import Goal
from isocost.goal.objectives import share
from isocost.goal.totals import Totals
from isocost.rule.drift.adapting import largest_moves, unexplained
from isocost.rule.drift.digest import AMOUNTS, COUNT, MASS, Digest
from isocost.rule.drift.estimate import Estimate
from isocost.rule.profile import needed
from isocost.stats.intervals import Interval

Cause: TypeAlias = Literal["scores", "mix", "labels"]
# "selected": some rows have labels, and their classes are not what their scores suggest.
Labels: TypeAlias = Literal["none", "some", "selected", "all"]

_COMPLETE = 0.99  # an action's rows count as labelled from this share
_SELECTED = 0.01
_MOST_DRAWS, _LEAST_DRAWS, _DRAWN_CELLS = 400, 40, 1 << 18


@dataclass(frozen=True, eq=False)
class Period:
    """The figures of a period, or of a segment in it. The measures are the objective and requirements."""

    name: Slice
    rows: int
    shares: Floats  # of each action
    drift: float
    mix: list[Interval]
    estimated: list[Interval]
    labelled: int
    labels: Labels
    real: list[float]  # NaN where the labels cannot tell
    alarm: Cause | None
    reason: str


def period_of(name: Slice, digest: Digest, watch: Watch, level: float) -> Period:
    """`level` is the chance of a false alarm that this period may take; at 0, no alarm is looked for."""
    goal, rule = watch.goal, watch.rule
    estimate = Estimate(digest, needed(rule.profile), rule.floor, rule.goal.priors)
    labelled = digest.strata[3] > 0
    truth = 1.0 * (digest.strata[3][labelled, None] == np.arange(1, len(goal.format.classes) + 1))
    expected = _totals(goal, digest, estimate.probabilities, slice(None))
    seen = _totals(goal, digest, truth, labelled)
    foreseen = _totals(goal, digest, estimate.probabilities[labelled], labelled).confusion
    by_action = expected.confusion.sum(axis=0)
    known = share(seen.confusion.sum(axis=0), by_action, 1.0)
    complete = known >= _COMPLETE
    labels: Labels = "none" if not labelled.any() else "all" if complete.all() else "some"
    if labels == "some" and _p_as_foreseen(seen.confusion, foreseen, ~complete, estimate) < _SELECTED:
        labels, known = "selected", known * complete
    alarm, reason = None, ""
    if level:
        alarm, reason = _alarm(estimate, _p_as_foreseen(seen.confusion, foreseen, complete, estimate), level)
    return Period(
        name=name,
        rows=digest.observations,
        shares=by_action / by_action.sum(),
        drift=estimate.drift,
        mix=[Interval(*each) for each in np.column_stack([estimate.mix, *estimate.mix_bounds()]).tolist()],
        estimated=_estimated(goal, expected, estimate),
        labelled=round(float(digest.sums[COUNT, labelled].sum())),
        labels=labels,
        real=_real(goal, seen, known, by_action),
        alarm=alarm,
        reason=reason,
    )


def _totals(goal: Goal, digest: Digest, chances: Floats, rows: Flags | slice) -> Totals:
    """The totals of some rows, each of which is of each class with these chances."""
    costs, actions = goal.objective.costs, len(goal.objective.actions)
    decided, sums = digest.strata[2, rows], digest.sums[:, rows]
    weight = np.array([np.bincount(decided, sums[MASS] * column, actions) for column in chances.T], float)
    if costs is None or not costs.formulas:
        return Totals(weight[None])
    paid, texts = weight * costs.constant, sorted({each.text for each in costs.formulas.values()})
    for (code, action), formula in costs.formulas.items():
        paid[code, action] += (chances[:, code] * (decided == action)) @ sums[
            AMOUNTS + texts.index(formula.text)
        ]
    return Totals(weight[None], paid[None])


def _measures(goal: Goal, totals: Totals) -> Floats:
    """(measures, slices)"""
    return np.array(
        [totals.by_slice(goal.objective), *(each.value(totals.weight) for each in goal.requirements)]
    )


def _estimated(goal: Goal, expected: Totals, estimate: Estimate) -> list[Interval]:
    """Draw the mix, and how each class is decided, as unsure as these and the tuning rows leave them."""
    weight, rng = expected.confusion, np.random.default_rng(0)
    count = min(max(_DRAWN_CELLS // weight.size, _LEAST_DRAWS), _MOST_DRAWS)
    rates = share(weight, weight.sum(axis=1, keepdims=True))
    rows = 1 / (
        1 / np.maximum(estimate.profile.sizes, 1)
        + 1 / (estimate.digest.independent_rows * estimate.mix + 0.1)
    )
    drawn = rng.gamma(rates * rows[:, None] + 0.5 / rates.shape[1], size=(count, *rates.shape))
    mixes = estimate.mix_at(rng.standard_normal((count, len(rates))))
    drawn *= share(mixes, drawn.sum(axis=2))[:, :, None]
    paid = None
    if expected.paid is not None:  # a cell's mean amount is as uncertain as its count, and then some
        paid = (
            drawn
            * share(expected.paid[0], weight)
            * rng.gamma(sizes := rates * rows[:, None] + 1, 1 / sizes, drawn.shape)
        )
    values, draws = _measures(goal, expected)[:, 0], np.sort(_measures(goal, Totals(drawn, paid)), axis=1)
    intervals = []
    for value, found in zip(values.tolist(), draws, strict=True):
        least, low, middle, high, most = found[
            (np.array([0, 0.025, 0.5, 0.975, 1]) * (count - 1)).round().astype(int)
        ]
        low, high = max(value + low - middle, min(least, value)), min(value + high - middle, max(most, value))
        intervals.append(Interval(value, float(low), float(high)))
    return intervals


def _real(goal: Goal, seen: Totals, known: Floats, by_action: Floats) -> list[float]:
    """Each action's labelled rows stand for all its rows. A measure needs some for each action in it."""
    factors = share(1.0, known)
    values = _measures(
        goal, Totals(seen.weight * factors, None if seen.paid is None else seen.paid * factors)
    )
    blind = (known == 0) & (by_action > 0)
    counts_blind = [blind.any(), *(each.measure.whole[:, blind].any() for each in goal.requirements)]
    return [
        math.nan if unknown else float(value)
        for value, unknown in zip(values[:, 0], counts_blind, strict=True)
    ]


def _p_as_foreseen(seen: Floats, foreseen: Floats, actions: Flags, estimate: Estimate) -> float:
    """The p-value of "these actions' labelled rows are of their likeliest class as often as foreseen"."""
    total, weight = float(foreseen[:, actions].sum()), float(estimate.digest.sums[MASS].sum())
    if not total:
        return 1.0
    cells = foreseen.argmax(axis=0)[actions], np.flatnonzero(actions)
    real, expected = (math.asin(math.sqrt(min(each[cells].sum() / total, 1.0))) for each in (seen, foreseen))
    by_class = foreseen[:, actions].sum(axis=1) / total
    tuning = by_class @ share(estimate.mix, np.maximum(estimate.profile.sizes, 1))
    unsure_mix = float(by_class @ share(estimate.errors**2, estimate.mix * (1 - estimate.mix)))
    variance = ((1 / estimate.digest.independent_rows + tuning) * weight / total + unsure_mix) / 4
    return math.erfc(abs(real - expected) / math.sqrt(2 * variance))


def _alarm(estimate: Estimate, p_labels: float, level: float) -> tuple[Cause | None, str]:
    if estimate.p_explained < level / 4:
        return "scores", unexplained(estimate, "its rows")
    if p_labels < level / 4:
        return (
            "labels",
            "the labels are not what the scores foretell, so the scores no longer mean what they did.",
        )
    if estimate.p_same_mix < level / 2:
        return "mix", f"the class mix has moved: {largest_moves(estimate)}."
    return None, ""
