"""The result of `isocost.assess`."""

from dataclasses import dataclass
from typing import Any

from isocost.assess.advice import Advice, AssessFindings
from isocost.assess.trial import Trial
from isocost.base.arrays import Array
from isocost.base.text import counted, number, printable, table
from isocost.display.faces import Displayed
from isocost.inputs.labels import label_array
from isocost.stats.performance import Performance

HeldOut = Trial


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(AssessFindings, Displayed):
    """The default and the learned rule on held-out rows. Print it for a summary.

    Attributes
    ----------
    rule : Rule
        Learned on all the rows: the one to save.
    default, learned : Performance
        Each has the objective's ``value`` with a 95% interval, a ``confusion`` matrix and ``requirements``.
    gain : Interval
        How much better the learned rule does. Positive is better, also for costs.
    threshold : Performance or None
        The best single threshold, where costs vary by row.
    """

    @property
    def decisions(self) -> Array:
        """The learned rule's held-out decision for each tested row."""
        assert self.held_out is not None
        return label_array(self.rule.actions).take(self.held_out.learned)

    @property
    def verdict(self) -> str:
        """Which rule to use, and by how much it is better, in a sentence."""
        gain, title = self.gain, self.rule.goal.title
        before, after = number(self.reference.value.value), number(self.learned.value.value)
        figures = f"{title} {after} against {before} on held-out rows"
        if opening := self._on_requirements():
            return printable(f"{opening}; it has {figures}.")
        if self.advice == Advice.SAME:
            return printable(
                f"Keep the default rule: learning changes nothing on held-out rows ({title} {before})."
            )
        if self.helps:
            opening = "Use the learned rule: it has"
        elif gain.high < 0:
            opening = "Keep the default rule: the learned rule does worse, with"
        else:
            opening = "Keep the default rule for now: the learned rule is not clearly better, with"
        interval = f"95% interval {number(gain.low)} to {number(gain.high)}"
        return printable(f"{opening} {figures}, a gain of {number(gain.value)} ({interval}).")

    def _on_requirements(self) -> str | None:
        """The verdict's opening, where the requirements settle it."""
        missed = [each for each in self.learned.requirements if not each.met]
        default_meets = self.reference.meets_requirements
        if not missed and not default_meets:
            return (
                "Use the learned rule: it meets the requirements on held-out rows, and the default does not"
            )
        if not missed:
            return (
                None
                if self.rule.goal.confidence is None
                else "Use the learned rule: it carries the guarantee"
            )
        shortfalls = ", ".join(f"{each.requirement} at {number(each.value.value)}" for each in missed)
        if all(each.within_chance for each in missed) and (self.helps or not default_meets):
            return (
                f"Use the learned rule: it misses {shortfalls} on held-out rows, but by no more than chance"
            )
        if default_meets:
            return f"Keep the default rule: on held-out rows only the learned rule misses {shortfalls}"
        return f"Neither rule meets the requirements on held-out rows: the learned rule misses {shortfalls}"

    def to_dict(self) -> dict[str, Any]:
        verdict = {"verdict": self.verdict, "advice": self.advice.value, "helps": self.helps}
        return (
            verdict
            | super().to_dict()
            | {"scheme": self.scheme, "notes": list(self.notes), "rule": self.rule.to_dict()}
        )

    def __repr__(self) -> str:
        mix = "" if self.rule.goal.priors is None else ", at the class mix in use"
        heading = f"On {counted(self.rows, 'held-out row')} ({self.scheme}){mix}, with 95% intervals:"
        paragraphs = [
            self.verdict,
            f"{heading}\n{side_by_side(self.performances, self.rule.goal.title, self.maximize)}",
            f"Default rule, held out:\n{self.default.confusion}",
            f"Learned rule, held out:\n{self.learned.confusion}",
            f"The rule to save:\n{self.rule}",
            *map(printable, self.notes),
        ]
        return "\n\n".join(paragraphs)


def side_by_side(performances: dict[str, Performance], title: str, maximize: bool) -> str:
    """A table with a column for each rule."""
    figures = list(performances.values())
    rows = [["", *performances], [title, *(str(each.value) for each in figures)]]
    if not maximize:
        rows.append(
            ["total cost", *(number(each.value.value * each.confusion.counts.sum()) for each in figures)]
        )
    for results in zip(*(each.requirements for each in figures), strict=True):
        rows.append(
            [results[0].requirement, *(f"{'met' if r.met else 'missed'}: {r.value}" for r in results)]
        )
    return table(rows, text_columns=len(rows[0]))
