"""Whether some class weights give every row a wanted label: section 5 of Lachiche and Flach (2003)."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError, check_choice
from isocost.base.text import exp_number, json_number, number, printable, table
from isocost.inputs.aliases import Backend, Classes, Column, Frame, Kind, ScoreTable
from isocost.inputs.frames import to_frame
from isocost.inputs.labels import Label
from isocost.inputs.score_input import read_labelled
from isocost.rule.stages.offsets import TIE
from isocost.search.exact.differences import leads, point_inside, tightest_cycle

MAX_LABELLING_CLASSES = 1_000


@dataclass(frozen=True)
class Demand:
    """Row `row` gets `label` only if ``weight[label] > exp(log_ratio) * weight[rival]``."""

    row: int
    label: Label
    rival: Label
    log_ratio: float  # infinite if the row's score for `label` is zero

    def __str__(self) -> str:
        if self.log_ratio == np.inf:
            return printable(f"row {self.row} has a score of zero for {self.label}")
        ratio = exp_number(self.log_ratio)
        return printable(f"row {self.row} needs weight({self.label}) > {ratio} × weight({self.rival})")


@dataclass(frozen=True, repr=False)
class Labelling:
    """Weights that produce a labelling, or the reason why there are none.

    Attributes
    ----------
    offsets : dict or None
        The logarithm of each class's weight, the largest being 0.
    cycle : tuple of Demand
        Demands that cannot all hold; each one's rival is the next one's label. Empty if there are weights.

    Examples
    --------
    >>> from isocost import weights_for
    >>> weights_for([[0.6, 0.4], [0.7, 0.3]], ["a", "b"], classes=["a", "b"]).achievable
    False
    """

    offsets: dict[Label, float] | None
    cycle: tuple[Demand, ...] = ()

    @property
    def achievable(self) -> bool:
        return self.offsets is not None

    @property
    def weights(self) -> dict[Label, float] | None:
        """Each class's weight, the largest being 1."""
        if self.offsets is None:
            return None
        return {label: float(np.exp(offset)) for label, offset in self.offsets.items()}

    def to_dict(self) -> dict[str, Any]:
        cycle = [asdict(demand) for demand in self.cycle]
        for demand in cycle:
            demand["log_ratio"] = json_number(demand["log_ratio"])
        return {
            "achievable": self.achievable,
            "weights": self.weights,
            "offsets": self.offsets,
            "cycle": cycle,
        }

    def frame(self, backend: Backend = "polars") -> Frame:
        """A row for each class's weight or, if there are no weights, for each demand of the cycle."""
        if (weights := self.weights) is not None:
            return to_frame({"class": list(weights), "weight": list(weights.values())}, backend)
        demands = [asdict(demand) for demand in self.cycle]
        return to_frame({name: [demand[name] for demand in demands] for name in demands[0]}, backend)

    def __repr__(self) -> str:
        if (weights := self.weights) is None:
            return "\n  ".join(["No weights produce this labelling:", *map(str, self.cycle)])
        rows = [[f"  {label}", number(weight)] for label, weight in weights.items()]
        return "These weights produce the labelling:\n" + table(rows)


def weights_for(
    scores: ScoreTable,
    labels: Column,
    *,
    classes: Classes | None = None,
    positive: Label | None = None,
    kind: Kind = "probability",
) -> Labelling:
    """Find class weights under which each row's highest weighted score is its wanted label.

    Parameters
    ----------
    scores : array, list or frame
        As for `isocost.tune`.
    labels : array, list or series
        The wanted label of each row.
    classes, positive
        As for `isocost.tune`.
    kind : {"probability", "logit"}

    Returns
    -------
    Labelling
        Weights that leave no row on a tie, or a cycle of rows and classes that rules all weights out.

    Examples
    --------
    >>> scores = [[0.3, 0.6, 0.1], [0.1, 0.3, 0.6], [0.6, 0.1, 0.3]]
    >>> weights_for(scores, ["a", "b", "c"], classes=["a", "b", "c"])
    No weights produce this labelling:
      row 0 needs weight(a) > 2 × weight(b)
      row 1 needs weight(b) > 2 × weight(c)
      row 2 needs weight(c) > 2 × weight(a)
    >>> weights_for(scores, ["a", "c", "a"], classes=["a", "b", "c"]).achievable
    True
    """
    check_choice("kind", kind, ("probability", "logit"))
    codes, checked = read_labelled(labels, scores, classes=classes, positive=positive, kind=kind)
    names = checked.format.classes
    if len(names) > MAX_LABELLING_CLASSES:
        raise InputError(f"weights_for takes up to {MAX_LABELLING_CLASSES:,} classes; got {len(names):,}.")
    log = checked.log(-np.inf)
    for row in np.flatnonzero(log[np.arange(len(log)), codes] == -np.inf)[:1].tolist():
        return Labelling(None, (Demand(row, names[codes[row]], names[log[row].argmax()], np.inf),))
    region = leads(log, codes)
    margin, cycle = tightest_cycle(region)
    if cycle and margin <= 2 * TIE * (1 + np.abs(region[cycle, np.roll(cycle, -1)]).max()):
        return Labelling(None, _demands(log, codes, cycle[::-1], names))
    offsets = point_inside(region, 1.0, np.bincount(codes, minlength=len(names)).astype(np.float64))
    return Labelling(dict(zip(names, (offsets - offsets.max()).tolist(), strict=True)))


def _demands(log: Floats, codes: Ints, cycle: list[int], names: tuple[Label, ...]) -> tuple[Demand, ...]:
    """For each class of the cycle, its row that asks most against the next class."""
    first = cycle.index(min(cycle))
    cycle = cycle[first:] + cycle[:first]
    demands = []
    for label, rival in zip(cycle, cycle[1:] + cycle[:1], strict=True):
        rows = np.flatnonzero(codes == label)
        ratios = log[rows, rival] - log[rows, label]
        demands.append(Demand(int(rows[ratios.argmax()]), names[label], names[rival], float(ratios.max())))
    return tuple(demands)
