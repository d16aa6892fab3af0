"""How a metric of the confusion matrix would vary over other samples of rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from isocost.base.arrays import Array, Floats, Ints

Metric: TypeAlias = Callable[[Floats], Any]

_DRAWS = 2_000
_MOST_BOOTSTRAP_CELLS = 1_024
_MOST_BOOTSTRAP_OUTCOMES = 2_048
_FEWEST_BLOCKS, _MOST_BLOCKS = 30, 250
_JACKKNIFE_CELLS = 10_000_000


@dataclass(frozen=True)
class Decisions:
    """One set of decisions and its metric, or two sets and the second's metric minus the first's."""

    metric: Metric
    actual: Ints
    decided: tuple[Ints, ...]
    shape: tuple[int, int]
    weights: Floats | None

    @cached_property
    def value(self) -> float:
        return float(self._measure([matrix[None] for matrix in self._matrices])[0])

    def bootstrap_errors(self, rng: np.random.Generator) -> Floats | None:
        """Plausible values of (truth - `value`), or None when the matrix is too large to draw so often.

        This is the Bayesian bootstrap, with one draw for all the rows of an outcome. A few imagined rows
        stand for the outcomes that a small sample missed.
        """
        if self._cells > _MOST_BOOTSTRAP_CELLS:
            return None
        outcomes, masses, squares = self._outcomes()
        if len(masses) > _MOST_BOOTSTRAP_OUTCOMES:
            return None
        seen = self._draw(outcomes, masses**2 / squares, squares / masses, rng)
        unseen = self._draw(*self._imagined(outcomes, masses, squares), rng)
        plain = self._measure(seen)
        doubted = self._measure([real + extra for real, extra in zip(seen, unseen, strict=True)])
        defined = np.isfinite(plain) & np.isfinite(doubted)
        return doubted[defined] - plain[defined].mean() if defined.any() else None

    def jackknife_error(self, groups: Ints | None, rng: np.random.Generator) -> tuple[float, int]:
        """The standard error and its degrees of freedom, from leaving out one block of units at a time."""
        values = np.array([self._without(rows) for rows in self._blocks(groups, rng)])
        values = values[np.isfinite(values)]
        freedom = len(values) - 1
        return (float(np.sqrt(freedom * values.var())) if freedom > 0 else np.inf), freedom

    @property
    def _cells(self) -> int:
        return self.shape[0] * self.shape[1]

    @cached_property
    def _row_cells(self) -> list[Ints]:
        starts = self.actual.astype(np.int32) * np.int32(self.shape[1])
        return [starts + decided for decided in self.decided]

    @cached_property
    def _matrices(self) -> list[Floats]:
        """Flat, like all matrices here until they are measured."""
        return [np.bincount(cells, self.weights, self._cells).astype(float) for cells in self._row_cells]

    @cached_property
    def _total(self) -> float:
        return float(self._matrices[0].sum())

    def _measure(self, stacks: list[Floats]) -> Floats:
        """Every matrix is scaled to the real total first, in case the metric is a count."""
        with np.errstate(invalid="ignore", divide="ignore"):
            scales = self._total / stacks[0].sum(axis=1, keepdims=True)
            values = [np.asarray(self.metric((stack * scales).reshape(-1, *self.shape))) for stack in stacks]
            return values[0] if len(values) == 1 else values[1] - values[0]

    def _outcomes(self) -> tuple[tuple[Ints, ...], Array, Array]:
        """The distinct (class, decisions...) of the rows, with the sums of their weights and squares."""
        keys = self._row_cells[0]
        if len(self.decided) == 2:
            keys = keys * np.int32(self.shape[1]) + self.decided[1]
        masses = np.bincount(keys, self.weights).astype(float)
        squares = masses if self.weights is None else np.bincount(keys, self.weights**2)
        found = np.flatnonzero(squares)
        outcomes = np.unravel_index(found, (self.shape[0], *[self.shape[1]] * len(self.decided)))
        return outcomes, masses[found], squares[found]

    def _imagined(
        self, outcomes: tuple[Ints, ...], masses: Floats, squares: Floats
    ) -> tuple[tuple[Ints, ...], Floats, Floats]:
        """Outcomes, how many imagined rows have each, and the weight of such a row."""
        classes, square = np.unique(outcomes[0]), self.shape[0] == self.shape[1]
        if len(self.decided) == 1:  # one mistake in all; with two classes this is Jeffreys' prior
            actions = np.union1d(outcomes[1], classes) if square else np.arange(self.shape[1])
            cells = np.repeat(classes, len(actions)), np.tile(actions, len(classes))
            counts = np.full(len(cells[0]), 1 / (len(classes) * max(len(actions) - 1, 1)))
            return cells, counts, np.full(len(counts), squares.sum() / masses.sum())
        # Two more changed decisions: one that was right before, and one that is right after.
        changed = outcomes[1] != outcomes[2]
        before, after, masses, squares = (part[changed] for part in (*outcomes[1:], masses, squares))
        truths = np.stack([before, after]) if square else np.repeat(classes[:, None], len(before), axis=1)
        counts = np.tile(2 * masses / masses.sum() / len(truths), len(truths)) * np.isin(
            truths.ravel(), classes
        )
        changes = truths.ravel(), np.tile(before, len(truths)), np.tile(after, len(truths))
        return changes, counts, np.tile(squares / masses, len(truths))

    def _draw(
        self, outcomes: tuple[Ints, ...], counts: Floats, weights: Floats, rng: np.random.Generator
    ) -> list[Array]:
        drawn = (rng.standard_gamma(counts, (_DRAWS, len(counts))) * weights).ravel()
        starts = np.arange(_DRAWS)[:, None] * self._cells + outcomes[0] * self.shape[1]
        return [
            np.bincount((starts + decided).ravel(), drawn, _DRAWS * self._cells).reshape(_DRAWS, -1)
            for decided in outcomes[1:]
        ]

    def _blocks(self, groups: Ints | None, rng: np.random.Generator) -> Iterator[Ints]:
        """The rows of each block. Units are dealt at random when there are too many for a block each."""
        units = len(self.actual) if groups is None else int(groups.max()) + 1
        count = min(units, max(_FEWEST_BLOCKS, min(_MOST_BLOCKS, _JACKKNIFE_CELLS // self._cells)))
        blocks = rng.permuted(np.tile(np.arange(count, dtype=np.uint8), -(-units // count))[:units])
        blocks = blocks if groups is None else blocks[groups]
        parts = np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks))[:-1])
        return (rows for rows in parts if len(rows))

    def _without(self, rows: Ints) -> float:
        weights = None if self.weights is None else self.weights[rows]
        stacks = []
        for cells, matrix in zip(self._row_cells, self._matrices, strict=True):
            # Both sums run in row order, so a cell that the block empties becomes exactly 0.
            stacks.append((matrix - np.bincount(cells[rows], weights, self._cells))[None])
        return float(self._measure(stacks)[0]) if stacks[0].any() else np.nan
