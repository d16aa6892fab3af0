"""Choosing the search for a problem without requirements."""

from isocost.goal.search import Settings
from isocost.rule.rule import Rule
from isocost.search.cuts.best import fit_cuts
from isocost.search.problem.problem import Problem
from isocost.search.sweep.ascent import fit_ascent
from isocost.search.sweep.paper import fit_paper


def fit_unconstrained(problem: Problem, settings: Settings) -> Rule:
    if settings.method == "auto" and not on_ordered_scale(problem):
        from isocost.search.auto.fit import fit_auto

        return fit_auto(problem)
    if problem.takes_cuts:
        return fit_cuts(problem, midway=settings.method == "paper")
    if settings.method == "paper":
        return fit_paper(problem, settings.class_order)
    if settings.method == "exact":
        from isocost.search.exact.fit import Limits, fit_exact

        return fit_exact(problem, Limits.of(settings.work_limit, settings.time_limit))
    return fit_ascent(problem, restarts=settings.restarts, class_order=settings.class_order)


def on_ordered_scale(problem: Problem) -> bool:
    """Whether one raw score stands for more than two classes, so that there is nothing to recalibrate."""
    return problem.format.single and problem.shape[0] > 2
