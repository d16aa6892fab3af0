"""The default method: recalibrate as far as held-out rows support, then decide for the best expected value."""

from dataclasses import dataclass

import numpy as np

from isocost.decision.arrays import Floats
from isocost.decision.costs import Costs
from isocost.decision.objectives import BalancedAccuracy
from isocost.decision.rule import Rule
from isocost.decision.stages import Cuts, Offsets, cheapest_bands, least_cost_cuts
from isocost.search.calibrate_two import TwoClassCalibration
from isocost.search.direct import searched_cuts, searched_offsets
from isocost.search.expected import Forecast, best_expected_costs
from isocost.search.folds import class_sample
from isocost.search.problem import Problem
from isocost.search.recalibrate import calibrate, in_use, shift_to_mix_in_use

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 32_000, 32
_LEAST_ROWS = 20  # to take the scores' own word for how a metric would come out


@dataclass(frozen=True, eq=False)
class _Plan:
    """The costs whose expected value the rule is to make least."""

    costs: Floats  # (classes, actions)
    note: str | None = None  # set if they are not the default rule's
    trusted: bool = True  # whether they capture the objective


def fit_auto(problem: Problem) -> Rule:
    calibration = calibrate(problem)
    recalibration = in_use(problem, calibration)
    size = max(_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS * problem.shape[0])
    sample = problem if len(problem) <= size else class_sample(problem, size)
    plan = _plan(problem, sample, calibration, recalibration)
    searched = None
    if problem.takes_cuts:
        assert isinstance(calibration, TwoClassCalibration)
        rule = problem.rule(_cuts(problem, calibration, recalibration, plan), recalibration)
        if problem.totals.all():
            searched = searched_cuts(problem, rule, plan.trusted)
        rule = _with_interval(problem, searched or rule, calibration, plan)
    else:
        rule = problem.rule(_offsets(problem, plan), recalibration)
        searched = searched_offsets(problem, sample, rule, plan.trusted)
        rule = searched or rule
    return rule.recording(*_notes(problem, calibration, plan, searched is not None))


def _plan(problem, sample, calibration, recalibration) -> _Plan:
    objective = problem.objective
    default = 1.0 - objective.correct if objective.costs is None else objective.costs.constant
    if isinstance(objective, BalancedAccuracy):
        weights = np.exp(_balancing(problem))
        return _Plan(default * weights[:, None], "Every class counts equally, whatever its size.")
    if objective.loss_table(problem.totals) is not None:
        return _Plan(default)
    if not calibration.learned and (len(problem) < _LEAST_ROWS or problem.format.kind == "raw"):
        return _Plan(default)
    if np.count_nonzero(problem.totals) < 2:
        return _Plan(default)
    costs, settled = best_expected_costs(sample, Forecast.of(sample, recalibration))
    return _Plan(costs, f"Decisions are set for the best expected {objective}.", settled)


def _balancing(problem: Problem) -> Floats:
    """The log weights that make classes equal. A class with no rows gets their row-weighted mean."""
    mix = problem.totals / problem.totals.sum()
    offsets = -np.log(np.where(mix > 0, mix, 1.0))
    return np.where(mix > 0, offsets - mix @ offsets, 0.0)


def _offsets(problem: Problem, plan: _Plan) -> Offsets:
    objective = problem.objective
    if isinstance(objective, BalancedAccuracy):
        return Offsets(_balancing(problem))
    costs = objective.costs if plan.note is None else Costs(plan.costs, objective.classes, objective.actions)
    return Offsets(np.zeros(problem.shape[1]), costs)


def _cuts(problem, calibration, recalibration, plan) -> Cuts:
    format, axis = problem.format, problem.scores.axis
    if not calibration.learned:
        if format.kind == "raw" or (
            plan.note is None and recalibration == problem.default_rule.recalibration
        ):
            return problem.default_rule.stage
        shift = np.zeros(2) if recalibration is None else np.array(recalibration.bias)
        return least_cost_cuts(format, axis, plan.costs * np.exp(shift - shift.max())[:, None])
    choices, targets = _targets(problem, plan)
    crossings = map(calibration.crossing, targets)
    cuts = [format.from_log_odds(at, axis) if np.isfinite(at) else at for at in crossings]
    return Cuts.of(axis, cuts, choices)


def _targets(problem: Problem, plan: _Plan) -> tuple[list[int], list[float]]:
    """The actions for rising scores, and the log odds between them at the tuning rows' own class mix."""
    ladder = list(problem.format.ladder)
    choices, odds = cheapest_bands(plan.costs[ladder])
    negative, positive = shift_to_mix_in_use(problem)[ladder]
    with np.errstate(divide="ignore"):
        return choices, [float(np.log(extra / saved) + negative - positive) for extra, saved in odds]


def _with_interval(problem, rule, calibration, plan) -> Rule:
    _, targets = _targets(problem, plan)
    if len(rule.stage.cuts) != 1 or len(targets) != 1:
        return rule
    cut, points = rule.stage.cuts[0], calibration.table.points
    ends = (
        np.clip(calibration.interval(targets[0]), max(points[0], -700), min(points[-1], 700))
        if problem.format.kind == "probability"
        else np.clip(calibration.interval(targets[0]), points[0], points[-1])
    )
    low, high = (problem.format.from_log_odds(end, rule.stage.axis) for end in ends)
    return rule.recording(threshold_interval=(min(low, cut), max(high, cut)))


def _notes(problem, calibration, plan, searched) -> list[str]:
    return [
        f"Learned {calibration.learned}."
        if calibration.learned
        else "Too little evidence: the default rule is kept."
    ]
