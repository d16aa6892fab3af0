"""Every labelled row of a large table as a tuning problem, seen one chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Generic

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.totals import Totals, mix_factors
from isocost.inputs.labels import LabelIndex
from isocost.inputs.rows import read_rows
from isocost.inputs.score_input import read_scores
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Outcome, Problem
from isocost.search.problem.reading import checked_problem
from isocost.streaming.passes.census import Census, Coder
from isocost.streaming.passes.chunks import Chunks, Result
from isocost.tables.roles.scores import Roles
from isocost.tables.table import Table


class AllRows:
    """`problem` holds a sample of the rows, and says what the columns mean and what the goal is."""

    def __init__(self, chunks: Chunks, roles: Roles, census: Census, problem: Problem) -> None:
        self._chunks, self._roles, self.problem = chunks, replace(roles, groups=None, time=None), problem
        classes = LabelIndex(problem.format.classes)
        places = {label: classes.require(label, "A label") for label in census.classes}
        self._coder = census.coder(places, problem.shape[0])
        self.sizes, self.totals = self._coder.totals(census.rows), self._coder.totals(census.weight)

    @cached_property
    def class_factors(self) -> Floats:
        """What turns each class's weight into its weight at the class mix in use."""
        return mix_factors(self.problem.priors, self.totals)

    def map(self, work: Callable[[Problem], Result], task: str) -> Iterator[Result]:
        """The result of `work` on each chunk's labelled rows."""
        template = self.problem.take(np.arange(0)).with_goal(priors=None)
        on_chunk = _OnChunk(work, template, self._roles, self._coder)
        return self._chunks.map(on_chunk, self._roles.names, self._roles.numeric, task)

    def outcomes(self, rules: Sequence[Rule]) -> list[Outcome]:
        """What each rule's decisions come to, in one pass."""
        chunks = self.map(partial(_measure, rules), "Checking the rule on all rows")
        return [self.problem.judge(reduce(add, parts)) for parts in zip(*chunks, strict=True)]


@dataclass(frozen=True, eq=False)
class _OnChunk(Generic[Result]):
    work: Callable[[Problem], Result]
    template: Problem
    roles: Roles
    coder: Coder

    def __call__(self, chunk: Table) -> Result:
        codes = self.coder(chunk)
        if not (labelled := codes != self.coder.blank).all():
            chunk, codes = chunk.filter(labelled), codes[labelled]
        given = {"data": chunk.numbers(self.roles.data)}
        weights, template = chunk.weights(self.roles.weight), self.template
        with chunk.located():
            labels = codes.astype(template.codes.dtype, copy=False)
            rows = read_rows(len(chunk), given, labels=labels, reads=template.goal.reads)
            rows = replace(rows, weights=None if weights is None else weights.astype(np.float64, copy=False))
            scores = read_scores(self.roles.score_values(chunk), template.format)
            return self.work(checked_problem(rows, scores, template.goal, template.search))


def _measure(rules: Sequence[Rule], chunk: Problem) -> list[Totals]:
    return [Totals.of(chunk.rows, rule.decide(chunk.scores, chunk.rows), chunk.objective) for rule in rules]
