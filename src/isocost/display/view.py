"""What a result has to show, whether on the page, in a notebook or as single plots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from isocost.assess.views.explorer import Explorer
from isocost.base.errors import InputError
from isocost.base.text import counted, listing, number
from isocost.display.markup import html_table
from isocost.display.plots.base import Plot
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import Interval

# How to make each kind of plot that a result has. The first is its default.
Plots: TypeAlias = dict[str, Callable[[], Plot]]
Tone: TypeAlias = Literal["good", "plain", "doubt"]

_MOST_TABLE_ROWS = 500


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    label: str
    value: str
    note: str


@dataclass(frozen=True)
class Section:
    """`tables` are HTML from markup.py; `folded` ones open on a click."""

    heading: str
    paragraphs: Sequence[str] = ()
    tables: Sequence[str] = ()
    plots: Sequence[Plot] = ()
    folded: dict[str, list[str]] = field(default_factory=dict)
    facts: dict[str, object] = field(default_factory=dict)
    explorer: Explorer | None = None

    def __bool__(self) -> bool:
        """An empty section is left out, as is an empty folded part."""
        return any((self.tables, self.plots, self.folded, self.facts, self.explorer))


class View:
    title: str
    verdict: str
    tone: Tone
    advice = ""  # what to do, where the verdict does not say

    def plots(self) -> Plots:
        raise NotImplementedError

    def tiles(self) -> list[Tile]:
        raise NotImplementedError

    def key_tables(self) -> list[str]:
        """Tables that belong with the verdict."""
        return []

    def sections(self) -> list[Section]:
        """The page below the verdict."""
        raise NotImplementedError

    def summary(self) -> Section:
        """What a notebook shows below the verdict. It has no plots, so that it is quick."""
        raise NotImplementedError

    def made(self, *kinds: str) -> list[Plot]:
        """Those of these plots that the result has."""
        plots = self.plots()
        return [plots[kind]() for kind in kinds if kind in plots]


def chosen(plots: Plots, kind: str | None) -> Plot:
    if kind is not None and (not isinstance(kind, str) or kind not in plots):
        raise InputError(
            f"This result has no plot called {kind!r}. It has {listing(plots, most=len(plots))}."
        )
    return plots[kind or next(iter(plots))]()


def advice_on(gain: float, *, clear: bool) -> str:
    """Which rule to use, given what learning one gained on held-out rows."""
    if not gain > 0:
        return "learning a rule did not help, so keep the default"
    if clear:
        return "use the learned rule"
    return "the learned rule did better, but that could be chance; keep the default unless more rows agree"


def interval_tile(label: str, interval: Interval) -> Tile:
    return Tile(label, number(interval.value), f"{interval_name(interval)} {span(interval)}")


def interval_name(interval: Interval) -> str:
    return f"{100 * interval.confidence:g}% interval"


def span(interval: Interval) -> str:
    return f"{number(interval.low)} to {number(interval.high)}"


def capitalised(text: object) -> str:
    """Only the first letter changes, as the rest may be a class's name."""
    return str(text)[:1].upper() + str(text)[1:]


def direction(maximize: bool) -> str:
    return "higher is better" if maximize else "lower is better"


def weighting(problem: Problem) -> str:
    """To follow the words for some rows."""
    if problem.priors is not None:
        return ", weighted to the class mix"
    return "" if problem.sample_weight is None else ", weighted"


def long_table(rows: list[list[object]], caption: str = "") -> str:
    """A table with a line for each class, cut short where it would swell the page."""
    if (hidden := len(rows) - 1 - _MOST_TABLE_ROWS) > 0:
        rows = [*rows[:-hidden], [f"and {counted(hidden, 'more class', 'more classes')}"]]
    return html_table(rows, caption)
