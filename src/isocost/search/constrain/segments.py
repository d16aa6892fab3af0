"""The segments of a problem's rows, and rules on expected costs that keep them apart."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.base.arrays import Ints
from isocost.base.lazy import lazy
from isocost.inputs.rows import Rows
from isocost.rule.rule import Rule
from isocost.rule.stages.by_segment import SegmentCuts, SegmentOffsets
from isocost.rule.stages.cuts import Cuts, cheapest_bands
from isocost.rule.stages.lookup import Keys
from isocost.rule.stages.segments import or_zero
from isocost.search.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class Segmented:
    rows: Rows
    keys: Keys
    places: Ints  # each row's; past the keys if it is blank

    @lazy
    def firsts(self) -> Ints:
        """A row of each segment."""
        firsts = np.empty(len(self.keys) + 1, np.intp)
        firsts[self.places] = np.arange(len(self.places))
        return firsts[:-1]

    @property
    def examples(self) -> Rows:
        return self.rows.take(self.firsts)

    def facts(self, rule: Rule) -> dict[str, Any]:
        """What a stage for these segments keeps of what `rule` learned about them."""
        sizes = np.bincount(self.places, self.rows.counts, len(self.keys) + 1)[:-1]
        return {"bias": rule.stage.row_bias(self.examples), "sizes": sizes.astype(np.int64)}


def as_cuts(problem: Problem, rule: Rule) -> Rule:
    """A rule on the expected constant costs of two classes, as the cuts that it comes to."""
    format, axis, stage = problem.format, problem.scores.axis, rule.stage
    ladder, costs = list(format.ladder), rule.as_offsets.costs
    assert costs is not None
    tables, shifts = costs.constant[None], np.zeros(1)
    if isinstance(stage, SegmentOffsets):
        shifts = (
            np.zeros(len(stage.keys) + 1) if stage.bias is None else or_zero(stage.bias)[:, ladder] @ [-1, 1]
        )
        tables = tables if stage.costs is None else tables + or_zero(stage.costs)
    leads, choices = (
        np.full((len(tables), problem.shape[1] - 1), np.inf),
        np.empty_like(tables[:, 0], np.intp),
    )
    for place, table in enumerate(tables):
        taken, odds = cheapest_bands(table[ladder])
        choices[place] = taken + taken[-1:] * (problem.shape[1] - len(taken))
        leads[place, : len(odds)] = np.log([max(extra / saved, 1e-300) for extra, saved in odds])
    leads = leads - shifts[:, None]
    if rule.recalibration is not None:
        sign = 1 if ladder[1] else -1
        leads = sign * rule.recalibration.lead_before(sign * leads)
    cuts = np.where(leads < np.inf, np.vectorize(format.from_log_odds)(leads, axis), np.inf)
    shared = Cuts.of(axis, cuts[-1].tolist(), choices[-1].tolist())
    if not isinstance(stage, SegmentOffsets):
        return replace(rule, stage=shared)
    own = choices[:-1] if len(choices) > 1 else choices
    facts = {"bias": stage.bias, "sizes": stage.sizes}
    return replace(rule, stage=SegmentCuts.of(stage.columns, stage.keys, shared, cuts[:-1], own, **facts))
