"""Every labelled row of a large table as a tuning problem, seen one chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.confusion import count_confusion
from isocost.goal.objectives import share
from isocost.goal.requirements import total_shortfall
from isocost.inputs.labels import LabelIndex
from isocost.inputs.score_input import read_scores
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Outcome, Problem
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
        priors = self.problem.priors
        return np.ones(len(self.totals)) if priors is None else share(priors * self.totals.sum(), self.totals)

    def map(self, work: Callable[[Problem], Result], task: str) -> Iterator[Result]:
        """The result of `work` on each chunk's labelled rows."""
        template = replace(self.problem.take(np.arange(0)), priors=None, groups=None)
        on_chunk = _OnChunk(work, template, self._roles, self._coder)
        return self._chunks.map(on_chunk, self._roles.names, self._roles.numeric, task)

    def outcomes(self, rules: Sequence[Rule]) -> list[Outcome]:
        """What each rule's decisions come to, in one pass."""
        totals = np.zeros((len(rules), self.problem.shape[0], self.problem.shape[1] + 1))
        for measured in self.map(partial(_measure, rules), "Checking the rule on all rows"):
            totals += measured
        return [
            self._outcome(each[:, :-1], each[:, -1].sum()) for each in totals * self.class_factors[:, None]
        ]

    def _outcome(self, confusion: Floats, paid: float) -> Outcome:
        objective = self.problem.objective
        value = float(paid / confusion.sum() if self.problem.amounts else objective.value(confusion))
        shortfall = float(total_shortfall(self.problem.requirements, confusion))
        return Outcome(value if objective.maximize else -value, shortfall, confusion, value)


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
        costs, weights = self.template.objective.costs, chunk.weights(self.roles.weight)
        with chunk.located():
            problem = replace(
                self.template,
                codes=codes.astype(self.template.codes.dtype, copy=False),
                scores=read_scores(self.roles.score_values(chunk), self.template.format),
                sample_weight=None if weights is None else weights.astype(np.float64, copy=False),
                amounts=costs.amounts(chunk.numbers(self.roles.data), len(chunk)) if costs else {},
            )
        return self.work(problem)


def _measure(rules: Sequence[Rule], rows: Problem) -> Floats:
    """For each rule and class: the weight given each action, and then what is paid if costs vary by row."""
    totals = np.zeros((len(rules), rows.shape[0], rows.shape[1] + 1))
    for rule, total in zip(rules, totals, strict=True):
        decisions = rule.decide(rows.scores, rows.amounts)
        total[:, :-1] = count_confusion(rows.codes, decisions, rows.sample_weight, rows.shape)
        if rows.amounts:
            weights = 1.0 if rows.sample_weight is None else rows.sample_weight
            total[:, -1] = np.bincount(rows.codes, rows.paid(decisions) * weights, rows.shape[0])
    return totals
