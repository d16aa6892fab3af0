"""Floors and ceilings such as ``recall[emergency] >= 0.95``. Each is about a proportion of rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isocost.base.arrays import Flags, Floats
from isocost.base.errors import InputError
from isocost.base.text import listing
from isocost.goal.objectives import Objective, share, weighted_sum
from isocost.inputs.labels import Label, LabelIndex

MAX_REQUIREMENTS = 200
MAX_REQUIREMENT_LENGTH = 1_000

ROUNDING = 1e-12  # 19 of 20 meets ">= 0.95" however the sums were rounded

_MEASURE = re.compile(r"\s*([A-Za-z_ -]+?)\s*(?:\[(.*)\])?\s*", re.DOTALL)
_BOUND = re.compile(r"(.*?)(>=|<=|≥|≤)\s*([0-9]*\.?[0-9]+(?:[eE]-?[0-9]+)?)\s*(%?)\s*", re.DOTALL)
_ALIASES = {"sensitivity": "recall", "tpr": "recall", "ppv": "precision", "false_positive_rate": "fpr"}
_FORMS = (
    "recall[CLASS], precision[CLASS], fpr[CLASS], specificity[CLASS], rate[ACTION], rate[ACTION | CLASS], "
    "precision[CLASS | ACTION], accuracy and coverage"
)


@dataclass(frozen=True, eq=False)
class Proportion:
    """The share that the cells `part` have of the cells `whole` of a confusion matrix."""

    name: str
    part: Flags
    whole: Flags

    def counts(self, confusion: Floats) -> tuple[Floats, Floats]:
        return weighted_sum(confusion, self.part), weighted_sum(confusion, self.whole)

    def value(self, confusion: Floats) -> Floats:
        """NaN where there are no rows to take a share of."""
        return share(*self.counts(confusion), undefined=np.nan)


@dataclass(frozen=True, eq=False)
class Requirement:
    measure: Proportion
    at_least: bool
    level: float

    def __str__(self) -> str:
        return f"{self.measure.name} {'>=' if self.at_least else '<='} {self.level:.12g}"

    def at(self, level: float) -> "Requirement":
        return replace(self, level=level)

    def stricter_by(self, margin: float) -> "Requirement":
        return self.at(min(self.level + margin, 1.0) if self.at_least else max(self.level - margin, 0.0))

    @property
    def good_share(self) -> float:
        """The share of the measure's rows that must count in the requirement's favour."""
        return self.level if self.at_least else 1 - self.level

    def good_and_all(self, confusion: Floats) -> tuple[Floats, Floats]:
        """The measure's rows that count in the requirement's favour, and all of them."""
        part, whole = self.measure.counts(confusion)
        return (part if self.at_least else whole - part), whole

    @property
    def slack_table(self) -> Floats:
        """The table whose sum over the rows is not negative when the requirement holds."""
        excess = self.measure.part - self.level * self.measure.whole
        return excess if self.at_least else -excess

    def shortfall(self, confusion: Floats) -> Floats:
        """How far the measure is from its level: 0 if met, and more than 1 if it is undefined."""
        return self.shortfall_at(self.measure.value(confusion))

    def shortfall_at(self, value: Floats) -> Floats:
        gap = self.level - value if self.at_least else value - self.level
        return np.where(np.isnan(gap), 2.0, np.where(gap > ROUNDING, gap, 0.0))


def total_shortfall(requirements: Iterable[Requirement], confusion: Floats) -> Floats:
    return sum((each.shortfall(confusion) for each in requirements), np.zeros(confusion.shape[:-2]))


def requirement_texts(texts: Any) -> tuple[str, ...]:
    """None, one requirement or several, as plain text."""
    if texts is None:
        return ()
    listed = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else texts
    return tuple(str(_short(text)) for text in listed)


def parse_requirements(texts: Any, objective: Objective, positive: int | None) -> tuple[Requirement, ...]:
    """Read one requirement or several, about the classes and actions of `objective`."""
    texts = requirement_texts(texts)
    if len(texts) > MAX_REQUIREMENTS:
        raise InputError(f"There are {len(texts):,} requirements; the limit is {MAX_REQUIREMENTS}.")
    return tuple(_parse_requirement(text, objective, positive) for text in texts)


def _parse_requirement(text: Any, objective: Objective, positive: int | None) -> Requirement:
    match = _BOUND.fullmatch(_short(text))
    if match is None:
        raise InputError(
            f"Cannot read the requirement {text!r}. Write a measure, >= or <=, and a level, such as "
            '"recall[spam] >= 0.95" or "rate[review] <= 1%".'
        )
    level = float(f"{float(match[3]) / 100:.15g}" if match[4] else match[3])
    if level > 1:
        raise InputError(f"The level in {text!r} is above 1. Write a share such as 0.95, or 95%.")
    return Requirement(parse_proportion(match[1], objective, positive), match[2] in (">=", "≥"), level)


def _short(text: Any) -> str:
    if not isinstance(text, str):
        raise InputError(f'A requirement is text such as "recall[spam] >= 0.95"; got {text!r}.')
    if len(text) > MAX_REQUIREMENT_LENGTH:
        raise InputError(
            f"A requirement has {len(text):,} characters; the limit is {MAX_REQUIREMENT_LENGTH:,}."
        )
    return text


def is_proportion(text: str) -> bool:
    """Whether `text` names a measure that `parse_proportion` knows, rather than an objective."""
    known = ("recall", "precision", "fpr", "specificity", "rate", "accuracy", "coverage")
    return _measure_name(text.partition("[")[0]) in known


def _measure_name(text: str) -> str:
    name = re.sub(r"[- ]", "_", text.strip().lower())
    return _ALIASES.get(name, name)


def parse_proportion(text: str, objective: Objective, positive: int | None) -> Proportion:
    """Read a measure such as ``recall[spam]``. Without brackets it is about the positive class."""
    match = _MEASURE.fullmatch(_short(text).strip())
    if match is None or not is_proportion(text):
        raise InputError(f"Cannot read the measure {text.strip()!r}. The measures are {_FORMS}.")
    name, subject = _measure_name(match[1]), match[2]
    if name in ("accuracy", "coverage"):
        if subject is not None or not objective.correct.any():
            raise InputError(f"{name} takes no brackets, and needs decisions that name the classes.")
        everything = np.ones_like(objective.correct)
        cells = (
            (objective.correct, objective.decided) if name == "accuracy" else (objective.decided, everything)
        )
        return Proportion(name, *cells)
    if subject is None and positive is None:
        raise InputError(f"Say which class {name} is about: {name}[{objective.classes[0]}], for example.")
    subject = str(objective.classes[positive or 0]) if subject is None else subject.strip()
    return Proportion(f"{name}[{subject}]", *_cells(name, subject, objective))


def _cells(name: str, subject: str, objective: Objective) -> tuple[Flags, Flags]:
    def mask(labels: tuple[Label, ...], text: str, what: str, axis: int) -> Flags:
        index, text = LabelIndex(labels), text.strip()
        place = index.find(text) if index.find(text) is not None else index.find(text.strip("'\""))
        if place is None:
            raise InputError(
                f"{name}[{subject}] needs the {what} {text!r}, but there are only {listing(labels)}. "
                f"The measures are {_FORMS}."
            )
        return np.broadcast_to(np.expand_dims(np.arange(len(labels)) == place, axis), objective.correct.shape)

    plain = name not in ("rate", "precision") or subject in map(str, objective.classes + objective.actions)
    first, bar, second = (subject, "", "") if plain else subject.partition("|")
    if name == "rate":
        chosen = mask(objective.actions, first, "decision", 0)
        whole = mask(objective.classes, second, "class", 1) if bar else np.ones_like(chosen)
        return chosen & whole, whole
    actual = mask(objective.classes, first, "class", 1)
    chosen = mask(objective.actions, second if bar else first, "decision", 0)
    return {
        "recall": (actual & chosen, actual),
        "precision": (actual & chosen, chosen),
        "fpr": (~actual & chosen, ~actual),
        "specificity": (~actual & ~chosen, ~actual),
    }[name]
