"""A coarse partition of all possible scores, in which tuning rows and new rows can be compared."""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.envelope import Strict
from isocost.inputs.scores import Axis, ScoreFormat, Scores

# A runner-up this far behind, 1,000 to 1, is lost when scores are rounded, so it is not told apart.
FAR_BEHIND = 6.9


class Cells(Strict, frozen=True):
    """With an `axis`, the bands between `edges` on it.

    Without one, a row is in two cells: that of its top class and its band of the lead over the runner-up,
    in log scores; and, numbered after those, that of its runner-up.
    """

    axis: Axis | None
    edges: tuple[float, ...]
    # Without an axis: added to the log scores, so that every class leads somewhere.
    bias: tuple[float, ...] = ()

    @property
    def bands(self) -> int:
        return len(self.edges) + 1

    def count(self, classes: int) -> int:
        return self.bands if self.axis else (self.bands + 1) * classes + 1

    def of(self, scores: Scores) -> list[Ints]:
        """Each row's cell in each partition."""
        edges = np.array(self.edges)
        if self.axis:
            return [edges.searchsorted(scores.line(self.axis), side="right")]
        classes = len(scores.format.classes)
        top, second, lead = leaders(scores, np.array(self.bias))
        second[lead > FAR_BEHIND] = classes
        return [top * self.bands + edges.searchsorted(lead), second + self.bands * classes]

    def views(self, format: ScoreFormat) -> list[Ints]:
        """Ways of pooling the cells for a test: each cell's pool, or -1. Few pools make a keener test."""
        classes = len(format.classes)
        cells = np.arange(self.count(classes))
        if self.axis:
            return [cells * min(pools, self.bands) // self.bands for pools in (4, 12)]
        first = cells < self.bands * classes
        pools = [(first, cells), (first, cells % self.bands), (~first, cells - self.bands * classes)]
        return [np.where(kept, pool, -1) for kept, pool in pools]


def leaders(scores: Scores, bias: Floats) -> tuple[Ints, Ints, Floats]:
    """Each row's top class and runner-up, and the lead of the one over the other in log scores."""
    top, second, lead = np.empty(len(scores), np.intp), np.empty(len(scores), np.intp), np.empty(len(scores))
    for block in scores.blocks():
        values = scores.values[block].take(scores.order, axis=1)
        values = values + bias if scores.format.kind == "logit" else values * np.exp(bias)
        rows = np.arange(len(values))
        top[block] = values.argmax(axis=1)
        best = values[rows, top[block]]
        values[rows, top[block]] = -np.inf
        second[block] = values.argmax(axis=1)
        behind = values[rows, second[block]]
        with np.errstate(divide="ignore", over="ignore"):
            lead[block] = best - behind if scores.format.kind == "logit" else np.log(best / np.abs(behind))
    return top, second, lead
