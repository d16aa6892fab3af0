"""A tuning problem: the labelled scores and the goal, checked once."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, get_args

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InputError, check_choice
from isocost.base.kernels import in_threads, row_parts
from isocost.base.lazy import lazy
from isocost.base.text import listing
from isocost.goal.confusion import count_confusion
from isocost.goal.costs import Amounts, Costs, take_amounts
from isocost.goal.objectives import Objective, bind_objective, share
from isocost.goal.requirements import Requirement, parse_requirements, total_shortfall
from isocost.inputs.frames import check_length, row_weights
from isocost.inputs.labels import as_label, factorize, sort_labels
from isocost.inputs.mixes import read_mix
from isocost.inputs.score_input import read_labelled
from isocost.inputs.scores import Kind, ScoreFormat, Scores
from isocost.rule.recalibration import Recalibration
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, Offsets, least_cost_cuts

_LEAST_CELLS_PER_THREAD = 200_000


@dataclass(frozen=True, eq=False)
class Standing:
    """How good some decisions are."""

    merit: float  # the objective, signed so that higher is better
    shortfall: float  # 0 if every requirement is met

    def beats(self, other: "Standing") -> bool:
        """Nearer to the requirements or, as near, better by more than rounding."""
        if abs(self.shortfall - other.shortfall) > 1e-13:
            return self.shortfall < other.shortfall
        return self.merit > other.merit and self.merit - other.merit >= 1e-13 * abs(self.merit)


@dataclass(frozen=True, eq=False)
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


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a search needs. Classes and actions are codes into their sorted names."""

    codes: Ints
    scores: Scores
    objective: Objective
    requirements: tuple[Requirement, ...] = ()
    sample_weight: Floats | None = None  # as given; `weights` also has the priors
    priors: Floats | None = None  # the class mix in use
    trained_priors: Floats | None = None  # the class mix that the scores assume
    groups: Ints | None = None  # codes from 0, in the groups' sorted order
    amounts: Amounts = field(default_factory=dict)
    ordered: bool = False  # whether the user declared the classes' order
    seed: int = 0

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Ints | slice) -> "Problem":
        """Some of the rows. Nothing derived from the others carries over."""
        return replace(
            self,
            codes=self.codes[rows],
            scores=self.scores.take(rows),
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            groups=None if self.groups is None else self.groups[rows],
            amounts=take_amounts(self.amounts, rows),
        )

    def without_weightless_rows(self) -> "Problem":
        """A row of weight zero must not even move a cut within its gap."""
        if self.sample_weight is None or self.sample_weight.all():
            return self
        return self.take(self.sample_weight.nonzero()[0])

    def unconstrained(self) -> "Problem":
        return replace(self, requirements=())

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
        if self.priors is None:
            return np.ones(self.shape[0])
        return share(self.priors * self.sample_totals.sum(), self.sample_totals)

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
        if self.trained_priors is None or self.format.kind == "raw":
            return None
        in_use = self.priors if self.priors is not None else (self.totals + 0.5) / (self.totals + 0.5).sum()
        return np.log(np.maximum(in_use, 1e-300) / self.trained_priors)

    def rule(self, stage: Cuts | Offsets, recalibration: Recalibration | None = None) -> Rule:
        objective = self.objective
        return Rule(self.format, objective.actions, stage, self.scores.floor, recalibration, objective.costs)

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
        shift, costs = self.prior_shift, self.objective.costs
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
            return int(np.average(self.row_costs, axis=0, weights=self.weights).argmin())
        constants = (np.outer(self.totals, one) for one in np.eye(self.shape[1]))
        merits = np.array([self.objective.merit(confusion) for confusion in constants])
        tied = np.isclose(merits, merits.max(), rtol=1e-12, atol=1e-12 * self.objective.maximize)
        return int(np.where(tied, self.totals @ self.objective.correct, -1).argmax())  # kappa ties them all

    def parts(self) -> list[slice]:
        """The rows, split for `in_threads`."""
        return row_parts(len(self), least=_LEAST_CELLS_PER_THREAD // max(self.shape))

    def decide(self, rule: Rule) -> Ints:
        if isinstance(rule.stage, Cuts):
            return rule.decide(self.scores, self.amounts)
        parts = map(self.take, self.parts())
        return np.concatenate(in_threads(lambda part: rule.decide(part.scores, part.amounts), parts))

    def outcome(self, rule: Rule, decide: Callable[[Rule], Ints] | None = None) -> Outcome:
        """Measure the rule on these rows, applied exactly as `Rule.predict` does; `decide` may be quicker."""
        stage = rule.stage
        key = (
            stage
            if isinstance(stage, Cuts)
            else (id(rule.recalibration), stage.costs, stage.offsets.tobytes())
        )
        if key not in self._outcomes:  # keeping the rule keeps its recalibration's id from being reused
            self._outcomes[key] = rule, self.measure((decide or self.decide)(rule))
        return self._outcomes[key][1]

    @lazy
    def _outcomes(self) -> dict[Hashable, tuple[Rule, Outcome]]:
        return {}

    def confusion(self, decisions: Ints) -> Floats:
        counts = count_confusion(self.codes, decisions, self.sample_weight, self.shape)
        return counts if self.priors is None else counts * self.class_factors[:, None]

    def measure(self, decisions: Ints) -> Outcome:
        confusion = self.confusion(decisions)
        if self.row_costs is None:
            merit = float(self.objective.merit(confusion))
        else:
            merit = -float(np.average(self.paid(decisions), weights=self.weights))
        shortfall = float(total_shortfall(self.requirements, confusion)) if self.requirements else 0.0
        return Outcome(merit, shortfall, confusion, merit if self.objective.maximize else 0.0 - merit)

    def paid(self, decisions: Ints) -> Floats:
        """What each row's decision costs, where costs vary by row."""
        assert self.row_costs is not None
        return self.row_costs.ravel().take(np.arange(len(self)) * self.shape[1] + decisions)


def read_problem(
    y: Any,
    scores: Any,
    *,
    classes: Any = None,
    positive: Any = None,
    kind: str = "probability",
    objective: Any = "accuracy",
    require: Any = (),
    reject: Any = None,
    reject_cost: float | None = None,
    priors: Any = None,
    trained_priors: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    data: Any = None,
    random_state: int | None = 0,
    **unknown: Any,
) -> Problem:
    """Check `tune`'s arguments."""
    if unknown:
        raise InputError(f"There is no option {listing(unknown)}. See help(isocost.tune) for the options.")
    check_choice("kind", kind, get_args(Kind))
    codes, checked = read_labelled(y, scores, classes=classes, positive=positive, kind=kind)
    format = checked.format
    ordered = classes is not None or (format.single and len(format.classes) == 2)
    goal = bind_objective(
        objective,
        format.classes,
        positive=format.positive,
        order=format.declared if ordered else None,
        reject=None if reject is None else as_label(reject),
        reject_cost=reject_cost,
    )
    problem = Problem(
        codes,
        checked,
        goal,
        parse_requirements(require, goal, format.positive),
        row_weights(sample_weight, len(codes)),
        read_mix(priors, "priors", format, ordered),
        read_mix(trained_priors, "trained_priors", format, ordered),
        None if groups is None else read_groups(groups, len(codes)),
        goal.costs.amounts(scores if data is None else data, len(codes)) if goal.costs else {},
        ordered,
        read_seed(random_state),
    )
    check_mixes(problem)
    return problem


def read_seed(random_state: Any) -> int:
    """None is the default seed, not a fresh one: the same input always gives the same rule."""
    seed = 0 if random_state is None else random_state
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise InputError(f"random_state must be a whole number, 0 or more; got {random_state!r}.")
    return int(seed)


def read_groups(groups: Any, rows: int) -> Ints:
    """Codes that follow the groups' sorted names, so that folds do not depend on row order."""
    found, codes = factorize(groups, "groups")
    check_length(codes, "groups", rows)
    names = [name if isinstance(name, str | int | float) else str(name) for name in found]
    places = {name: place for place, name in enumerate(sort_labels(names))}
    return np.array([places[name] for name in names])[codes]


def check_mixes(problem: Problem) -> None:
    if problem.trained_priors is not None and not problem.trained_priors.all():
        raise InputError(
            "trained_priors gives a class the share 0, which cannot be corrected. Use a small share."
        )
    if problem.priors is not None:
        absent = np.flatnonzero((problem.priors > 0) & (problem.sample_totals == 0))
        if absent.size:
            names = listing(problem.format.classes[code] for code in absent)
            raise InputError(
                f"priors gives a share to {names}, but no row has that class. Add rows, or use 0."
            )
