"""Options that make no sense together."""

from isocost.base.errors import InputError, Option
from isocost.goal.goal import Goal
from isocost.goal.objectives import Accuracy, Coverage, OneSided
from isocost.search.methods import on_ordered_scale
from isocost.search.problem.problem import Problem
from isocost.search.simplify import check_simplify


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
    if problem.search.simplify:
        check_simplify(problem)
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
