"""Searching the decisions directly, for an objective that no table of costs captures, such as a step."""

from dataclasses import replace

from isocost.rule.rule import Rule
from isocost.search.auto.aim import decision_sample
from isocost.search.cuts.best import fit_cuts
from isocost.search.problem.problem import Problem, best_of
from isocost.search.sweep.ascent import ascend, ascend_from_starts
from isocost.search.sweep.landscape import Landscape
from isocost.stats.splits import Splits

_LEAST_ROWS = 20
_SAMPLE_ROWS_PER_CLASS = 400


def searched(problem: Problem, rule: Rule) -> Rule | None:
    """The best cuts or offsets on the tuning rows, if they beat `rule` there."""
    if problem.rows.observations < _LEAST_ROWS:
        return None
    if problem.takes_cuts:
        found = replace(rule, stage=fit_cuts(problem).stage)
    elif (base := _best_base(problem, rule)) is not None:
        found = base.with_offsets(ascend_from_starts(Landscape.of(problem, base))[0])
    else:
        return None
    return found if problem.outcome(found).beats(problem.outcome(rule)) else None


def _best_base(problem: Problem, rule: Rule) -> Rule | None:
    """What the offsets should go on top of; None if those from half of the rows harm the other half."""
    sample = decision_sample(problem, _SAMPLE_ROWS_PER_CLASS)
    halves = [sample.take(*half) for half in Splits.dealt(sample.rows, 2, problem.seed).tests()]
    if len(halves) < 2:
        return None
    bases = [rule, *problem.plain_rules()]
    tried = [
        each.with_offsets(ascend(Landscape.of(halves[0], each), each.as_offsets.offsets)[0]) for each in bases
    ]
    return [*bases, None][best_of(list(map(halves[1].outcome, [*tried, rule])))]
