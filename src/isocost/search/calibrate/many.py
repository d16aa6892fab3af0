"""Recalibrating three or more classes: a curve, biases and a matrix, each as far as held-out rows agree."""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.inputs.scores import softmax
from isocost.rule.recalibration import Curve, Matrix, Recalibration
from isocost.search.calibrate.curve import CurveFit, fit_curve
from isocost.search.calibrate.matrix import MatrixFit, fit_matrix
from isocost.search.calibrate.rows import Block, Rows, read_rows
from isocost.search.calibrate.support import LEAST_ROWS, Calibration, blend_losses, strength, supported_share
from isocost.search.problem.problem import Problem

_JUDGED_CELLS, _LEAST_JUDGED_ROWS = 200_000, 4_000
_DESCRIBED_ROWS = 2_000


def calibrate_many(problem: Problem, start: Floats) -> Calibration:
    """Learn a correction of the log scores plus `start`."""
    learned = problem.sample_totals.nonzero()[0]
    rows = read_rows(problem, learned) if len(learned) > 1 else None
    if rows is None or rows.evidence < LEAST_ROWS:
        return Calibration(None, (), too_few_rows=True)
    curve = fit_curve(rows, start[learned])
    matrix = fit_matrix(rows, curve, problem.seed)
    share = _supported_share(rows, curve, matrix)
    if not share:
        return Calibration(None, (), too_few_rows=False)
    parts = "a temperature curve and a bias for each class"
    if matrix is not None:
        parts = "a temperature curve, a bias for each class, and a shrunk matrix of how the scores interact"
    findings = (
        f"Learned {parts}; held-out rows support this {strength(share)}.",
        _confidence(problem),
    )
    return Calibration(_assemble(rows, curve, matrix, share, learned, start), findings, too_few_rows=False)


def _confidence(problem: Problem) -> str:
    """Whether the scores as given are too sure or too timid, on up to a few thousand rows."""
    part = problem.take(slice(None, None, len(problem) // _DESCRIBED_ROWS | 1))
    chances = softmax(part.scores.log(problem.scores.floor))
    tops = [chances.max(axis=1), chances.argmax(axis=1) == part.codes]
    weights = None if part.sample_weight is None else part.sample_weight + 1e-300
    claimed, right = np.average(tops, axis=1, weights=weights)
    return f"As given, the top class had a mean score of {claimed:.0%} and was right in {right:.0%} of rows."


def _supported_share(rows: Rows, curve: CurveFit, matrix: MatrixFit | None) -> float:
    def judge(block: Block, added: Floats | float = 0.0) -> Floats:
        before, held_out = curve.left_out(block, rows.design_effect)
        return blend_losses(before, held_out + added, block.codes, block.weights)

    if matrix is not None:
        return supported_share(
            np.sum([judge(block, added) for block, added in matrix.held_out if len(block)], axis=0)
        )
    blocks = rows.first(max(_JUDGED_CELLS // rows.classes, _LEAST_JUDGED_ROWS))
    return supported_share(np.sum([judge(block) for block in blocks], axis=0))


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
