"""The labelled confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.base.text import number, table
from isocost.display.markup import WIDEST_TABLE, fragment, html_table, paragraph, text_block
from isocost.goal.objectives import Objective, bind_objective, share
from isocost.goal.requirements import is_proportion, parse_proportion
from isocost.goal.totals import count_confusion
from isocost.inputs.frames import check_length, row_weights, to_frame
from isocost.inputs.labels import Label, LabelIndex, distinct_labels, encode_labels, sort_labels
from isocost.inputs.score_input import class_codes


@dataclass(frozen=True, eq=False)
class Confusion:
    """Rows (or their weight) by actual class and decision.

    Attributes
    ----------
    counts : ndarray
        One row for each of `classes`, and one column for each of `actions`. Both are sorted.
    """

    counts: Floats
    classes: tuple[Label, ...]
    actions: tuple[Label, ...]
    order: Sequence[int] | None = None  # the codes as declared, for metrics that depend on order

    def metric(self, name: Any, *, positive: Any = None) -> float:
        """The value of an objective such as ``"macro_f1"``, or of a measure such as ``"recall[spam]"``."""
        if positive is None and self.classes == (0, 1):
            positive = 1
        code = None if positive is None else LabelIndex(self.classes).require(positive, "positive")
        if isinstance(name, str) and is_proportion(name):
            cells = Objective(name, self.classes, self.actions)
            return float(parse_proportion(name, cells, code).value(self.counts))
        objective = bind_objective(name, self.classes, positive=code, order=self.order)
        if objective.actions != self.actions or (objective.costs and objective.costs.formulas):
            raise InputError(f"{objective} cannot be computed from this confusion matrix alone.")
        return float(objective.value(self.counts))

    def frame(self, backend: str = "polars") -> Any:
        """One row for each cell, with the columns ``actual``, ``decision`` and ``rows``."""
        actual = [label for label in _one_type(self.classes) for _ in self.actions]
        decision = _one_type(self.actions) * len(self.classes)
        return to_frame({"actual": actual, "decision": decision, "rows": self.counts.ravel()}, backend)

    def to_dict(self) -> dict[str, Any]:
        return {"classes": list(self.classes), "actions": list(self.actions), "counts": self.counts.tolist()}

    def __repr__(self) -> str:
        if len(self.actions) > WIDEST_TABLE:
            return self._commonest_mistakes()
        return table(self._cells())

    def _repr_html_(self) -> str:
        return fragment(self.html())

    def html(self, caption: str = "") -> str:
        """A table shaded by each cell's share of its class; for many classes, the commonest mistakes."""
        if len(self.actions) > WIDEST_TABLE:
            return paragraph(caption) + text_block(repr(self))
        shades = np.sqrt(share(self.counts, self.counts.sum(axis=1, keepdims=True)))
        return html_table(self._cells(), caption, shades)

    def _cells(self) -> list[list[Label]]:
        rows = [[label, *map(number, row)] for label, row in zip(self.classes, self.counts, strict=True)]
        return [["actual \\ decided", *self.actions], *rows]

    def _commonest_mistakes(self) -> str:
        wrong = self.counts * [[label != action for action in self.actions] for label in self.classes]
        cells = np.argsort(-wrong, axis=None, kind="stable")[:10]
        rows = [
            [self.classes[row], self.actions[column], number(wrong[row, column])]
            for row, column in zip(*np.unravel_index(cells, wrong.shape), strict=True)
            if wrong[row, column]
        ]
        heading = f"The commonest mistakes among {len(self.classes):,} classes:\n"
        return (
            heading + table([["actual", "decided", "rows"], *rows], text_columns=2)
            if rows
            else "No mistakes."
        )


def confusion(y: Any, decisions: Any, *, classes: Any = None, sample_weight: Any = None) -> Confusion:
    """Count decisions against the actual classes.

    Parameters
    ----------
    y, decisions : array-like
        The actual class and the decision for each row.
    classes : list, optional
        All the classes, in order, including any that no row has. By default, those in either column.
    sample_weight : array-like, optional
        A weight for each row.

    Examples
    --------
    >>> counts = confusion([1, 2, 5, 5], [1, 5, 5, 2], classes=[1, 2, 3, 4, 5])
    >>> round(counts.metric("quadratic_kappa"), 4), counts.metric("recall[5]")
    (0.2941, 0.5)
    """
    (seen, codes), (made, choices) = encode_labels(y), encode_labels(decisions, "decisions")
    check_length(choices, "decisions", len(codes))
    declared = None if classes is None else distinct_labels(classes, "classes")
    known = LabelIndex(declared or seen)
    actions = sort_labels([*known.labels, *(label for label in made if known.find(label) is None)])
    names = sort_labels(declared or actions)
    counts = count_confusion(
        class_codes(seen, codes, names),
        class_codes(made, choices, actions),
        row_weights(sample_weight, len(codes)),
        (len(names), len(actions)),
    )
    return Confusion(counts, names, actions, [names.index(label) for label in declared or ()] or None)


def _one_type(labels: Sequence[Label]) -> list[Any]:
    return list(labels) if len(set(map(type, labels))) == 1 else list(map(str, labels))
