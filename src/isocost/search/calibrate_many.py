"""Recalibrating three or more classes: a curve, biases and a matrix, each as far as held-out rows agree."""

import numpy as np

from isocost.decision.arrays import Floats, Ints
from isocost.decision.recalibration import Curve, Matrix, Recalibration
from isocost.search.calibrate_curve import CurveFit, fit_curve
from isocost.search.calibrate_matrix import MatrixFit, fit_matrix
from isocost.search.calibration_rows import Block, Rows, read_rows
from isocost.search.problem import Problem
from isocost.search.support import Calibration, supported_share

_JUDGED_CELLS, _LEAST_JUDGED_ROWS = 200_000, 4_000


def calibrate_many(problem: Problem, start: Floats) -> Calibration:
    """Learn a correction of the log scores plus `start`."""
    learned = problem.sample_totals.nonzero()[0]
    rows = read_rows(problem, learned)
    curve = fit_curve(rows, start[learned])
    matrix = fit_matrix(rows, curve, problem.seed)
    share = _supported_share(rows, curve, matrix)
    if not share:
        return Calibration(None)
    parts = "one curve for all the scores and a bias for each class"
    if matrix is not None:
        parts = "one curve for all the scores, a bias for each class, and how each score bears on the others"
    return Calibration(_assemble(rows, curve, matrix, share, learned, start), parts)


def _supported_share(rows: Rows, curve: CurveFit, matrix: MatrixFit | None) -> float:
    enough = max(_JUDGED_CELLS // rows.classes, _LEAST_JUDGED_ROWS)
    block = Block.joined(rows.first(enough)) if matrix is None else matrix.tested
    before, held_out = curve.left_out(block, rows.design_effect)
    if matrix is not None:
        held_out += matrix.held_out
    return supported_share(before, held_out, block.codes, block.weights)


def _assemble(
    rows: Rows, curve: CurveFit, matrix: MatrixFit | None, share: float, learned: Ints, start: Floats
) -> Recalibration:
    slopes = curve.shapes.slopes[0] + share * curve.bends
    intercepts = share * (curve.biases if matrix is None else curve.biases + matrix.intercepts)
    saved = None
    if matrix is not None:
        weights = np.round(share * matrix.weights, 7).tolist()
        saved = Matrix(tuple(matrix.knots.tolist()), tuple(map(tuple, weights)))
    return Recalibration(
        rows.slope,
        tuple(start.tolist()),
        Curve(tuple(curve.shapes.knots.tolist()), tuple(slopes.tolist())),
        tuple(intercepts.tolist()),
        saved,
        tuple(np.delete(np.arange(len(start)), learned).tolist()),
    )
