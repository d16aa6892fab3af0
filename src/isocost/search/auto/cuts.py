"""The default method's thresholds for two classes: where the calibrated odds reach those of the costs."""

import numpy as np

from isocost.base.arrays import Floats
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, least_cost_cuts
from isocost.search.auto.aim import Aim
from isocost.search.calibrate.evidence import Calibration
from isocost.search.calibrate.recalibrate import in_use, shift_to_mix_in_use
from isocost.search.calibrate.two import TwoClassCalibration
from isocost.search.problem.problem import Problem
from isocost.slices.break_even import break_even, cuts_at_odds

_Z_95 = 1.96


def expected_cuts(problem: Problem, calibration: Calibration, aim: Aim) -> Cuts:
    """The cuts with the least expected cost."""
    format, axis = problem.format, problem.scores.axis
    if not (isinstance(calibration, TwoClassCalibration) and calibration.findings):
        shift = in_use(problem, calibration)
        if format.kind == "raw" or (aim.is_default(problem) and shift == problem.default_rule.recalibration):
            return problem.default_rule.as_cuts
        bias = np.zeros(2) if shift is None else np.array(shift.bias)
        return least_cost_cuts(format, axis, aim.costs * np.exp(bias - bias.max())[:, None])
    choices, targets = targets_of(problem, aim)
    middle = calibration.log_odds(calibration.table.points)
    if len(middle) > 1 and np.isclose(middle[-1], middle[0]):  # even at a tie, a cut would only follow noise
        passed = (targets < middle[0]) & ~np.isclose(targets, middle[0])
        return Cuts(axis, (), (choices[passed.sum()],))
    cuts = cuts_at_odds(format, axis, calibration.crossings(targets))
    for cut in problem.default_rule.as_cuts.cuts:  # to the last bit
        cuts[np.isclose(cuts, cut, rtol=1e-9, atol=1e-12 * (format.kind != "probability"))] = cut
    return Cuts.of(axis, cuts.tolist(), choices)


def moved_to(problem: Problem, cuts: Cuts, calibration: TwoClassCalibration, aim: Aim) -> TwoClassCalibration:
    """The curve, moved along the scores until its one Bayes threshold is that of `cuts`."""
    places = problem.format.log_odds(np.array(cuts.cuts), cuts.axis)
    gaps = places - calibration.crossings(targets_of(problem, aim)[1])
    return calibration.redrawn(calibration.knots + gaps[0], calibration.heights, problem.format.ladder[1])


def with_interval(problem: Problem, rule: Rule, calibration: TwoClassCalibration, aim: Aim) -> Rule:
    """Record the scores at which the best threshold may lie, if the rule has just one."""
    _, targets = targets_of(problem, aim)
    if rule.cuts is None or not len(rule.cuts.cuts) == len(targets) == 1:
        return rule
    format, axis, (cut,) = problem.format, rule.cuts.axis, rule.cuts.cuts
    ends = np.array(calibration.interval(targets[0], _Z_95))
    if (format.kind, axis) != ("probability", "score"):  # no other axis has ends of its own
        ends = ends.clip(calibration.knots[0], calibration.knots[-1])
    low, high = (min(format.from_log_odds(end, axis), 1e300) for end in ends)
    return rule.recording(threshold_interval=(min(low, cut), max(high, cut)))


def targets_of(problem: Problem, aim: Aim) -> tuple[list[int], Floats]:
    """The actions for rising scores, and the log odds between them at the tuning rows' own class mix."""
    choices, log_odds = break_even(problem.format, aim.costs)
    negative, positive = shift_to_mix_in_use(problem)[list(problem.format.ladder)]
    return choices, log_odds + negative - positive
