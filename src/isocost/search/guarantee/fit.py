"""Requirements that hold on new rows with a stated confidence, however the rule was searched for.

This is Learn then Test (see `goal/risk_control.py`): some rows propose rules, safest first, and the rest test
them by fixed-sequence testing. It assumes that the rows, or the groups, are independent draws from the source
of the new ones. docs/reference/methods.md says why each method is valid.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, compress, islice, repeat, takewhile

import numpy as np

from isocost.base.arrays import Flags
from isocost.base.errors import InfeasibleError
from isocost.base.text import counted
from isocost.goal.risk_control import rows_needed
from isocost.inputs.keys import Key
from isocost.inputs.rows import Rows
from isocost.rule.rule import Rule
from isocost.search.constrain.amount_bands import bands_clearing
from isocost.search.constrain.fit import SHARED, fit_free, solver_for
from isocost.search.constrain.pool import completed
from isocost.search.constrain.refusal import not_guaranteed, readings_of
from isocost.search.constrain.solvers import Solver
from isocost.search.guarantee.evidence import evidence_in, split_off
from isocost.search.guarantee.one_line import guaranteed_cut, guaranteed_top_scores
from isocost.search.problem.problem import Problem, best_of

# In standard errors. The widest must outlast the noise of both halves: a failed test ends the sequence.
_MARGINS = np.append(np.arange(0.25, 5.01, 0.25), [6.0, 8.0])
_LEAST_TESTED, _MOST_TESTED = 0.5, 0.8


def fit_guaranteed(problem: Problem, free: Rule) -> Rule:
    problem = _without_empty_groups(problem)
    goal, objective = problem.goal, problem.objective
    assert goal.confidence is not None
    error, both = 1 - goal.confidence, completed(problem)
    plain = not (goal.over_columns or goal.weighted or both.has_rates)
    if plain and problem.takes_cuts and problem.shape == (2, 2):
        if goal.by:
            return _best(problem, _shared_or_by_segment(problem, error), free)
        return replace(guaranteed_cut(both.labelled, error), recalibration=free.recalibration)
    names_classes = objective.correct.any(axis=1).all() and problem.shape[1] == problem.shape[0] + 1
    if not (plain and names_classes and any(each.name == "accuracy" for each in problem.requirements)):
        return _best(problem, _searched_then_tested(problem, error), free)
    # Learning costs half of the rows, which a cut on the top score does not, so both get their chance.
    passed = [] if problem.format.kind == "raw" else guaranteed_top_scores(both.labelled, error / 2)
    passed = [rule.recording("It is a cut on the top score, as given.") for rule in passed]
    with suppress(*[InfeasibleError] * bool(passed)):
        passed += _searched_then_tested(problem, error / 2)
    return _best(problem, passed, free)


def _shared_or_by_segment(problem: Problem, error: float) -> list[Rule]:
    """One cut for all needs far fewer rows, so it has half of the error rate; or all, if rows are short.

    Only the numbers of rows decide which, and never the result of a test.
    """
    shared, passed, enough = problem.with_goal(by=()), [], False
    with suppress(InfeasibleError):
        _share_to_test(problem, error / 2)
        error, enough = error / 2, True
        passed = _searched_then_tested(problem, error)
    with suppress(*[InfeasibleError] * enough):
        passed.append(guaranteed_cut(completed(shared).labelled, error).recording(SHARED))
    return passed


def _without_empty_groups(problem: Problem) -> Problem:
    """Every group must pass its test, even one with no labels. A value of weightless rows alone is none."""
    for column in {each.column for each in problem.goal.over_columns}:
        rows = (problem.pool or problem).rows
        key = rows.keys[column]
        seen = np.bincount(key.codes, rows.mass, len(key.names) + 1)[:-1] > 0
        if not seen.all():
            pool = problem.pool and replace(problem.pool, rows=_only(rows, column, seen))
            problem = replace(problem, rows=_only(problem.rows, column, seen), pool=pool)
    return problem


def _only(rows: Rows, column: str, seen: Flags) -> Rows:
    key = rows.keys[column]
    kept = Key(tuple(compress(key.names, seen)), np.append(0, seen.cumsum()).take(key.codes))
    return replace(rows, keys={**rows.keys, column: kept})


def _best(problem: Problem, passed: list[Rule], free: Rule) -> Rule:
    """Any rule that passed may be taken, so take the best of those that the tuning rows bear out too."""
    sound = list(_sound(problem, passed))
    if not sound:
        raise not_guaranteed(problem, solver_for(problem, free).without_margin.rule)
    return sound[best_of([problem.outcome(rule) for rule in sound])].recording(certificate=None)


def _sound(problem: Problem, rules: list[Rule]) -> Iterator[Rule]:
    return (rule for rule in rules if all(each.met for each in readings_of(problem, rule)))


def _searched_then_tested(problem: Problem, error: float) -> list[Rule]:
    """Some rows give a list of rules, safest first. The others test them until one fails.

    A rule must pass for every requirement, so each test can have the whole error rate. Only the last to pass
    is given: the others are dearer on new rows, and can beat it on these by luck alone.
    """
    tested_share = _share_to_test(problem, error)
    testing, searching = split_off(problem, tested_share)
    tests = evidence_in(testing)
    for evidence in tests:
        evidence.check_enough(error, share=tested_share)
    rules = _safest_first(searching, error)
    passed = takewhile(lambda rule: all(each.passes(rule, error) for each in tests), rules)
    sizes = counted(searching.rows.observations, "row"), testing.rows.observations
    last = islice(_sound(problem, list(passed)[::-1]), 1)
    return [
        rule.recording("It was found on {} and tested on the other {:,}.".format(*sizes)) for rule in last
    ]


def _share_to_test(problem: Problem, error: float) -> float:
    """Half of the rows; more if rows are short."""
    wanted = _LEAST_TESTED
    for evidence in evidence_in(problem):
        evidence.check_enough(error, already_held_out=False, share=_MOST_TESTED)
        wanted = max(wanted, 1.1 * rows_needed(evidence.requirement, error) / evidence.size)
    return min(wanted, _MOST_TESTED)


def _safest_first(problem: Problem, error: float) -> list[Rule]:
    """Rules that clear the requirements by narrowing margins.

    The first test alone decides whether there is any guarantee. So with `by`, the safest rules without it
    lead if they would pass on these rows, unless segments allow a wider margin and would pass too.
    """
    rules, reach = _by_widening_margins(problem)
    if not problem.goal.by:
        return rules[::-1]
    trials = evidence_in(problem)

    def promising(found: list[Rule]) -> list[Rule]:
        return [rule for rule in found if all(each.passes(rule, error) for each in trials)]

    shared, shared_reach = _by_widening_margins(problem.with_goal(by=()))
    if shared_reach >= reach or not promising(rules[-1:]):
        rules += [rule.recording(SHARED) for rule in promising(shared[reach:-1] + shared[-1:])]
    return rules[::-1]


def _by_widening_margins(problem: Problem) -> tuple[list[Rule], int]:
    """The rules, simplified before they are tested; and how many of the margins were cleared."""
    if problem.goal.reads.names or not problem.takes_cuts:
        problem = problem.with_search(method="auto")  # multipliers need its probabilities
    solver = solver_for(problem, fit_free(problem))
    found = list(takewhile(lambda each: each.clears, map(solver.solve, _MARGINS.tolist())))
    reach, found = len(found), found or [solver.without_margin]
    rules = [*(each.rule for each in found), *found[-1].safer()]
    return _simplified(solver, rules, reach) if problem.search.simplify else rules, reach


def _simplified(solver: Solver, rules: list[Rule], reach: int) -> list[Rule]:
    """Round cuts are coarse, so one rule often serves several margins. Past the `reach` there are none."""
    problem, simple = solver.problem, list[Rule]()
    for rule, z in zip(rules, chain(_MARGINS[:reach].tolist(), repeat(0.0)), strict=False):
        limits = solver.limits(z)
        if z and simple and solver.meets(limits, problem.decide(simple[-1])):
            simple.append(simple[-1])
        elif found := bands_clearing(solver.completed, rule, problem.search.simplify, limits, ease=bool(z)):
            simple.append(found)
    return simple
