"""What the rule changes for each class."""

import numpy as np

from isocost.base.text import number
from isocost.display.document import Table
from isocost.display.plots.intervals import Estimate, IntervalPlot, best_and_worst, gain_look
from isocost.evidence.views.summary import Summary, count, the
from isocost.goal.objectives import share
from isocost.goal.requirements import Proportion


def class_change_plot(summary: Summary, *, cost: bool) -> IntervalPlot:
    """The change in each class's recall or, with `cost`, in its part of the mean cost."""
    found, correct = summary.found, summary.found.goal.objective.correct
    measure = "cost" if cost else Proportion("recall", correct, np.ones_like(correct), "")
    old, new = found.ledger[found.against], found.ledger["learned"]
    sizes, classes = new.confusion.counts.sum(axis=1), new.confusion.classes
    values = new.by_row(measure)
    after = share(np.bincount(new.rows.codes, new.mass * values, len(sizes)), sizes.sum() if cost else sizes)
    changes = new.class_changes(old, measure)
    lines = []
    for code in sizes.nonzero()[0].tolist():
        change = changes[code].times(float(sizes[code] / sizes.sum()) if cost else 1.0)
        ends = (
            number(round(float(each), 9 if cost else 3)) for each in (after[code] - change.value, after[code])
        )
        gain = -change if cost else change
        look = gain_look(gain.value, gain.low > 0 or gain.high < 0)
        lines.append(Estimate(classes[code], gain, " → ".join(ends), look))
    shown, which = best_and_worst(lines)
    meaning = "Each class's part of the cost per row" if cost else "The share of a class that is recognised"
    return IntervalPlot(
        title="Where the saving comes from" if cost else "Change in each class's recall",
        rows=summary.on_rows + which,
        explanation=f"{meaning}: {summary.other} → {summary.ours}. A grey dot could be chance.",
        estimates=shown,
        measure=f"{'Part of the saving per row' if cost else 'Change in recall'}, with 95% interval",
        reference=0.0,
    )


def class_table(summary: Summary) -> Table:
    """Each class's F1, recall and precision, with the worst first."""
    correct = 1.0 * summary.found.goal.objective.correct
    figures = []
    for each in (summary.found.reference, summary.found.learned):
        counts = each.confusion.counts
        hits, actual, given = (counts * correct).sum(axis=1), counts.sum(axis=1), correct @ counts.sum(axis=0)
        figures.append(
            [share(*pair, np.nan) for pair in ((2 * hits, actual + given), (hits, actual), (hits, given))]
        )
    columns = np.column_stack([*figures[1], figures[0][0]]).round(3)
    classes = summary.found.goal.objective.classes
    order = np.argsort(columns[:, 0], kind="stable").tolist()
    lines = [[classes[code], count(actual[code]), *columns[code].tolist()] for code in order]
    heading = ["class", "rows", "F1", "recall", "precision", "F1 before"]
    return Table(heading, lines, f"Each class under {the(summary.ours)}, worst first", brief=8)
