"""The figures for each value of a column: who gains, who loses, and what differs by more than chance."""

from isocost.base.text import capitalised, counted, number
from isocost.display.document import Block, Folded, OnPage, Section, Table
from isocost.display.plots.base import Plot
from isocost.display.plots.intervals import Estimate, IntervalPlot, best_and_worst, gain_look
from isocost.evidence.views.summary import Summary, the
from isocost.inputs.labels import label_text
from isocost.stats.breakdown import Breakdown, Slice

_MOST_SENTENCES = 5
_MOST_PRINTED = 10
_MOST_LINES = 600  # over all the tables of all the columns, which keeps the page small


def breakdown_sections(summary: Summary) -> list[Section]:
    return [_section(summary, each) for each in summary.found.breakdowns.values()]


def harm_warning(summary: Summary) -> str:
    """For the first screen."""
    harmed = [
        f"{column} is {_name(each)}"
        for column, breakdown in summary.found.breakdowns.items()
        if not _is_the_price(summary, breakdown)
        for each in breakdown.slices
        if each.harmed
    ]
    if not harmed:
        return ""
    more = f", and in {len(harmed) - 3:,} more groups" if len(harmed) > 3 else ""
    worse = f"{capitalised(the(summary.ours))} does clearly worse than {the(summary.other)}"
    return f"{worse} where {', where '.join(harmed[:3])}{more}."


def _is_the_price(summary: Summary, breakdown: Breakdown) -> bool:
    """A loss in every group, under requirements, singles none of them out."""
    return bool(summary.found.learned.requirements) and all(each.harmed for each in breakdown.slices)


def _section(summary: Summary, breakdown: Breakdown) -> Section:
    slices = list(breakdown.slices)
    if len(slices) > _MOST_PRINTED:
        slices.sort(key=lambda each: (not each.harmed, not each.differs, -each.rows))
    objective, *others = breakdown.measures
    most = max(_MOST_LINES // len(summary.found.breakdowns) // (3 + len(others)), _MOST_PRINTED)
    tables = {name: _measure_table(summary, breakdown.column, slices, name, most) for name in others}
    required = {each.measure.name for each in summary.found.goal.over_columns}
    lines = [[_name(e), e.rows, e.figures["learned"][objective], e.gain] for e in slices]
    gain = f"{'gain' if summary.found.maximize else 'saving'} over {the(summary.other)}"
    caption = f"{capitalised(summary.ours)}, with 95% intervals"
    blocks: list[Block] = [
        _differences(breakdown, slices),
        Table(
            [breakdown.column, "rows", objective, gain], lines, caption, brief=_MOST_PRINTED, most=3 * most
        ),
        *(tables[name] for name in others if name in required),
        OnPage(lambda: gain_plot(summary, breakdown)),
        *(Folded(f"{name} by {breakdown.column}", [tables[name]]) for name in others if name not in required),
    ]
    return Section(f"By {breakdown.column}", blocks)


def _differences(breakdown: Breakdown, slices: list[Slice]) -> list[str]:
    differing = [each for each in slices if each.differs]
    if len(slices) == 2:  # each is the other's rest
        differing = differing[:1]
    sentences = [
        f"Where {breakdown.column} is {_name(each)}, by more than chance: "
        + "; ".join(
            f"{name} is {'higher' if sign > 0 else 'lower'} ({number(each.figures['learned'][name].value)})"
            for name, sign in each.differs.items()
        )
        + " than on the other rows."
        for each in differing[:_MOST_SENTENCES]
    ]
    if (hidden := len(differing) - len(sentences)) > 0:
        sentences.append(f"{counted(hidden, 'more group differs', 'more groups differ')} too.")
    return sentences or [f"No {breakdown.column} differs from the others by more than chance."]


def _measure_table(summary: Summary, column: str, slices: list[Slice], measure: str, most: int) -> Table:
    """Only the judged rule has its interval, which keeps the table narrow."""
    *rivals, _ = slices[0].figures
    marks = {1: " ▲", -1: " ▼"}
    lines = [
        [
            _name(each),
            *(each.figures[rule][measure].value for rule in rivals),
            f"{each.figures['learned'][measure]}{marks.get(each.differs.get(measure, 0), '')}",
        ]
        for each in slices
    ]
    marked = "; ▲ ▼ mark a clear difference" if any(measure in each.differs for each in slices) else ""
    heading = [column, *map(summary.title, rivals), summary.ours]
    return Table(heading, lines, f"{measure}, with 95% intervals{marked}", brief=_MOST_PRINTED, most=most)


def gain_plot(summary: Summary, breakdown: Breakdown) -> Plot:
    lines = [
        Estimate.of(_name(e), e.gain, gain_look(e.gain.value, e.harmed or e.gain.low > 0))
        for e in breakdown.slices
        if e.gain.value == e.gain.value
    ]
    shown, which = best_and_worst(lines)
    return IntervalPlot(
        title=f"Who gains and who loses, by {breakdown.column}",
        rows=summary.on_rows + which,
        explanation=f"Against {the(summary.other)}. A grey dot is a change that could be chance.",
        estimates=shown,
        measure=f"Gain in {summary.measure}" if summary.found.maximize else "Saving per row",
        reference=0.0,
    )


def _name(each: Slice) -> str:
    return "(blank)" if each.value is None else label_text(each.value)
