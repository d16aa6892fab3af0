"""A tuning problem: the labelled scores and the goal, checked once."""

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import field, replace
from typing import Any
from zlib import crc32

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.kernels import fixed, row_parts
from isocost.base.lazy import lazy
from isocost.base.records import record
from isocost.goal.compliance import places_of
from isocost.goal.costs import Amounts, Costs
from isocost.goal.goal import Goal
from isocost.goal.objectives import Objective
from isocost.goal.requirements import Requirement, total_shortfall
from isocost.goal.search import Search
from isocost.goal.totals import Totals, count_confusion, mix_factors
from isocost.inputs.pool import Pool
from isocost.inputs.rows import Rows
from isocost.inputs.scores import ScoreFormat, Scores
from isocost.rule.recalibration import Recalibration
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, least_cost_cuts
from isocost.rule.stages.offsets import Offsets
from isocost.rule.stages.stage import Stage
from isocost.search.problem.worth import weight_unit
from isocost.stats.folds import Part

_LEAST_CELLS_PER_THREAD = 200_000
_MOST_PIECES = 5_000_000  # more observations than these come a few at a time


@record
class Standing:
    """How good some decisions are."""

    merit: float  # the objective, signed so that higher is better
    shortfall: float  # 0 if every requirement is met

    def beats(self, other: "Standing") -> bool:
        """Nearer to the requirements or, as near, better by more than rounding."""
        if abs(self.shortfall - other.shortfall) > 1e-13:
            return self.shortfall < other.shortfall
        return self.merit > other.merit and self.merit - other.merit >= 1e-13 * abs(self.merit)


@record
class Outcome(Standing):
    """What a rule's decisions come to on a problem's rows, at the class mix in use."""

    confusion: Floats
    value: float


def best_of(standings: Sequence[Standing]) -> int:
    """The place of the best; of equally good ones, the first."""
    best = 0
    for place, standing in enumerate(standings):
        best = place if standing.beats(standings[best]) else best
    return best


