"""Choosing the search for a problem without requirements."""

from isocost.rule.rule import Rule
from isocost.search.cuts.best import fit_cuts
from isocost.search.problem.problem import Problem
from isocost.search.sweep.ascent import fit_ascent
from isocost.search.sweep.paper import fit_paper


def fit_unconstrained(problem: Problem) -> Rule:
    if problem.search.method == "auto" and on_ordered_scale(problem):
        from isocost.search.auto.ordered import fit_ordered

        return fit_ordered(problem)
    if problem.search.method == "auto":
        from isocost.search.auto.fit import fit_auto

        return fit_auto(problem)
    if problem.takes_cuts:
        return fit_cuts(problem, midway=problem.search.method == "paper")
    if problem.search.method == "paper":
        return fit_paper(problem, problem.search.class_order)
    if problem.search.method == "exact":
        from isocost.search.exact.fit import Limits, fit_exact

        return fit_exact(problem, Limits.of(problem.search.work_limit, problem.search.time_limit))
    return fit_ascent(problem, restarts=problem.search.restarts, class_order=problem.search.class_order)


def on_ordered_scale(problem: Problem) -> bool:
    """Whether one raw score stands for more than two classes."""
    return problem.format.single and problem.shape[0] > 2
