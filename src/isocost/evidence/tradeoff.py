"""`tradeoff`: what each threshold, or each level of a requirement, gives and takes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias, Unpack, cast

import numpy as np

from isocost.base.arrays import Floats, Ints
from isocost.base.errors import InfeasibleError, InputError, Option
from isocost.evidence.deciding import decide
from isocost.evidence.trial import Trial, every_row
from isocost.evidence.views.ranking import as_probabilities
from isocost.goal.compliance import NO_CHANCE, STATUS, UNLABELLED
from isocost.goal.costs import Costs
from isocost.goal.goal import Goal
from isocost.goal.labels.limits import LabelLimits
from isocost.goal.labels.objective import LabelObjective, bind_named
from isocost.goal.objectives import share
from isocost.goal.options import Metric, TuneOptions, takes
from isocost.goal.parsing.statements import measure_reads, requirement_reads
from isocost.goal.requirements import Proportion, Requirement
from isocost.inputs.aliases import Backend, Column, Frame, ScoreTable
from isocost.inputs.frames import as_column, as_floats, to_frame
from isocost.inputs.rows import Rows
from isocost.rule.rule import Rule
from isocost.search.cuts.cut import CutGoal, line_of
from isocost.search.problem.problem import Problem
from isocost.search.problem.reading import read_problem
from isocost.search.tune import learn
from isocost.slices.table import CutTable
from isocost.stats.inference.intervals import Interval
from isocost.stats.judging import judge
from isocost.stats.label_decisions import USUAL_AVERAGES, LabelDecisions
from isocost.stats.ledger import Decided, Ledger
from isocost.stats.measures import Measure, needs_no_labels, read_measure
from isocost.stats.splits import Scheme, Splits

_Figures: TypeAlias = tuple[list[float], dict[str, Any]]  # what each requirement reaches, and the metrics

_EXAMPLE = Option("vary", "recall[CLASS] >="), " and ", Option("levels", ...)


@takes(TuneOptions)
def tradeoff(
    y: Column,
    scores: ScoreTable,
    *,
    metrics: Sequence[Metric] | Metric | None = None,
    thresholds: int | Column | None = None,
    vary: str | None = None,
    levels: Column | None = None,
    cv: Scheme = 5,
    backend: Backend = "polars",
    **options: Unpack[TuneOptions],
) -> Frame:
    """A frame of metrics against the threshold or, with `vary`, against a requirement's level.

    Parameters
    ----------
    y, scores
        As for `isocost.tune`.
    metrics : list, optional
        Objectives, such as ``"f1"`` or a `Costs`, and measures, such as ``"recall[spam]"``. By default the
        objective and, against the threshold, recall, precision, false-positive rate and the share flagged.
        With many labels, a measure names its label, or is ``micro_precision`` or ``micro_recall``.
    thresholds : int or list, optional
        Rows at or above a threshold are flagged; with ``direction="lower"``, those at or below it. By default
        every distinct score; a whole number picks at most that many.
    vary, levels : str and list, optional
        A requirement without its level, such as ``"recall[spam] >="``, ``"gap(rate[approve], sex) <="`` or
        ``"count[review] <= ? per day"``, and the levels to try. A rule is learned for each. A level that
        cannot be met has ``feasible`` false, and NaN for its figures.
    cv : default=5
        With `vary`, the figures are on held-out rows, as for `isocost.assess`; ``cv=None`` gives those of
        the tuning rows.
    backend : {"polars", "pandas", "pyarrow"}
    {options}

    Examples
    --------
    >>> table = tradeoff([1, 1, 0, 0], [0.9, 0.6, 0.6, 0.2], metrics=["accuracy", "recall"])
    >>> table.rows()
    [(0.2, 0.5, 1.0), (0.6, 0.75, 1.0), (0.9, 0.75, 0.5), (inf, 0.5, 0.0)]
    """
    names: Any = [metrics] if isinstance(metrics, str | Costs) or callable(metrics) else metrics
    if vary is None and levels is None:
        problem = read_problem(y, scores, also_reads=measure_reads(names or []), **options)
        return to_frame(_by_threshold(problem, names, thresholds), backend)
    if not isinstance(vary, str) or levels is None or thresholds is not None:
        raise InputError("Give vary and levels together, without thresholds: ", *_EXAMPLE, ".")
    tried = _numbers(levels, "levels")
    texts = [_with_level(vary, level) for level in tried.tolist()]
    problem = read_problem(
        y, scores, also_reads=requirement_reads(texts) | measure_reads(names or []), **options
    )
    return to_frame({"level": tried} | _by_level(problem, names or [], texts, cv), backend)


def _by_threshold(problem: Problem, names: Sequence[Any] | None, thresholds: Any) -> dict[str, Any]:
    if problem.format.multilabel:
        raise InputError(
            "With many labels, each has its own threshold. Vary a requirement instead: ", *_EXAMPLE, "."
        )
    if not problem.takes_cuts or problem.shape != (2, 2):
        raise InputError(
            "A single threshold needs two classes, two decisions and constant costs. Vary a requirement "
            "instead: ",
            *_EXAMPLE,
            ".",
        )
    every = every_row(problem)
    goal, tally = CutGoal.of(every), line_of(every).distinct()
    ladder, scores = goal.ladder, tally.low
    if goal.axis == "odds":  # shown as the positive class's probability, as `Rule.threshold` is
        scores = as_probabilities(scores)
    sign = -1.0 if problem.format.direction == "lower" else 1.0
    if thresholds is None or isinstance(thresholds, int | np.integer):
        if thresholds is not None and thresholds < 2:
            raise InputError(f"thresholds must be a list, or a count of 2 or more; got {thresholds}.")
        count = min(int(thresholds or len(tally) + 1), len(tally) + 1)
        edges = np.linspace(0, len(tally), count).round().astype(np.intp)
        cuts = sign * np.append(scores, np.inf)[edges] + 0.0
    else:
        cuts = _numbers(thresholds, "thresholds")
        edges = scores.searchsorted(sign * cuts)
    extremes = _with_either_class(every)
    lowest = np.append(tally.low, np.inf)[edges]  # of the scores that are flagged

    @cache
    def confusions(counted: Problem, weighing: Proportion | None) -> Floats:
        own = counted if weighing is None else replace(counted, rows=weighing.weigh(counted.rows))
        sums = tally if own is every else line_of(own).distinct()
        table = CutTable.of(sums, counted.class_factors)
        return table.confusions(
            (edges if own is every else sums.low.searchsorted(lowest))[:, None], ladder, 2
        )

    def values(measure: Measure) -> Floats:
        """NaN where it depends on the classes of rows that had no chance of a label."""
        weighing = measure if isinstance(measure, Proportion) and measure.weighted_by else None
        counted = [every] if needs_no_labels(measure, problem.goal) else extremes
        first, *others = (measure.value(confusions(each, weighing)) for each in counted)
        return np.where(np.isclose(first, others).all(axis=0), first, np.nan) if others else first

    measures = _measures(problem.goal, _usual_metrics(problem, ladder[1]) if names is None else names)
    if names is None:
        measures = {problem.goal.title: problem.objective} | measures
    return {"threshold": cuts} | {name: values(measure) for name, measure in measures.items()}


def _with_either_class(every: Problem) -> list[Problem]:
    """The labelled rows, and those that had no chance of a label: once as each of the two classes."""
    if (status := every.rows.numbers.get(STATUS)) is None:
        return [every]
    rows, unknown = every.rows, status == NO_CHANCE
    weights = (
        replace(rows, chances=None if rows.chances is None else rows.chances + unknown).sampled().weights
    )
    weights = (status != UNLABELLED) * (1.0 if weights is None else weights)
    return [every.with_rows(labels=np.where(unknown, code, rows.codes), weights=weights) for code in range(2)]


def _usual_metrics(problem: Problem, flag: int) -> list[str]:
    negative, positive = (problem.format.classes[code] for code in problem.format.ladder)
    action = problem.objective.actions[flag]
    if action == positive:
        return [f"{name}[{positive}]" for name in ("recall", "precision", "fpr", "rate")]
    rates = [f"rate[{action} | {positive}]", f"rate[{action} | {negative}]", f"rate[{action}]"]
    return [rates[0], f"precision[{positive} | {action}]", *rates[1:]]


def _with_level(vary: str, level: float) -> str:
    """The level goes after the sign, in place of any question mark."""
    sign = max(("<=", ">=", "≤", "≥"), key=vary.rfind)
    measure, _, over = vary.rpartition(sign)
    if not measure:
        raise InputError(Option("vary"), f" needs a measure and >= or <=; got {vary!r}.")
    return f"{measure}{sign} {level:.15g} {over.lstrip('? ')}".rstrip()


def _by_level(problem: Problem, names: Sequence[Any], texts: list[str], cv: Scheme) -> dict[str, Any]:
    goal = problem.goal
    goals = [goal.changed(require=(*goal.require, text)) for text in texts]
    fixed = len(goal.conditions) + len(goal.over_labels)
    varied = [each.name for each in (*goals[0].conditions, *goals[0].over_labels)[fixed:]]
    measures = {goal.title: goal.objective} | _measures(goal, names)
    splits = None if cv is None else Splits.of(problem.rows.for_splitting(), cv, seed=problem.seed)
    counted = ["labels_on"] if goal.unmet == "off" else []
    columns = {name: np.full(len(goals), np.nan) for name in (goal.title, *varied, *measures, *counted)}
    feasible = np.zeros(len(goals), dtype=bool)
    for place, each in enumerate(goals):
        own = replace(problem, goal=each, requirements=each.requirements)
        try:
            rule = learn(own)
        except InfeasibleError:
            continue
        trial = None if splits is None else Trial.run(own, splits, alone=True, after=rule).everyone
        tested = every_row(own) if trial is None else trial.tested
        rows, decided = tested.rows, decide(rule, tested) if trial is None else trial.learned
        if goal.format.multilabel:
            reached, figures = _of_labels(rule, rows, decided, measures)
        else:
            reached, figures = _of_classes(each, rows, decided, measures)
        figures |= {name: (~rule.as_label_cuts.off).sum() for name in counted}
        feasible[place] = True
        for name, value in (dict(zip(varied, reached[fixed:], strict=True)) | figures).items():
            columns[name][place] = value
    return {"feasible": feasible} | columns


def _of_classes(goal: Goal, rows: Rows, decided: Ints, measures: dict[str, Any]) -> _Figures:
    found = Ledger.of(goal, rows, {"learned": decided}, kept=rows.numbers)["learned"]
    reached = [_measured(each.value) for each in judge(found).requirements]
    return reached, {name: _measured(found.interval(each)) for name, each in measures.items()}


def _measured(figure: Interval) -> float:
    return figure.value if figure.measured else np.nan


def _of_labels(rule: Rule, rows: Rows, decided: Decided, measures: dict[str, Any]) -> _Figures:
    def judged(goal: Goal) -> LabelDecisions:
        return cast(LabelDecisions, Ledger.of(goal, rows, {"learned": decided}).by("learned", rule))

    def figure(each: LabelObjective | Requirement) -> float:
        if isinstance(each, Requirement):
            part, whole = found.counts(each).sum(axis=(1, 2, 3))
            return float(share(part, whole, np.nan))
        # A mean over rows is not in the totals of another objective.
        own = judged(replace(rule.goal, objective=each, require=())) if each.by_row else found
        return _measured(own.interval(each))

    found = judged(rule.goal)
    reached = [each.value.value for each in judge(found).requirements]
    return reached, {name: figure(each) for name, each in measures.items()}


def _label_measure(goal: Goal, name: Any) -> LabelObjective | Requirement:
    """A share for one label is read as a requirement on it."""
    if isinstance(name, str) and "[" in name:
        (found,) = LabelLimits.read(
            [f"{name} >= 0"], goal.format.classes, reviews=goal.reject is not None
        ).requirements
        if np.size(np.asarray(found.labels)) > 1:
            raise InputError(
                Option("metrics"), f" needs one label, or an average such as micro_recall; got {name!r}."
            )
        return found
    if isinstance(name, str) and name in USUAL_AVERAGES:
        return bind_named(name, goal.format.classes)
    return goal.judged_by(name).label_objective


def _measures(goal: Goal, names: Sequence[Any]) -> dict[str, Any]:
    read = _label_measure if goal.format.multilabel else read_measure
    measures = ((name, read(goal, name)) for name in names)
    return {name if isinstance(name, str) else str(measure): measure for name, measure in measures}


def _numbers(values: Any, what: str) -> Floats:
    numbers = as_floats(as_column(values, what), what).astype(np.float64)
    if not len(numbers) or np.isnan(numbers).any():
        raise InputError(f"{what} must be a list of numbers; got {values!r}.")
    return numbers