@record
class Problem:
    """Everything that a search needs. Classes and actions are codes into their sorted names."""

    rows: Rows
    scores: Scores
    goal: Goal
    search: Search = field(default_factory=Search)
    requirements: tuple[
        Requirement, ...
    ] = ()  # those being worked to: the goal's, unless a search moves them
    pool: Pool | None = None  # all the rows, if some have no label; `rows` are then the labelled ones

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, index: Ints | slice, counts: Ints | None = None) -> "Problem":
        """As `Rows.take`. Nothing derived from the other rows carries over, but the pool stays whole."""
        rows, scores = self.rows.take(index, counts), self.scores.take(index)
        return Problem(rows, scores, self.goal, self.search, self.requirements, self.pool)

    def with_rows(self, **columns: Any) -> "Problem":
        return replace(self, rows=replace(self.rows, **columns))

    def with_goal(self, **checked: Any) -> "Problem":
        return replace(self, goal=replace(self.goal, **checked))

    def with_search(self, **checked: Any) -> "Problem":
        return replace(self, search=replace(self.search, **checked))

    def unsampled(self) -> "Problem":
        return self if self.rows.chances is None else replace(self, rows=self.rows.unsampled())

    def without_weightless_rows(self) -> "Problem":
        """A row of weight zero must not even move a cut within its gap."""
        mass = self.rows.mass
        return self if mass is None or mass.all() else self.take(mass.nonzero()[0])

    def divisible(self, part: Part | None = None) -> Part:
        """These rows, or all. A capacity may serve only some of a row's observations, so they come singly."""
        part = part or Part(np.arange(len(self)), self.rows.counts)
        if not self.goal.capacities or part.counts is None:
            return part
        size = self.rows.observations // _MOST_PIECES + 1
        pieces = -(-part.counts // size)
        counts = np.full(pieces.sum(), size)
        counts[pieces.cumsum()[pieces > 0] - 1] -= (pieces * size - part.counts)[pieces > 0]
        return Part(part.rows.repeat(pieces), counts)

    def content_order(self) -> Ints:
        """The rows sorted by what they hold, so that seeded folds do not depend on how they were given."""
        rows, values = self.rows, self.scores.values
        columns = [values] if values.ndim == 1 else [values[:, place] for place in self.scores.order]
        factors = np.exp(1 / (2 + np.arange(len(columns))))  # no whole multiples of them cancel
        mixed = np.asarray(
            sum(
                each.astype(float).clip(-1e150, 1e150) * by for each, by in zip(columns, factors, strict=True)
            )
        )
        order = np.argsort(mixed)
        if np.diff(np.take(mixed, order)).all():  # no ties, and ten times as fast
            return order
        keys = [rows.counts, rows.weights, rows.groups, *rows.numbers.values()]
        keys += [*(key.codes for key in rows.keys.values()), rows.codes, mixed]
        return np.lexsort([each for each in keys if each is not None])

    def divided(self) -> "Problem":
        return self if not self.goal.capacities else self.take(*self.divisible())

    def unconstrained(self) -> "Problem":
        return replace(self, requirements=())

    @property
    def codes(self) -> Ints:
        return self.rows.codes

    @property
    def sample_weight(self) -> Floats | None:
        """Each row's weight times its count; `weights` also has the priors."""
        return self.rows.mass

    @property
    def groups(self) -> Ints | None:
        return self.rows.groups

    @property
    def objective(self) -> Objective:
        return self.goal.objective

    @property
    def priors(self) -> Floats | None:
        return self.goal.priors

    @property
    def seed(self) -> int:
        return self.search.random_state

    @lazy
    def test_seed(self) -> tuple[int, int]:
        """For the draws that a guarantee rests on: the seed, and a checksum of where the label changes.

        On sorted rows, the seed alone would draw the same ranks from every sample, and its luck would never
        average out. The checksum depends on neither the classes' names nor the scores' scale.
        """
        codes, counts = self.rows.for_splitting().codes, self.rows.counts
        ends = np.arange(1, len(self) + 1) if counts is None else counts.cumsum()
        return self.seed, crc32(ends[:-1][codes[1:] != codes[:-1]].astype("<i8").tobytes())

    @lazy
    def amounts(self) -> Amounts:
        """Empty unless costs vary by row."""
        return (
            {}
            if self.objective.costs is None or not self.rows.numbers
            else self.objective.costs.amounts(self.rows)
        )

    @property
    def format(self) -> ScoreFormat:
        return self.scores.format

    @property
    def shape(self) -> tuple[int, int]:
        """The number of classes and of actions."""
        return len(self.objective.classes), len(self.objective.actions)

    @property
    def takes_cuts(self) -> bool:
        """Whether the rule is a set of cuts: one number for each row, and costs that do not vary."""
        return self.format.takes_cuts and not self.amounts

    @lazy
    def sample_totals(self) -> Floats:
        """The total `sample_weight` of each class."""
        if self.shape[0] == 2 and self.sample_weight is None:
            ones = np.count_nonzero(self.codes)
            return np.array([len(self) - ones, ones], dtype=np.float64)
        return np.bincount(self.codes, self.sample_weight, self.shape[0]).astype(np.float64)

    @lazy
    def class_factors(self) -> Floats:
        """What turns each class's weight here into its weight at the class mix in use."""
        return mix_factors(self.priors, self.sample_totals)

    @lazy
    def totals(self) -> Floats:
        """The total weight of each class, at the class mix in use."""
        return self.sample_totals * self.class_factors

    @lazy
    def weights(self) -> Floats | None:
        """Each row's weight at the class mix in use, or None if all are 1."""
        if self.priors is None:
            return self.sample_weight
        factors = self.class_factors[self.codes]
        return factors if self.sample_weight is None else factors * self.sample_weight

    @lazy
    def row_costs(self) -> Floats | None:
        """Each row's cost for each action, if costs vary by row."""
        costs = self.objective.costs
        return costs.incurred(self.codes, self.amounts) if costs and self.amounts else None

    @lazy
    def prior_shift(self) -> Floats | None:
        """What the stated change from the trained class mix to the mix in use adds to the log scores."""
        if self.goal.trained_priors is None or self.format.kind == "raw":
            return None
        in_use = self.priors
        if in_use is None:  # only then are labels needed
            seen = self.totals + weight_unit(self.rows) / 2
            in_use = seen / seen.sum()
        return np.log(np.maximum(in_use, 1e-300) / self.goal.trained_priors)

    def rule(self, stage: Stage, recalibration: Recalibration | None = None) -> Rule:
        return Rule(self.goal, self.scores.floor, recalibration, stage, self.search)

    def plain_rule(self, costs: Costs | None, recalibration: Recalibration | None = None) -> Rule:
        """Offsets of zero on the log scores or, with `costs`, on the expected costs."""
        return self.rule(Offsets(np.zeros(self.shape[1]), costs), recalibration)

    def plain_rules(self) -> list[Rule]:
        """One for each family of offsets: on the expected costs, if any, then on the log scores."""
        costs, objective = self.objective.costs, self.objective
        families = [] if costs is None else [costs]
        on_log = [None] if objective.actions == objective.classes else []
        return [self.plain_rule(family, self.prior_correction) for family in (*families, *on_log)]

    @lazy
    def prior_correction(self) -> Recalibration | None:
        return None if self.prior_shift is None else Recalibration.shift(self.prior_shift)

    @lazy
    def default_rule(self) -> Rule:
        """The most probable class or least expected cost; for a raw score, the best constant action."""
        if self.format.kind == "raw":
            return self.rule(Cuts("score", (), (self._best_constant(),)))
        shift, costs = self.prior_shift, self.objective.default_costs
        recalibration = self.prior_correction
        if not self.takes_cuts:
            return self.plain_rule(costs, recalibration)
        table = 1 - np.eye(2) if costs is None else costs.constant
        table = table if shift is None else table * np.exp(shift - shift.max())[:, None]
        return self.rule(least_cost_cuts(self.format, self.scores.axis, table), recalibration)

    @property
    def default_outcome(self) -> Outcome:
        return self.outcome(self.default_rule)

    def _best_constant(self) -> int:
        if self.row_costs is not None:
            return int(
                np.average(self.row_costs + self.objective.barred, axis=0, weights=self.weights).argmin()
            )
        constants = (np.outer(self.totals, one) for one in np.eye(self.shape[1]))
        merits = (
            np.array([self.objective.merit(confusion) for confusion in constants]) - self.objective.barred
        )
        tied = np.isclose(merits, merits.max(), rtol=1e-12, atol=1e-12 * self.objective.maximize)
        return int(np.where(tied, self.totals @ self.objective.correct, -1).argmax())  # kappa ties them all

    def parts(self) -> list[slice]:
        """The rows, split for `in_threads`."""
        return row_parts(len(self), least=_LEAST_CELLS_PER_THREAD // max(self.shape))

    def decide(self, rule: Rule) -> Ints:
        """A search asks again and again about its last few rules, so the result is shared and read-only."""
        key = rule.stage.identity(rule)
        for known, _, decisions in (recent := self._recent).copy():
            if known == key:
                return decisions
        recent.append((key, rule, decisions := fixed(self._decided(rule))))  # the rule holds the key's ids
        return decisions

    def _decided(self, rule: Rule) -> Ints:
        if rule.capacity is not None:
            if self.pool is not None and self.priors is None:  # rows without a label compete too
                return rule.capacity.decide_among(rule, self.scores, self.rows, self.pool)
            return rule.decide(self.scores, replace(self.rows, weights=places_of(self.rows, self.priors)))
        return rule.decide(self.scores, self.rows)

    @lazy
    def _recent(self) -> deque[tuple[Hashable, Rule, Ints]]:
        return deque(maxlen=3)

    def outcome(self, rule: Rule, decide: Callable[[Rule], Ints] | None = None) -> Outcome:
        """Measure the rule on these rows, applied exactly as `Rule.predict` does; `decide` may be quicker."""
        key = rule.stage.identity(rule)
        if key not in self._outcomes:  # keeping the rule keeps the ids in its key from being reused
            self._outcomes[key] = rule, self.measure((decide or self.decide)(rule))
        return self._outcomes[key][1]

    @lazy
    def _outcomes(self) -> dict[Hashable, tuple[Rule, Outcome]]:
        return {}

    def confusion(self, decisions: Ints) -> Floats:
        counts = count_confusion(self.codes, decisions, self.sample_weight, self.shape)
        return counts if self.priors is None else counts * self.class_factors[:, None]

    def measure(self, decisions: Ints) -> Outcome:
        paid = None if self.row_costs is None else self.paid(decisions)
        return self.judge(Totals.of(self.rows, decisions, self.objective, paid=paid))

    def judge(self, totals: Totals) -> Outcome:
        """What `totals` come to under this goal, whether they are of these rows or of a whole table."""
        totals = totals.at_mix(self.priors)
        merit, confusion = totals.merit(self.objective), totals.confusion
        shortfall = float(total_shortfall(self.requirements, confusion)) if self.requirements else 0.0
        return Outcome(merit, shortfall, confusion, merit if self.objective.maximize else 0.0 - merit)

    def paid(self, decisions: Ints) -> Floats:
        """What each row's decision costs, where costs vary by row."""
        assert self.row_costs is not None
        return self.row_costs.ravel().take(np.arange(len(self)) * self.shape[1] + decisions)
