"""The rows that a recalibration of three or more classes learns from, as blocks of log probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import in_threads
from isocost.goal.objectives import share
from isocost.inputs.scores import LOWEST_LOG_PROBABILITY
from isocost.rule.recalibration import normalise
from isocost.search.calibrate.support import design_effect, own_cells, weight_unit
from isocost.search.problem.folds import class_sample
from isocost.search.problem.problem import Problem

_BLOCK_CELLS = 1 << 16
_LEAST_BLOCK_ROWS = 128
_FEW_MISTAKES = 5
_USUAL_MISTAKE = 4.0  # how far a typical mistake leaves the true class behind, at most; calibrated, about 1
_LEAST_SPREAD = 0.3  # between a row's highest log score and its lowest


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows. Single precision is ample for a fit, and twice as fast."""

    log: Floats  # (classes, rows)
    codes: Ints
    weights: Floats  # in rows' worth of evidence
    groups: Ints | None

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def own(self) -> Ints:
        return own_cells(self.codes)

    @cached_property
    def indicators(self) -> Floats:
        """1 for each row's own class and 0 for the others."""
        indicators = np.zeros(self.log.shape, np.float32)
        indicators.ravel()[self.own] = 1
        return indicators

    def take(self, rows: Ints) -> "Block":
        groups = None if self.groups is None else self.groups[rows]
        return Block(self.log.take(rows, axis=1), self.codes[rows], self.weights[rows], groups)

    @staticmethod
    def joined(blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        groups = [block.groups for block in blocks if block.groups is not None]
        return Block(
            np.hstack([block.log for block in blocks]),
            np.concatenate([block.codes for block in blocks]),
            np.concatenate([block.weights for block in blocks]),
            np.concatenate(groups) if groups else None,
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """Only the classes that have rows take part. Blocks are random, so the first few are a fair sample."""

    blocks: list[Block]
    slope: float  # what the log scores were multiplied by
    lowest: float  # the least log probability, other than that of an exact zero
    design_effect: float

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    @property
    def classes(self) -> int:
        return len(self.blocks[0].log)

    @property
    def evidence(self) -> float:
        """How many independent rows of equal weight these are worth."""
        return sum(float(block.weights.sum()) for block in self.blocks)

    def first(self, rows: int) -> list[Block]:
        """Enough blocks to hold this many rows."""
        return self.blocks[: -(-rows // len(self.blocks[0]))]


def _sample_size(problem: Problem) -> int:
    """More rows than this add far more time than they save loss."""
    return max(min(max(len(problem) // 8, 32_000), 250_000), min(500 * problem.shape[0], 64_000))


def read_rows(problem: Problem, learned: Ints) -> Rows:
    """Sample a large problem, and bring its log scores for the `learned` classes to a usual scale."""
    sample = (
        problem if len(problem) <= _sample_size(problem) else class_sample(problem, 2 * _sample_size(problem))
    )
    weights = _evidence_weights(problem, sample)
    codes = np.searchsorted(learned, np.arange(problem.shape[0]))[sample.codes]
    floor, places = problem.scores.floor, _deal_blocks(weights, len(learned), problem.seed)

    def read(rows: Ints) -> Block:
        log = sample.scores.log(floor, rows).T.astype(np.float32)
        log = log if len(learned) == len(log) else log[learned]
        zeros = log == np.float32(floor)
        log -= log.max(axis=0)
        log[zeros & (log < 0)] = -np.inf
        groups = None if sample.groups is None else sample.groups[rows]
        return Block(log, codes[rows], weights[rows], groups)

    return _scaled(in_threads(read, places))


def _evidence_weights(problem: Problem, sample: Problem) -> Floats:
    """Weights under which a typical row of the most fully sampled class counts as 1."""
    if sample.sample_weight is None:
        return np.ones(len(sample), np.float32)
    unit = weight_unit(problem.sample_weight)
    if sample is not problem:
        sizes, kept = (np.bincount(each.codes, minlength=problem.shape[0]) for each in (problem, sample))
        unit /= float(share(kept, sizes).max())
    return (sample.sample_weight / unit).astype(np.float32)


def _deal_blocks(weights: Floats, classes: int, seed: int) -> list[Ints]:
    rows = weights.nonzero()[0]
    count = len(rows) // max(_BLOCK_CELLS // classes, _LEAST_BLOCK_ROWS)
    if count < 2:
        return [rows]
    return [np.sort(part) for part in np.array_split(np.random.default_rng(seed).permutation(rows), count)]


def _scaled(blocks: list[Block]) -> Rows:
    slope = _rough_slope(blocks[0])

    def scale(block: Block) -> float:
        log = block.log
        log *= np.float32(slope)
        lowest = float(normalise(log).min())
        return lowest if lowest > -np.inf else float(np.where(log > -np.inf, log, 0).min())

    lowest = min(in_threads(scale, blocks))
    effect = 1.0
    if blocks[0].groups is not None:
        every = Block.joined(blocks)
        effect = design_effect(np.exp(every.log) - every.indicators, every.weights, every.groups)
        blocks = [replace(block, weights=block.weights / np.float32(effect)) for block in blocks]
    return Rows(blocks, slope, max(lowest, LOWEST_LOG_PROBABILITY), effect)


def _rough_slope(block: Block) -> float:
    """What brings log scores on a strange scale within reach of the curve. Usually 1."""
    shortfalls = -block.log.ravel().take(block.own)
    mistakes = np.sort(shortfalls[(shortfalls > 0) & (shortfalls < np.inf)])
    if len(mistakes) >= _FEW_MISTAKES and mistakes[len(mistakes) // 2] > _USUAL_MISTAKE:
        return _USUAL_MISTAKE / float(mistakes[len(mistakes) // 2])
    spread = -float(block.log.min(axis=0).mean())
    return _LEAST_SPREAD / spread if 1e-12 < spread < _LEAST_SPREAD else 1.0
