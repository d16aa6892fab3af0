"""Requirements that hold on new rows with a stated confidence, however the rule was searched for.

The error rate is split evenly among the requirements. docs/deciding/requirements.md says why that is valid.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InfeasibleError
from isocost.base.text import counted
from isocost.goal.requirements import Requirement
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts
from isocost.search.constrain.evidence import Evidence, p_value, rows_needed
from isocost.search.constrain.fit import levels_reached
from isocost.search.constrain.multipliers import Pricing, objective_costs
from isocost.search.cuts.bands import Bands
from isocost.search.cuts.best import action_ladder, fit_cuts
from isocost.search.cuts.cut import CutGoal, line_of
from isocost.search.methods import fit_unconstrained
from isocost.search.problem.folds import assign_folds
from isocost.search.problem.problem import Problem, best_of

_PARTS = 10
_MOST_THRESHOLDS = 1_000
_MARGINS = np.arange(0, 5.01, 0.25)  # in standard errors
_EXTRA_PRICES = 1.3 ** np.arange(1, 40) - 1


def fit_guaranteed(problem: Problem, free: Rule) -> Rule:
    assert problem.goal.confidence is not None
    error = (1 - problem.goal.confidence) / len(problem.requirements)
    if problem.takes_cuts and problem.shape == (2, 2):
        return replace(_one_cut(problem, error), recalibration=free.recalibration)
    return _search_then_test(problem, error)


def _one_cut(problem: Problem, error: float) -> Rule:
    """Order statistics where the measure moves one way with the cut, and a sequence of tests otherwise."""
    monotone = [each for each in problem.requirements if _moves_one_way(each)]
    tightened = [_tightened(problem, each, error) for each in monotone]
    strict = replace(problem, requirements=(*problem.requirements, *tightened))
    others = [each for each in problem.requirements if each not in monotone]
    rule = _tested_cut(strict, others, error) if others else fit_cuts(strict)
    if rule is None or strict.outcome(rule).shortfall:
        raise _not_guaranteed(problem, rule or fit_cuts(problem))
    return rule.recording(certificate=None)


def _moves_one_way(requirement: Requirement) -> bool:
    """Whether it is the share of a fixed set of rows that gets one of the two actions."""
    whole, part = requirement.measure.whole, requirement.measure.part
    return bool((whole[:, 0] == whole[:, 1]).all() and part.any(axis=0).sum() == 1)


def _tightened(problem: Problem, requirement: Requirement, error: float) -> Requirement:
    """The level on these rows that puts the cut on the safe side of the deciding order statistic."""
    evidence = Evidence.of(problem, requirement)
    evidence.check_enough(error)
    scores = np.sort(evidence.rows.scores.line(problem.scores.axis)).astype(np.float64)
    passing = p_value(requirement, np.arange(len(scores) + 1), len(scores)) <= error
    needed, ladder = int(passing.argmax()), action_ladder(CutGoal.of(problem))
    if not needed:
        return requirement
    wants_upper = requirement.measure.part[:, ladder[1]].any() == requirement.at_least
    cut = scores[-needed] if wants_upper else np.nextafter(scores[needed - 1], np.inf)
    decisions = Cuts.of(problem.scores.axis, [cut], ladder).choose(line_of(problem).scores)
    return requirement.at(float(requirement.measure.value(problem.confusion(decisions))))


def _tested_cut(problem: Problem, requirements: Sequence[Requirement], error: float) -> Rule | None:
    """A tenth of the rows supplies thresholds and the others test them, strictest first."""
    goal = CutGoal.of(problem)
    ladder, aside = (
        action_ladder(goal),
        assign_folds(problem.codes, problem.groups, _PARTS, problem.seed) == 0,
    )
    line = problem.scores.line(goal.axis)

    def bands(rows: Problem) -> Bands:
        tally = replace(line_of(rows), scores=rows.scores.line(goal.axis)).distinct()
        return Bands(tally, replace(goal, class_factors=rows.class_factors), ladder)

    def confusions(rows: Problem) -> Floats:
        counted_rows = bands(rows)
        return counted_rows.confusions(counted_rows.tally.low.searchsorted(thresholds)[:, None])

    thresholds = _spread(np.unique(line[aside]).astype(np.float64))
    passed = np.ones(len(thresholds), dtype=bool)
    for requirement in requirements:
        pilot = Evidence.of(problem.take(aside.nonzero()[0]), requirement)
        evidence = Evidence.of(problem.take((~aside).nonzero()[0]), requirement)
        evidence.check_enough(error, share=1 - 1 / _PARTS)
        passed &= _test_in_turn(requirement, confusions(pilot.rows), confusions(evidence.rows), error)
    if not passed.any():
        return None
    everything = bands(problem)
    edges = everything.tally.low.searchsorted(thresholds[passed])
    best = thresholds[passed][edges == everything.best_of(edges[:, None])[0]][0]
    return replace(problem.default_rule, stage=Cuts.of(goal.axis, [best], ladder))


def _spread(scores: Floats) -> Floats:
    """Some of the sorted scores, closest together at the two ends, and the cuts "always" and "never"."""
    ranks = np.geomspace(1, len(scores), _MOST_THRESHOLDS // 2).astype(np.intp)
    even = np.linspace(0, len(scores) - 1, _MOST_THRESHOLDS // 2).astype(np.intp)
    return np.unique(np.append(scores[np.concatenate([ranks - 1, -ranks, even])], [-np.inf, np.inf]))


def _test_in_turn(requirement: Requirement, pilot: Floats, confusions: Floats, error: float) -> Floats:
    """Wiens's fallback procedure: each test has a share of the error rate, and hands it on if it passes."""
    good, rows = requirement.good_and_all(pilot)
    order = np.argsort(rows, kind="stable")
    # Spend the error rate evenly over the log of the row count, where the pilot rows leave hope of a pass.
    enough = (_PARTS - 1) * rows >= rows_needed(requirement, error)
    hopeless = p_value(requirement, good + 1, rows) > 0.95
    shares = (np.diff(np.log1p(rows[order]), prepend=0.0) + 1e-6) * np.where(enough & ~hopeless, 1, 1e-9)[
        order
    ]
    p_values = p_value(requirement, *requirement.good_and_all(confusions))
    passed, held = np.zeros(len(order), dtype=bool), 0.0
    for place, own in zip(order.tolist(), (error * shares / shares.sum()).tolist(), strict=True):
        passed[place] = p_values[place] <= held + own
        held = held + own if passed[place] else 0.0
    return passed


