"""Scores that were read the wrong way round, or in the wrong order, and so must not be learned from.

The evidence is a rank-sum test of each column against each class, with the design effect of any groups.
"""

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.blas import one_blas_thread
from isocost.base.errors import InputError, Option, Words
from isocost.base.records import record
from isocost.base.sampling import evenly
from isocost.goal.objectives import share
from isocost.inputs.scores import ScoreFormat, softmax
from isocost.search.problem.problem import Problem
from isocost.search.problem.worth import design_effect

_ROWS, _ROWS_PER_CLASS, _MOST_CELLS = 2_000, 50, 400_000
_GLANCED_ROWS = 1_000
_ERRORS = 4.5  # standard errors. Cross-validated scores of noise vary more than independent ones
_LEAST_LEAD, _LEAST_REORDERED_LEAD = 0.03, 0.1  # in mean rank, as a share of the rows
# Leaving a row out lowers its own class's probability by the model's parameters ÷ the rows. That can rank
# every row wrongly, but it moves only a few rows' worth of probability.
_LEFT_OUT_ROWS = 15
_UNTIED = 1 / 12  # the variance of ranks. Ties lower it, and would let a single row seem conclusive
_LEAST_WINNERS = 20

_WINNER = (
    "Every score is at least 0.5, as the predicted class's score is. If it is that, give the positive "
    "class's own probability instead: 1 - score where the other class was predicted."
)


def refuse_misread(problem: Problem) -> None:
    """Noise is not refused, nor is a weak or biased model."""
    if problem.format.takes_cuts and _plainly_rises(problem):
        return
    sample = _sample(problem)
    if np.count_nonzero(sample.sample_totals) > 1:
        (_refuse_reversed if problem.format.takes_cuts else _refuse_reordered)(problem, sample)


def winner_notes(problem: Problem) -> list[str]:
    """A probability that starts right at 0.5 may be that of whichever class was predicted."""
    format, line = problem.format, problem.scores.values
    single = format.single and format.kind == "probability" and len(line) >= _LEAST_WINNERS
    return [_WINNER] if single and line[:_LEAST_WINNERS].min() >= 0.5 and 0.5 <= line.min() < 0.6 else []


@record
class _Leads:
    """How far each class's rows lie above the other rows, in each column: (classes, columns)."""

    size: Floats
    error: Floats  # its standard error, if the column says nothing

    @classmethod
    def of(cls, columns: Floats, members: Floats, counts: Floats, least: float = 0.0) -> "_Leads":
        """`members` is (classes, rows), and says how far each row belongs to each. `least` is a variance."""
        centred = columns - counts @ columns / counts.sum()
        members = members - (members @ counts / counts.sum())[:, None]
        spreads = (np.square(members) @ counts)[:, None]
        variances = share(np.maximum(counts @ np.square(centred) / counts.sum(), least), spreads)
        return cls(share((members * counts) @ centred, spreads), np.sqrt(variances))

    @property
    def in_errors(self) -> Floats:
        return share(self.size, self.error)


def _plainly_rises(problem: Problem) -> bool:
    """A quick look at some pairs of rows, which settles nearly every case."""
    every = evenly(len(problem), _GLANCED_ROWS)
    line, half = problem.scores.take(every).line(problem.scores.axis), len(problem.codes[every]) // 2
    grades = np.argsort(problem.format.ladder)[problem.codes[every]]
    steps = np.sign(grades[half : 2 * half] - grades[:half])
    agreed = (
        steps[line[half : 2 * half] > line[:half]].sum() - steps[line[half : 2 * half] < line[:half]].sum()
    )
    return problem.rows.mass is None and bool(agreed > 2 * np.sqrt(np.count_nonzero(steps)))


def _refuse_reversed(problem: Problem, sample: Problem) -> None:
    format, axis, counts = problem.format, problem.scores.axis, _counts(sample)
    line, grades = sample.scores.line(axis), np.argsort(format.ladder)[sample.codes][None] * 1.0
    ranks = _ranks(line, counts)
    leads = _Leads.of(ranks[:, None], grades, counts, _UNTIED)
    errors = leads.in_errors.item()
    if errors > -_ERRORS or leads.size.item() * (len(format.classes) - 1) > -_LEAST_LEAD:
        return
    if errors > -_ERRORS * np.sqrt(design_effect((grades - grades.mean()) * (ranks - 0.5), sample.rows)):
        return
    if format.kind != "raw":
        chances = softmax(sample.scores.log(problem.scores.floor))[:, [format.ladder[1]]]
        if _Leads.of(chances, grades, counts).size.item() * problem.rows.observations > -_LEFT_OUT_ROWS:
            return
    if not (winner := winner_notes(problem)):
        raise InputError(*_reversed_words(problem, 0.5 + leads.size.item()))
    if leads.size.item() < -0.25:  # weaker than that, the best constant decision is a fair answer
        raise InputError("The scores run against the labels. ", *winner)


