"""The neighbours behind kNN predictions."""

from itertools import pairwise
from typing import Any

import numpy as np

from isocost.base.arrays import Array, Floats
from isocost.base.text import counted, number
from isocost.display.displayed import Displayed
from isocost.display.document import Block, Document, Table
from isocost.inputs.aliases import Backend, Column, Frame
from isocost.inputs.frames import to_frame
from isocost.inputs.labels import Label
from isocost.models.knn.points import Voters

_SHOWN_ROWS = 5
_SHOWN_NEIGHBOURS = 15


class Neighbours(Displayed):
    """The training rows that vote on each explained row, nearest first. Identical rows are listed once.

    Attributes
    ----------
    classes : tuple
    row, neighbour : ndarray
        The position of the explained row, and that of the training row (the first, if it has copies).
    copies, label, distance, vote : ndarray
        The vote is that of all the copies together.
    proba : ndarray of shape (rows, classes)
        The prediction that is explained.
    """

    def __init__(self, classes: Array, voters: Voters, proba: Floats) -> None:
        self.classes: tuple[Label, ...] = tuple(classes.tolist())
        self.row, self.neighbour, self.copies, codes, self.distance, self.vote = voters
        self.label, self.proba = classes[codes], proba
        self._spans = list(pairwise(np.searchsorted(self.row, np.arange(len(proba) + 1)).tolist()))

    def __len__(self) -> int:
        return len(self.proba)

    def reasons(self, decisions: Column | None = None, most: int = 3) -> list[str]:
        """For each row, a line with its `most` nearest neighbours. They are the same for any `decisions`."""
        return [
            "; ".join(
                f"training row {self.neighbour[at]} ({self.label[at]}) at {number(self.distance[at])}"
                for at in range(start, min(stop, start + most))
            )
            for start, stop in self._spans
        ]

    def frame(self, backend: Backend = "polars") -> Frame:
        """One line for each neighbour: row, neighbour, copies, class, distance and vote."""
        return to_frame({"row": self.row} | self._columns(), backend)

    def to_dict(self) -> dict[str, Any]:
        columns = self._columns()
        voters = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
        rows = [
            {
                "predicted": self.classes[shares.argmax()],
                "probabilities": shares.tolist(),
                "neighbours": voters[start:stop],
            }
            for shares, (start, stop) in zip(self.proba, self._spans, strict=True)
        ]
        return {"classes": list(self.classes), "rows": rows}

    def document(self) -> Document:
        blocks = [self._row_block(row) for row in range(min(len(self), _SHOWN_ROWS))]
        if len(self) > _SHOWN_ROWS:
            blocks.append(f"... and {counted(len(self) - _SHOWN_ROWS, 'more row')}; frame() has them all.")
        return Document("The neighbours of each row", blocks)

    def _columns(self) -> dict[str, list[Any]]:
        names = "neighbour", "copies", "class", "distance", "vote"
        arrays = self.neighbour, self.copies, self.label, self.distance, self.vote
        return {name: array.tolist() for name, array in zip(names, arrays, strict=True)}

    def _row_block(self, row: int) -> Block:
        (start, stop), best = self._spans[row], self.proba[row].argmax()
        total = self.vote[start:stop].sum()
        won = f"{number(self.proba[row, best] * total)} of {number(total)} votes"
        lines = []
        for at in range(start, stop):
            name = f"{self.neighbour[at]}" + (f" (×{self.copies[at]:,})" if self.copies[at] > 1 else "")
            lines.append([name, self.label[at], self.distance[at], self.vote[at]])
        table = Table(
            ["neighbour", "class", "distance", "vote"], lines, text_columns=2, brief=_SHOWN_NEIGHBOURS
        )
        return [f"Row {row}: {self.classes[best]}, with {won}.", table]