def _search_then_test(problem: Problem, error: float) -> Rule:
    """Some rows give a list of rules, safest first. The others test them until one fails."""
    searching, testing = (problem.take(rows) for rows in _split(problem, error))
    tests = [Evidence.of(testing, each) for each in problem.requirements]
    for evidence in tests:
        evidence.check_enough(error, share=len(testing) / len(problem))
    pilots = [Evidence.of(searching, each) for each in problem.requirements]
    rules = _candidates(searching, pilots)
    doubts = [max(pilot.p_value(rule) for pilot in pilots) for rule in rules]
    ordered = [rules[place] for place in sorted(range(len(rules)), key=doubts.__getitem__)]
    passed: list[Rule] = []
    for rule in ordered:
        if any(evidence.p_value(rule) > error for evidence in tests):
            break
        passed.append(rule)
    outcomes = [problem.outcome(rule) for rule in passed]
    if not passed or outcomes[best_of(outcomes)].shortfall:
        raise _not_guaranteed(problem, ordered[0])
    note = f"It was found on {counted(len(searching), 'row')} and tested on the other {len(testing):,}."
    return passed[best_of(outcomes)].recording(note, certificate=None)


def _split(problem: Problem, error: float) -> tuple[Ints, Ints]:
    """Half of the rows are for testing; up to four fifths if rows are short."""
    wanted = 0.0
    for requirement in problem.requirements:
        evidence = Evidence.of(problem, requirement)
        evidence.check_enough(error, already_held_out=False, share=0.8)
        wanted = max(wanted, 1.1 * rows_needed(requirement, error) / len(evidence.rows))
    folds = assign_folds(problem.codes, problem.groups, _PARTS, problem.seed)
    testing = folds >= _PARTS - min(max(np.ceil(wanted * _PARTS), 5), 8)
    return (~testing).nonzero()[0], testing.nonzero()[0]


def _candidates(problem: Problem, pilots: Sequence[Evidence]) -> list[Rule]:
    """Rules that clear the requirements by narrowing margins, the widest first."""
    method = problem.search.method if problem.takes_cuts else "auto"  # prices need calibrated probabilities
    free = fit_unconstrained(problem.unconstrained().with_search(method=method))
    first = fit_cuts(problem) if problem.takes_cuts else free
    errors = [pilot.standard_error(first) for pilot in pilots]
    levels = [
        tuple(
            each.stricter_by(margin * error) for each, error in zip(problem.requirements, errors, strict=True)
        )
        for margin in _MARGINS
    ]
    if problem.takes_cuts:
        rules = [fit_cuts(replace(problem, requirements=level)) for level in levels]
        return [replace(rule, recalibration=free.recalibration) for rule in reversed(rules)]
    pricing, prices, rules = Pricing(problem, free, objective_costs(problem, free)), None, [free]
    for level in levels:
        prices = pricing.solve(level, prices)
        rules.append(pricing.rule(level, prices))
    # Where these rows can show no more than a clean sheet, go on raising that requirement's price.
    clean = np.array([each.level in (0, 1) for each in levels[-1]])
    if prices is not None and clean.any():
        steps = clean * np.maximum(prices, 0.1 * pricing.unit)
        rules += [pricing.rule(levels[-1], prices + extra * steps) for extra in _EXTRA_PRICES]
    return rules[::-1]


def _not_guaranteed(problem: Problem, nearest_rule: Rule) -> InfeasibleError:
    nearest, reached = levels_reached(problem, problem.outcome(nearest_rule))
    return InfeasibleError(
        f"No rule could be shown to meet {' and '.join(nearest)} on new rows with that confidence. "
        f"The nearest reaches {reached} on the tuning rows. "
        "Add rows, relax a requirement, or lower the confidence.",
        nearest=nearest,
    )
