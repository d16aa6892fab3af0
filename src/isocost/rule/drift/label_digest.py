"""Any number of rows with many labels, reduced to counts in bands around each label's cut."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Flags, Floats, Ints
from isocost.base.errors import InputError
from isocost.inputs.many.ragged import Block
from isocost.inputs.rows import Rows
from isocost.inputs.scores import Scores, expit, logit
from isocost.rule.cells import LABEL_CELLS
from isocost.rule.stages.labels import LabelCuts

FIRST_GIVEN = LABEL_CELLS.edges.index(0.0) + 1  # the lowest band in which a label is given
UNKNOWN, LACKS, HAS = range(3)
MASS, COUNT, SQUARES, LABELLED = range(4)
MAX_SLICE_LABELS = 1_000_000


@dataclass(frozen=True, eq=False)
class LabelDigest:
    """As `Digest`, but exact."""

    names: tuple[Hashable, ...]  # of the slices
    weight: Floats  # (slices, labels, bands, what is known of the label)
    sums: Floats  # (slices, sums)

    @classmethod
    def of(
        cls,
        stage: LabelCuts,
        scores: Scores,
        rows: Rows,
        labelled: Flags,
        names: Sequence[Hashable] = (None,),
        slices: Ints | None = None,
    ) -> "LabelDigest":
        width, edges = len(stage.cuts), _edges(stage, scores)
        slices = np.zeros(len(rows), np.intp) if slices is None else slices
        mass = np.ones(len(rows)) if rows.mass is None else rows.mass
        weight = _zeros(len(names), width)
        for run in stage.runs(scores):
            block = Block.of(scores, run, dense=stage.is_dense_on(scores))
            standing = stage.standing(block, scores.format)
            # The lowest band is found by subtraction.
            within, column = (standing >= edges[0, block.labels]).nonzero()
            row, label = within + run.start, np.broadcast_to(block.labels, standing.shape)[within, column]
            band = (standing[within, column] >= edges[:, label]).sum(axis=0)
            has = 0 if rows.labels is None else block.truth(rows.label_sets)[within, column]
            cells = np.ravel_multi_index((slices[row], label, band, labelled[row] * (1 + has)), weight.shape)
            np.add.at(weight.reshape(-1), cells, mass[row])
        counts = np.ones(len(rows)) if rows.counts is None else rows.counts
        squares = mass * (1 if rows.weights is None else rows.weights)
        lines = (mass, counts, squares, counts * labelled, mass * labelled)
        *sums, known = (np.bincount(slices, line, len(names)) for line in lines)
        having = np.zeros((len(names), width))
        if rows.labels is not None:
            truth = rows.label_sets
            np.add.at(having, (slices[truth.rows], truth.codes), (mass * labelled)[truth.rows])
        totals = np.broadcast_arrays((sums[MASS] - known)[:, None], known[:, None] - having, having)
        weight[:, :, 0] = (np.stack(totals, axis=-1) - weight.sum(axis=2)).clip(0)
        return cls(tuple(names), weight, np.column_stack(sums))

    def __len__(self) -> int:
        return round(float(self.sums[:, COUNT].sum()))

    def __add__(self, other: "LabelDigest") -> "LabelDigest":
        both = LabelDigest(
            (), np.concatenate([self.weight, other.weight]), np.vstack([self.sums, other.sums])
        )
        return both.renamed(self.names + other.names)

    def renamed(self, names: Sequence[Hashable]) -> "LabelDigest":
        """With a new name for each slice. Slices of one name are merged."""
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        weight, sums = _zeros(len(places), self.weight.shape[1]), np.zeros((len(places), self.sums.shape[1]))
        for old, name in enumerate(names):
            weight[places[name]] += self.weight[old]
            sums[places[name]] += self.sums[old]
        return LabelDigest(tuple(places), weight, sums)

    def by_slice(self) -> dict[Hashable, "LabelDigest"]:
        parts = zip(self.names, self.weight[:, None], self.sums[:, None], strict=True)
        return {name: LabelDigest((name,), weight, sums) for name, weight, sums in parts if sums[0, MASS]}

    @property
    def independent_rows(self) -> float:
        return float(self.sums[:, MASS].sum() ** 2 / self.sums[:, SQUARES].sum())


def _zeros(slices: int, width: int) -> Floats:
    if slices > 1 and slices * width > MAX_SLICE_LABELS:
        raise InputError(
            f"{slices:,} or more periods, times segments, of {width:,} labels are over the limit of "
            f"{MAX_SLICE_LABELS:,} in all. Use longer periods, or fewer at a time."
        )
    return np.zeros((slices, width, LABEL_CELLS.bands, 3))


def _edges(stage: LabelCuts, scores: Scores) -> Floats:
    """(edges, labels), on the scale of `LabelCuts.standing`."""
    cuts, steps = stage.cuts, np.array(LABEL_CELLS.edges)[:, None]
    if stage.model is not None or scores.format.kind != "probability":
        return np.asarray(cuts + steps)
    near = expit(logit(cuts.clip(0.0, 1.0)) + steps)
    return np.where(steps < 0, np.minimum(near, cuts), np.maximum(near * (steps > 0), cuts))
