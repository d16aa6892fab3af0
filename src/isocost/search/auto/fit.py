"""The default method: recalibrate as far as held-out rows support, then decide for the best expectation."""

import numpy as np

from isocost.goal.costs import Costs
from isocost.goal.objectives import Coverage
from isocost.rule.rule import Rule
from isocost.rule.stages.offsets import Offsets
from isocost.search.auto.cuts import expected_cuts, with_interval
from isocost.search.auto.direct import searched_cuts, searched_offsets
from isocost.search.auto.plan import Plan, make_plan
from isocost.search.calibrate.recalibrate import calibrate, in_use
from isocost.search.calibrate.support import Calibration
from isocost.search.calibrate.two import TwoClassCalibration
from isocost.search.problem.problem import Problem


def fit_auto(problem: Problem) -> Rule:
    """The rule that is expected to do best on new rows. Its notes say what was learned."""
    calibration = calibrate(problem)
    recalibration = in_use(problem, calibration)
    plan = make_plan(problem, calibration, recalibration)
    if problem.takes_cuts:
        assert isinstance(calibration, TwoClassCalibration)
        rule, search = problem.rule(expected_cuts(problem, calibration, plan), recalibration), searched_cuts
    else:
        rule, search = problem.rule(_expected_offsets(problem, plan), recalibration), searched_offsets
    idle = calibration.too_few_rows or isinstance(problem.objective, Coverage)  # rejecting nothing is best
    searched = None if idle else search(problem, rule, plan.trusted)
    if searched is not None and searched.recalibration != recalibration:
        return searched.recording("On held-out rows, offsets on the scores as given beat recalibrating them.")
    rule = searched or rule
    if isinstance(calibration, TwoClassCalibration):
        rule = with_interval(problem, rule, calibration, plan)
    return rule.recording(*_notes(problem, rule, calibration, plan, searched is not None))


def _expected_offsets(problem: Problem, plan: Plan) -> Offsets:
    objective, zeros = problem.objective, np.zeros(problem.shape[1])
    if plan.note is None:
        return Offsets(zeros, objective.costs)
    if plan.offsets is not None:
        return Offsets(plan.offsets)
    return Offsets(zeros, Costs(plan.costs, objective.classes, objective.actions))


def _notes(problem: Problem, rule: Rule, calibration: Calibration, plan: Plan, searched: bool) -> list[str]:
    notes, default = list(calibration.findings), problem.default_rule
    if not notes:
        kept = rule.stage == default.stage if problem.takes_cuts else not (searched or plan.note)
        kept &= problem.takes_cuts or rule.recalibration == default.recalibration
        result = "the default rule is kept" if kept else "they are not recalibrated"
        notes.append(f"The tuning rows give too little evidence for correcting the scores, so {result}.")
    if rule.recalibration is not None and (problem.priors is not None or problem.prior_shift is not None):
        notes.append("The probabilities are shifted, once, to the class mix in use.")
    if plan.note and not searched:
        notes.append(plan.note)
    if searched:
        found = "The cuts come" if problem.takes_cuts else "The offsets come"
        notes.append(f"{found} from a direct search, which did better than the probabilities alone.")
    elif calibration.findings and rule.stage == default.stage:
        notes.append("That gives too little evidence for other decisions, so the default rule is kept.")
    return notes
