"""Turning any objective into a table of costs, whose expected value the rule then makes least."""

from dataclasses import dataclass

import numpy as np

from isocost.base.arrays import Floats
from isocost.goal.objectives import BalancedAccuracy
from isocost.inputs.scores import softmax
from isocost.rule.recalibration import Recalibration
from isocost.search.auto.expected import Forecast, best_expected_costs
from isocost.search.calibrate.recalibrate import shift_to_mix_in_use
from isocost.search.calibrate.support import Calibration
from isocost.search.calibrate.two import TwoClassCalibration
from isocost.search.problem.folds import class_sample
from isocost.search.problem.problem import Problem

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 32_000, 64


@dataclass(frozen=True, eq=False)
class Plan:
    costs: Floats  # (classes, actions)
    note: str | None = None  # what the costs stand for, unless they are the default rule's
    trusted: bool = True  # whether they capture the objective
    offsets: Floats | None = None  # log class weights that decide as the costs do, if there are such


def make_plan(problem: Problem, calibration: Calibration, recalibration: Recalibration | None) -> Plan:
    objective = problem.objective
    default = 1.0 - objective.correct if objective.costs is None else objective.costs.constant
    no_probabilities = problem.format.kind == "raw" and not calibration.findings
    if no_probabilities or np.count_nonzero(problem.totals) < 2:
        return Plan(default)
    if isinstance(objective, BalancedAccuracy):
        offsets = _balancing_offsets(problem, recalibration if calibration.findings else None)
        note = "Each class is weighted to count the same, whatever its size."
        return Plan(default * np.exp(offsets)[:, None], note, offsets=offsets)
    if calibration.too_few_rows or objective.loss_table(problem.totals) is not None:
        return Plan(default)
    if isinstance(calibration, TwoClassCalibration):
        forecast = _table_forecast(problem, calibration)
    else:
        forecast = Forecast.of(decision_sample(problem, _SAMPLE_ROWS_PER_CLASS), recalibration)
    costs, settled = best_expected_costs(problem, forecast)
    return Plan(costs, f"The decisions aim at the best expected value of {objective}.", settled)


def _table_forecast(problem: Problem, calibration: TwoClassCalibration) -> Forecast:
    """The table's few points stand for all the rows, at the class mix in use."""
    ladder, counts = list(problem.format.ladder), calibration.table.counts
    log = np.tile(shift_to_mix_in_use(problem), (counts.shape[1], 1))
    log[:, ladder[1]] += calibration.log_odds()
    return Forecast(softmax(log), problem.totals[ladder] / counts.sum(axis=1) @ counts)


def decision_sample(problem: Problem, rows_per_class: int) -> Problem:
    """Enough rows to set one number for each class."""
    size = max(_SAMPLE_ROWS, rows_per_class * problem.shape[0])
    return problem if len(problem) <= size else class_sample(problem, size)


def _balancing_offsets(problem: Problem, learned: Recalibration | None) -> Floats:
    """The log weights that make the classes equal. A class with no rows gets their row-weighted mean."""
    sizes = totals = problem.totals
    if learned is not None and problem.shape[0] > 2:
        # The ridge leaves a rare class with more probability than it has rows, and its weight would
        # multiply that excess.
        forecast = Forecast.of(decision_sample(problem, _SAMPLE_ROWS_PER_CLASS), learned)
        shares = (forecast.weights / forecast.weights.sum()).astype(np.float32) @ forecast.chances
        sizes = np.maximum(totals, shares.astype(np.float64) * totals.sum())
    offsets = -np.log(np.where(totals > 0, sizes, 1.0))
    return np.where(totals > 0, offsets - totals @ offsets / totals.sum(), 0.0)
