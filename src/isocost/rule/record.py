"""How a rule was learned, and what it reached on the tuning rows."""

from isocost.base.envelope import Strict
from isocost.base.version import VERSION
from isocost.inputs.labels import Label

BY_INTERRUPT = "an interrupt"


class Certificate(Strict, frozen=True):
    """What is known of the best value that any rule of the searched family reaches on the tuning rows."""

    optimal: bool
    bound: float  # no such rule does better; in the objective's units
    gap: float  # between the rule's value and the bound
    family: str  # in words, such as "class weights"
    work: int = 0
    stopped_by: str | None = None  # such as "the work limit"


class RequirementResult(Strict, frozen=True):
    requirement: str
    value: float | None  # None if there are no rows to take the share of
    met: bool


class Record(Strict, frozen=True):
    """A search fills in what only it knows (notes, certificate, interval); `tune` adds the rest."""

    method: str = "default"
    objective: str = "accuracy"  # the name that `bind_objective` takes, or "cost" or "function"
    objective_title: str = "accuracy"
    rows: int = 0
    value: float | None = None
    default_value: float | None = None
    notes: tuple[str, ...] = ()  # sentences
    unlearned: tuple[Label, ...] = ()  # classes with no tuning rows
    certificate: Certificate | None = None
    threshold_interval: tuple[float, float] | None = None  # 95%, on the axis of the rule's cut
    requirements: tuple[RequirementResult, ...] = ()
    unconstrained_value: float | None = None  # the value without the requirements
    confidence: float | None = None
    priors: tuple[float, ...] | None = None  # for the sorted classes
    trained_priors: tuple[float, ...] | None = None
    ordered: bool = False  # whether the user declared the classes' order
    seed: int | None = None
    isocost_version: str = VERSION
