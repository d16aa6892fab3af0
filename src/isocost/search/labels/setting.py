"""Setting the cuts on the tables: first one ladder for all the rows, and then each segment's in turn.

This is block coordinate ascent, for all the labels at once. The segments start from the shared cuts, so
letting them differ never loses a requirement that those meet.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.goal.goal import Goal
from isocost.goal.labels.objective import LabelLoss
from isocost.goal.objectives import share
from isocost.goal.requirements import Requirement
from isocost.inputs.scores import expit
from isocost.rule.stages.labels import FAR, OFF, LabelCuts
from isocost.search.labels.choose import best_label_edges, cuts_near, possible, trust_in
from isocost.search.labels.menus import LADDERS, LabelMenu, Scope, menus
from isocost.search.labels.safety import Group, Safety, is_precision_by_group
from isocost.search.labels.tables import Tables, edges_at, joint_edges, summed_at
from isocost.slices.table import CutTable

_MOST_ROUNDS = 12
_WINDOWS = 9  # places tried for the groups' figures under a gap or a ratio
_TIE = 1e-9  # of equal losses, fewer mistakes win, and then fewer reviews


class TablesByValue(NamedTuple):
    """Tables by the values of `columns`."""

    columns: Sequence[str]
    counted: list[
        Tables
    ]  # the labelled rows; then every row, if some lack labels, with the void cells as a class
    second: list[
        Tables
    ]  # the same as a guarantee's draws or, for a sample's margins, with the weights squared


class Setting:
    """It moves `ladders`, from those of `stage`."""

    def __init__(self, goal: Goal, stage: LabelCuts, strata: TablesByValue, safety: Safety) -> None:
        self.goal, self.stage, self.safety, self.ladders = goal, stage, safety, stage.ladders.copy()
        tables = [stratum for own in strata.counted for stratum in own]
        self.tables, self.second = (
            [own[at] for own, keys in zip(view, strata.counted, strict=True) for at in keys]
            for view in (strata.counted, strata.second)
        )
        self.is_labelled, columns = np.arange(len(tables)) < len(strata.counted[0]), strata.columns
        values = dict(zip(columns, zip(*tables, strict=True), strict=True))
        self.groups = {"": [np.ones(len(tables), bool)]} | {
            column: [
                np.array([each == value for each in own]) for value in dict.fromkeys(own) if value is not None
            ]
            for column, own in values.items()
        }
        known = {key: place for place, key in enumerate(stage.keys)}
        keys = (tuple(values[name][at] for name in stage.by if name in values) for at in range(len(tables)))
        self.places = np.array([known.get(key, len(known)) for key in keys])
        self.points: dict[Requirement, Floats] = {}
        self.weights = np.array([_confusions(table, stage.ladders[-1]) for table in self.tables])

    def settle(self, *, aimed: bool, by_segment: bool) -> Floats:
        """Gives each label's deficit. If `aimed`, each cut stays as near to the stage's as it may."""
        limits, everyone = self.goal.over_labels, self.groups[""][0]
        between = [each for each in limits if not each.is_level]
        if not (between and by_segment):
            return self._ascend(limits, aimed, by_segment)
        # No segment can move far alone, so all are held to one window, which is tried in several places.
        self._ascend([each for each in limits if each.is_level], aimed, by_segment)
        ends = {each: self._extremes(each) for each in between}
        least, best, ladders = self._ascend(limits, aimed, False), self._merits(), self.ladders.copy()
        for step in np.linspace(0, 1, _WINDOWS):
            for each, (low, high) in ends.items():
                top = high - each.level if each.form == "gap" else high * each.level
                self.points[each] = np.nan_to_num(low + step * (top - low)).clip(0.0)
            deficits, merits = self._ascend(limits, aimed, by_segment), self._merits()
            wins = (deficits < least) | ((deficits == least) & (merits > best))
            least[wins], best[wins], ladders[..., wins] = (
                deficits[wins],
                merits[wins],
                self.ladders[..., wins],
            )
        self.ladders = ladders
        self._weigh(everyone)
        return least

    @property
    def totals(self) -> Floats:
        """(labels, has it, action)"""
        return np.asarray(self.weights[self.is_labelled].sum(axis=0))

    def _is_of_everyone(self, each: Requirement) -> bool:
        """Whether it needs no labels, and some rows have none. A stated mix weights rows by label."""
        return each.measure.is_label_free and not self.is_labelled.all() and self.goal.priors is None

    def _merits(self) -> Floats:
        objective = self.goal.label_objective
        return objective.of_labels(self.totals) * (1 if objective.maximize else -1)

    def _ascend(self, limits: Sequence[Requirement], aimed: bool, by_segment: bool) -> Floats:
        everyone, aim = self.groups[""][0], self.stage.ladders[-1]
        deficits = self._move(everyone, slice(None), limits, aim[-1:] if aimed else None)
        if not by_segment:
            return deficits
        shared = self.ladders[-1].copy()
        if aimed:  # where the segments would be but for their own requirements
            self._move(everyone, -1, [each for each in limits if each.column not in self.stage.by], aim[-1:])
            aim, self.ladders[-1] = self.ladders[-1].copy(), shared
            self._weigh(everyone)
        for _ in range(_MOST_ROUNDS):
            before, deficits = self.weights.copy(), 0 * deficits
            for place in np.unique(self.places):
                near = shared if place == len(self.stage.keys) else aim[-1:] if aimed else None
                deficits = np.maximum(deficits, self._move(self.places == place, place, limits, near))
            if np.array_equal(before, self.weights):
                break
        return deficits

    def switch_off(self, labels: Flags) -> None:
        self.ladders[..., labels] = OFF
        self._weigh(self.groups[""][0])

    def worst(self, each: Requirement) -> Floats:
        """The figure of each of the requirement's labels, over its groups; NaN if it has none."""
        low, high = self._extremes(each)
        return np.where((each.form == "ratio") & (high == 0), 1.0, each.of_extremes(low, high))

    def _extremes(self, each: Requirement) -> tuple[Floats, Floats]:
        counted = self.is_labelled ^ self._is_of_everyone(each)
        values = each.values(
            np.array([self.weights[own & counted].sum(axis=0) for own in self.groups[each.column]])
        )
        return np.fmin.reduce(values), np.fmax.reduce(values)

    def _weigh(self, strata: Flags) -> None:
        for at in strata.nonzero()[0]:
            self.weights[at] = _confusions(self.tables[at], self.ladders[self.places[at]])

    def _move(
        self, moving: Flags, lines: int | slice, limits: Sequence[Requirement], near: Floats | None
    ) -> Floats:
        """Choose the `lines` that decide the strata `moving`: `near` some cuts, or else the best."""
        edges = joint_edges([self.tables[at] for at in moving.nonzero()[0]])

        def scope(strata: Flags, tables: list[CutTable]) -> Scope:
            own = [tables[at] for at in (strata & moving).nonzero()[0]] or [
                self.tables[0].weighted(0 * self.safety.factors)
            ]
            return Scope(summed_at(edges, own), self.weights[strata & ~moving].sum(axis=0))

        def group(strata: Flags, of_everyone: bool) -> Group:
            own = strata & (self.is_labelled ^ of_everyone)
            counted = scope(own, self.tables)
            everyone = None if of_everyone or self.is_labelled.all() else scope(strata & ~own, self.tables)
            if self.safety.error is not None:
                return Group(counted, scope(own, self.second), everyone)
            if of_everyone or (
                not self.safety.is_sampled and all(each.measure.of_fixed_rows for each in limits)
            ):
                return Group(counted, counted, everyone)
            second = replace(counted, table=self._expected(counted.table, counted.table.beyond[:, 1]))
            if not self.safety.is_sampled:
                return Group(counted, second, everyone)
            squares, plain = (
                Scope(self._expected(each.table, np.zeros(len(edges))), 0 * each.settled)
                for each in (scope(own, self.second), counted)
            )
            return Group(counted, second, everyone, (squares, plain))

        kinds = {each: (each.column, self._is_of_everyone(each)) for each in limits}
        judged = {
            (column, kind): [group(own, kind) for own in self.groups[column] if (own & moving).any()]
            for column, kind in {("", False), *kinds.values(), *(("", kind) for _, kind in kinds.values())}
        }
        whole, barred = judged["", False][0].counted, np.where(possible(edges), 0.0, np.inf)
        current = edges_at(whole.table, self.ladders[self.places[moving][0]])
        for _ in range(_MOST_ROUNDS if len(current) > 1 else 1):
            before = current.copy()
            for menu in menus(edges, current):
                deficits = barred[menu.edges].sum(axis=0)
                for each in limits:
                    pooled, safety = judged["", kinds[each][1]][0].second, self.safety.of(kinds[each][1])
                    deficits += safety.deficits(
                        each, judged[kinds[each]], pooled, menu, self.points.get(each)
                    )
                chosen = self._best(menu, whole, menu.tops(-deficits), near)
                current[:] = menu.edges[:, chosen]
            if np.array_equal(before, current):
                break
        cuts = self._cuts(whole.table, current, self.stage.ladders[-1] if near is None else near)
        is_told = whole.table.totals.any(axis=1) | any(kind for _, kind in kinds.values())
        self.ladders[lines] = np.where(is_told, cuts, self.ladders[-1])
        self._weigh(moving)
        return np.asarray(deficits[chosen])

    def _cuts(self, table: CutTable, edges: Ints, wanted: Floats) -> Floats:
        cuts = cuts_near(table, edges, wanted)
        for each in self.goal.over_labels:
            if is_precision_by_group(each):
                # A precision in a group that is never given the label rests on its staying so.
                unused = np.asarray(each.labels)[~table.beyond[edges[-1, each.labels]].any(axis=1)]
                cuts[np.equal(edges, edges[-1]) & np.isin(np.arange(len(table.totals)), unused)] = FAR
        return np.where(self.stage.off, OFF, np.minimum(cuts, cuts[-1]))

    def _best(self, menu: LabelMenu, scope: Scope, allowed: Flags, near: Floats | None) -> Ints:
        """Of equally good candidates, the last, which leaves the least to a person."""
        objective, table = self.goal.label_objective, scope.table
        if near is not None:
            aims, edges = menu.spread(near.T).T, menu.edges[-len(near) :]
            merits = (
                np.minimum(table.above[edges] - aims, aims - table.below[edges]).clip(max=0.0).sum(axis=0)
            )
        elif objective.reviews and isinstance(objective, LabelLoss):
            low, high = self._expected(table, table.spread(table.totals[:, 1])).beyond[menu.edges]
            tie = _TIE * max(objective.review, objective.missed.max(), objective.wrong.max())
            merits = (
                menu.spread(objective.missed + tie) * low[:, 1]
                - menu.spread(objective.wrong + tie) * high[:, 0]
            )
            merits -= (objective.review + tie / 2) * (low - high).sum(axis=1)
        else:
            given = table.beyond[menu.edges[-1]] + menu.spread(scope.settled[..., 1])
            return best_label_edges(
                CutTable(menu.starts, menu.below, menu.above, given, scope.totals), objective, allowed
            )
        return menu.best(np.where(allowed, merits, -np.inf))

    def _expected(self, table: CutTable, hits: Floats) -> CutTable:
        """With the weights that the model expects, as far as the `hits` that bear on each edge are few."""
        if self.stage.model is None or self.safety.unit is None:
            return table
        chances = expit(np.roll(table.above, 1))
        between = np.roll(table.beyond.sum(axis=1), 1) - table.beyond.sum(axis=1)
        expected = table.table(np.column_stack([1 - chances, chances]) * between.clip(0.0)[:, None]).beyond
        trust = trust_in(share(hits, table.spread(self.safety.factors[:, 1] * self.safety.unit)))
        beyond = expected + trust[:, None] * (table.beyond - expected)
        return replace(table, beyond=beyond, totals=table.totals + (beyond - table.beyond)[table.starts[:-1]])


def _confusions(table: CutTable, ladder: Floats) -> Floats:
    """(labels, has it, action)"""
    return table.confusions(edges_at(table, ladder).T, LADDERS[len(ladder)], len(ladder) + 1).clip(0.0)
