"""`assess`: does learning a rule help on rows that it has not seen?"""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

import numpy as np

from isocost.assess.assessment import Assessment, HeldOut
from isocost.assess.figures import gain_of, performance_of
from isocost.base.arrays import Ints
from isocost.base.errors import InfeasibleError, InputError
from isocost.base.progress import Progress
from isocost.base.text import counted
from isocost.goal.options import TuneOptions, takes
from isocost.inputs.aliases import Column, ScoreTable
from isocost.inputs.labels import code_type
from isocost.rule.record import BY_INTERRUPT
from isocost.rule.rule import Rule
from isocost.search.cuts.single_threshold import best_single_threshold
from isocost.search.problem.folds import assign_folds, splits
from isocost.search.problem.problem import Problem
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn, search
from isocost.stats.time_order import later_blocks, nothing_earlier

MAX_FOLDS = 1_000


@takes(TuneOptions)
def assess(y: Column, scores: ScoreTable, *, cv: Any = 5, **options: Unpack[TuneOptions]) -> Assessment:
    """Compare the learned rule with the default rule on held-out rows.

    The whole of `isocost.tune` is repeated inside each fold, so every choice that it makes is judged too.

    Parameters
    ----------
    y, scores, **options
        As for `isocost.tune`. No group is on both sides of a split.
    cv : int or scikit-learn splitter
        The number of stratified folds, or the splitter to use.
    time : array-like, optional
        When each row happened. The rows are cut into ``cv + 1`` periods, and each period after the first
        tests a rule learned on the earlier ones.

    Returns
    -------
    Assessment
        Its ``rule`` is learned on all the rows.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> y = rng.random(2000) < 0.5
    >>> too_high = 1 / (1 + np.exp(-(rng.normal(size=2000) + 2 * y + 1)))
    >>> result = assess(y, too_high)
    >>> result.helps, result.gain.low > 0.2
    (True, True)
    """
    problem = read_problem(y, scores, **options)
    scheme, folds = plan_folds(problem, cv)
    return assess_rule(problem, learn(problem), scheme, folds)


def assess_rule(problem: Problem, rule: Rule, scheme: str, folds: Iterator[tuple[Ints, Ints]]) -> Assessment:
    """Assess the procedure that gave `rule`."""
    names = ["default", "learned", *["threshold"] * bool(problem.amounts and problem.format.takes_cuts)]
    decisions = {name: np.zeros(len(problem), code_type(problem.shape[1])) for name in names}
    tested = np.zeros(len(problem), dtype=bool)
    fold_rules: list[tuple[Rule, Ints]] = []
    notes: list[str] = []
    progress = Progress("Assessing on held-out rows")
    latest = rule
    for train_rows, test_rows in folds:
        if latest.certificate is not None and latest.certificate.stopped_by == BY_INTERRUPT:
            problem = problem.with_search(method="ascent")
            notes.append("After the interrupt, the remaining folds were tested with the method ascent.")
        if tested[test_rows].any():
            raise InputError("The splitter tests some rows twice. Use one whose test folds do not overlap.")
        train, test = problem.take(train_rows), problem.take(test_rows)
        if not train.totals.any():
            raise InputError("A fold leaves no rows of positive weight to learn from. Add rows.")
        latest = _fold_rule(train, notes)
        rules = {"default": train.default_rule, "learned": latest}
        if "threshold" in names:
            rules["threshold"] = best_single_threshold(train)
        for name in names:
            decisions[name][test_rows] = test.decide(rules[name])
        tested[test_rows] = True
        fold_rules.append((latest, test_rows))
        progress.update(f"{counted(len(fold_rules), 'fold')} done")
    rows = slice(None) if tested.all() else tested.nonzero()[0]
    held_out = problem if tested.all() else problem.take(rows)
    decided = {name: codes[rows] for name, codes in decisions.items()}
    figures = {name: performance_of(held_out, codes) for name, codes in decided.items()}
    return Assessment(
        rule=rule,
        scheme=scheme,
        rows=len(held_out),
        maximize=problem.objective.maximize,
        default=figures["default"],
        learned=figures["learned"],
        gain=gain_of(held_out, decided["default"], decided["learned"]),
        threshold=figures.get("threshold"),
        notes=tuple(dict.fromkeys(notes)),
        held_out=HeldOut(problem, rows, decided["default"], decided["learned"], fold_rules),
    )


def _fold_rule(train: Problem, notes: list[str]) -> Rule:
    """A fold has fewer rows than the whole, so it may fall short where the whole does not."""
    try:
        rule = search(train)[0]
    except InfeasibleError:
        notes.append("Some folds had too few rows for the guarantee, and were tested without it.")
        rule = search(train.with_goal(confidence=None))[0]
    if train.requirements and train.outcome(rule).shortfall:
        notes.append("In some folds no rule met the requirements, and the nearest was tested.")
    return rule


def plan_folds(problem: Problem, cv: Any) -> tuple[str, Iterator[tuple[Ints, Ints]]]:
    """The scheme in words, and each fold's training and test rows."""
    time = problem.rows.time_ranks
    if hasattr(cv, "split") and not isinstance(cv, str) and time is None:
        folds = cv.split(np.empty((len(problem), 0)), problem.codes, problem.groups)
        return type(cv).__name__, _without_shared_groups(problem, folds)
    if not isinstance(cv, int | np.integer) or not (1 if time is not None else 2) <= cv <= MAX_FOLDS:
        splitter = ", or a scikit-learn splitter" if time is None else ""
        raise InputError(f"cv must be a number of folds from 2 to {MAX_FOLDS:,}{splitter}; got {cv!r}.")
    if time is not None:
        shares = np.arange(1, cv + 1) / (cv + 1)
        blocks = list(later_blocks(time, shares, problem.groups))
        if not blocks:
            raise InputError(nothing_earlier(problem.groups))
        return f"{counted(len(blocks), 'later period')} in time order", iter(blocks)
    assigned = assign_folds(problem.codes, problem.groups, int(cv), problem.seed)
    if not assigned.any():
        unit = "rows" if problem.groups is None else "groups"
        raise InputError(f"Holding some rows out takes at least two {unit}; there is one.")
    kept_whole = "" if problem.groups is None else ", groups kept whole"
    return f"{assigned.max() + 1}-fold cross-validation{kept_whole}", splits(assigned)


def _without_shared_groups(problem: Problem, folds: Iterator[Sequence[Ints]]) -> Iterator[tuple[Ints, Ints]]:
    for train, test in folds:
        if np.isin(test, train).any():
            raise InputError("A split of cv tests on rows that it trains on. Keep the two apart.")
        if problem.groups is not None:
            train = train[~np.isin(problem.groups[train], problem.groups[test])]
            if not len(train):
                raise InputError(
                    "Every group in a fold's training rows is also in its test rows, so nothing is left to "
                    "learn from. Leave out the groups, or split by group only."
                )
        yield train, test
