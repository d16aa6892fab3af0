"""What `assess` finds, and which rule to use in view of it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from isocost.base.lazy import lazy
from isocost.evidence.findings import Findings
from isocost.evidence.trial import Trial
from isocost.search.problem.problem import Problem
from isocost.stats.intervals import Interval
from isocost.stats.ledger import Ledger
from isocost.stats.performance import Performance


class Advice(StrEnum):
    """The verdict of `isocost.assess`, as a value. "The other" is the baseline, or else the default rule.

    Examples
    --------
    >>> Advice.BETTER == "better", Advice.BETTER.use, Advice.UNCLEAR.use
    (True, True, False)
    """

    BETTER = "better"  # the whole interval of the gain is above zero
    MEETS_REQUIREMENTS = "meets_requirements"  # and the other does not
    GUARANTEED = "guaranteed"  # both meet them, and only the learned rule has the guarantee
    NEARLY_MEETS = "nearly_meets"  # it misses by no more than chance, and the other is no better a choice
    SAME = "same"  # the rule that is saved decides every row as the other does
    UNCLEAR = "unclear"
    WORSE = "worse"
    MISSES_REQUIREMENTS = "misses_requirements"  # which the other meets
    NEITHER_MEETS = "neither_meets"

    @property
    def use(self) -> bool:
        """Whether the learned rule is the one to use."""
        return self in (Advice.BETTER, Advice.MEETS_REQUIREMENTS, Advice.GUARANTEED, Advice.NEARLY_MEETS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AssessFindings(Findings):
    scheme: str
    notes: tuple[str, ...] = ()
    held_out: Trial | None = None
    saved: Ledger | None = None  # the other rule and the saved one itself, on the rows that it was tuned on

    noun = "held-out row"

    @property
    def scored(self) -> Problem | None:
        return None if self.held_out is None else self.held_out.problem

    @property
    def threshold(self) -> Performance | None:
        return self.tested.get("threshold")

    @lazy
    def gain(self) -> Interval:
        """The folds' rules may change fewer rows than the saved one, which must not make it look surer."""
        held_out = self.gain_over(self.against)
        if self.saved is None:
            return held_out
        own = self.decisions_of("learned", self.saved).gain_over(self.decisions_of(self.against, self.saved))
        shift = held_out.value - own.value
        return Interval(
            held_out.value, min(held_out.low, own.low + shift), max(held_out.high, own.high + shift)
        )

    @property
    def helps(self) -> bool:
        """Whether the whole interval of the gain is above zero."""
        return self.gain.low > 0

    @property
    def advice(self) -> Advice:
        """The verdict as a value; ``advice.use`` says whether to use the learned rule."""
        missed, other_meets = (
            [e for e in self.learned.requirements if not e.met],
            self.reference.meets_requirements,
        )
        saved = (self.saved or self.ledger).decided
        if not self.changed and np.array_equal(saved["learned"], saved[self.against]):
            return Advice.NEITHER_MEETS if missed else Advice.SAME
        if missed:
            if all(each.within_chance for each in missed) and (self.helps or self._nearer()):
                return Advice.NEARLY_MEETS
            return Advice.MISSES_REQUIREMENTS if other_meets else Advice.NEITHER_MEETS
        if not other_meets:
            return Advice.MEETS_REQUIREMENTS
        if self.goal.confidence is not None:
            return Advice.GUARANTEED
        return Advice.BETTER if self.helps else Advice.WORSE if self.gain.high < 0 else Advice.UNCLEAR

    def _nearer(self) -> bool:
        ours, theirs = (
            sum(float(each.condition.shortfall_at(each.value.value)) for each in found.requirements)
            for found in (self.learned, self.reference)
        )
        return ours < theirs
