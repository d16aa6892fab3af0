"""Cuts and offsets that differ by segment."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.envelope import expect
from isocost.base.kernels import in_threads
from isocost.base.lazy import lazy
from isocost.base.records import record
from isocost.display.document import Block
from isocost.display.plots.bars import MOST_BARS, BarsPlot
from isocost.display.plots.base import Plots
from isocost.goal.costs import take_amounts
from isocost.goal.slicing import Keys
from isocost.inputs.labels import code_type, label_text
from isocost.inputs.rows import Rows
from isocost.inputs.scores import Scores, softmax
from isocost.program.nodes import LARGEST, Node, apply, first_true, normalised, take
from isocost.rule.stages.cuts import Cuts, plain_axis, reached
from isocost.rule.stages.offsets import Offsets, cuts_depend
from isocost.rule.stages.segments import (
    SavedSegments,
    SavedTable,
    Segments,
    or_zero,
    read_segments,
    read_table,
)
from isocost.rule.stages.short import short_alike
from isocost.rule.stages.stage import Basis, LoadStage
from isocost.rule.stages.wording import axis_name
from isocost.rule.terms import Terms

_MOST_COLUMNS = 6
_MOST_SHORTENED = 300


class SavedSegmentCuts(SavedSegments, frozen=True, tag="segment cuts"):
    cuts: SavedTable
    choices: list[list[int]]


class SavedSegmentOffsets(SavedSegments, frozen=True, tag="segment offsets"):
    offsets: SavedTable | None
    costs: SavedTable | None


@record
class SegmentCuts(Segments):
    """Each segment's line of `cuts` and `choices` is read as `Cuts` are. `bias` changes no decision."""

    shared: Cuts
    cuts: Floats  # a segment with fewer cuts fills its line up with the largest float
    choices: Ints

    saved_shape = SavedSegmentCuts

    @classmethod
    def of(
        cls, columns: tuple[str, ...], keys: Keys, shared: Cuts, cuts: Floats, choices: Any, **more: Any
    ) -> Self:
        """As `Cuts.of`: cuts may be infinite, or fail to rise. One line of `choices` may serve all."""
        cuts = np.maximum.accumulate(np.asarray(cuts, np.float64), axis=1)
        choices = np.broadcast_to(choices, (len(cuts), cuts.shape[1] + 1))
        never_below = cuts <= (0.0 if shared.axis == "odds" else -np.inf)
        first, last = never_below.sum(axis=1, keepdims=True), (cuts < np.inf).sum(axis=1, keepdims=True)
        bands = np.minimum(first + np.arange(choices.shape[1]), last)
        ends = np.take_along_axis(cuts, bands[:, :-1].clip(max=cuts.shape[1] - 1), 1)
        kept = np.where(bands[:, :-1] < last, ends, LARGEST)
        return cls(columns, keys, shared, kept, np.take_along_axis(choices, bands, 1), **more)

    @lazy
    def _tables(self) -> tuple[Floats, Ints]:
        """The cuts and the choices, with the shared rule's as the last line."""
        own, shared = self.cuts.shape[1], len(self.shared.cuts)
        bands = np.arange(max(own, shared, 1) + 1)
        cuts = np.full((len(self.cuts) + 1, len(bands) - 1), LARGEST)
        cuts[:-1, :own], cuts[-1, :shared] = self.cuts, self.shared.cuts
        choices = (np.take(each, bands, -1, mode="clip") for each in (self.choices, self.shared.choices))
        return cuts, np.vstack(list(choices))

    def cuts_at(self, basis: Basis, row: Rows) -> Cuts:
        return self.cuts_of(int(self.places(row)[0]))

    def cuts_of(self, place: int) -> Cuts:
        cuts, choices = self._tables
        return Cuts.of(self.shared.axis, cuts[place].tolist(), choices[place].tolist())

    def decide(self, basis: Basis, scores: Scores, rows: Rows) -> Ints:
        (cuts, choices), places, line = self._tables, self.places(rows), scores.line(self.shared.axis)
        cells = places * choices.shape[1]
        for cut in cuts.T:
            cells += line >= cut.take(places)
        decisions: Ints = choices.astype(code_type(len(basis.actions))).take(cells)
        return decisions

    def program(self, basis: Basis, terms: Terms) -> Node:
        (cuts, choices), place = self._tables, terms.places.setdefault((self.columns, self.keys), self.place)
        tests = reached(terms, self.shared.axis, cuts[:, ::-1], lambda table: take(table, place))
        return first_true(tests, take(choices[:, ::-1], place))

    def merits(self, basis: Basis, terms: Terms) -> Node:
        return self.shared.merits_from(basis, terms, self.log(terms))

    def moved(self, move: Callable[[Floats], Floats]) -> Self:
        cuts = move(np.where(self.cuts < LARGEST, self.cuts, np.inf))
        more = {"bias": self.bias, "sizes": self.sizes}
        return self.of(self.columns, self.keys, self.shared.moved(move), cuts, self.choices, **more)

    def shortened(self, scores: Scores, rows: Rows, kept: Collection[float]) -> Self:
        if len(self.keys) > _MOST_SHORTENED:  # nobody reads so many
            return self
        places, axis, cuts = self.places(rows).astype(np.uint16), self.shared.axis, self.cuts.copy()
        order = np.argsort(places, kind="stable")
        lines = np.split(scores.line(axis)[order], np.bincount(places, minlength=len(cuts) + 1).cumsum())
        for (place, at), cut in np.ndenumerate(self.cuts):
            if cut < LARGEST and cut not in kept:
                cuts[place, at] = short_alike(scores.format, axis, float(cut), lines[place])
        served = (places == len(cuts)) | (scores.format.kind == "raw")  # only rows show a raw score's scale
        shared = self.shared.shortened(scores.take(np.flatnonzero(served)), rows, kept)
        return replace(self, shared=shared, cuts=np.maximum.accumulate(cuts, axis=1))

    def details(self, basis: Basis, places: Ints) -> dict[str, Any]:
        own = list(map(self.cuts_of, places))
        return {} if set(own) <= {self.shared} else {"rule": [each.in_a_line(basis) for each in own]}

    def plots(self, basis: Basis) -> Plots:
        return {"segments": lambda: self._picture(basis)}

    def _picture(self, basis: Basis) -> BarsPlot:
        format, top = basis.format, 0 if basis.format.direction == "lower" else -1
        places = [*self.largest(MOST_BARS - 1), len(self.keys)]
        titles = [", ".join(map(label_text, self.keys[place])) for place in places[:-1]] + ["any other"]
        bands = [[each[top] for each in self.cuts_of(at).figures(basis).values()] for at in places]
        return BarsPlot.of_bands(
            [f"{title}: {band[0]}" for title, band in zip(titles, bands, strict=True)],
            np.array([band[1:] for band in bands]),
            probability=format.kind == "probability",
            title="The last band of scores in the largest segments",
            x_label=axis_name(format, plain_axis(format)),
            y_label="segment and decision",
        )

    def figures(self, basis: Basis) -> dict[str, list[Any]]:
        parts = [self.cuts_of(place).figures(basis) for place in range(len(self.keys) + 1)]
        places = np.repeat(np.arange(len(parts)), [len(part["decision"]) for part in parts])
        return self.named(places) | {
            name: [cell for part in parts for cell in part[name]] for name in parts[0]
        }

    @classmethod
    def from_saved(cls, saved: SavedSegmentCuts, basis: Basis, load: LoadStage) -> Self:
        shared, count = load(saved.shared, Cuts), len(saved.keys)
        width = len(saved.cuts[0]) if saved.cuts else 0
        cuts = cast(Floats, read_table(saved.cuts, count, width))
        expect((cuts[:, 1:] >= cuts[:, :-1]).all() and (shared.axis != "odds" or (cuts >= 0).all()), "cuts")
        expect(all(0 <= choice < len(basis.actions) for line in saved.choices for choice in line), "choices")
        choices = cast(Floats, read_table(cast(SavedTable, saved.choices), count, width + 1)).astype(np.intp)
        return cls(shared=shared, cuts=cuts, choices=choices, **read_segments(saved, basis))


