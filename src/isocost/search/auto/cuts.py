"""The default method's thresholds for two classes: where the calibrated odds reach those of the costs."""

import numpy as np

from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, cheapest_bands, least_cost_cuts
from isocost.search.auto.plan import Plan
from isocost.search.calibrate.recalibrate import in_use, shift_to_mix_in_use
from isocost.search.calibrate.two import TwoClassCalibration
from isocost.search.problem.problem import Problem

_ERRORS_FOR_95 = 1.96
_ERRORS_TO_MOVE = 1.0


def expected_cuts(problem: Problem, calibration: TwoClassCalibration, plan: Plan) -> Cuts:
    """The cuts with the least expected cost. The default rule's stay unless the rows speak against them."""
    format, axis, default = problem.format, problem.scores.axis, problem.default_rule
    assert isinstance(default.stage, Cuts)
    if not calibration.findings:
        shift = in_use(problem, calibration)
        if format.kind == "raw" or (plan.note is None and shift == default.recalibration):
            return default.stage
        bias = np.zeros(2) if shift is None else np.array(shift.bias)
        return least_cost_cuts(format, axis, plan.costs * np.exp(bias - bias.max())[:, None])
    choices, targets = _targets(problem, plan)
    if tuple(choices) == default.stage.choices:
        places = format.log_odds(np.array(default.stage.cuts), axis)
        if (np.abs(calibration.errors_above(np.array(targets), places)) < _ERRORS_TO_MOVE).all():
            return default.stage
    crossings = map(calibration.crossing, targets)
    return Cuts.of(
        axis, [format.from_log_odds(at, axis) if np.isfinite(at) else at for at in crossings], choices
    )


def with_interval(problem: Problem, rule: Rule, calibration: TwoClassCalibration, plan: Plan) -> Rule:
    """Record the scores at which the best threshold may lie, if the rule has just one."""
    if not isinstance(rule.stage, Cuts) or len(rule.stage.cuts) != 1 or not problem.totals.all():
        return rule
    _, targets = _targets(problem, plan)
    if len(targets) != 1:
        return rule
    format, axis, (cut,) = problem.format, rule.stage.axis, rule.stage.cuts
    ends = np.array(calibration.interval(targets[0], _ERRORS_FOR_95))
    if (format.kind, axis) != ("probability", "score"):  # no other axis has ends of its own
        ends = ends.clip(calibration.knots[0], calibration.knots[-1])
    low, high = (min(format.from_log_odds(end, axis), 1e300) for end in ends)
    return rule.recording(threshold_interval=(min(low, cut), max(high, cut)))


def _targets(problem: Problem, plan: Plan) -> tuple[list[int], list[float]]:
    """The actions for rising scores, and the log odds between them at the tuning rows' own class mix."""
    ladder = list(problem.format.ladder)
    choices, odds = cheapest_bands(plan.costs[ladder])
    negative, positive = shift_to_mix_in_use(problem)[ladder]
    with np.errstate(divide="ignore"):
        return choices, [float(np.log(extra / saved) + negative - positive) for extra, saved in odds]
