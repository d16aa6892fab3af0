"""The default method's thresholds for two classes: where the calibrated odds reach those of the costs."""

import numpy as np

from isocost.base.arrays import Floats
from isocost.inputs.scores import expit
from isocost.rule.rule import Rule
from isocost.rule.stages.cuts import Cuts, cheapest_bands, cut_between, least_cost_cuts
from isocost.search.auto.aim import Aim
from isocost.search.calibrate.evidence import Calibration
from isocost.search.calibrate.recalibrate import in_use, shift_to_mix_in_use
from isocost.search.calibrate.two import TwoClassCalibration
from isocost.search.problem.problem import Problem
from isocost.search.problem.worth import copies

_ERRORS_FOR_95 = 1.96
_ERRORS_TO_SHARPEN = 2.5  # a cut is judged on the rows that chose it, so it has much to clear
_LEAST_ROWS_TO_SHARPEN = 400
_FLAT = 1e-6
_TRIFLE = 0.04  # in log odds; the cost of such a move is of its square's order


def expected_cuts(problem: Problem, calibration: Calibration, aim: Aim) -> Cuts:
    """The cuts with the least expected cost."""
    format, axis = problem.format, problem.scores.axis
    if not (isinstance(calibration, TwoClassCalibration) and calibration.findings):
        shift = in_use(problem, calibration)
        if format.kind == "raw" or (aim.note is None and shift == problem.default_rule.recalibration):
            return problem.default_rule.as_cuts
        bias = np.zeros(2) if shift is None else np.array(shift.bias)
        return least_cost_cuts(format, axis, aim.costs * np.exp(bias - bias.max())[:, None])
    choices, targets = targets_of(problem, aim)
    middle = calibration.log_odds(calibration.table.points)
    if np.ptp(middle) < _FLAT and len(middle) > 1:  # even at a tie, a cut would only follow noise
        return Cuts(axis, (), (choices[int(np.searchsorted(targets, middle[0] - _FLAT))],))
    cuts = on_axis(problem, calibration.crossings(np.array(targets)))
    for cut in problem.default_rule.as_cuts.cuts:  # to the last bit
        cuts[np.isclose(cuts, cut, rtol=1e-9, atol=1e-12 * (format.kind != "probability"))] = cut
    return Cuts.of(axis, cuts.tolist(), choices)


def drawn_to_default(problem: Problem, calibration: TwoClassCalibration, aim: Aim) -> TwoClassCalibration:
    """The curve, through each cut of the default rule that it misses by a trifle."""
    format, default = problem.format, problem.default_rule.as_cuts
    for place in format.log_odds(np.array(default.cuts), default.axis).tolist():
        for target in targets_of(problem, aim)[1] if calibration.findings else ():
            near = 1e-9 < abs(calibration.log_odds(place) - target) < _TRIFLE
            if near and calibration.spans(place) and np.isfinite(calibration.crossings(np.array(target))):
                calibration = calibration.through(place, target, format.ladder[1])
    return calibration


def on_axis(problem: Problem, log_odds: Floats) -> Floats:
    """As `ScoreFormat.from_log_odds`, but what is infinite stays so."""
    if problem.format.kind != "probability":
        return log_odds
    odds = np.exp(log_odds.clip(-745, 709))
    return np.where(
        np.isfinite(log_odds), odds if problem.scores.axis == "odds" else odds / (1 + odds), log_odds
    )


def sharpened(problem: Problem, calibration: TwoClassCalibration, aim: Aim) -> TwoClassCalibration:
    """The curve, bent to cross each target where the rows do, if it misses by more than chance allows."""
    for target in targets_of(problem, aim)[1] if problem.rows.observations >= _LEAST_ROWS_TO_SHARPEN else ():
        if np.isfinite(target) and (place := _better_place(problem, calibration, target)) is not None:
            finding = "The curve is sharpened at the cut, where the rows clearly depart from a smooth one."
            calibration = calibration.through(place, target, problem.format.ladder[1], finding)
    return calibration


def with_interval(problem: Problem, rule: Rule, calibration: TwoClassCalibration, aim: Aim) -> Rule:
    """Record the scores at which the best threshold may lie, if the rule has just one."""
    _, targets = targets_of(problem, aim)
    if rule.cuts is None or not len(rule.cuts.cuts) == len(targets) == 1:
        return rule
    format, axis, (cut,) = problem.format, rule.cuts.axis, rule.cuts.cuts
    ends = np.array(calibration.interval(targets[0], _ERRORS_FOR_95))
    if (format.kind, axis) != ("probability", "score"):  # no other axis has ends of its own
        ends = ends.clip(calibration.knots[0], calibration.knots[-1])
    low, high = (min(format.from_log_odds(end, axis), 1e300) for end in ends)
    return rule.recording(threshold_interval=(min(low, cut), max(high, cut)))


def targets_of(problem: Problem, aim: Aim) -> tuple[list[int], list[float]]:
    """The actions for rising scores, and the log odds between them at the tuning rows' own class mix."""
    ladder = list(problem.format.ladder)
    choices, odds = cheapest_bands(aim.costs[ladder])
    negative, positive = shift_to_mix_in_use(problem)[ladder]
    with np.errstate(divide="ignore"):
        return choices, [float(np.log(extra / saved) + negative - positive) for extra, saved in odds]


def _better_place(problem: Problem, calibration: TwoClassCalibration, target: float) -> float | None:
    """The log odds of the best cut on the rows, if it clearly beats the curve's.

    The standard error counts the mistakes that the curve expects, also where none happened.
    """
    format, axis, table = problem.format, problem.scores.axis, calibration.table
    even, crossing = expit(target), calibration.crossings(np.array(target))
    saved = np.append(0.0, np.cumsum(even * table.counts[0] - (1 - even) * table.counts[1]))
    edges = [int(saved.argmax()), int(table.points.searchsorted(crossing))]
    low, high = np.r_[-np.inf, table.scores, np.inf][[min(edges), max(edges) + 1]]
    line = problem.scores.line(axis)
    near = ((line >= low) & (line <= high)).nonzero()[0]
    near = near[np.argsort(line[near])]
    scores, rows = line[near].astype(np.float64), problem.rows.take(near)
    mass = np.ones(len(near)) if rows.mass is None else rows.mass / rows.mass.max(initial=0)
    places, surplus = format.log_odds(scores, axis), even - (rows.codes == format.ladder[1])
    saved, now = np.append(0.0, np.cumsum(mass * surplus)), int(places.searchsorted(crossing))
    if not (apart := (scores[1:] > scores[:-1]).nonzero()[0] + 1).size:
        return None
    best = int(apart[saved[apart].argmax()])
    moved, squares = slice(*sorted((best, now))), mass**2 / copies(rows)
    chances = expit(calibration.log_odds(places[moved]))
    expected = chances * (1 - even) ** 2 + (1 - chances) * even**2
    variance = max(squares[moved] @ expected, squares[moved] @ surplus[moved] ** 2) * table.design_effect
    if saved[best] - saved[now] <= _ERRORS_TO_SHARPEN * np.sqrt(variance):
        return None
    place = float(format.log_odds(np.array(cut_between(format, axis, scores[best - 1], scores[best])), axis))
    return place if calibration.spans(place) else None
