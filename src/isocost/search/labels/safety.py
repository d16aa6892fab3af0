"""How far each candidate is from meeting a requirement safely.

The margin and the exact binomial test are those of every requirement. A guarantee for all labels and groups
at once divides its error rate among them, by Bonferroni's inequality.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.records import record
from isocost.goal.mix import unit_at_mix
from isocost.goal.objectives import share
from isocost.goal.requirements import Z_MARGINS, Requirement
from isocost.goal.risk_control import Sums, certified_cuts
from isocost.search.labels.menus import LabelMenu, Scope

_UNSAFE = 100.0  # a deficit, less the standard errors to spare
_BLIND = 3 * _UNSAFE  # the deficit for resting on scores that never got a label
UNMET = 1e7  # more than any number of those

_ROUNDING = 1e-9
_Z_EXPECTED = 0.5  # by which the model too must expect a precision to hold
_Z_BETWEEN = 1.5  # for each group of a gap or a ratio


def is_precision_by_group(each: Requirement) -> bool:
    """Whether it is over a column, and a share of the rows that are given the label."""
    return bool(each.column and each.measure.whole[:, 1].all() and not each.measure.whole[:, 0].any())


class Group(NamedTuple):
    """A group's rows, and a second view: as the model expects them or, for a guarantee, independent draws."""

    counted: Scope
    second: Scope
    everyone: Scope | None  # with the rows that have no label; the second class had no chance of one
    spread: tuple[Scope, Scope] | None = None  # of a sample: the squared weights and the weights, as expected


