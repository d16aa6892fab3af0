"""Every labelled row of a large table, seen one chunk at a time, beside the sample that stands for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.totals import Totals, mix_factors
from isocost.inputs.labels import Label
from isocost.rule.rule import Rule
from isocost.search.problem.problem import Outcome, Problem
from isocost.streaming.labelled import Labelled
from isocost.streaming.passes.checked import Checked, CheckedChunks, Checker


@dataclass(frozen=True, eq=False)
class AllRows:
    """`stated` is the sample under the user's goal. `totals` has each class's weight in the whole table."""

    table: CheckedChunks
    stated: Problem
    totals: Floats

    @classmethod
    def of(cls, labelled: Labelled, stated: Problem) -> "AllRows":
        checker = Checker(stated.format, replace(labelled.roles, groups=None, time=None))
        totals = labelled.census.coder(stated.format.classes).totals(labelled.census.weight)
        return cls(CheckedChunks(labelled.chunks, checker), stated, totals)

    @property
    def class_factors(self) -> Floats:
        """What turns each class's weight into its weight at the class mix in use."""
        return mix_factors(self.stated.priors, self.totals)

    @property
    def mix(self) -> dict[Label, float]:
        """The class mix in use. Giving it to the sample as `priors` is what weights the classes back."""
        weights = self.totals * self.class_factors
        return dict(zip(self.stated.format.classes, (weights / weights.sum()).tolist(), strict=True))

    @property
    def sample(self) -> Problem:
        return self.stated.with_goal(priors=np.array(list(self.mix.values())))

    def outcomes(self, rules: Sequence[Rule]) -> list[Outcome]:
        """What each rule's decisions come to, in one pass."""
        chunks = self.table.map(partial(_totals, rules), "Checking the rule on all rows")
        return [self.stated.judge(reduce(add, parts)) for parts in zip(*chunks, strict=True)]


def _totals(rules: Sequence[Rule], chunk: Checked) -> list[Totals]:
    with chunk.located():
        return [
            Totals.of(chunk.rows, rule.decide(chunk.scores, chunk.rows), rule.goal.objective)
            for rule in rules
        ]
