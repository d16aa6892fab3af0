"""From the rows that a rule decided to a `Digest` with a slice for each period and segment."""

import calendar
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from isocost.base.arrays import Array, Ints
from isocost.base.errors import InputError, Option, check_choice
from isocost.goal.goal import Goal
from isocost.inputs.keys import Key, read_key
from isocost.inputs.labels import Label, label_text
from isocost.inputs.rows import Reads, Rows
from isocost.inputs.scores import Scores
from isocost.rule.drift.digest import Digest
from isocost.rule.profile import needed
from isocost.rule.rule import Rule

Length: TypeAlias = Literal["hour", "day", "week", "month", "year"]

MAX_SLICES = 5_000
WHOLE = "all rows"

_MONTHS = {
    name.lower(): at for names in (calendar.month_name, calendar.month_abbr) for at, name in enumerate(names)
}
_UNITS = {"hour": "h", "day": "D", "week": "D", "month": "M", "year": "Y"}


class Slice(NamedTuple):
    period: str
    segment: str | None

    def order(self) -> tuple[Any, ...]:
        """A key by which week 9 comes before week 10, and May before June."""
        period = re.sub(r"[a-z]+", lambda word: str(_MONTHS.get(word[0], word[0])), self.period.lower())
        parts = (re.split(r"([0-9]{1,30})", text or "") for text in (period, self.segment))
        return tuple([int(part) if place % 2 else part for place, part in enumerate(each)] for each in parts)


@dataclass(frozen=True, eq=False)
class Watch:
    """What to look at. It is small, so that it can go to a worker with each chunk."""

    rule: Rule
    goal: Goal
    by: str | None
    length: Length | None

    def __post_init__(self) -> None:
        needed(self.rule.profile)
        if self.length is not None:
            check_choice(Option("period"), self.length, get_args(Length))

    @property
    def reads(self) -> Reads:
        costs = self.goal.objective.costs
        own = Reads(() if costs is None else costs.reads.numbers, () if self.by is None else (self.by,))
        return own | self.rule.stage.reads

    def periods(self, times: Array) -> Key:
        """Dates, each as the start of its period. A week starts on Monday."""
        starts = times.astype(f"datetime64[{_UNITS[self.length or 'day']}]")
        if self.length == "week":
            starts -= (starts.astype(np.int64) + 3) % 7
        key = read_key(starts.astype(np.int64), "time", len(times))
        return Key(tuple(np.array(key.names).astype(starts.dtype).astype(str).tolist()), key.codes)

    def refuse_length(self) -> None:
        """For periods that are not dates."""
        if self.length is not None:
            raise InputError(
                Option("period"), " pools dates, but ", Option("time"), " holds none. Leave it out."
            )

    def digest(self, scores: Scores, rows: Rows, periods: Key | None, decisions: Ints) -> Digest:
        """A row whose label has not arrived has the code ``len(classes)``."""
        periods = periods or Key((WHOLE,), np.zeros(len(rows), np.intp))
        segments = rows.keys[self.by] if self.by else Key((), np.zeros(len(rows), np.intp))
        width = len(segments.names) + 1
        pairs = read_key(periods.codes * width + segments.codes, "time", len(rows))
        check_slices(len(pairs.names))
        names = [
            Slice(_name(periods, int(pair) // width), self.by and _name(segments, int(pair) % width))
            for pair in pairs.names
        ]
        costs = self.goal.objective.costs
        return Digest.of(
            needed(self.rule.profile).saved.cells,
            scores,
            rows,
            names=names,
            slices=pairs.codes,
            decisions=decisions,
            amounts=None if costs is None else costs.amounts(rows),
        )


def check_slices(count: int) -> None:
    if count > MAX_SLICES:
        raise InputError(
            f"There are {count:,} or more periods, times segments; the limit is {MAX_SLICES:,}. Give a "
            "column of weeks, say; or dates, with a longer ",
            Option("period"),
            ".",
        )


def _name(key: Key, code: int) -> str:
    names: tuple[Label, ...] = (*key.names, "(blank)")
    return label_text(names[code])