@record
class Safety:
    """A guarantee with this `error` for each test, or else a margin if there is a `unit`."""

    unit: float | None  # the weight of one independent row
    error: float | None
    factors: Floats  # by which the tables are weighted to the mix in use
    may_skip: bool  # whether a group may go without a label that it cannot be given well enough
    is_sampled: bool  # whether the weights go by the scores, so that each cut's rows have their own
    pool_unit: float  # as `unit`, among every row

    def of(self, everyone: bool) -> "Safety":
        """For a rate among every row, or else as it is."""
        return replace(self, unit=self.unit and self.pool_unit) if everyone else self

    def deficits(
        self, each: Requirement, groups: Sequence[Group], pooled: Scope, menu: LabelMenu, point: Floats | None
    ) -> Floats:
        """0 if it is safe, and above `UNMET` if it misses. `pooled` is the second view of all the rows.

        A gap or a ratio may be held to a `point` for each label, the lowest figure that a group may have.
        """
        assert each.labels is not None
        own, deficits = (
            slice(menu.starts[each.labels[0]], menu.starts[each.labels[-1] + 1]),
            np.zeros(len(menu)),
        )
        held = np.nan if point is None else point[menu.slices[own] - each.labels[0]]
        needs = has = np.full((2, own.stop - own.start), held)  # without the margin, and with it
        for group in groups:
            part, whole = (
                group.counted.sums(cells, menu, own) for cells in (each.measure.part, each.measure.whole)
            )
            totals = group.counted.totals
            units = (self.unit or 1.0) * unit_at_mix(each, totals, self.factors).clip(1e-12)[menu.slices[own]]
            if group.spread is not None:
                squares, plain = group.spread
                good, bad = (
                    share(squares.sums(cells, menu, own), plain.sums(cells, menu, own), 1.0)
                    for cells in (each.good_cells, each.measure.whole & ~each.good_cells)
                )
                units *= ((1 - each.good_share) * good + each.good_share * bad).clip(1e-12)
            if group.everyone is not None:  # nothing is safe that rests on rows that no label speaks for
                deficits[own] += _BLIND * (
                    group.everyone.sums(each.measure.whole.any(axis=0) & np.c_[False, True].T, menu, own)
                    > _ROUNDING
                )
            counts = (whole > 0) | ~self._excuses(each, len(groups), totals)[menu.slices[own]]
            if each.is_level:
                shortfall = each.shortfall_of(part, whole)
                unsafe = self._unsafe(
                    each.with_margin(1.0, units), part, whole, group.second, pooled, menu, own
                )
                deficits[own] += counts * np.where(shortfall > 0, UNMET * (1 + shortfall), unsafe)
                continue
            spans = np.array(
                [
                    each.spans(part, whole),
                    self._spans(
                        each.with_margin(_Z_BETWEEN * bool(self.unit), units),
                        part,
                        whole,
                        group.second,
                        menu,
                        own,
                    ),
                ]
            )
            needs = np.fmax(needs, np.where(counts, spans[:, 0], np.nan))
            has = np.fmin(has, np.where(counts, spans[:, 1], np.nan))
        if not each.is_level:
            miss, unsafe = np.fmax(needs - has, 0.0)
            deficits[own] += np.where(miss > 0, UNMET * (1 + miss), (unsafe > 0) * _UNSAFE + unsafe)
        return deficits

    def _excuses(self, each: Requirement, sharing: int, totals: Floats) -> Flags:
        """For each label: whether a group with nothing to count is left out. So many are `sharing` cuts.

        New rows may give it something to count. So a guarantee leaves out only the precision of a group
        with rows to set cuts of its own, which then never give the label.
        """
        goes_without: Flags = is_precision_by_group(each) & ((totals[:, 1] == 0) | self.may_skip)
        if self.error is None:
            return goes_without | bool(each.column and each.measure.of_fixed_rows)
        return np.logical_and(goes_without & (sharing == 1), totals.any(axis=1))

    def _unsafe(
        self,
        each: Requirement,
        part: Floats,
        whole: Floats,
        second: Scope,
        pooled: Scope,
        menu: LabelMenu,
        own: slice,
    ) -> Floats | float:
        if self.unit is None:
            return 0.0
        if each.measure.of_fixed_rows or self.error is not None:
            spare = each.z_score(part, whole) - Z_MARGINS[0]
        else:  # it goes up and down with the cut, and the model tells a lucky edge from a sound one
            expected = second.sums(each.measure.part, menu, own)
            spare = np.minimum(
                each.z_score(part, whole, 0.0) - Z_MARGINS[0],
                each.z_score(expected, whole, 0.0) - _Z_EXPECTED,
            )
        is_safe = spare >= 0 if self.error is None else self._certified(each, second, pooled, menu, own)
        return np.where(is_safe, 0.0, _UNSAFE - spare.clip(-_UNSAFE, _UNSAFE / 2))

    def _spans(
        self, each: Requirement, part: Floats, whole: Floats, draws: Scope, menu: LabelMenu, own: slice
    ) -> tuple[Floats, Floats]:
        """With the margin, or from exact bounds that hold at all the cuts together."""
        if self.error is None:
            return each.spans(part, whole)
        sums = Sums.plain(*self._drawn(each, draws, menu, own))
        error = self.error / 2 / (self._rows(draws) + 1) ** len(menu.edges)
        high = 1 - sums.opposite.lower_bound(error)
        return (high - each.level if each.form == "gap" else high * each.level), sums.lower_bound(error)

    def _drawn(self, each: Requirement, draws: Scope, menu: LabelMenu, own: slice) -> tuple[Floats, Floats]:
        """The part and the whole. Under priors, a row of the heavier class is one draw."""
        heaviest = (self.factors * each.measure.classes).max(axis=1).clip(1e-300)[menu.slices[own]]
        part, whole = (
            draws.sums(cells, menu, own) / heaviest for cells in (each.measure.part, each.measure.whole)
        )
        return part.clip(0.0, whole), whole

    def _rows(self, draws: Scope) -> float:
        return float((draws.totals / self.factors.clip(1e-300)).sum(axis=1).max(initial=1))

    def _certified(
        self, each: Requirement, draws: Scope, pooled: Scope, menu: LabelMenu, own: slice
    ) -> Flags:
        assert self.error is not None
        table, affected, rows = pooled.table, each.measure.affected_action, self._rows(pooled)
        if affected is None or affected.action == 2:  # both cuts matter, so every pair is a test
            sums = Sums.plain(*self._drawn(each, draws, menu, own))
            return (sums if each.at_least else sums.opposite).p_value(each) <= self.error / (rows + 1) ** 2
        line = LabelMenu(
            table.starts, table.below, table.above, np.arange(len(table))[None].repeat(len(menu.edges), 0)
        )
        (part, whole), (_, sizes) = (self._drawn(each, among, line, slice(None)) for among in (draws, pooled))
        passed = certified_cuts(each, part, whole, self.error, rows, sizes)
        return passed[menu.edges[-affected.action, own]]
