"""`tune`: from labelled scores to a rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import msgspec
import numpy as np

from isocost.base.arrays import Floats
from isocost.base.errors import InputError, Option
from isocost.base.text import json_number
from isocost.goal.goal import Goal
from isocost.goal.objectives import Accuracy, Coverage, OneSided
from isocost.goal.options import TuneOptions, takes
from isocost.goal.requirements import Requirement
from isocost.inputs.aliases import Column, ScoreTable
from isocost.inputs.labels import Label
from isocost.rule.record import RequirementResult
from isocost.rule.rule import Rule
from isocost.search.constrain.fit import fit_constrained, fit_free, refuse_if_unmet
from isocost.search.labels.fit import learn_labels
from isocost.search.methods import fit_unconstrained, on_ordered_scale
from isocost.search.problem.problem import Problem
from isocost.search.problem.reading import read_problem
from isocost.search.profiling import profile_of

_IN_ORDER = (
    *("classes", "positive", "kind", "objective", "method", "require", "confidence", "priors"),
    *("sample_weight", "groups", "data", "random_state"),
)


@takes(TuneOptions, in_order=_IN_ORDER)
def tune(y: Column, scores: ScoreTable, *in_order: Any, **options: Unpack[TuneOptions]) -> Rule:
    """Learn the rule that turns a classifier's scores into decisions.

    The scores should come from rows that the classifier was not trained on.

    Parameters
    ----------
    y : array-like
        The true class of each row.
    scores : array, list or frame
        A column for each class, or one column for two classes.
    {options}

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
    if len(in_order) > len(_IN_ORDER):
        raise TypeError(f"Give the options after {_IN_ORDER[-1]} by name.")
    return learn(read_problem(y, scores, **dict(zip(_IN_ORDER, in_order, strict=False)), **options))


def learn(problem: Problem) -> Rule:
    """Search, refuse a rule that misses a requirement, and record how the rule does on the tuning rows."""
    if problem.format.multilabel:
        return learn_labels(problem)
    check_combination(problem)
    rule, unconstrained = search(problem)
    outcome = problem.outcome(rule)
    refuse_if_unmet(problem, rule, outcome)
    certificate = rule.certificate
    if certificate is not None and certificate.optimal:
        certificate = msgspec.structs.replace(certificate, bound=json_number(outcome.value) or 0.0)
    free_value = (
        np.nan
        if unconstrained is None or isinstance(problem.objective, OneSided)
        else problem.outcome(unconstrained).value
    )
    profile = profile_of(problem)
    return replace(rule, goal=problem.goal, search=problem.search, profile=profile).recording(
        rows=problem.rows.observations,
        value=json_number(outcome.value),
        default_value=json_number(problem.default_outcome.value),
        default_action=_default_action(problem),
        unlearned=tuple(problem.format.classes[code] for code in (problem.totals == 0).nonzero()[0]),
        certificate=certificate,
        requirements=requirement_results(problem.requirements, outcome.confusion),
        unconstrained_value=json_number(free_value),
    )


def search(problem: Problem) -> tuple[Rule, Rule | None]:
    """The rule, which may fall short of the requirements; and, if there are any, the rule without them."""
    problem = problem.without_weightless_rows()
    if not problem.requirements:
        return fit_unconstrained(problem), None
    free = fit_free(problem)
    if problem.goal.confidence is None:
        return fit_constrained(problem, free), free
    from isocost.search.constrain.guarantee import fit_guaranteed

    return fit_guaranteed(problem, free), free


def _default_action(problem: Problem) -> Label | None:
    """A raw score's default rule is the best constant here, which later rows must have no say in."""
    if problem.format.kind != "raw":
        return None
    return problem.objective.actions[problem.default_rule.as_cuts.choices[0]]


def requirement_results(
    requirements: Sequence[Requirement], confusion: Floats
) -> tuple[RequirementResult, ...]:
    values = [each.measure.value(confusion) for each in requirements]
    return tuple(
        RequirementResult(str(each), json_number(float(value)), not each.shortfall_at(value))
        for each, value in zip(requirements, values, strict=True)
    )


def _check_measures(goal: Goal) -> None:
    objective = goal.objective
    if isinstance(objective, OneSided) and all(each.name == str(objective) for each in goal.conditions):
        other = "recall" if str(objective).startswith(("precision", "specificity")) else "precision"
        raise InputError(
            f"{objective} alone is best when nearly every row, or nearly none, is flagged. Limit it: ",
            Option("require", f"{other}[{str(objective).partition('[')[2]} >= 0.8"),
            ".",
        )
    if objective.decided.all() and any(each.name == "coverage" for each in goal.conditions):
        raise InputError(
            "Every row is given a class, so coverage is always 1. To leave rows to a person, add ",
            Option("reject", "person"),
            ".",
        )


def check_combination(problem: Problem) -> None:
    """Refuse options that make no sense together."""
    objective = problem.objective
    if problem.goal.confidence is not None and not problem.requirements:
        raise InputError(
            Option("confidence"),
            " applies to requirements. Add one, such as ",
            Option("require", "recall[CLASS] >= 0.95"),
            ".",
        )
    if problem.goal.over_columns or problem.goal.capacity:
        raise InputError("Requirements over a column are not supported yet.")
    _check_measures(problem.goal)
    if objective.costs and isinstance(objective, Accuracy | Coverage) and not problem.requirements:
        raise InputError(
            "Nothing limits the reject option. Give it a ",
            Option("reject_cost"),
            ', or a requirement: "accuracy >= 0.95" '
            'with the objective coverage, or "coverage >= 0.9" with the objective accuracy.',
        )
    if on_ordered_scale(problem) and (problem.amounts or (objective.costs and objective.name != "cost")):
        raise InputError(
            "One raw score for more than two classes cannot serve costs that vary by row, or a reject option "
            "without a cost. Give a column of scores for each class."
        )
    if problem.format.kind == "raw" and problem.amounts and problem.search.method != "auto":
        raise InputError(
            "Costs that vary by row need probabilities. Use ",
            Option("method", "auto"),
            ", which learns them.",
        )
    if problem.search.method == "paper" and problem.requirements and not problem.takes_cuts:
        raise InputError(
            "The paper's method has no way to meet requirements. Use ",
            Option("method", "auto"),
            " or ascent.",
        )