def _reversed_words(problem: Problem, auc: float) -> list[Words]:
    format = problem.format
    low, high = (format.classes[format.ladder[end]] for end in (0, -1))
    two, lower = len(format.classes) == 2, format.direction == "lower"
    found = f"The scores run against the labels{f' (AUC {auc:.2f})' if two else ''}: "
    if not format.single:
        order = Option("classes", [format.classes[code] for code in format.declared[::-1]])
        swap: list[Words] = ["Rename them."] if format.columns else ["Pass ", order, "."]
        return [f"{found}the columns for {low} and {high} seem to be swapped. ", *swap]
    return [
        f"{found}{'high' if lower else 'low'} scores go with {high}. If that is as it should be, pass ",
        Option("direction", "higher" if lower else "lower"),
        ". Or the score may be meant for the classes the other way round: then pass ",
        Option("positive", low) if two else Option("classes", ...),
        ".",
    ]


@one_blas_thread
def _refuse_reordered(problem: Problem, sample: Problem) -> None:
    """Columns are judged by how they rank the rows, so that no bias towards a class can mislead."""
    counts, codes = _counts(sample), np.arange(problem.shape[0])
    chances, members = (
        softmax(sample.scores.log(problem.scores.floor)),
        1.0 * (sample.codes == codes[:, None]),
    )
    moved = _Leads.of(chances, members, counts)
    if (moved.in_errors.max(axis=1) - moved.in_errors.diagonal()).max() < _ERRORS / 2:
        return
    ranks = np.column_stack([_ranks(column, counts) for column in chances.T])
    leads = _Leads.of(ranks, members, counts, _UNTIED)
    errors = leads.in_errors / np.sqrt(design_effect(members * (ranks.T - 0.5), sample.rows))
    luck = np.sqrt(2 * np.log(len(codes)))  # the best of this many columns, if all are noise
    if (errors.max(axis=1) - errors.diagonal()).max() < luck + 1:
        return
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse.csgraph import connected_components

    fitting = linear_sum_assignment(-errors - 1e-9 * np.eye(len(codes)))[1]
    cycles = connected_components(fitting[:, None] == codes)[1]  # each is judged on its own
    lengths = np.bincount(cycles)
    size, error, mass = (
        np.bincount(cycles, table[codes, fitting] - table.diagonal()) / lengths
        for table in (leads.size, errors, moved.size)
    )
    likely = (
        (size > _LEAST_REORDERED_LEAD) & (error > luck) & (mass * problem.rows.observations > _LEFT_OUT_ROWS)
    )
    if (likely & (error > luck + _ERRORS * np.sqrt(2 / lengths))).any():
        raise InputError(
            *_reordered_words(problem.format, np.where(likely[cycles], fitting, codes).argsort())
        )


def _reordered_words(format: ScoreFormat, found: Ints) -> list[Words]:
    """`found` is the class that each column fits."""
    start = "The columns of the scores seem to be in another order"
    if format.columns is None:
        order = [format.classes[found[code]] for code in format.declared]
        return [f"{start}. Pass ", Option("classes", order), ", which fits the labels."]
    fits = (
        f"{format.columns[code]} fits {format.classes[fit]}" for code, fit in enumerate(found) if fit != code
    )
    return [f"{start}: {', '.join(fits)}. Rename them."]


def _ranks(values: Floats, counts: Floats) -> Floats:
    """From 0 to 1. Equal values share one."""
    places = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(places, counts)
    ranks: Floats = ((sizes.cumsum() - sizes / 2) / counts.sum())[places]
    return ranks


def _counts(sample: Problem) -> Floats:
    return np.ones(len(sample)) if sample.rows.counts is None else sample.rows.counts.astype(np.float64)


def _sample(problem: Problem) -> Problem:
    """With two classes, a rare one is sampled on its own."""
    classes, size = problem.shape[0], len(problem)
    wanted = max(min(_ROWS, _MOST_CELLS // classes), classes)
    if size > wanted:
        rng = np.random.default_rng(problem.seed)
        index = rng.choice(size, wanted, replace=False, shuffle=False)
        sizes = np.bincount(problem.codes[index], minlength=classes)
        if classes == 2 and sizes.min() < _ROWS_PER_CLASS:
            rare = np.flatnonzero(problem.codes == int(sizes.argmin()))
            rare = rng.choice(rare, min(len(rare), 4 * _ROWS_PER_CLASS), replace=False)
            index = np.append(index[problem.codes[index] != sizes.argmin()], rare)
        problem = problem.take(index)
    return problem.without_weightless_rows()
