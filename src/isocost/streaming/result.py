"""What tuning on a table gives."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from isocost.base.errors import InputError
from isocost.base.text import counted, listing
from isocost.goal.confusion import Confusion
from isocost.rule.rule import Rule
from isocost.tables.roles.scores import Roles

if TYPE_CHECKING:
    from isocost.assess.assessment import Assessment


@dataclass(frozen=True, eq=False, repr=False)
class TableTuning:
    """The result of `tune_large`. Print it for a summary.

    Attributes
    ----------
    rule : Rule
        Its ``value`` is measured on all the labelled rows.
    assessment : Assessment or None
        The default and learned rules on held-out rows; for a large table, on those of the sample.
    rows, unlabelled : int
        The rows that were used, and those set aside for having no label.
    sampled : int or None
        The rows in the sample, if the table was too large to hold.
    confusion : Confusion or None
        For such a table, the rule's decisions on all its rows.
    arguments : dict
        The rows in memory and the options, as arguments of `isocost.assess`.
    notes : tuple of str
        What the reader skipped or doubted.
    """

    rule: Rule
    assessment: "Assessment | None"
    read: str
    roles: Roles
    rows: int
    unlabelled: int
    notes: tuple[str, ...]
    arguments: dict[str, Any]
    sampled: int | None = None
    confusion: Confusion | None = None

    def tradeoff(self, **options: Any) -> Any:
        """`isocost.tradeoff` on these rows (for a large table, on the sample), with the same goal."""
        from isocost.assess.tradeoff import tradeoff

        return tradeoff(**self.arguments, **options)

    def frame(self, backend: str = "polars") -> Any:
        """The frame of the held-out assessment."""
        if self.assessment is None:
            raise InputError("With cv=None there are no held-out figures. Give cv=5.")
        return self.assessment.frame(backend)

    def to_dict(self) -> dict[str, Any]:
        assessed = {} if self.assessment is None else self.assessment.to_dict()
        table = {
            "read": self.read,
            "label": self.roles.label,
            "scores": list(self.roles.scores),
            "rows": self.rows,
            "unlabelled": self.unlabelled,
            "sampled": self.sampled,
            "confusion": self.confusion and self.confusion.to_dict(),
            "notes": list(self.notes),
        }
        return assessed | {"rule": self.rule.to_dict(), "table": table}

    def __repr__(self) -> str:
        costs = [str(self.rule.costs)] if self.rule.goal.objective.name == "cost" else []
        paragraphs = [self._what_was_read(), *costs, str(self.assessment or self.rule)]
        if self.confusion is not None:
            paragraphs.append(f"The rule on all {counted(self.rows, 'row')}:\n{self.confusion}")
        return "\n\n".join(paragraphs)

    def _what_was_read(self) -> str:
        scores = (
            counted(len(self.roles.scores), "column")
            if self.roles.by_position
            else listing(self.roles.scores)
        )
        lines = [self.read, f"Labels: {self.roles.label!r}. Scores: {scores}."]
        if self.unlabelled:
            lines.append(f"Set aside {counted(self.unlabelled, 'unlabelled row')}; {self.rows:,} remain.")
        if self.sampled is not None and self.assessment is not None:
            lines.append(
                f"The table is large, so the held-out figures come from a sample of {self.sampled:,} rows "
                "that keeps the rare classes, weighted back to the class mix."
            )
        return "\n".join(lines)
