"""What the learned rule changes for each class."""

from collections.abc import Iterator

import numpy as np

from isocost.assess.assessment import Assessment
from isocost.base.arrays import Floats, Ints
from isocost.base.text import number
from isocost.display.plots.intervals import MOST_LINES, Estimate, IntervalPlot, gain_look
from isocost.display.view import long_table
from isocost.goal.confusion import Confusion
from isocost.goal.objectives import Objective, share
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import Interval, mean_difference_interval

_RECALL = "Recall is the share of a class's rows that are given that class: default rule → learned rule."
_SAVING = "Each class's part of the cost per row: default rule → learned rule. The parts add up to the whole."
_CHANCE = " A grey dot is a change that could be chance."


def named_cells(confusion: Confusion) -> Floats:
    """1 where the decision names the actual class."""
    return 1.0 * Objective("", confusion.classes, confusion.actions).correct


def class_change_plot(result: Assessment, tested: Problem | None, rows: str, *, cost: bool) -> IntervalPlot:
    """The change in each class's recall or, with `cost`, in its part of the mean cost."""
    classes, totals = result.default.confusion.classes, result.default.confusion.counts.sum(axis=1)
    lines = []
    for code, before, after, gain in _changes(result, tested, cost):
        note = f"{before:.3f} → {after:.3f}"
        if cost:
            part = float(totals[code] / totals.sum())
            gain = -Interval(part * gain.value, part * gain.low, part * gain.high)
            note = f"{number(part * before)} → {number(part * after)}"
        clear = gain.low > 0 or gain.high < 0 or (tested is None and gain.value != 0)
        lines.append(Estimate(classes[code], gain, note, gain_look(gain.value, clear)))
    lines.sort(key=lambda line: -line.interval.value)
    if len(lines) > MOST_LINES:
        each_end = MOST_LINES // 2
        rows = f"{rows}; the best and worst {each_end} of {len(lines):,}"
        lines = lines[:each_end] + lines[-each_end:]
    measure = "Part of the saving per row" if cost else "Change in recall"
    return IntervalPlot(
        title="Where the saving comes from" if cost else "Change in each class's recall",
        rows=rows,
        explanation=(_SAVING if cost else _RECALL) + _CHANCE * (tested is not None),
        estimates=lines,
        measure=measure + ", with 95% interval" * (tested is not None),
        reference=0.0,
    )


def _changes(
    result: Assessment, tested: Problem | None, cost: bool
) -> Iterator[tuple[int, float, float, Interval]]:
    """For each class with rows: its code, its mean value under each rule, and the difference."""
    costs, held_out = result.rule.costs, result.held_out
    table = costs.constant if cost and costs is not None else named_cells(result.default.confusion)
    totals = result.default.confusion.counts.sum(axis=1)
    present = totals.nonzero()[0].tolist()
    if tested is None or held_out is None:
        old, new = (
            share((each.confusion.counts * table).sum(axis=1), totals)
            for each in (result.default, result.learned)
        )
        for code in present:
            yield code, old[code], new[code], Interval(new[code] - old[code], np.nan, np.nan)
        return
    by_row = cost and tested.row_costs is not None
    old, new = (
        tested.paid(decided) if by_row else table[tested.codes, decided]
        for decided in (held_out.default, held_out.learned)
    )
    members = rows_by_class(tested)
    for code in present:
        own = members[code]
        weights, groups = (
            None if each is None else each[own] for each in (tested.sample_weight, tested.groups)
        )
        before, after = (float(np.average(values[own], weights=weights)) for values in (old, new))
        yield (
            code,
            before,
            after,
            mean_difference_interval(old[own], new[own], weights=weights, groups=groups),
        )


def rows_by_class(problem: Problem) -> list[Ints]:
    ends = np.bincount(problem.codes, minlength=problem.shape[0]).cumsum()
    return np.split(problem.codes.argsort(kind="stable"), ends[:-1])


def class_table(result: Assessment, rows: str) -> str:
    """Each class's recall and precision under both rules."""
    first = result.default.confusion
    correct, columns = named_cells(first), []
    for measure in ("recall", "precision"):
        for counts in (first.counts, result.learned.confusion.counts):
            wholes = counts.sum(axis=1) if measure == "recall" else correct @ counts.sum(axis=0)
            columns.append(share((counts * correct).sum(axis=1), wholes, np.nan).tolist())
    heading: list[object] = [
        "class",
        "rows",
        "recall, default",
        "recall, learned",
        "precision, default",
        "precision, learned",
    ]
    lines = zip(first.classes, first.counts.sum(axis=1).tolist(), *columns, strict=True)
    return long_table([heading, *([label, *map(number, figures)] for label, *figures in lines)], rows)
