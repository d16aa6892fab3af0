"""The default method for ordered classes on one raw score: the best cuts on the rows to be expected."""

from dataclasses import replace

import numpy as np

from isocost.inputs.rows import Rows
from isocost.inputs.scores import Scores
from isocost.rule.rule import Rule
from isocost.search.calibrate.ordered import MOST_GRADES, graded_chances
from isocost.search.calibrate.table import read_table
from isocost.search.cuts.best import fit_cuts
from isocost.search.problem.problem import Problem


def fit_ordered(problem: Problem) -> Rule:
    if problem.shape[0] > MOST_GRADES:
        return fit_cuts(problem).recording(
            f"With over {MOST_GRADES} classes, the cuts are the tuning rows' best."
        )
    table, ladder = read_table(problem), np.array(problem.format.ladder, problem.codes.dtype)
    seen = problem.sample_totals[ladder] > 0  # a grade with no rows gives no sign of where it lies
    if np.count_nonzero(seen) < 2:
        return problem.default_rule
    expected = graded_chances(replace(table, counts=table.counts[seen])) * table.counts.sum(axis=0)
    rows = Rows(expected.size, ladder[seen].repeat(len(table.points)), expected.ravel() + 1e-300)
    smooth = replace(problem, rows=rows, scores=Scores(problem.format, np.tile(table.scores, len(expected))))
    return problem.rule(fit_cuts(smooth).stage).recording(
        "Learned each class's probability along the score. The cuts are the best under those probabilities."
    )