@record
class SegmentOffsets(Segments):
    """A segment's `offsets` are added to the shared ones, and its `costs` to the shared constant costs."""

    shared: Offsets
    offsets: Floats | None = None  # (segments, actions)
    costs: Floats | None = None  # (segments, classes, actions)

    saved_shape = SavedSegmentOffsets

    def decide(self, basis: Basis, scores: Scores, rows: Rows) -> Ints:
        shared, places = self.shared, self.places(rows)
        amounts = {} if shared.costs is None else shared.costs.amounts(rows)
        bias, offsets, costs = (
            None if t is None else or_zero(t) for t in (self.bias, self.offsets, self.costs)
        )
        decisions = np.empty(len(scores), code_type(len(shared.offsets)))

        def fill(block: slice) -> None:
            values, at = basis.log_scores(scores, block), places[block]
            if bias is not None:
                values += bias[at]
            if shared.costs is not None:
                probabilities = softmax(values)
                values = -shared.costs.expected(probabilities, take_amounts(amounts, block))
                if costs is not None:
                    values -= np.einsum("rc,rca->ra", probabilities, costs[at])
            decisions[block] = shared.choose(values if offsets is None else values + offsets[at])

        in_threads(fill, scores.blocks(len(shared.offsets) if costs is None else costs[0].size))
        return decisions

    def program(self, basis: Basis, terms: Terms) -> Node:
        return self.shared.first_best(self._shifted(terms))

    def merits(self, basis: Basis, terms: Terms) -> Node:
        return self.shared.as_gains(self._shifted(terms))

    def _shifted(self, terms: Terms) -> Node:
        log = self.log(terms)
        shifted = self.shared.shifted(terms, log)
        if self.costs is not None:
            probabilities, tables = normalised(log), or_zero(self.costs).swapaxes(0, 1)
            shifted -= apply(
                "Sum", *(probabilities[at] * take(each, self.place) for at, each in enumerate(tables))
            )
        return shifted if self.offsets is None else shifted + take(or_zero(self.offsets), self.place)

    def cuts_at(self, basis: Basis, row: Rows) -> Cuts | None:
        place = self.places(row)[0]
        bias, offsets, costs = (
            0.0 if t is None else or_zero(t)[place] for t in (self.bias, self.offsets, self.costs)
        )
        return self.shared.cuts_at(basis, row, bias, offsets, costs)

    def describe(self, basis: Basis) -> list[Block]:
        return [cuts_depend(basis, self)] if basis.format.takes_cuts else super().describe(basis)

    def _differences(self, basis: Basis) -> dict[str, Floats]:
        """What each segment adds to the shared rule, by name. The last line is the shared rule's own."""
        classes, actions = basis.format.classes, basis.actions
        tables = [
            (self.bias, [f"log weight of {name}" for name in classes]),
            (self.offsets, [f"offset of {name}" for name in actions]),
            (self.costs, [f"extra cost of {action} for {name}" for name in classes for action in actions]),
        ]
        return {
            name: column
            for table, names in tables
            if table is not None
            for name, column in zip(names, or_zero(table).reshape(-1, len(names)).T, strict=True)
        }

    def details(self, basis: Basis, places: Ints) -> dict[str, Any]:
        if self.offsets is not None and self.bias is None and basis.recalibration is None:
            own = [replace(self.shared, offsets=self.shared.offsets + self.offsets[at]) for at in places]
            plain = [each.weights if each.costs is None else each.top_cuts(basis) for each in own]
            if own and plain[0] is not None and len(plain[0]) <= _MOST_COLUMNS:
                word, lines = "weight" if self.shared.costs is None else "cut", np.array(plain).T
                return {
                    f"{word} of {name}": [f"{each:.6g}" for each in line]
                    for name, line in zip(basis.format.classes, lines, strict=True)
                }
        differences = {name: column[places] for name, column in self._differences(basis).items()}
        largest = sorted(differences, key=lambda name: -np.abs(differences[name]).sum())[:_MOST_COLUMNS]
        return {name: column for name, column in differences.items() if name in largest and column.any()}

    def figures(self, basis: Basis) -> dict[str, list[Any]]:
        differences = {name: column.tolist() for name, column in self._differences(basis).items()}
        return self.named(np.arange(len(self.keys) + 1)) | differences

    @classmethod
    def from_saved(cls, saved: SavedSegmentOffsets, basis: Basis, load: LoadStage) -> Self:
        shared, count, actions = load(saved.shared, Offsets), len(saved.keys), len(basis.actions)
        expect(saved.costs is None or shared.costs is not None, "costs")
        offsets = read_table(saved.offsets, count, actions)
        costs = read_table(saved.costs, count, len(basis.format.classes), actions)
        return cls(shared=shared, offsets=offsets, costs=costs, **read_segments(saved, basis))
