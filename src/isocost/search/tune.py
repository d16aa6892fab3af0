"""`tune`: from labelled scores to a rule."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError
from isocost.base.text import json_number
from isocost.goal.costs import Costs
from isocost.goal.objectives import Accuracy, Coverage
from isocost.goal.requirements import Requirement
from isocost.goal.search import Settings
from isocost.rule.record import RequirementResult
from isocost.rule.rule import Rule
from isocost.search.constrain.fit import fit_constrained, refuse_if_unmet
from isocost.search.methods import fit_unconstrained, on_ordered_scale
from isocost.search.problem.problem import Problem, read_problem


def tune(
    y: Any,
    scores: Any,
    classes: Any = None,
    positive: Any = None,
    kind: str = "probability",
    objective: str | Costs | Callable[[Floats], float] = "accuracy",
    method: str = "auto",
    require: str | Sequence[str] = (),
    confidence: float | None = None,
    priors: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    data: Any = None,
    random_state: int = 0,
    *,
    trained_priors: Any = None,
    reject: Any = None,
    reject_cost: float | None = None,
    class_order: Any = "largest",
    restarts: int = 0,
    work_limit: float | None = None,
    time_limit: float | None = None,
) -> Rule:
    """Learn the rule that turns a classifier's scores into decisions.

    The scores should come from rows that the classifier was not trained on.

    Parameters
    ----------
    y : array-like
        The true class of each row.
    scores : array, list or frame
        A column for each class, or one column for two classes.
    classes : list, optional
        The class of each column. A frame's own names serve, with or without a prefix such as ``p_``, and
        labels 0..K-1 need none. For ordered classes, the scale from low to high.
    positive : label, optional
        The class that a single column scores, and that F1 is about. Not needed for 0/1 or boolean labels.
    kind : {"probability", "logit", "raw"}
        "logit" is any log-scale score; "raw" is one column on any scale.
    objective : str, Costs or function
        "accuracy", "balanced_accuracy", "f1", "f2" (any beta), "macro_f1", "mcc", "kappa", "quadratic_kappa"
        or "coverage"; a `Costs`; or a function to maximise, of the confusion matrix with actual classes in
        rows, in the order of `classes` (sorted if not given; negative first for one column).
    method : {"auto", "paper", "ascent", "exact"}
        "auto" aims at new rows. The others optimise the tuning rows, greedily, locally and globally.
    require : str or list of str
        Floors and ceilings, such as ``"recall[emergency] >= 0.95"`` or ``"rate[review] <= 0.01"``.
    confidence : float, optional
        Make the requirements hold on new rows with this confidence.
    priors : dict, optional
        The class mix in use, if it differs from that of these rows.
    sample_weight, groups : array-like, optional
        A weight for each row; a name for each set of dependent rows, such as a patient's visits.
    data : frame or dict, optional
        The columns that cost cells mention.
    random_state : int
        Seeds folds, samples and restarts.
    trained_priors : dict, optional
        The class mix that the classifier was trained on.
    reject : label, optional
        The name of an extra decision that leaves the row to a person.
    reject_cost : float, optional
        What that decision costs. With accuracy, a mistake costs 1.
    class_order : {"largest", "smallest", "random"} or list
        The order in which the paper's method fixes the class weights.
    restarts : int
        Extra random starts for "ascent".
    work_limit, time_limit : float, optional
        When "exact" stops and returns its best rule so far: in steps, and in seconds.

    Returns
    -------
    Rule

    Raises
    ------
    InfeasibleError
        If no rule that meets the requirements is found.

    Examples
    --------
    >>> scores = [[0.6, 0.3, 0.1], [0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.5, 0.1, 0.4]]
    >>> rule = tune(["a", "a", "b", "c"], scores, classes=["a", "b", "c"], method="ascent")
    >>> rule.predict(scores).tolist()
    ['a', 'a', 'b', 'c']
    """
    settings = Settings(method, confidence, class_order, restarts, work_limit, time_limit)
    problem = read_problem(
        y,
        scores,
        classes=classes,
        positive=positive,
        kind=kind,
        objective=objective,
        require=require,
        reject=reject,
        reject_cost=reject_cost,
        priors=priors,
        trained_priors=trained_priors,
        sample_weight=sample_weight,
        groups=groups,
        data=data,
        random_state=random_state,
    )
    return learn(problem, settings)


def learn(problem: Problem, settings: Settings) -> Rule:
    """Search, refuse a rule that misses a requirement, and record how the rule does on the tuning rows."""
    check_combination(problem, settings)
    rule, unconstrained = search(problem, settings)
    outcome = problem.outcome(rule)
    refuse_if_unmet(problem, rule, outcome)
    certificate = rule.certificate
    if certificate is not None and certificate.optimal:
        certificate = msgspec.structs.replace(certificate, bound=json_number(outcome.value) or 0.0)
    free_value = np.nan if unconstrained is None else problem.outcome(unconstrained).value
    return rule.recording(
        method=settings.method,
        objective=problem.objective.name,
        objective_title=str(problem.objective),
        rows=len(problem),
        value=json_number(outcome.value),
        default_value=json_number(problem.default_outcome.value),
        unlearned=tuple(problem.format.classes[code] for code in (problem.totals == 0).nonzero()[0]),
        certificate=certificate,
        requirements=requirement_results(problem.requirements, outcome.confusion),
        unconstrained_value=json_number(free_value),
        confidence=None if settings.confidence is None else float(settings.confidence),
        priors=_shares(problem.priors),
        trained_priors=_shares(problem.trained_priors),
        ordered=problem.ordered,
        seed=problem.seed,
    )


def search(problem: Problem, settings: Settings) -> tuple[Rule, Rule | None]:
    """The rule, which may fall short of the requirements; and, if there are any, the rule without them."""
    problem = problem.without_weightless_rows()
    if not problem.requirements:
        return fit_unconstrained(problem, settings), None
    free = fit_unconstrained(
        problem.unconstrained(), replace(settings, method=_free_method(problem, settings))
    )
    if settings.confidence is None:
        return fit_constrained(problem, settings, free), free
    from isocost.search.constrain.guarantee import fit_guaranteed

    return fit_guaranteed(problem, settings, free), free


def requirement_results(
    requirements: Sequence[Requirement], confusion: Floats
) -> tuple[RequirementResult, ...]:
    values = [each.measure.value(confusion) for each in requirements]
    return tuple(
        RequirementResult(str(each), json_number(float(value)), not each.shortfall_at(value))
        for each, value in zip(requirements, values, strict=True)
    )


def check_combination(problem: Problem, settings: Settings) -> None:
    """Refuse options that make no sense together."""
    objective = problem.objective
    if settings.confidence is not None and not problem.requirements:
        raise InputError(
            'confidence applies to requirements. Add one, such as require="recall[CLASS] >= 0.95".'
        )
    if objective.costs and isinstance(objective, Accuracy | Coverage) and not problem.requirements:
        raise InputError(
            'Nothing limits the reject option. Give it a reject_cost, or a requirement: "accuracy >= 0.95" '
            'with the objective coverage, or "coverage >= 0.9" with the objective accuracy.'
        )
    if on_ordered_scale(problem) and (problem.amounts or (objective.costs and objective.name != "cost")):
        raise InputError(
            "One raw score for more than two classes cannot serve costs that vary by row, or a reject option "
            "without a cost. Give a column of scores for each class."
        )
    if problem.format.kind == "raw" and problem.amounts and settings.method != "auto":
        raise InputError('Costs that vary by row need probabilities. Use method="auto", which learns them.')
    if settings.method == "paper" and problem.requirements and not problem.takes_cuts:
        raise InputError(
            'The paper\'s method has no way to meet requirements. Use method="auto" or "ascent".'
        )


def _free_method(problem: Problem, settings: Settings) -> str:
    # A proof about the rule without the requirements is not worth its time.
    return "ascent" if settings.method == "exact" and not problem.takes_cuts else settings.method


def _shares(mix: Floats | None) -> tuple[float, ...] | None:
    return None if mix is None else tuple(mix.tolist())
